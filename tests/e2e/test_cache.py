"""Skipping exports that cannot have changed."""

import shutil

import pytest
from support.data import write
from support.projects import WRITES_A_FILE, github, one_cell, only_cell, pull_request

CACHE = {"inputs": ["export.py", "lib/*.py"], "fingerprint": ["cat version"], "env": ["QUANT"]}


@pytest.fixture(autouse=True)
def project(tmp_path):
    for name in ("export.py", "lib/ops.py", "lib/notes.txt", "version"):
        write(tmp_path / name, "1")
    one_cell(tmp_path, cache=CACHE)


def status(tonnage, *options, code=0):
    return only_cell(tonnage.json("run", *options, code=code))["status"]


def test_a_hit_commits_afresh_restores_files_and_adds_no_timing(anywhere, tmp_path):
    one_cell(tmp_path, f"echo x >> exports; {WRITES_A_FILE}", cache=CACHE)
    assert status(anywhere.with_env(**github(run=1))) == "passed"
    write(tmp_path / "export.py", "1")
    write(tmp_path / "lib/notes.txt", "not an input")
    second = anywhere.with_env(**github(run=2))
    assert status(second, "--keep", "kept") == "cached"
    assert (tmp_path / "exports").read_text() == "x\n"
    assert (tmp_path / "kept/m/c/model.pte").read_text() == "m c\n"
    assert second.json("pull", "m/c", "out")["run"] == "2"
    assert len(anywhere.json("history", "m/c")["series"][0]["samples"]) == 1
    assert status(second, "--force") == "passed"


@pytest.mark.parametrize(
    ("change", "explanation"),
    [
        (lambda path: write(path / "export.py", "2"), "input export.py changed"),
        (lambda path: write(path / "lib/deep/new.py", "1"), "input lib/deep/new.py is new"),
        (lambda path: write(path / "version", "2"), "fingerprint 'cat version' changed"),
        (lambda path: one_cell(path, f"{WRITES_A_FILE} # x", cache=CACHE), "the run command changed"),
        (lambda path: one_cell(path, cache=CACHE, check="true"), "the check command changed"),
        (lambda path: one_cell(path, cache=CACHE, outputs=["*"]), "the list of outputs changed"),
        (lambda path: one_cell(path, cache=CACHE, env={"A": "b"}), "variable A is new"),
        (lambda path: shutil.rmtree(path / ".tonnage/main/packs"), "its cached outputs are no longer stored"),
    ],
)
def test_a_miss_says_what_changed(tonnage, tmp_path, change, explanation):
    tonnage("run")
    change(tmp_path)
    assert f"cache miss: {explanation}\n" in tonnage("run").stderr
    tonnage("pull", "m/c", "out")


def test_set_empty_and_unset_variables_are_different_keys(tonnage):
    jobs = [tonnage.with_env(QUANT=value) for value in ("int8", "int4", "", None)]
    assert [status(job) for job in jobs * 2] == ["passed"] * 4 + ["cached"] * 4


def test_the_key_sees_what_the_setup_installed(tonnage, tmp_path):
    one_cell(tmp_path, cache=CACHE, setup='echo "$TOOL" > version')
    assert [status(tonnage.with_env(TOOL=version)) for version in (1, 2, 2)] == ["passed", "passed", "cached"]


def test_without_a_block_nothing_is_skipped(tonnage, tmp_path):
    one_cell(tmp_path)
    assert [status(tonnage), status(tonnage)] == ["passed", "passed"]


@pytest.mark.parametrize(
    ("cache", "complaint"),
    [
        ({"inputs": ["absent.py"], "fingerprint": []}, "'absent.py'"),
        ({"inputs": ["lib/*.cc"], "fingerprint": []}, "'lib/*.cc'"),
        ({"fingerprint": ["cat absent"]}, "the fingerprint 'cat absent' failed"),
    ],
)
def test_an_unknowable_key_is_an_error(tonnage, tmp_path, cache, complaint):
    one_cell(tmp_path, cache=cache)
    assert complaint in tonnage("run", code=1).stderr


def test_a_rerun_never_hides_a_slow_export(tonnage, tmp_path):
    slow = f"sleep 0.1; {WRITES_A_FILE}"
    one_cell(tmp_path, slow, cache=CACHE, budget="0.05s")
    assert all(only_cell(tonnage.json("run", code=3))["seconds"] >= 0.1 for _ in range(2))
    one_cell(tmp_path, slow, cache=CACHE, budget="10m")
    tonnage("run")
    one_cell(tmp_path, slow, cache=CACHE, budget="0.05s")
    hit = only_cell(tonnage.json("run", code=3))
    assert (hit["status"], hit["seconds"]) == ("over_budget", 0)


def test_a_pull_request_uses_mains_cache_and_main_never_uses_its(tonnage, tmp_path):
    request = tonnage.with_env(**pull_request(1))
    assert [status(request), status(tonnage)] == ["passed", "passed"]
    assert status(tonnage.with_env(**pull_request(2))) == "cached"
    tonnage("pull", "m/c", "out", "--scope", "pr-2", "--run", "100")


def test_two_stars_match_no_directory_too_and_the_store_is_no_input(tonnage, tmp_path):
    one_cell(tmp_path, cache={"inputs": ["lib/**/*.py"], "fingerprint": []})
    write(tmp_path / "lib/deep/more.py", "1")
    tonnage("run")
    write(tmp_path / "lib/ops.py", "2")
    assert status(tonnage) == "passed"
    one_cell(tmp_path, cache={"inputs": ["."], "fingerprint": []})
    assert [status(tonnage, "--store", "store") for _ in range(2)] == ["passed", "cached"]


def test_an_export_that_could_not_be_compared_with_its_base_is_not_cached(tonnage, tmp_path):
    write(tmp_path / "base/tonnage.yaml", "broken: [")
    one_cell(tmp_path, 'cp version "$OUT"', cache=CACHE)
    assert [status(tonnage, "--base", "base") for _ in range(2)] == ["passed", "passed"]


def test_a_fingerprint_is_diagnosed_and_retried_like_any_command(tonnage, tmp_path):
    flaky = "test -e tried || { touch tried; echo 'Could not resolve host' >&2; exit 6; }"
    one_cell(tmp_path, cache={"fingerprint": [flaky]})
    assert only_cell(tonnage.json("run"))["flaky"]


def test_the_key_follows_symlinks_and_survives_their_loops(tonnage, tmp_path):
    write(tmp_path / "common/shared.py", "1")
    for name, target in {
        "common": "../common",
        "loop": ".",
        "nowhere.py": "absent",
        "self.py": "self.py",
    }.items():
        (tmp_path / "lib" / name).symlink_to(target)
    for inputs in (["lib/*.py"], ["lib"]):
        one_cell(tmp_path, cache={"inputs": inputs, "fingerprint": []})
        assert [status(tonnage), status(tonnage)] == ["passed", "cached"]
        write(tmp_path / "common/shared.py", inputs[0])
        assert "input lib/common/shared.py changed" in tonnage("run").stderr


@pytest.mark.parametrize(
    ("edit", "explanation"),
    [
        ("echo 2 > export.py", "input export.py changed"),
        ("echo 2 > export.py; sleep 0.05; printf 1 > export.py", "input export.py changed"),
        ("cp -p export.py old; printf 2 > export.py; touch -r old export.py", "input export.py changed"),
        (
            "cp -p export.py old; sleep 0.05; printf 2 > export.py; cp -p old export.py",
            "input export.py changed",
        ),
        ("touch lib/new.py", "input lib/new.py is new"),
        ("rm export.py", "the cache input 'export.py' matches no file"),
        ("echo 2 > version", "fingerprint 'cat version' changed"),
    ],
)
def test_an_export_whose_inputs_changed_meanwhile_is_not_cached(tonnage, tmp_path, edit, explanation):
    one_cell(tmp_path, f'eval "$EDIT"; {WRITES_A_FILE}', cache=CACHE)
    assert f"not cached, because while it ran {explanation}" in tonnage.with_env(EDIT=edit)("run").stderr
    for name in ("export.py", "version"):
        write(tmp_path / name, "1")
    (tmp_path / "lib/new.py").unlink(missing_ok=True)
    assert status(tonnage) == "passed"


def test_nor_is_one_during_which_a_file_came_and_went(tonnage, tmp_path):
    run = f"sleep 0.05; touch lib/new.py; rm lib/new.py; {WRITES_A_FILE}"
    one_cell(tmp_path, run, cache={"inputs": ["lib"], "fingerprint": []})
    assert [status(tonnage), status(tonnage)] == ["passed", "passed"]


def test_both_streams_of_a_fingerprint_count(tonnage, tmp_path):
    one_cell(tmp_path, cache={"fingerprint": ["echo tool; echo $TOOL >&2"]})
    assert [status(tonnage.with_env(TOOL=version)) for version in (1, 2, 2)] == ["passed", "passed", "cached"]


def checkout(directory, git, run=WRITES_A_FILE):
    """`git` maps each path of a .git to its contents."""
    write(directory / "lib/ops.py", "1")
    for path, contents in git.items():
        write(path, contents)
    one_cell(directory, run, cache={"inputs": ["lib"], "fingerprint": []})
    return ["--file", directory / "tonnage.yaml", "--store", "store"]


@pytest.mark.parametrize(
    ("first", "second", "repositories", "expected"),
    [
        ("a/x", "b/x", ["a", "b"], "cached"),
        ("a/x", "a/y", ["a"], "passed"),
        ("a/x", "b/x", [], "passed"),
    ],
)
def test_the_key_has_the_config_files_place(tonnage, tmp_path, first, second, repositories, expected):
    git = {tmp_path / name / ".git/HEAD": "" for name in repositories}
    statuses = [status(tonnage, *checkout(tmp_path / place, git)) for place in (first, second)]
    assert statuses == ["passed", expected]


def test_two_submodules_are_two_places(tonnage, tmp_path):
    git = {tmp_path / name / ".git": f"gitdir: ../.git/modules/{name}" for name in "ab"}
    assert [status(tonnage, *checkout(tmp_path / name, git)) for name in "ab"] == ["passed", "passed"]


def test_what_an_export_leaves_beside_its_inputs_does_not_count(tonnage, tmp_path):
    litter = """mkdir lib/__pycache__ lib/.git
        for f in __pycache__/ops.pyc ops.pyc .git/index; do echo $RANDOM > lib/$f; done"""
    run = f"{litter}; chmod +x lib/ops.py; {WRITES_A_FILE}"
    jobs = [checkout(tmp_path / name, {tmp_path / name / ".git/HEAD": ""}, run) for name in "ab"]
    assert [status(tonnage, *job) for job in jobs] == ["passed", "cached"]
    write(tmp_path / "b/lib/sourceless.pyc", "x")
    assert "input lib/sourceless.pyc is new" in tonnage("run", *jobs[1]).stderr


def test_a_named_runner_class_never_gets_anothers_export(tonnage):
    assert [status(tonnage, "--runner", name) for name in ("a100", "h100", "a100")] == [
        "passed",
        "passed",
        "cached",
    ]
