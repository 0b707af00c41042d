"""Budgets, history, regressions and paired runs."""

import sys

import pytest
from support.data import write
from support.projects import WRITES_A_FILE, github, one_cell, only_cell, pull_request, write_config

# Slow is far slower than usual, so that a busy machine cannot blur the two.
SLEEPS = (
    "echo x >> exports; echo ::group::Trace; echo ::group::Lower; sleep $(cat pace); echo "
    f"::endgroup::; {WRITES_A_FILE}"
)
USUAL, SLOW = "0.1", "0.8"


def findings(cell):
    return [(finding["kind"], finding["measure"], finding["level"]) for finding in cell["findings"]]


def exports_in(directory):
    """Since the last call."""
    count = len((directory / "exports").read_text().split())
    write(directory / "exports", "")
    return count


@pytest.fixture
def baseline(tonnage, tmp_path):
    """Five usual runs on main. Then the export becomes slow."""
    one_cell(tmp_path, SLEEPS)
    write(tmp_path / "pace", USUAL)
    for run in range(5):
        tonnage.with_env(**github(run))("run")
    exports_in(tmp_path)
    write(tmp_path / "pace", SLOW)


@pytest.mark.parametrize("level", ["warn", "fail"])
@pytest.mark.parametrize(
    ("measure", "limit", "generous"),
    [("time", "0.05s", "10m"), ("memory", "20MB", "1GB"), ("size", "3B", "4B"), ("GPU_MB", 20480, 21000)],
)
def test_each_measure_can_warn_or_fail(tonnage, tmp_path, level, measure, limit, generous):
    script = (
        f"""sleep 0.1; {sys.executable} -c 'b"x" * 30_000_000'; printf 'GPU_MB: """
        """20,999.5\\nGPU_MB=7\\nMY_GPU_MB: 99999\\n'"""
    )

    def run(amount, code):
        budget = {measure: {level: amount}}
        one_cell(
            tmp_path,
            f"{script}; {WRITES_A_FILE}",
            budget={"metrics": budget} if measure == "GPU_MB" else budget,
        )
        return only_cell(tonnage.json("run", code=code))

    over = run(limit, 3 if level == "fail" else 0)
    assert findings(over) == [("budget", measure, level)]
    assert over["stored"]
    assert findings(run(generous, 0)) == []


def test_a_number_that_is_never_printed_fails_its_budget(tonnage, tmp_path):
    one_cell(tmp_path, budget={"metrics": {"GPU_MB": 1}})
    assert "never printed" in tonnage("run", code=3).stderr


def test_budgets_layer_by_measure_and_runner_class(tonnage, tmp_path):
    overrides = [{"runner_class": "arm*", "budget": "3m"}]
    write_config(
        tmp_path,
        configs={"c": {"run": WRITES_A_FILE, "budget": "2m"}},
        budget={"time": "1m", "size": "1B"},
        overrides=overrides,
    )
    for runner, seconds in (("x86", 120), ("arm64", 180)):
        cell = only_cell(tonnage.json("run", "--runner", runner, code=3))
        assert (cell["budget_seconds"], findings(cell)) == (seconds, [("budget", "size", "fail")])


def test_a_failure_outranks_a_budget(tonnage, tmp_path):
    write_config(
        tmp_path, configs={"a": {"run": WRITES_A_FILE, "budget": {"size": "1B"}}, "b": {"run": "false"}}
    )
    tonnage("run", code=1)


def test_auto_says_so_under_five_samples(tonnage, tmp_path):
    one_cell(tmp_path, budget="auto")
    assert "needs 5 samples" in tonnage("run").stderr


@pytest.mark.usefixtures("baseline")
def test_auto_holds_on_a_rerun_until_the_new_time_is_accepted(tonnage, tmp_path):
    one_cell(tmp_path, SLEEPS, budget="auto", buffer={"percent": 20, "at_least": "0.1s"}, regression="off")
    for _ in range(2):
        assert "over its automatic budget" in tonnage("run", code=3).stderr
    tonnage("accept", "m/c", "--scope", "pr-1", code=2)
    assert tonnage.json("accept", "m/c")["accepted"][0]["seconds"] >= float(SLOW)
    assert "needs 5 samples from main on this runner class, and has 2" in tonnage("run").stderr


@pytest.mark.usefixtures("baseline")
def test_a_regression_warns_and_names_the_phase_that_grew(tonnage, tmp_path):
    cell = only_cell(tonnage.with_env(**pull_request(1)).json("run"))
    assert findings(cell) == [("regression", "time", "warn")]
    assert "mostly in 'Lower'" in cell["findings"][0]["message"]
    assert exports_in(tmp_path) == 1
    assert findings(only_cell(tonnage.json("run", "--runner", "other hardware"))) == []


@pytest.mark.usefixtures("baseline")
def test_on_request_it_fails_once_reruns_confirm_it(tonnage, tmp_path):
    tonnage("run", "--regression", "fail", code=3)
    assert exports_in(tmp_path) == 3
    one_cell(tmp_path, f"{SLEEPS}; echo 0 > pace", regression="fail")
    assert findings(only_cell(tonnage.json("run"))) == []
    assert exports_in(tmp_path) == 2


@pytest.mark.usefixtures("baseline")
@pytest.mark.parametrize(("base_pace", "code"), [(USUAL, 3), ("1", 0)], ids=["slow code", "slow host"])
def test_a_base_checkout_tells_slow_code_from_a_slow_host(tonnage, tmp_path, base_pace, code):
    write(tmp_path / "base/pace", base_pace)
    tonnage("run", "--base", "base", code=code)
    assert (exports_in(tmp_path), exports_in(tmp_path / "base")) == (4, 3)


def test_the_base_runs_its_own_config_and_a_broken_one_only_warns(tonnage, tmp_path):
    (tmp_path / "base").mkdir()
    one_cell(tmp_path, f"sleep 0.5; {WRITES_A_FILE}")
    one_cell(tmp_path / "base")
    assert "than the base's best" in tonnage("run", "--base", "base", code=3).stderr
    one_cell(tmp_path / "base", "false")
    assert "paired run of the base failed" in tonnage("run", "--base", "base").stderr


def test_only_mains_lone_successes_feed_history(tonnage, tmp_path):
    write_config(tmp_path, ["a", "b"], {"c": {"run": f'sleep 0.1; test -z "${{FAIL:-}}"; {WRITES_A_FILE}'}})
    tonnage("run", "--run", "counted")
    tonnage("run", "--scope", "pr-1")
    tonnage("run", "--jobs", "2")
    tonnage.with_env(FAIL=1)("run", code=1)
    (series,) = tonnage.json("history", "a/c", "--scope", "pr-1")["series"]
    assert [sample["run"] for sample in series["samples"]] == ["counted"]
    assert "did you mean 'a/c'?" in tonnage("history", "a/cc", code=4).stderr


def test_concurrent_writers_lose_no_sample(anywhere):
    for process in [anywhere.start("time", "t", "--", "true") for _ in range(6)]:
        process.communicate()
    assert len(anywhere.json("history", "t")["series"][0]["samples"]) == 6


def test_history_is_one_object_of_bounded_size(tonnage, tmp_path):
    for run in range(205):
        tonnage("time", "t", "--run", run, "--regression", "off", "--", "true")
    samples = tonnage.json("history", "t", "--last", "200")["series"][0]["samples"]
    assert (samples[0]["run"], samples[-1]["run"]) == ("5", "204")
    assert len(list((tmp_path / ".tonnage/main/history/t").iterdir())) == 1


def test_creep_is_reported_with_its_commits(tonnage):
    for run, seconds in enumerate([0.05] * 6 + [0.4] * 5):
        tonnage.with_env(**github(run))("time", "t", "--", "sleep", seconds)
    assert "beginning in c50000000000..c60000000000" in tonnage("history", "t").stdout


def test_suggested_budgets_can_be_pasted(tonnage, tmp_path):
    write(
        tmp_path / "tonnage.yaml",
        config := f"models: ['org/m[1]']\nconfigs:\n  c:\n    run: {WRITES_A_FILE}\n",
    )
    tonnage("run")
    tonnage("time", "script", "--", "true")
    suggested = tonnage("budgets", "--floor", "90s").stdout
    assert "tonnage time script --budget 1m3" in suggested
    write(tmp_path / "tonnage.yaml", config + suggested)
    assert 90 < only_cell(tonnage.json("run"))["budget_seconds"] < 100


@pytest.mark.parametrize(
    ("output", "complaint"),
    [
        (r"MEM=10\rMEM=900\n", "MEM was 900"),
        (r"MEM=900\rMEM=10", "MEM was 900"),
        (r"MEM=10\nMEM=nan\n", "MEM was 'nan'"),
        (r"MEM=10\nMEM=123456\n", "MEM was ***"),
        (r"%70000s MEM=900 %70000s MEM=10", "MEM was 900"),
    ],
)
def test_every_value_of_a_metric_counts(tonnage, output, complaint):
    job = tonnage.with_env(PIN_PASSWORD="123456")
    assert complaint in job("time", "t", "--metric", "MEM=100", "--", "printf", output, code=3).stderr
    job("summary", "--check", code=3)


def test_nan_fails_an_automatic_budget_that_has_no_history_yet(tonnage):
    tonnage("time", "t", "--metric", "err=auto", "--", "echo", "err=nan", code=3)
    tonnage("time", "t", "--metric", "time=5s", "--", "true", code=2)


def sized(tonnage, size, *options, code=0):
    run = f'echo "score: -{size}"; head -c {size} /dev/zero > "$OUT/w"'
    budget = {"size": "auto", "metrics": {"score": "auto"}}
    one_cell(tonnage.cwd, run, budget=budget, buffer={"percent": 50}, regression="off")
    return only_cell(tonnage.json("run", *options, code=code))


def test_budgets_prints_what_auto_enforces(tonnage):
    for _ in range(5):
        sized(tonnage, 10_000)
    (finding,) = sized(tonnage, 90_000, code=3)["findings"]
    (printed,) = tonnage.json("budgets")["budgets"]
    assert (printed["bytes"], printed["samples"], printed["metrics"]) == (
        finding["limit"],
        5,
        {"score": -5000},
    )
    assert 'size: 15kB, metrics: {"score": -5000}' in tonnage("budgets").stdout
    assert tonnage.json("budgets", "--buffer", 100)["budgets"][0]["bytes"] == 20_000


def test_accept_takes_in_neither_an_earlier_accident_nor_a_class_that_passed(tonnage):
    tonnage = tonnage.with_env(TONNAGE_COMMIT="abc")
    for _ in range(5):
        sized(tonnage, 10_000, "--runner", "a")
        sized(tonnage, 10_000, "--runner", "b")
    for size in (90_000, 20_000):
        sized(tonnage, size, "--runner", "a", code=3)
    tonnage("accept", "m/c")
    budgets = [(budget["bytes"], budget["samples"]) for budget in tonnage.json("budgets")["budgets"]]
    assert budgets == [(30_000, 1), (15_000, 5)]
    assert sized(tonnage, 90_000, "--runner", "a", code=3)["findings"][-1]["limit"] == 30_000


def test_an_automatic_budget_is_not_met_without_its_history(tonnage, tmp_path):
    sized(tonnage, 10_000)
    (series,) = (tmp_path / ".tonnage/main/history").glob("*/*")
    series.write_text("damaged")
    assert "cannot be checked" in sized(tonnage, 90_000, code=3)["findings"][0]["message"]
