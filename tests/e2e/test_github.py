"""The action and the workflows."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.binary import REPOSITORY
from support.data import write
from support.servers import find_program

pytest_plugins = ["support.releases"]

WORKFLOWS = sorted(
    path
    for pattern in (".github/workflows/*.yml", "examples/github/*.yml", "examples/**/workflow.yml")
    for path in REPOSITORY.glob(pattern)
)
JOBS = [job for path in WORKFLOWS for job in yaml.safe_load(path.read_text())["jobs"].values()]
# YAML 1.1 reads `on` as true.
CALL = yaml.safe_load((REPOSITORY / ".github/workflows/export.yml").read_text())[True]["workflow_call"]
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())


def assert_succeeds(*command):
    ran = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_actionlint_accepts_the_workflows():
    assert_succeeds(find_program("actionlint"), "-config-file", ".github/actionlint.yaml", *WORKFLOWS)


def test_no_expression_is_pasted_into_a_command():
    commands = [step.get("run", "") for job in [*JOBS, ACTION["runs"]] for step in job.get("steps", [])]
    assert any("tonnage run" in command for command in commands)
    assert [command for command in commands if "${{" in command] == []


def test_the_examples_pass_only_what_the_workflow_takes():
    """actionlint cannot follow a call into another repository."""
    calls = [job for job in JOBS if "/workflows/export.yml@" in job.get("uses", "")]
    assert calls
    for job in calls:
        assert job["with"].keys() <= CALL["inputs"].keys()
        assert job.get("secrets", {}).keys() <= CALL["secrets"].keys()


def test_the_docs_list_every_input():
    page = (REPOSITORY / "docs/github.md").read_text()
    assert [
        name for name in (*CALL["inputs"], *CALL["secrets"], *ACTION["inputs"]) if f"`{name}`" not in page
    ] == []


def test_the_example_runs_under_act(tmp_path):
    """act has defaults that reach for the network, so it gets none."""
    find_program("act")
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if subprocess.run([*isolated, "true"]).returncode != 0:
        pytest.skip("this needs iproute2, and a machine that allows a network namespace")
    cases = Path(__file__).with_name("under_act.py")
    assert_succeeds(*isolated, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path}/act", cases)


@pytest.fixture
def action(tonnage, tmp_path, releases):
    """Runs the action's steps as a runner would, and returns the last that ran."""

    def run(**inputs):
        runner = {
            "GITHUB_ACTION_PATH": REPOSITORY,
            "GITHUB_SERVER_URL": releases.url,
            "GITHUB_ENV": write(tmp_path / "env", ""),
            "GITHUB_PATH": write(tmp_path / "path", ""),
            "RUNNER_TEMP": tmp_path,
        }
        given = {
            f"${{{{ inputs.{name} }}}}": value for name, value in {"repository": "a/b", **inputs}.items()
        }
        for step in ACTION["runs"]["steps"]:
            variables = (
                tonnage.env | runner | {name: given.get(value, "") for name, value in step["env"].items()}
            )
            ran = subprocess.run(["bash", "-ec", step["run"]], env=variables, capture_output=True, text=True)
            if ran.returncode != 0:
                break
        return ran

    return run


def test_the_action_installs_its_own_release_and_sets_only_what_is_given(action, releases, tonnage, tmp_path):
    assert action(store="s3://bucket/", prefix="a/b").returncode == 0
    assert releases.requests[-1].path == f"/a/b/releases/download/{releases.tag}/{releases.binary}"
    installed = Path((tmp_path / "path").read_text().strip(), "tonnage")
    assert installed.read_bytes() == tonnage.program.read_bytes()
    assert (tmp_path / "env").read_text() == "TONNAGE_STORE=s3://bucket/a/b\n"


@pytest.mark.parametrize("file", ["binary", "SHA256SUMS"])
def test_the_action_installs_nothing_unverified(action, releases, tmp_path, file):
    releases.files[releases.binary if file == "binary" else file] = f"{'0' * 64}  another-file\n".encode()
    assert "does not match its checksum" in action().stderr
    assert (tmp_path / "path").read_text() == ""


@pytest.mark.parametrize(
    ("inputs", "complaint"),
    [
        ({"repository": ""}, "needs the input `repository`"),
        ({"prefix": "a"}, "needs the input `store`"),
        ({"store": "s", "prefix": "a/../.."}, "cannot leave the store"),
        ({"store": "s", "prefix": "a\nTONNAGE_SCOPE=main"}, "more than one line"),
    ],
)
def test_the_action_refuses_a_bad_input(action, tmp_path, inputs, complaint):
    refused = action(**inputs)
    assert refused.returncode == 2
    assert complaint in refused.stderr
    assert (tmp_path / "env").read_text() == ""


def test_the_action_refuses_keys_that_would_hide_the_role(action, tonnage):
    tonnage.env["AWS_ACCESS_KEY_ID"] = "key"
    assert action().returncode == 0
    assert "`role` has no effect beside AWS_ACCESS_KEY_ID" in action(role="arn:aws:iam::0:role/any").stderr
