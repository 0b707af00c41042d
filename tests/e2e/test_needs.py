"""Cells that are made from other cells' outputs."""

import json
import os

import pytest
from support.data import write
from support.projects import github, statuses, write_config

FP32 = (
    'echo "$MODEL/fp32" >> ran; mkdir "$OUT/d"; echo "$MODEL $(cat weights)" > "$OUT/d/w"; touch "$OUT/junk"'
)
DERIVES = (
    'echo "$MODEL/$CONFIG" >> ran; test ! -e "$IN/junk"; mkdir "$OUT/d"; '
    '{ cat "$IN/d/w"; echo "$CONFIG"; } > "$OUT/d/w"'
)


def write_pipeline(directory, models=("a",), fp32=None, int8=None, **top_level):
    """The dependants come first in the file."""
    configs = {
        "int4": {"needs": "int8", "run": DERIVES},
        "int8": {"needs": "fp32", "run": DERIVES, **(int8 or {})},
        "fp32": {"run": FP32, "outputs": "d", **(fp32 or {})},
    }
    write_config(directory, models, configs, **top_level)
    write(directory / "weights", "1")


def ran_in(directory):
    """Since the last call."""
    cells = (directory / "ran").read_text().split()
    write(directory / "ran", "")
    return cells


@pytest.mark.parametrize("options", [[], ["--jobs", "4"], ["--keep", "kept"], ["--check-determinism"]])
def test_a_needed_cell_runs_first_and_its_files_are_in_the_next(anywhere, tmp_path, options):
    write_pipeline(tmp_path, ["a", "b"])
    cells = {cell["name"]: cell for cell in anywhere.json("run", *options)["cells"]}
    assert cells["b/int8"]["needs"] == {"b/fp32": cells["b/fp32"]["digest"]}
    anywhere("pull", "b/int4", "out")
    assert (tmp_path / "out/d/w").read_text() == "b 1\nint8\nint4\n"
    assert list(tmp_path.glob("**/.tonnage-out-*")) == []


def test_nothing_has_to_be_uploaded_and_kept_files_stay_writable(tonnage, tmp_path):
    write_pipeline(tmp_path, int8={"check": 'test "$(stat -c %a "$IN" "$IN/d/w" | xargs)" = "555 444"'})
    tonnage("run", "--no-upload", "--keep", "kept", preexec_fn=lambda: os.umask(0o022))
    assert (tmp_path / "kept/a/int4/d/w").read_text() == "a 1\nint8\nint4\n"
    assert (tmp_path / "kept/a/fp32/d/w").stat().st_mode & 0o200


def test_the_read_only_modes_of_in_do_not_spread(tonnage, tmp_path):
    write_pipeline(
        tmp_path,
        fp32={"run": 'mkdir "$OUT/d"; ln weights "$OUT/d/w"; date > "$OUT/d/v"'},
        int8={"run": 'cp -a "$IN/." "$OUT"'},
    )
    tonnage("run")
    tonnage("pull", "a/int8", "out")
    assert all((tmp_path / path).stat().st_mode & 0o200 for path in ("weights", "out/d", "out/d/v"))


def test_selecting_a_cell_exports_what_it_needs_afresh(tonnage, tmp_path):
    write_pipeline(tmp_path, ["a", "b"])
    tonnage("run")
    ran_in(tmp_path)
    write(tmp_path / "weights", "2")
    assert "a selected cell needs a/fp32" in tonnage("run", "--cells", "a/int8", "--keep", "kept").stderr
    assert ran_in(tmp_path) == ["a/fp32", "a/int8"]
    assert (tmp_path / "kept/a/int8/d/w").read_text() == "a 2\nint8\n"


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize(
    ("fp32", "code", "reason"),
    [
        ({"check": "false"}, 1, "failed (exit_code)"),
        ({"requires": {"programs": ["no-such-program"]}}, 1, "failed (program_not_found)"),
        ({"requires": {"env": ["UNSET"]}}, 0, "was skipped"),
        ({"budget": {"size": "1B"}}, 3, "failed a budget: size was 4 B, over its budget of 1 B"),
    ],
)
def test_a_failure_skips_the_dependants_with_its_reason(tonnage, tmp_path, fp32, code, reason, jobs):
    write_pipeline(tmp_path, ["a", "b"])
    tonnage("run")
    write_pipeline(tmp_path, ["a", "b"], overrides=[{"model": "a", "config": "fp32", **fp32}])
    job = tonnage.with_env(**github())
    job("run", "--jobs", jobs, code=code)
    int4, int8, _, *others = job.json("summary", "--check", code=code)["cells"]
    assert (int8["status"], int8["reason"]) == ("skipped", f"it needs a/fp32, which {reason}")
    assert (int4["status"], int4["reason"]) == ("skipped", "it needs a/int8, which was skipped")
    assert {cell["status"] for cell in others} == {"passed"}
    assert "it needs a/fp32" in job("pull", "a/int8", "out", code=4).stderr


def test_a_slow_export_is_still_handed_on(tonnage, tmp_path):
    write_pipeline(tmp_path, fp32={"budget": "0s"})
    assert list(statuses(tonnage.json("run", code=3)).values()) == ["passed", "passed", "over_budget"]


def test_the_needed_digest_is_part_of_the_cache_key(anywhere, tmp_path):
    cache = {"inputs": ["weights"], "fingerprint": []}
    write_pipeline(tmp_path, fp32={"cache": cache}, cache={"fingerprint": []})
    anywhere("run")
    ran_in(tmp_path)
    assert "pulling" not in anywhere("run").stderr
    assert ran_in(tmp_path) == []
    write(tmp_path / "weights", "1\n")
    anywhere("run")
    assert ran_in(tmp_path) == ["a/fp32"]
    write(tmp_path / "weights", "2")
    assert "the needed cell fp32 changed" in anywhere("run").stderr
    assert ran_in(tmp_path) == ["a/fp32", "a/int8", "a/int4"]

    write_pipeline(tmp_path, fp32={"cache": cache}, int8={"env": {"NEW": 1}}, cache={"fingerprint": []})
    anywhere("run", "--keep", "kept")
    assert ran_in(tmp_path) == ["a/int8"]
    assert (tmp_path / "kept/a/int8/d/w").read_text() == "a 1\nint8\n"


@pytest.mark.parametrize("change", ['echo x >> "$IN/d/w"', 'rm "$IN/d/w"', 'touch "$IN/more"'])
def test_no_cell_is_made_from_files_that_another_has_changed(tonnage, tmp_path, change):
    configs = {
        "fp32": {"run": FP32, "outputs": "d"},
        "rude": {"needs": "fp32", "run": f'{DERIVES}; chmod -R u+w "$IN"; {change}'},
        "later": {"needs": "fp32", "run": DERIVES},
    }
    write_config(tmp_path, ["a"], configs)
    write(tmp_path / "weights", "1")
    _, rude, later = tonnage.json("run", code=1)["cells"]
    assert rude["failure"]["cause"] == later["failure"]["cause"] == "needs"
    assert ran_in(tmp_path) == ["a/fp32", "a/rude"]
    tonnage("pull", "a/fp32", "out")
    assert (tmp_path / "out/d/w").read_text() == "a 1\n"


def test_several_needs_each_get_a_directory(tonnage, tmp_path):
    both = {"models": "a", "needs": ["fp32", "org/b/fp32"], "run": 'cat "$IN"/{,org/b/}fp32/d/w > "$OUT/w"'}
    write_config(tmp_path, ["a", "org/b"], {"fp32": {"run": FP32}, "both": both})
    write(tmp_path / "weights", "1")
    tonnage("run", "--keep", "kept")
    assert (tmp_path / "kept/a/both/w").read_text() == "a 1\norg/b 1\n"


def test_shards_keep_dependent_cells_together(tonnage, tmp_path):
    write_pipeline(tmp_path, ["a", "b"])
    job = tonnage.with_env(**github())
    for shard in ("1/3", "2/3", "3/3"):
        job("run", "--shard", shard)
    assert ran_in(tmp_path) == ["a/fp32", "a/int8", "a/int4", "b/fp32", "b/int8", "b/int4"]
    job("summary", "--check")


def test_dependent_cells_share_a_github_job_and_are_consumed_apart(tonnage, tmp_path):
    write_pipeline(tmp_path, ["a", "b"], int8={"runner": "gpu"})
    job = tonnage.with_env(**github())
    first, second = json.loads(job("plan", "--format", "github", "--max-jobs", 2).stdout)["include"]
    names = "a/int4,a/int8,a/fp32"
    assert first == {"name": names, "model": "a", "config": "int4,int8,fp32", "cells": names, "runner": "gpu"}
    for entry in (first, second):
        job("run", "--cells", entry["name"])
    assert len(ran_in(tmp_path)) == 6
    assert len(json.loads(job("plan", "--format", "github", "--stored").stdout)["include"]) == 6
    assert job("plan", "--stored", "--cells", "a/int8", "--format", "names").stdout == "a/int8\n"
