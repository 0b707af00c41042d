"""Spin searches every interleaving of the protocol's models: whole, and without each of its steps."""

import re
import shutil
import subprocess

import pytest
from support.binary import REPOSITORY
from support.programs import require_program

MODELS = {path.stem: path for path in sorted((REPOSITORY / "tests/model").glob("*.pml"))}
STEPS = [
    (name, step)
    for name, path in MODELS.items()
    for step in re.findall(r"^  (\w+)", re.search(r"mtype:step = \{(.*?)\}", path.read_text(), re.S)[1], re.M)
]


def search(directory, model, optimisation, **switches):
    """Returns the verifier's report."""
    require_program("spin")
    for command in (
        [
            "spin",
            *(f"-D{name}={value}" for name, value in switches.items()),
            "-a",
            shutil.copy(MODELS[model], directory),
        ],
        ["cc", optimisation, "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c"],
        # Only assertions count: a process may wait for ever.
        ["./pan", "-E", "-n", "-w24"],
    ):
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("swaps_removed_keys", [0, 1])
@pytest.mark.parametrize("model", MODELS)
def test_the_whole_protocol_loses_nothing(tmp_path, model, swaps_removed_keys):
    report = search(tmp_path, model, "-O2", SWAPS_REMOVED_KEYS=swaps_removed_keys)
    assert "errors: 0" in report, report
    assert not re.search("Search not completed|max search depth too small", report), report
    print(re.search(r"\d+ states, stored", report)[0])


@pytest.mark.parametrize(("model", "step"), STEPS)
def test_every_step_is_needed(tmp_path, model, step):
    is_for_removed_keys = step.endswith(("tombstones", "after_removal"))
    report = search(tmp_path, model, "-O0", DROPPED=step, SWAPS_REMOVED_KEYS=int(is_for_removed_keys))
    assert "assertion violated" in report, report
