"""Which version a read takes. tests/unit/choice_test.cpp has the rules; here each command follows them."""

import json
import os
import shlex
import shutil
import time

import pytest
from support.data import files_under, flip_byte, write
from support.machines import on_odd_machine
from support.projects import WRITES_A_FILE, github, one_cell, only_cell, wait_for

SCORED = 'echo "err: $ERR"; echo "$ERR" > "$OUT/w"'


def push(tonnage, contents, *options):
    return tonnage.json("push", "m", write(tonnage.cwd / "w", contents), *options)


def pulled(tonnage, *options, name="m"):
    tonnage("pull", name, "out", *options)
    return (tonnage.cwd / "out/w").read_text().strip()


def export(tonnage, error, *options):
    one_cell(tonnage.cwd, SCORED, budget={"metrics": {"err": 0.5}})
    return tonnage.with_env(ERR=error)("run", *options, code=3 if error > 0.5 else 0)


def versions(tonnage, field):
    return [version[field] for version in tonnage.json("list", "--all")["artifacts"]]


def test_a_failed_model_is_passed_over_until_it_is_accepted(anywhere, tmp_path):
    export(anywhere, 0.1, "--run", "good")
    export(anywhere, 0.9, "--run", "bad")
    anywhere("gc", "--keep-last", 1)
    assert anywhere.json("forget", "m/c", "--run", "good")["kept_as_latest"]
    assert versions(anywhere, "status") == ["over_budget", "good"]
    assert "passing over m/c of run bad" in anywhere("pull", "m/c", "out").stderr
    assert pulled(anywhere, name="m/c") == pulled(anywhere, "--run", "latest", name="m/c") == "0.1"
    assert pulled(anywhere, name="m/c@previous") == "0.1"
    assert pulled(anywhere, name="m/c@latest") == pulled(anywhere, name="m/c@bad") == "0.9"
    assert "warning: m/c of run bad failed a budget" in anywhere("pull", "m/c", "o", "--run", "bad").stderr
    assert anywhere.json("list")["artifacts"][0]["run"] == "bad"
    assert "m/c@bad" in anywhere("inspect", "m/c").stdout
    assert anywhere.json("pin", "m/c")["run"] == anywhere.json("share", "m/c", "shared")["run"] == "good"
    anywhere("share", "m/c@latest", "shared")
    assert json.loads((tmp_path / "shared/manifest.json").read_text())["status"] == "over_budget"
    anywhere("accept", "m/c")
    assert anywhere.json("pull", "m/c", "out").items() >= {"run": "bad", "status": "good"}.items()


def test_with_no_good_version_the_error_names_latest(tonnage):
    export(tonnage, 0.9)
    assert "m/c@latest" in tonnage("pull", "m/c", "out", code=4).stderr


@pytest.mark.parametrize(
    ("budget", "status"),
    [({"time": "0.001s"}, "good"), ({"memory": "1kB"}, "good"), ({"size": "1B"}, "over_budget")],
)
def test_only_a_fault_of_the_outputs_makes_them_bad_and_a_cache_hit_is_judged_anew(
    tonnage, tmp_path, budget, status
):
    run, cache = f"sleep 0.01; {WRITES_A_FILE}", {"fingerprint": []}
    one_cell(tmp_path, run, cache=cache)
    tonnage("run")
    one_cell(tmp_path, run, cache=cache, budget=budget)
    assert "cached" in only_cell(tonnage.json("run", code=3))["reason"]
    tonnage("run", "--force", code=3)
    assert versions(tonnage, "status") == [status, status, "good"]


def test_a_version_that_left_no_timing_can_be_accepted_and_only_the_named_one(tonnage):
    for run in "ab":
        push(tonnage, run, "--run", run, "--failed-budget", "too large")
    tonnage("accept", "m", "--run", "other", code=4)
    assert [version["run"] for version in tonnage.json("accept", "m", "--run", "a")["versions"]] == ["a"]
    assert pulled(tonnage) == "a"


def test_an_upload_that_is_finished_by_hand_keeps_its_status_and_class(tonnage, tmp_path):
    blocker = write(tmp_path / ".tonnage/main/packs", "in the way")
    one_cell(tmp_path, SCORED, budget={"metrics": {"err": 0.5}})
    failed = tonnage.with_env(ERR=0.9)("run", "--runner", "gpu", code=5)
    blocker.unlink()
    (command,) = (line for line in failed.stderr.splitlines() if line.strip().startswith("tonnage push"))
    tonnage(*shlex.split(command)[1:])
    assert (versions(tonnage, "status"), versions(tonnage, "runner")) == (["over_budget"], ["gpu"])
    tonnage("summary", "--check", code=3)


def test_a_name_that_holds_an_at_sign_is_taken_whole(tonnage):
    push(tonnage, "of run 5", "--run", 5)
    tonnage("pull", "m@6", "out", code=4)
    tonnage("push", "m@5", write(tonnage.cwd / "w", "whole"))
    assert pulled(tonnage, name="m@5") == pulled(tonnage, name="m@5@latest") == "whole"


@pytest.mark.parametrize("days", [-30, 0, 30])
def test_a_laptop_takes_the_newer_of_mains_version_and_its_own(tonnage, days):
    mine = on_odd_machine(tonnage, clock_days=days).with_env(TONNAGE_SCOPE="local", TONNAGE_AUTHOR="a")
    theirs = tonnage.with_env(TONNAGE_SCOPE="local", TONNAGE_AUTHOR="b")
    push(mine, "experiment")
    assert pulled(theirs) == "experiment"
    push(tonnage, "nightly")
    assert pulled(mine) == pulled(theirs) == "nightly"
    push(mine, "second")
    assert (pulled(mine), pulled(theirs)) == ("second", "nightly")
    assert "because a pushed it" in theirs("pull", "m", "out").stderr
    assert [who.json("list")["artifacts"][0]["scope"] for who in (mine, theirs)] == ["local", "main"]


def test_the_author_is_the_named_one_or_the_cis_actor_or_the_user(tonnage):
    for variables in ({"USER": "u"}, github(1, GITHUB_ACTOR="actor"), github(2, TONNAGE_AUTHOR="named")):
        push(tonnage.with_env(**variables), "x")
    named, actor, user = versions(tonnage, "author")
    assert (named, actor, user.partition("@")[0]) == ("named", "actor", "u")


@pytest.mark.parametrize("same_run", [[], ["--run", "r"]])
@pytest.mark.parametrize(("first_clock", "second_clock"), [(30, 0), (0, -30)])
def test_a_later_push_is_newer_whatever_the_clocks_say(tonnage, first_clock, second_clock, same_run):
    push(on_odd_machine(tonnage, clock_days=first_clock), "first", *same_run)
    tonnage("gc")
    push(on_odd_machine(tonnage, clock_days=second_clock), "second", *same_run)
    assert pulled(tonnage) == "second"
    tonnage("gc", "--keep-last", 1)
    assert pulled(tonnage) == "second"


def test_a_store_from_before_runs_had_an_order_is_overtaken_too(tonnage, tmp_path):
    push(on_odd_machine(tonnage, clock_days=30), "first")
    shutil.rmtree(tmp_path / ".tonnage/main/order")
    push(tonnage, "second")
    assert (pulled(tonnage), pulled(tonnage, name="m@previous")) == ("second", "first")


def test_a_slow_clock_does_not_age_a_version(tonnage):
    push(on_odd_machine(tonnage, clock_days=-30), "a")
    push(tonnage, "b")
    assert tonnage.json("gc", "--keep-days", 7)["expired"] == []


def test_a_fast_clock_hides_neither_a_later_run_nor_its_timing(tonnage):
    on_odd_machine(tonnage, clock_days=30)("time", "t", "--run", "first", "--", "true")
    tonnage("accept", "t")
    tonnage("time", "t", "--run", "second", "--", "true")
    assert tonnage.json("summary")["run"] == tonnage.json("list")["runs"][0]["run"] == "second"
    assert tonnage.json("budgets")["budgets"][0]["samples"] == 2


@pytest.mark.parametrize("command", [["run"], ["time", "m/c", "--", "bash", "export.sh"]])
def test_of_two_overlapping_runs_the_older_is_not_the_last_result(tonnage, tmp_path, command):
    script = """if [ -e started ]; then exit 7; fi
        touch started "${OUT:-.}/w"; until [ -e go ]; do sleep 0.01; done"""
    write(tmp_path / "export.sh", script)
    one_cell(tmp_path, "bash export.sh", timeout="60s")
    with tonnage.start("--run", "older", *command) as older:
        wait_for((tmp_path / "started").exists)
        tonnage("--run", "newer", *command, code=1)
        (tmp_path / "go").touch()
        assert older.wait(timeout=60) == 0
    assert tonnage.json("summary")["run"] == "newer"
    request = only_cell(tonnage.json("--scope", "pr-1", *command, code=1))
    assert request["failure"]["baseline"] == "failing_on_main"


def test_a_last_result_that_lands_between_reading_and_writing_it_stands(gateway, tmp_path):
    tonnage = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    newer = tonnage.with_env(AWS_ENDPOINT_URL=gateway.store.endpoint)
    gateway.intercept_once(
        lambda request: request.method == "PUT" and "/standings/" in request.path,
        lambda _: newer("time", "t", "--", "false", code=1) and None,
    )
    tonnage("time", "t", "--", "true")
    request = only_cell(tonnage.json("time", "t", "--scope", "pr-1", "--", "false", code=1))
    assert request["failure"]["baseline"] == "failing_on_main"


def test_each_machine_takes_its_own_variant_and_gc_counts_them_as_one(tonnage):
    x86, arm, riscv = (on_odd_machine(tonnage, architecture=name) for name in ("x86", "arm", "riscv"))
    for run in "abc":
        push(x86, f"x86 {run}", "--run", run)
        push(arm, f"arm {run}", "--run", run)
    x86("pin", "m@a")
    tonnage("gc", "--keep-last", 1)
    assert versions(tonnage, "run") == list("ccaa")
    assert (pulled(x86), pulled(arm), pulled(x86, "--runner", "other")) == ("x86 c", "arm c", "x86 c")
    refusal = riscv("pull", "m", "out", code=2).stderr
    assert "on linux-x86" in refusal
    assert "on linux-arm" in refusal
    assert pulled(riscv, "--runner", versions(tonnage, "runner")[0]) == "arm c"
    assert len(riscv.json("list")["artifacts"]) == 2
    push(arm, "arm alone")
    assert "from 'linux-x86', so this one is from 'linux-arm'" in x86("pull", "m", "out").stderr


def test_a_gitlab_retry_replaces_its_job_on_any_class_and_clock(tonnage, tmp_path):
    one_cell(tmp_path, 'echo "$CI_JOB_ID" > "$OUT/w"', budget={"size": "2B"})
    job = tonnage.with_env(GITLAB_CI="true", CI_PIPELINE_ID=1, CI_JOB_NAME="export")
    on_odd_machine(job, clock_days=30).with_env(CI_JOB_ID=9)("run", "--runner", "a")
    job.with_env(CI_JOB_ID=10)("run", "--runner", "b", code=3)
    assert pulled(job, "--runner", "a", name="m/c") == "10"
    assert only_cell(job.json("summary", "--check", code=3))["runner"] == "b"


def test_a_cell_inherits_what_its_parent_was_given(tonnage, tmp_path):
    given = ["--store", "store", "--run", "7", "--scope", "pr-1", "--runner", "gpu"]
    push(tonnage, "wanted", *given)
    push(tonnage, "other class", *given[:6])
    push(tonnage, "other run", *given[:2], *given[4:])
    one_cell(tmp_path, f'cd "$TMPDIR"; {tonnage.program} pull m "$OUT"')
    tonnage("run", *given, "--keep", "kept")
    assert (tmp_path / "kept/m/c/w").read_text() == "wanted"
    tonnage("run", *given[:2], *given[4:], "--keep", "kept")
    assert (tmp_path / "kept/m/c/w").read_text() == "other run"


def test_so_does_a_timed_command_unless_it_has_a_project_with_a_store(tonnage, tmp_path):
    given = ["--store", "store", "--run", "7", "--scope", "pr-1"]
    nested = ["time", "t", *given, "--", tonnage.program, "push", "m", "w"]
    write(tmp_path / "w", "x")
    tonnage(*nested)
    assert pulled(tonnage, *given) == "x"
    one_cell(tmp_path)
    write(tmp_path / "w", "of the project")
    tonnage(*nested)
    assert (pulled(tonnage, *given), pulled(tonnage, *given[2:])) == ("x", "of the project")


def test_a_laptops_summary_is_of_mains_run_unless_its_own_is_newer(tonnage):
    mine, theirs = (tonnage.with_env(TONNAGE_SCOPE="local", TONNAGE_AUTHOR=name) for name in "ab")
    for job, run, expected in (
        (mine, "1", "11"),
        (tonnage, "2", "22"),
        (mine, "3", "32"),
        (theirs, "4", "34"),
    ):
        job("time", "t", "--run", run, "--", "true")
        assert mine.json("summary")["run"] + theirs.json("summary")["run"] == expected


def test_keep_last_leaves_each_author_a_good_version_outside_main_too(tonnage):
    mine, theirs = (tonnage.with_env(TONNAGE_SCOPE="local", TONNAGE_AUTHOR=name) for name in "ab")
    push(tonnage, "nightly")
    push(mine, "old")
    push(mine, "good")
    push(mine, "bad", "--failed-budget", "too large")
    push(theirs, "theirs")
    assert len(tonnage.json("gc", "--keep-last", 1)["expired"]) == 1
    assert (pulled(mine), pulled(theirs)) == ("good", "theirs")


def test_a_pull_requests_old_run_is_still_old_once_its_versions_have_expired(tonnage, tmp_path):
    request = tonnage.with_env(TONNAGE_SCOPE="pr-7")
    push(request, "old", "--run", 1)
    for path in files_under(tmp_path / ".tonnage"):
        os.utime(path, (0, time.time() - 10 * 86400))
    push(request, "new", "--run", 2)
    assert len(tonnage.json("gc", "--keep-days", 30)["expired"]) == 1
    push(request.with_env(TONNAGE_ATTEMPT=2), "old again", "--run", 1)
    assert pulled(request) == "new"


def test_a_scopes_own_version_needs_nothing_of_mains(tonnage, tmp_path):
    push(tonnage, "main")
    push(tonnage, "own", "--scope", "pr-1")
    flip_byte(*files_under(tmp_path / ".tonnage/main/roots"), 20)
    assert pulled(tonnage, "--scope", "pr-1") == "own"


def test_requests_do_not_grow_with_the_pushes_of_one_run(tonnage):
    job = tonnage.with_env(TONNAGE_RUN="always the same")
    counts = [(push(job, str(i))["requests"], job.json("pull", "m", "out")["requests"]) for i in range(30)]
    assert counts[20] == counts[29]
    assert pulled(job) == "29"
