"""`--shard auto`, and the examples' own commands under the variables that each scheduler would set."""

import shlex

import pytest
import yaml
from support.binary import REPOSITORY
from support.projects import statuses, write_config
from test_scopes import BUILDKITE, GITLAB

EXAMPLES = REPOSITORY / "examples/schedulers"
SHARDS = [["a/c", "d/c"], ["b/c"], ["c/c"]]


@pytest.fixture(autouse=True)
def project(tmp_path):
    write_config(tmp_path, "abcd")


def example(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


def arguments(command):
    words = shlex.split(command)
    return words[words.index("tonnage") + 1 :]


def gitlab():
    pipeline = example("gitlab-ci.yml")
    count = pipeline["export"]["parallel"]
    shared = {**GITLAB, "CI_COMMIT_BRANCH": "trunk"}
    jobs = [{"CI_NODE_INDEX": index + 1, "CI_NODE_TOTAL": count} for index in range(count)]
    return shared, jobs, pipeline["export"]["script"][0], pipeline["summary"]["script"][0], "7"


def buildkite():
    _, export, summary = example("buildkite.yml")["steps"]
    count = export["parallelism"]
    jobs = [
        {"BUILDKITE_PARALLEL_JOB": index, "BUILDKITE_PARALLEL_JOB_COUNT": count} for index in range(count)
    ]
    return BUILDKITE, jobs, export["command"], summary["command"], "b-7"


def kubernetes():
    job = example("kubernetes.yaml")["spec"]
    (container,) = job["template"]["spec"]["containers"]
    shared = {variable["name"]: variable.get("value", "export-x7k2p") for variable in container["env"]}
    pods = [{"JOB_COMPLETION_INDEX": index} for index in range(job["completions"])]
    return shared, pods, shlex.join(container["command"]), "tonnage summary --check", "export-x7k2p"


@pytest.mark.parametrize("scheduler", [gitlab, buildkite, kubernetes])
def test_an_example_exports_each_cell_once_in_one_run(tonnage, scheduler):
    shared, jobs, export, summary, run = scheduler()
    pipeline = tonnage.with_env(**shared).with_env(TONNAGE_STORE="store")
    results = [pipeline.with_env(**job).json(*arguments(export)) for job in jobs]
    assert [list(statuses(result)) for result in results] == SHARDS
    assert {(result["run"], result["scope"]) for result in results} == {
        (run, shared.get("TONNAGE_SCOPE", "main"))
    }
    assert list(statuses(pipeline.json(*arguments(summary))).values()) == ["passed"] * 4


def slurm(task, tasks, step=1):
    values = {"ID": task, "MIN": min(tasks), "MAX": max(tasks), "COUNT": len(tasks), "STEP": step}
    return {f"SLURM_ARRAY_TASK_{name}": value for name, value in values.items()}


@pytest.mark.parametrize("tasks", [range(3), range(1, 4), range(10, 40, 10)], ids=str)
def test_a_slurm_array_may_start_anywhere_and_have_a_stride(tonnage, tasks):
    jobs = [tonnage.with_env(**slurm(task, tasks, tasks.step), TONNAGE_RUN="r") for task in tasks]
    assert [list(statuses(job.json("run", "--shard", "auto"))) for job in jobs] == SHARDS


@pytest.mark.parametrize(
    ("variables", "complaint"),
    [
        ({}, "found no parallel job"),
        ({"CI_NODE_TOTAL": 1}, "found no parallel job"),
        ({"CI_NODE_INDEX": 1}, "needs CI_NODE_TOTAL"),
        ({"CI_NODE_INDEX": 0, "CI_NODE_TOTAL": 2}, "CI_NODE_INDEX is 0, which is not among 2 jobs"),
        ({"CI_NODE_INDEX": "x", "CI_NODE_TOTAL": 2}, "CI_NODE_INDEX is 'x', not a count"),
        ({"JOB_COMPLETION_INDEX": 0}, "set TONNAGE_SHARDS"),
        ({"JOB_COMPLETION_INDEX": 2, "TONNAGE_SHARDS": 2}, "is 2, which is not among 2 jobs counted from 0"),
        ({"JOB_COMPLETION_INDEX": 0, "TONNAGE_SHARDS": 0}, "not among 0 jobs"),
        (slurm(1, [1, 2, 7]), "from 1 to 7, are not a range"),
        ({**slurm(1, [1, 2]), "CI_NODE_INDEX": 1}, "between CI_NODE_INDEX and SLURM_ARRAY_TASK_ID"),
        ({**slurm(1, [1, 2]), "TONNAGE_RUN": None}, "must share a run"),
    ],
)
def test_a_shard_is_never_guessed(tonnage, tmp_path, variables, complaint):
    job = tonnage.with_env(TONNAGE_RUN="r").with_env(**variables)
    assert complaint in job("run", "--shard", "auto", code=2).stderr
    assert not (tmp_path / ".tonnage").exists()
