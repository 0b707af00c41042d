"""tonnage.yaml, `init` and `plan`."""

import json
import subprocess

import pytest
from support.projects import WRITES_A_FILE, statuses, write_config

MATRIX = """\
budget: 30m
models: [mv1, mv2, mv3, Qwen/Qwen3-0.6B]
configs:
  q8:
    models: ["mv*"]
    except: [mv1]
    run: export
    budget: 20 minutes
  fp32: {run: export, timeout: 1h30m}
overrides:
  - {model: "Q*", config: "*", budget: 40m, runner: linux.12xlarge}
  - {model: "Qwen/*", budget: 45m}
  - {model: mv2, config: q8, skip: "accuracy is broken"}
"""


@pytest.fixture
def matrix(tmp_path):
    (tmp_path / "tonnage.yaml").write_text(MATRIX)


def names(plan):
    return [cell["name"] for cell in plan["cells"]]


def test_git_ignores_what_an_initialised_project_stores(tonnage, tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    tonnage("init")
    tonnage("run")
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b"?? tonnage.yaml\n"


def test_init_writes_a_project_that_runs(tonnage):
    tonnage("init")
    assert set(statuses(tonnage.json("run")).values()) == {"passed"}
    tonnage("pull", "my-model/fp32", "out")
    assert "exists already" in tonnage("init", code=2).stderr


@pytest.mark.usefixtures("matrix")
def test_the_table(tonnage, tmp_path):
    assert tonnage("plan").stdout == (
        "cell                  runner          budget  timeout\n"
        "mv1/fp32                                 30m    1h30m\n"
        "mv2/fp32                                 30m    1h30m\n"
        "mv3/q8                                   20m\n"
        "mv3/fp32                                 30m    1h30m\n"
        "Qwen/Qwen3-0.6B/fp32  linux.12xlarge     45m    1h30m\n"
        "\n"
        "skipped  reason\n"
        "mv2/q8   accuracy is broken\n"
        "\n"
        "5 cells, 1 skipped\n"
    )
    assert not (tmp_path / ".tonnage").exists()


@pytest.mark.usefixtures("matrix")
def test_the_github_matrix_is_one_line_without_skipped_cells(tonnage):
    (line,) = tonnage("plan", "--format", "github", "--models", "mv2,Qwen/Qwen3-0.6B").stdout.splitlines()
    assert json.loads(line)["include"] == [
        {"name": "mv2/fp32", "model": "mv2", "config": "fp32"},
        {
            "name": "Qwen/Qwen3-0.6B/fp32",
            "model": "Qwen/Qwen3-0.6B",
            "config": "fp32",
            "runner": "linux.12xlarge",
        },
    ]
    assert tonnage("plan", "--format", "github", "--cells", "mv2/q8").stdout == '{"include":[]}\n'


def github_entries(tonnage, *options):
    return json.loads(tonnage("plan", "--format", "github", *options).stdout)["include"]


def test_cells_share_jobs_only_past_the_limit(tonnage, tmp_path):
    models = [f"m{number}" for number in range(257)]
    write_config(tmp_path, models, overrides=[{"model": "m7", "runner": "gpu"}])
    assert "--max-jobs 256" in tonnage("plan", "--format", "github").stderr
    entries = github_entries(tonnage, "--max-jobs", 256)
    assert len(entries) == 256
    cells = [name for entry in entries for name in entry["cells"].split(",")]
    assert sorted(cells) == sorted(f"{model}/c" for model in models)
    assert [entry["cells"] for entry in entries if "runner" in entry] == ["m7/c"]
    write_config(tmp_path, models, overrides=[{"model": "m7", "skip": "not today"}])
    assert [entry["model"] for entry in github_entries(tonnage, "--max-jobs", 256)] == models[:7] + models[8:]
    tonnage("plan", "--max-jobs", 2, "--shards", 2, code=2)


def test_a_plan_of_the_cells_that_a_run_stored(tonnage, tmp_path):
    configs = {
        "good": {"run": WRITES_A_FILE, "runner": "gpu"},
        "slow": {"run": f"sleep 0.1; {WRITES_A_FILE}", "budget": "0.05s"},
        "broken": {"run": "false"},
        "unstored": {"run": WRITES_A_FILE, "upload": False},
        "elsewhere": {"run": WRITES_A_FILE},
    }
    write_config(tmp_path, configs=configs)
    tonnage("run", "--configs", "elsewhere")
    job = tonnage.with_env(TONNAGE_RUN="r")
    job("plan", "--stored", code=4)
    job("plan")
    assert job("plan", "--stored", "--format", "names").stdout == ""
    job("run", "--configs", "good,slow,broken,unstored", code=1)
    assert job("plan", "--stored", "--format", "names").stdout == "m/good\nm/slow\n"
    assert github_entries(job, "--stored", "--configs", "good,broken") == [
        {"name": "m/good", "model": "m", "config": "good", "runner": "gpu"}
    ]


@pytest.mark.usefixtures("matrix")
def test_filters(tonnage):
    assert len(names(tonnage.json("plan", "--models", "", "--configs", " , "))) == 5
    plan = tonnage.json("plan", "--models", "mv2, mv3,", "--configs", "q8")
    assert names(plan) == ["mv3/q8"]
    assert [(cell["name"], cell["reason"]) for cell in plan["skipped"]] == [("mv2/q8", "accuracy is broken")]
    assert "did you mean 'fp32'?" in tonnage("plan", "--configs", "fp23", code=2).stderr
    assert "did you mean 'Qwen/Qwen3-0.6B'?" in tonnage("plan", "--models", "qwen3-0.6b", code=2).stderr
    assert "'mv1' has no cell" in tonnage("plan", "--models", "mv1,mv3", "--configs", "q8", code=2).stderr


@pytest.mark.parametrize(
    ("rule", "warning"),
    [
        ("{config: q9, budget: 1m}", "tonnage.yaml:14: 'q9' matches no config"),
        ("{model: mv1, config: q8, budget: 1m}", "tonnage.yaml:14: this override matches no cell"),
    ],
)
def test_a_rule_that_matches_no_cell_is_reported(tonnage, tmp_path, rule, warning):
    (tmp_path / "tonnage.yaml").write_text(f"{MATRIX}  - {rule}\n")
    assert warning in tonnage("plan").stderr


def test_a_runner_class_that_no_machine_has_had_is_reported(tonnage, tmp_path):
    classes = ["planner", "linux-aarch64*", "linux-aarch46"]
    write_config(tmp_path, overrides=[{"runner_class": classes, "budget": "1m"}])
    planner = tonnage.with_env(TONNAGE_RUN="r", TONNAGE_RUNNER="planner")
    assert planner("plan").stderr == ""
    tonnage("run", "--runner", "linux-aarch64")
    (warning,) = planner("plan").stderr.splitlines()
    assert "'linux-aarch46' matches no runner class seen so far" in warning
    assert "did you mean 'linux-aarch64'?" in warning


ONE_CELL = "models: [m]\nconfigs:\n  c:\n    run: x\n"


@pytest.mark.parametrize(
    ("text", "complaints"),
    [
        (ONE_CELL + "    budgte: 5m\n", ["tonnage.yaml:5: unknown key 'budgte'", "did you mean 'budget'?"]),
        (ONE_CELL + "    budget: 20\n", ["tonnage.yaml:5", "ambiguous"]),
        (ONE_CELL + "    budget: {memory: 2G}\n", ["tonnage.yaml:5", "not a size"]),
        (ONE_CELL + "    run: y\n", ["tonnage.yaml:5", "'run' is repeated", "line 4"]),
        (ONE_CELL + "\tcheck: y\n", ["tonnage.yaml:5", "tabs"]),
        (ONE_CELL + "    outputs: [*.pte]\n", ["tonnage.yaml:5", "needs quotes"]),
        (ONE_CELL + "    env: {A: }\n", ["tonnage.yaml:5", "'A' has no value"]),
        (ONE_CELL + "    env: {OUT: x}\n", ["tonnage.yaml:5", "OUT"]),
        (ONE_CELL + "    skip: true\n", ["tonnage.yaml:5", "reason"]),
        (ONE_CELL + "    cache: {inputs: [a]}\n", ["tonnage.yaml:5", "fingerprint"]),
        (ONE_CELL + "---\nbudget: 1m\n", ["more after the first YAML document"]),
        (
            ONE_CELL + "failures: {patterns: [{cause: a, match: '('}]}\n",
            ["tonnage.yaml:5", "regular expression"],
        ),
        ("models: [m]\nconfigs: {c: {}}\n", ["tonnage.yaml:2", "no `run`"]),
        ("models: [m, m]\n", ["tonnage.yaml:1", "repeated"]),
        ("models: a, b\n", ["tonnage.yaml:1", "cannot hold ','"]),
        ("models: [m]\nconfigs: {a/b: {run: x}}\n", ["tonnage.yaml:2", "cannot hold '/'"]),
        ("", ["lists no `models`"]),
        (",", ["tonnage.yaml"]),
        ("- a\n", ["must be a map"]),
    ],
)
def test_a_bad_config_names_its_line_and_cause(tonnage, tmp_path, text, complaints):
    (tmp_path / "tonnage.yaml").write_text(text)
    failed = tonnage("plan", code=2)
    assert failed.stdout == ""
    assert all(complaint in failed.stderr for complaint in complaints), failed.stderr


SAVED = """\
models: [3.10, no]
configs:
  1: &shared
    env: {A: OFF, B: 007, C: "é"}
    run: |
      echo "$MODEL $A $B" \\
        "$C" > "$OUT/f"
  on:
    <<: *shared
    env: {A: x, B: y, C: z}
"""


@pytest.mark.parametrize(
    "saved",
    [
        SAVED.encode(),
        SAVED.encode("utf-8-sig"),
        SAVED.encode("utf-16"),
        SAVED.replace("\n", "\r\n").encode(),
        f"---\n{SAVED}\n...\n\n".encode(),
        f"{SAVED}---\n# nothing more\n".encode(),
    ],
    ids=["plain", "bom", "utf-16", "crlf", "markers", "empty second document"],
)
def test_values_stay_as_typed_however_the_file_was_saved(tonnage, tmp_path, saved):
    (tmp_path / "tonnage.yaml").write_bytes(saved)
    assert names(tonnage.json("run", "--keep", "kept")) == ["3.10/1", "3.10/on", "no/1", "no/on"]
    assert (tmp_path / "kept/3.10/1/f").read_bytes() == "3.10 OFF 007 é\n".encode()
    assert (tmp_path / "kept/no/on/f").read_bytes() == b"no x y z\n"
