"""The example caller, the reusable workflow and the action, run by act on this host against MinIO.

test_github.py starts these in a network namespace that has only loopback.
"""

import json
import shutil
import socket
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import boto3
import pytest
import yaml
from support.aws import Account, Keys
from support.binary import REPOSITORY
from support.data import write
from support.mock import Reply
from support.projects import WRITES_A_FILE, statuses, write_config
from support.servers import ACCESS_KEY, REGION, SECRET_KEY, find_program

pytest_plugins = ["support.releases"]

LABELS = ["ubuntu-latest", "gpu"]

# For GitHub's own actions. act copies the caller's repository by itself, so the checkout is of tonnage's.
STAND_INS = {
    "actions/checkout@v6": 'cp -r "$TEST_DIRECTORY/source" "$GITHUB_WORKSPACE/${{ inputs.path }}"',
    "actions/upload-artifact@v4": 'cp "${{ inputs.path }}" "$TEST_DIRECTORY"',
}


class MinioAccount(Account):
    """An STS that trusts one token, and gives keys that MinIO admits."""

    def __init__(self, minio):
        super().__init__()
        self.trusted_tokens.add("the.oidc.token")
        session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION)
        sts = session.client("sts", endpoint_url=minio.endpoint)
        self.keys = sts.assume_role(RoleArn="arn:aws:iam::0:role/any", RoleSessionName="test")["Credentials"]
        self.roles = []

    def issue(self, owner):
        self.roles.append(owner.rpartition("/")[2])
        values = (self.keys[name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken"))
        return Keys(owner, *values, datetime.now(UTC) + timedelta(hours=1))


@dataclass
class Outcome:
    jobs: dict  # the result of each job that ran, by its name
    summaries: dict  # the step summary of each that wrote one
    log: str
    consumed: list
    roles: list
    passed: bool
    comments: list  # the requests that posted one


@pytest.fixture
def act(tonnage, tmp_path, minio, serve, releases):
    """Runs the example in the project that tmp_path/project holds."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    source, project, consumed = tmp_path / "source", tmp_path / "project", write(tmp_path / "consumed", "")
    for directory in (".github/workflows", "scripts/github"):
        shutil.copytree(REPOSITORY / directory, source / directory)
    for file in ("action.yml", "CMakeLists.txt"):
        shutil.copy(REPOSITORY / file, source)
    for name, command in STAND_INS.items():
        runs = {"using": "composite", "steps": [{"shell": "bash", "run": command}]}
        write(tmp_path / name / "action.yml", json.dumps({"inputs": {"path": {}}, "runs": runs}))
    write(project / "ci/install.sh", 'echo INSTALLED=yes >>"$GITHUB_ENV"').chmod(0o755)
    write(project / "ci/benchmark.sh", f'echo "$1: $(cat "$2/model.pte")" >>{consumed}').chmod(0o755)
    for git in ("init", "-c user.name=test -c user.email=test@example.com commit --allow-empty -m first"):
        subprocess.run(["git", *git.split()], cwd=project, env=tonnage.env, check=True, capture_output=True)
    account = MinioAccount(minio)
    # act may drop the last output of a step that ends quickly, so their errors go to a file.
    errors = write(tmp_path / "errors", "")
    keep_errors = write(tmp_path / "keep-errors.sh", f"unset BASH_ENV; exec 2>>{errors}")

    def run(event_name, event, ref="refs/heads/main", has_oidc=True, **inputs):
        caller = yaml.safe_load((REPOSITORY / "examples/github/export.yml").read_text())
        caller["on"] = caller.pop(True)  # YAML 1.1 reads `on` as true
        here = {"store": minio.url, "endpoint": minio.endpoint, "releases": releases.url}
        caller["jobs"]["models"]["with"].update(here, **inputs)
        write(project / ".github/workflows/export.yml", yaml.safe_dump(caller))
        api = serve(lambda _: Reply(body=b"[]"))
        variables = {
            "GITHUB_API_URL": api.url,
            "GITHUB_REPOSITORY": "org/x",
            "GITHUB_REF": ref,
            "GITHUB_RUN_ID": 77,
            "TEST_DIRECTORY": tmp_path,
            "BASH_ENV": keep_errors,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL_STS": serve(account.sts).url,
        }
        if has_oidc:
            oidc = serve(lambda _: Reply(body=b'{"value": "the.oidc.token"}'))
            variables |= {
                "ACTIONS_ID_TOKEN_REQUEST_URL": oidc.url,
                "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "bearer",
            }
        event = {"repository": {"default_branch": "main"}, **event}
        command = [
            *(find_program("act"), event_name, "--json", "--action-offline-mode", "--no-cache-server"),
            f"--eventpath={write(tmp_path / 'event.json', json.dumps(event))}",
            "--container-daemon-socket=-",
            "--secret=HF_TOKEN=hf-secret",
            "--secret=GITHUB_TOKEN=github-secret",
            f"--local-repository=OWNER/tonnage@{releases.tag}={source}",
            *(f"--local-repository={name}={tmp_path / name}" for name in STAND_INS),
            *(f"--platform={label}=-self-hosted" for label in LABELS),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        quiet = {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{tmp_path}/no-docker"}
        ran = subprocess.run(
            command, cwd=project, env=tonnage.env | quiet, capture_output=True, text=True, timeout=600
        )
        lines = [json.loads(line) for line in ran.stdout.splitlines() if line.startswith("{")]
        log = "\n".join(line["msg"].rstrip() for line in lines if line["level"] != "warning") + ran.stderr
        log += errors.read_text()
        print(log)
        summaries = {name_of(line): line["content"] for line in lines if line.get("command") == "summary"}
        return Outcome(
            job_results(lines),
            summaries,
            log,
            sorted(consumed.read_text().splitlines()),
            account.roles,
            ran.returncode == 0,
            [request for request in api.requests if request.method == "POST"],
        )

    return run


def name_of(line):
    entry = line.get("matrix") or {}
    return " ".join(filter(None, [line["jobID"], entry.get("name", entry.get("cells")), entry.get("runner")]))


def job_results(lines):
    """From the steps, because act gives all of a matrix's jobs the result of the worst."""
    failed = {name_of(line) for line in lines if line.get("stepResult") == "failure"}
    ran = {name_of(line) for line in lines if line.get("jobResult") in ("success", "failure")}
    return {name: "failure" if name in failed else "success" for name in ran}


def write_project(tmp_path, models, **settings):
    run = f"[[ $INSTALLED && $MODEL != broken ]]; {WRITES_A_FILE}"
    write_config(tmp_path / "project", models, {"c": {"run": run}}, **settings)


def test_a_scheduled_run_with_a_broken_cell(act, tonnage, tmp_path, minio):
    overrides = [{"model": "org/large", "runner": "gpu"}]
    write_project(tmp_path, ["org/large", "broken"], overrides=overrides, requires={"env": ["HF_TOKEN"]})
    outcome = act("schedule", {})
    assert outcome.jobs == {
        "plan": "success",
        "export org/large/c gpu": "success",
        "export broken/c": "failure",
        "stored": "success",
        "consume org/large/c gpu": "success",
        "summary": "failure",
        "gc": "success",
    }
    assert not outcome.passed
    assert outcome.consumed == ["org/large: org/large c"]
    assert "run 77: 1 passed, 1 failed" in outcome.log
    assert "broken/c" in outcome.summaries["summary"]
    assert "broken/c" in (tmp_path / "report.html").read_text()
    assert set(outcome.roles[:-1]) == {"tonnage-main"}
    assert outcome.roles[-1] == "tonnage-gc"
    reader = tonnage.with_env(**minio.env, TONNAGE_STORE=f"{minio.url}/models", TONNAGE_SCOPE="main")
    assert statuses(reader.json("summary")) == {"org/large/c": "passed", "broken/c": "failed"}


def test_a_dispatch_groups_its_cells_and_keeps_its_inputs_as_text(act, tmp_path, minio):
    odd = "it's $(false) `false` \"; false"
    write_project(tmp_path, ["a", odd, "broken"])
    inputs = {"models": f"a,{odd}", "configs": "c", "prefix": odd}
    outcome = act("workflow_dispatch", {"inputs": inputs}, **{"max-jobs": 1})
    jobs = ["plan", f"export a/c,{odd}/c", "stored", f"consume a/c,{odd}/c", "summary"]
    assert outcome.jobs == dict.fromkeys(jobs, "success")
    assert outcome.passed
    assert outcome.consumed == ["a: a c", f"{odd}: {odd} c"]
    assert {key.split("/")[1] for key in minio.object_keys()} == {odd}


def pull_request(head):
    repositories = {"head": {"repo": {"full_name": head}}, "base": {"repo": {"full_name": "org/x"}}}
    return "pull_request", {"number": 5, "pull_request": {"number": 5, **repositories}}, "refs/pull/5/merge"


def test_a_pull_request_with_an_empty_plan(act, tmp_path, minio):
    write_project(tmp_path, ["a"], skip="not today")
    outcome = act(*pull_request("org/x"))
    assert outcome.jobs == {"plan": "success", "summary": "success"}
    assert outcome.passed
    assert "not today" in outcome.log
    assert set(outcome.roles) == {"tonnage-pull-request"}
    assert any("/untrusted/pr-5/" in key for key in minio.object_keys())


def test_a_pull_request_gets_a_comment_and_its_dependent_cells_share_a_job(act, tmp_path):
    configs = {"c": {"run": WRITES_A_FILE}, "d": {"needs": "c", "run": 'cp "$IN/model.pte" "$OUT"'}}
    write_config(tmp_path / "project", ["a"], configs)
    outcome = act(*pull_request("org/x"))
    jobs = ["plan", "export a/c,a/d", "stored", "consume a/c", "consume a/d", "summary"]
    assert outcome.jobs == dict.fromkeys(jobs, "success")
    (comment,) = outcome.comments
    assert comment.path.endswith("/issues/5/comments")
    assert "2 passed" in json.loads(comment.body)["body"]


def test_a_fork_consumes_and_reports_in_its_export_job(act, tmp_path, minio):
    write_project(tmp_path, ["a"])
    outcome = act(*pull_request("fork/x"), has_oidc=False)
    assert outcome.jobs == {"plan": "success", "export a/c": "success", "summary": "success"}
    assert outcome.passed
    assert outcome.consumed == ["a: a c"]
    assert "a/c" in outcome.summaries["export a/c"]
    assert minio.object_keys() == []


def test_a_failed_consumer_fails_the_summary_and_not_the_next_cell(act, tmp_path):
    write_project(tmp_path, ["a", "b"])
    consume = '[[ $CELL != a/c ]]; ./ci/benchmark.sh "$MODEL" "$OUT"'
    outcome = act("workflow_dispatch", {}, consume=consume, **{"max-jobs": 1})
    assert (outcome.jobs["consume a/c,b/c"], outcome.jobs["summary"]) == ("failure", "failure")
    assert outcome.consumed == ["b: b c"]


def test_an_unknown_model_starts_no_export(act, tmp_path):
    write_project(tmp_path, ["mv2"])
    outcome = act("workflow_dispatch", {"inputs": {"models": "mv3"}})
    assert outcome.jobs == {"plan": "failure", "summary": "failure"}
    assert "did you mean 'mv2'?" in outcome.log


def test_a_store_that_the_jobs_cannot_share_starts_no_export(act, tmp_path):
    write_project(tmp_path, ["a"])
    outcome = act("workflow_dispatch", {}, store="", prefix="")
    assert outcome.jobs == {"plan": "failure", "summary": "failure"}
    assert "the jobs need a store in common" in outcome.log
