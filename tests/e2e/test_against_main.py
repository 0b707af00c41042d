"""Sizes and metrics against main: where the baseline comes from, and how a change is accepted."""

import json
import subprocess
import sys

import pytest
import yaml
from support.data import write
from support.projects import WRITES_A_FILE, github, one_cell, only_cell, pull_request, write_config

SIZED = 'head -c "$SIZE" /dev/zero > "$OUT/w"'
SCORED = 'echo "accuracy=${ACCURACY:-0.9}" > "$METRICS"'
BUDGET = {"size": "+2%", "metrics": {"accuracy": {"max_drop": 0.01}}}
CACHE = {"fingerprint": [], "env": ["SIZE", "ACCURACY"]}


def night(tonnage, run, size, *options, code=0, **variables):
    job = tonnage.with_env(**github(run) | variables, SIZE=size)
    return job.json("run", *options, code=code)["cells"][0]


def proposal(tonnage, size, *options, code=0, **variables):
    job = tonnage.with_env(**pull_request(1) | variables, SIZE=size, TONNAGE_SCOPE=None)
    return job.json("run", *options, code=code)["cells"][0]


def levels_of(cell):
    return [found["level"] for found in cell["findings"]]


def test_one_export_from_any_runner_class_arms_the_gate(anywhere, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    assert proposal(anywhere, 9000)["baseline"] is None
    night(anywhere, 1, 1000, "--runner", "large")
    cell = proposal(anywhere, 1020, ACCURACY=0.895)
    assert cell["metrics"] == {"accuracy": 0.895}
    assert cell["baseline"] | {"digest": ""} == {
        "run": "1",
        "commit": github(1)["GITHUB_SHA"],
        "runner": "large",
        "digest": "",
        "bytes": 1000,
        "metrics": {"accuracy": 0.9},
        "seconds": None,
        "peak_rss_bytes": None,
    }
    assert [found["measure"] for found in proposal(anywhere, 1021, code=3)["findings"]] == ["size"]
    cell = proposal(anywhere, 1000, "--runner", "large", code=3, ACCURACY=0.88)
    assert [found["measure"] for found in cell["findings"]] == ["accuracy"]
    assert cell["baseline"]["seconds"] > 0 < cell["baseline"]["peak_rss_bytes"]


@pytest.mark.parametrize("options", [["--jobs", "2"], ["--no-upload"]])
def test_an_export_that_is_not_timed_or_not_stored_is_a_baseline(tonnage, tmp_path, options):
    write_config(tmp_path, ["m", "n"], {"c": {"run": SIZED, "check": SCORED}}, budget={"size": "auto"})
    night(tonnage, 1, 1000, *options)
    assert proposal(tonnage, 1300, code=3)["findings"][0]["limit"] == 1200
    assert "accuracy 0.9" in tonnage("history", "m/c").stdout


def test_a_cache_hit_is_judged_and_is_a_baseline(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET, cache=CACHE)
    night(tonnage, 1, 2000)
    night(tonnage, 2, 1000)
    assert night(tonnage, 3, 1000)["status"] == "cached"
    hit = proposal(tonnage, 2000, code=3)
    assert (hit["seconds"], hit["baseline"]["run"], hit["metrics"]) == (0, "3", {"accuracy": 0.9})
    assert tonnage.with_env(**pull_request(1)).json("pull", "m/c", "out")["status"] == "over_budget"


def test_a_bad_night_is_no_baseline_until_it_is_accepted(anywhere, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(anywhere, 1, 1000)
    night(anywhere, 2, 9000, code=3)
    for run in (3, 4):
        night(anywhere, run, 2000, code=3)
    assert proposal(anywhere, 2000, code=3)["baseline"]["run"] == "1"
    main = anywhere.with_env(TONNAGE_SCOPE="main")
    main("accept", "m/c")
    assert main.json("pull", "m/c", "out")["run"] == "4"
    night(anywhere, 4, 2000, GITHUB_RUN_ATTEMPT=2)
    for base, baseline in ((4, "4"), (3, "3"), (2, "1")):
        cell = proposal(anywhere, 1000, TONNAGE_BASE_COMMIT=github(base)["GITHUB_SHA"])
        assert cell["baseline"]["run"] == baseline


def test_a_pull_request_accepts_its_change_with_the_line_that_it_is_given(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(tonnage, 1, 1000)
    proposal(tonnage, 2000, code=3, ACCURACY=0.8)
    summary = tonnage.with_env(**pull_request(1))("summary").stdout
    overrides = yaml.safe_load(next(line for line in summary.splitlines() if line.startswith("  - {")))
    config = {"run": SIZED, "check": SCORED, "budget": BUDGET}
    write_config(tmp_path, configs={"c": config}, overrides=overrides)
    assert levels_of(proposal(tonnage, 2000, ACCURACY=0.8)) == ["note", "note"]
    summary = tonnage.with_env(**pull_request(1))("summary").stdout
    assert "note: m/c: size is compared with the accepted 2.00 kB" in summary
    proposal(tonnage, 3000, code=3, ACCURACY=0.8)
    night(tonnage, 2, 2000, ACCURACY=0.8)
    assert tonnage.json("pull", "m/c", "out")["run"] == "2"
    # The line is spent, so it cannot hide the loss of a later gain.
    night(tonnage, 3, 1000)
    assert len(proposal(tonnage, 2000, code=3, ACCURACY=0.8)["findings"]) == 2


def test_an_accepted_time_starts_a_new_baseline_on_main(tonnage, tmp_path):
    one_cell(tmp_path)
    for run in range(5):
        night(tonnage, run, 0)
    slow = {"run": f"sleep 0.5; {WRITES_A_FILE}", "budget": {"time": "+50%"}}
    one_cell(tmp_path, **slow)
    proposal(tonnage, 0, code=3)
    one_cell(tmp_path, **slow, accept={"time": "1s"})
    assert levels_of(proposal(tonnage, 0)) == ["note"]
    night(tonnage, 5, 0)
    assert proposal(tonnage, 0, "--regression", "off", code=None)["baseline"]["seconds"] >= 0.5


def test_a_misspelt_accept_is_named(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, accept={"acuracy": 0.5})
    assert "'acuracy', which is not a metric" in proposal(tonnage, 10)["findings"][0]["message"]


def test_each_runner_class_is_given_its_own_line(tonnage, tmp_path):
    config = {"run": SIZED, "budget": {"size": "+2%"}}
    write_config(tmp_path, ["m"], {"c": config})
    sizes = {"small": 1000, "large": 5000}
    for runner, size in sizes.items():
        night(tonnage, 1, size, "--runner", runner)
    for runner, size in sizes.items():
        proposal(tonnage, 2 * size, "--runner", runner, code=3)
    summary = tonnage.with_env(**pull_request(1))("summary").stdout
    assert "over budget: m/c on small: size" in summary
    lines = [line for line in summary.splitlines() if line.startswith("  - {")]
    write_config(tmp_path, ["m"], {"c": config}, overrides=yaml.safe_load("\n".join(lines)))
    for runner, size in sizes.items():
        proposal(tonnage, 2 * size, "--runner", runner)
    proposal(tonnage, 3000, "--runner", "small", code=3)


def test_a_fault_that_main_has_too_is_said_to_be_mains(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(tonnage, 1, 1000)
    night(tonnage, 2, 2000, code=3)
    findings = proposal(tonnage, 2000, code=3, ACCURACY=0.5)["findings"]
    assert {found["measure"]: "main has the same fault" in found["message"] for found in findings} == {
        "size": True,
        "accuracy": False,
    }


def test_a_timed_command_is_no_baseline_for_a_cell_of_its_name(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(tonnage, 1, 1000)
    tonnage.with_env(**github(2))("time", "m/c", "--", "true")
    assert proposal(tonnage, 1000)["baseline"]["run"] == "1"
    proposal(tonnage, 1000, code=3, ACCURACY=0.5)


def test_an_export_whose_time_was_never_checked_is_no_hit_for_a_run_that_could_check_it(tonnage, tmp_path):
    write_config(tmp_path, ["m", "n"], {"c": {"run": SIZED, "cache": CACHE}}, budget={"time": "+10%"})
    assert proposal(tonnage, 10, "--jobs", "2")["contended"]
    hit = proposal(tonnage, 10, "--jobs", "2")
    assert (hit["status"], hit["unarmed"][0]) == ("cached", "time needs the cell to run alone")
    assert [proposal(tonnage, 10)["status"] for _ in range(2)] == ["passed", "cached"]


class Repository:
    """Main has the commits 0 to 3, and was exported at 0, 1 and 3."""

    def __init__(self, tonnage):
        self.tonnage = tonnage
        one_cell(tonnage.cwd, SIZED)
        self.git("init")
        self.git("add", "tonnage.yaml")
        self.commits = [self.commit(f"main {number}") for number in range(4)]
        for number in (0, 1, 3):
            night(tonnage, number, 1000, GITHUB_SHA=self.commits[number])

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.check_output(command, cwd=self.tonnage.cwd, env=self.tonnage.env, text=True).strip()

    def commit(self, message):
        self.git("commit", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def baseline(self, base, **more):
        event = {"pull_request": {"number": 1, "base": {"sha": self.commits[base]}, **more}}
        path = write(self.tonnage.cwd / "event.json", json.dumps(event))
        head = self.git("rev-parse", "HEAD")
        return proposal(self.tonnage, 1000, GITHUB_EVENT_PATH=path, GITHUB_SHA=head)["baseline"]["run"]


def test_the_baseline_is_at_or_before_the_code_that_the_pull_request_includes(tonnage, tmp_path):
    repository = Repository(tonnage)
    repository.git("checkout", "--detach", repository.commits[0])
    head = repository.commit("a change")
    assert repository.baseline(3) == "0"
    repository.git("checkout", "--detach", repository.commits[2])
    repository.git("merge", "--no-ff", "-m", "the CI's merge", head)
    assert repository.baseline(0) == "1"

    write(tmp_path / ".git/shallow", repository.git("rev-parse", "HEAD") + "\n" + repository.commits[2])
    began = tonnage.json("summary", "--run", 1)["cells"][0]["finished"]
    assert repository.baseline(2, updated_at=began) == "1"


def test_a_base_older_than_every_export_is_still_gated(tonnage, tmp_path):
    repository = Repository(tonnage)
    repository.git("checkout", "--orphan", "older")
    base = repository.commit("before the first export")
    one_cell(tmp_path, SIZED, budget={"size": "+2%"})
    cell = proposal(tonnage, 2000, code=3, TONNAGE_BASE_COMMIT=base)
    assert cell["baseline"]["run"] == "0"
    assert "no good export up to the base" in cell["findings"][0]["message"]


def test_a_history_from_before_there_were_baselines_gives_one(tonnage, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(tonnage, 1, 1000)
    (exports,) = (tmp_path / ".tonnage/main/exports").iterdir()
    exports.unlink()
    night(tonnage, 2, 2000, code=3)
    assert proposal(tonnage, 2000, code=3)["baseline"]["run"] == "1"
    exports.write_text("damaged")
    assert "cannot be checked" in proposal(tonnage, 1000, code=3)["findings"][0]["message"]


def test_the_last_good_export_outlasts_any_number_of_bad_ones(tonnage, tmp_path):
    timed = ["time", "t", "--metric", "a=max_drop:0", "--regression", "off", "--", "sh", "-c"]
    tonnage(*timed, 'echo a=1 > "$METRICS"', code=0)
    for _ in range(101):
        tonnage(*timed, 'echo a=0 > "$METRICS"', code=3)
    (exports,) = (tmp_path / ".tonnage/main/exports").iterdir()
    kept = json.loads(exports.read_text().splitlines()[0])["exports"]
    assert (len(kept), kept[0]["metrics"]) == (100, {"a": 1})


def test_metrics_come_from_the_export_and_the_check_whether_printed_or_written(tonnage, tmp_path):
    run = f'echo \'{{"a": 1, "both": 5}}\' > "$METRICS"; echo printed: 3; {WRITES_A_FILE}'
    check = 'printf "b=2\\nboth=7\\n" > "$METRICS"; echo checked=4; echo unasked=9'
    budget = {"metrics": {"printed": 3, "checked": 4, "both": {"min": 5}}}
    one_cell(tmp_path, run, check=check, budget=budget)
    metrics = {"a": 1, "b": 2, "both": 5, "checked": 4, "printed": 3}
    assert (
        only_cell(tonnage.json("run"))["metrics"] == only_cell(tonnage.json("summary"))["metrics"] == metrics
    )
    assert tonnage.json("history", "m/c")["series"][0]["samples"][0]["metrics"] == metrics
    assert "a 1, b 2, both 5" in tonnage("summary").stdout
    assert list(tonnage.json("budgets")["budgets"][0]["metrics"]) == ["checked", "printed"]


@pytest.mark.parametrize("phase", ["export", "check"])
def test_bad_metrics_fail_the_cell_and_lose_no_outputs(tonnage, tmp_path, phase):
    bad = 'printf "a=1\\nb=nan\\n" > "$METRICS"'
    one_cell(tmp_path, f"{WRITES_A_FILE}; {bad if phase == 'export' else ''}", check=bad)
    failure = only_cell(tonnage.json("run", code=1))["failure"]
    assert (failure["cause"], failure["phase"]) == ("bad_metrics", phase)
    assert failure["message"].startswith("line 2 of $METRICS, 'b=nan'")
    assert (tmp_path / ".tonnage/unchecked/m/c/model.pte").exists()
    tonnage("pull", "m/c", "out", code=4)


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ('echo a=0.9 > "$METRICS"', 0),
        ('echo a=0.1 > "$METRICS"', 3),
        ('echo oops > "$METRICS"', 1),
        ('rm "$METRICS"; mkfifo "$METRICS"', 1),
    ],
)
def test_a_timed_command_reports_metrics_too(tonnage, script, code):
    tonnage("time", "t", "--metric", "a=min:0.5", "--", "sh", "-c", script, code=code)


def test_a_cells_own_variable_named_metrics_stays(tonnage, tmp_path):
    one_cell(tmp_path, f'test "$METRICS" = all; {WRITES_A_FILE}', env={"METRICS": "all"})
    tonnage("run")


def test_a_memory_regression_names_its_section(tonnage, tmp_path):
    hold = f"""{sys.executable} -c 'import sys, time; kept = b"x" * int(sys.argv[1]); time.sleep(1)'"""
    script = f'echo ::group::Trace; {hold} 60000000; echo ::group::Lower; {hold} "$SIZE"; {WRITES_A_FILE}'
    one_cell(tmp_path, script, budget={"memory": "+10%"}, regression="off")
    night(tonnage, 1, 1000)
    tonnage("accept", "m/c")
    cell = proposal(tonnage, 200_000_000, code=3)
    assert "it grew mostly in 'Lower'" in cell["findings"][0]["message"]
    trace, lower = (section["peak_rss_bytes"] for section in cell["sections"])
    assert 60e6 < trace < 200e6 < lower <= cell["peak_rss_bytes"]


def test_the_comparison_costs_one_request(gateway, tmp_path):
    one_cell(tmp_path, SIZED, check=SCORED, budget=BUDGET)
    night(gateway.tonnage, 1, 1000)
    gateway.requests.clear()
    proposal(gateway.tonnage, 2000, code=3)
    kinds = [
        kind
        for request in gateway.requests
        for kind in ("history", "exports")
        if f"/main/{kind}/" in request.path
    ]
    assert sorted(kinds) == ["exports", "history"]
