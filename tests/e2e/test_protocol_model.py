"""Spin searches every interleaving of the protocol's model: whole, and without each of its steps."""

import re
import shutil
import subprocess

import pytest
from support.binary import REPOSITORY
from support.programs import require_program

MODEL = REPOSITORY / "tests/model/protocol.pml"
STEPS = re.findall(r"^  (\w+)", re.search(r"mtype:step = \{(.*?)\}", MODEL.read_text(), re.S)[1], re.M)


def search(directory, optimisation, **switches):
    """Returns the verifier's report."""
    require_program("spin")
    for command in (
        [
            "spin",
            *(f"-D{name}={value}" for name, value in switches.items()),
            "-a",
            shutil.copy(MODEL, directory),
        ],
        ["cc", optimisation, "-w", "-DSAFETY", "-DNOFAIR", "-DMEMLIM=2048", "-o", "pan", "pan.c"],
        # Only assertions count: a process may wait for ever.
        ["./pan", "-E", "-n", "-w24"],
    ):
        result = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=600)
        assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("swaps_removed_keys", [0, 1])
def test_the_whole_protocol_loses_nothing(tmp_path, swaps_removed_keys):
    report = search(tmp_path, "-O2", SWAPS_REMOVED_KEYS=swaps_removed_keys)
    assert "errors: 0" in report, report
    assert not re.search("Search not completed|max search depth too small", report), report
    print(re.search(r"\d+ states, stored", report)[0])


@pytest.mark.parametrize("step", STEPS)
def test_every_step_is_needed(tmp_path, step):
    report = search(tmp_path, "-O0", DROPPED=step, SWAPS_REMOVED_KEYS=int(step.endswith("tombstones")))
    assert "assertion violated" in report, report
