"""`summary`, and how attempts, runs and runner classes resolve."""

import pytest
from support.data import write
from support.projects import WRITES_A_FILE, github, one_cell, only_cell, statuses, write_config

FAILS_ON_REQUEST = (
    'echo "${VERSION:-}" > "$OUT/f"; test -z "${FAIL:-}" || { echo "ValueError: $FAIL"; exit 1; }'
)


def test_every_planned_cell_is_reported_whatever_became_of_it(anywhere, tmp_path):
    overrides = [{"model": "skipped", "skip": "too large"}, {"model": "fails", "env": {"FAIL": "bad shape"}}]
    write_config(
        tmp_path,
        ["passes", "fails", "skipped", "lost"],
        {"c": {"run": FAILS_ON_REQUEST}},
        overrides=overrides,
    )
    job = anywhere.with_env(**github())
    job("plan")
    job("run", "--models", "passes")
    job("run", "--models", "fails", code=1)
    assert list(statuses(job.json("summary")).values()) == ["passed", "failed", "skipped", "missing"]
    job("summary", "--check", code=1)
    reasons = {
        "fails": "ValueError: bad shape",
        "skipped": "too large",
        "lost": "never reported",
        "pases": "did you mean 'passes/c'",
    }
    for model, reason in reasons.items():
        assert reason in job("pull", f"{model}/c", "out", code=4).stderr


def test_a_cell_is_its_highest_attempt_and_a_pull_its_newest_success(tonnage, tmp_path):
    write_config(tmp_path, ["a", "b"], {"c": {"run": FAILS_ON_REQUEST}})
    tonnage.with_env(**github(attempt=1), VERSION=1)("run")
    tonnage.with_env(**github(attempt=3), VERSION=3, FAIL="x")("run", "--models", "a", code=1)
    tonnage.with_env(**github(attempt=2), VERSION=2)("run", "--models", "a")
    consumer = tonnage.with_env(**github(attempt=4))
    assert statuses(consumer.json("summary")) == {"a/c": "failed", "b/c": "passed"}
    for model, version in (("a", "2\n"), ("b", "1\n")):
        consumer("pull", f"{model}/c", "out")
        assert (tmp_path / "out/f").read_text() == version


def test_rerunning_an_old_pipeline_does_not_make_it_the_latest(anywhere, tmp_path):
    for run, attempt in ((1, 1), (2, 1), (1, 2)):
        anywhere.with_env(**github(run, attempt))("push", "m", write(tmp_path / "f", f"{run}.{attempt}"))
    assert anywhere.json("pull", "m", "out")["run"] == "2"
    assert anywhere.json("pull", "m", "out", "--run", "1")["provenance"]["attempt"] == 2
    listed = anywhere.json("list", "--all")
    assert [(version["run"], version["attempt"]) for version in listed["artifacts"]] == [
        ("2", 1),
        ("1", 2),
        ("1", 1),
    ]
    assert [run["run"] for run in listed["runs"]] == ["2", "1"]


def test_a_known_run_never_falls_back_to_an_older_model(tonnage, tmp_path):
    tonnage.with_env(**github(run=1))("push", "m", write(tmp_path / "f", "x"))
    later = tonnage.with_env(**github(run=2))
    assert "--run latest" in later("pull", "m", "out", code=4).stderr
    later("pull", "m", "out", "--run", "latest")
    later("push", "m", "f", "--run", "latest", code=2)
    later("summary", code=4)


def test_runner_classes_stand_side_by_side(tonnage, tmp_path):
    one_cell(tmp_path, FAILS_ON_REQUEST)
    tonnage.with_env(**github(), FAIL="x")("run", "--runner", "arm", code=1)
    tonnage.with_env(**github(attempt=2))("run", "--runner", "x86")
    cells = tonnage.json("summary")["cells"]
    assert [(cell["runner"], cell["status"]) for cell in cells] == [("arm", "failed"), ("x86", "passed")]


def test_a_rerun_on_other_hardware_replaces_the_failure(tonnage, tmp_path):
    one_cell(tmp_path, FAILS_ON_REQUEST)
    tonnage.with_env(**github(), FAIL="x")("run", code=1)
    rerun = tonnage.with_env(**github(attempt=2))
    rerun("time", "--store", "unused", "t", "--", "taskset", "-c", "0", tonnage.program, "run")
    assert only_cell(rerun.json("summary"))["status"] == "passed"


def test_a_later_push_does_not_hide_the_latest_run(tonnage, tmp_path):
    one_cell(tmp_path)
    run = tonnage.json("run")["run"]
    tonnage("push", "other", "tonnage.yaml")
    assert tonnage.json("summary")["run"] == run


def test_more_than_a_thousand_records(tonnage, tmp_path):
    write_config(
        tmp_path, [f"m{i}" for i in range(1001)], {"c": {"run": "x", "requires": {"env": ["UNSET"]}}}
    )
    tonnage("run")
    assert sum("UNSET" in cell["reason"] for cell in tonnage.json("summary")["cells"]) == 1001


@pytest.mark.parametrize("form", ["table", "markdown"])
def test_names_and_log_text_stay_text(tonnage, tmp_path, form):
    hostile = "a|b <img src=x> [l](u) `c`"
    write_config(
        tmp_path,
        [hostile],
        {"good": {"run": WRITES_A_FILE}, "bad": {"run": r"printf '\033]0;t\a ```\n'; false"}},
    )
    tonnage("run", code=1)
    text = tonnage("summary", "--format", form).stdout
    assert "\033" not in text
    assert "1 passed, 1 failed" in text
    if form == "markdown":
        assert r"| a\|b &lt;img src=x&gt; \[l\](u) \`c\`/good | passed |" in text
        assert "\n````text\n" in text


def test_a_gitlab_retry_on_other_hardware_replaces_the_failure(tonnage, tmp_path):
    one_cell(tmp_path, FAILS_ON_REQUEST)
    job = tonnage.with_env(GITLAB_CI="true", CI_PIPELINE_ID=1, CI_JOB_NAME="export")
    job.with_env(FAIL="x")("run", code=1)
    job("time", "--store", "unused", "t", "--", "taskset", "-c", "0", tonnage.program, "run")
    job("summary", "--check")


@pytest.mark.parametrize("objects", ["runs/*/records/*", "runs/*/plans/*", "timeline/*"])
def test_a_damaged_object_never_leaves_a_green_check(tonnage, tmp_path, objects):
    one_cell(tmp_path)
    tonnage("run", "--run", "older")
    earlier = set((tmp_path / ".tonnage/main").glob(objects))
    tonnage("run", "--run", "newer")
    (damaged,) = set((tmp_path / ".tonnage/main").glob(objects)) - earlier
    damaged.write_text("")
    tonnage("summary", "--check", code=6)
    tonnage("plan", "--stored", code=6)
    if objects.startswith("runs"):
        for form in ("table", "markdown", "junit"):
            assert "damaged record" in tonnage("summary", "--format", form).stdout


def test_one_runners_success_does_not_hide_that_another_died(tonnage, tmp_path):
    one_cell(
        tmp_path, 'touch "$OUT/w"; [ "$TONNAGE_RUNNER" = x86 ] || kill -9 "$(cut -d" " -f4 /proc/$PPID/stat)"'
    )
    job = tonnage.with_env(**github())
    job("run", "--runner", "x86")
    job("run", "--runner", "arm", code=-9)
    cells = job.json("summary", "--check", code=1)["cells"]
    assert {cell["runner"]: cell["status"] for cell in cells} == {"x86": "passed", "arm": "missing"}
