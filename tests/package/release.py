"""The files in dist/, and ways to run them."""

import platform
import shlex
import subprocess
from dataclasses import replace

import pytest
from support.binary import REPOSITORY
from support.data import MIB, snapshot, weights, write
from support.projects import one_cell

DIST = REPOSITORY / "dist"
NATIVE = platform.machine()
DEBIAN_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
BINARIES = {arch: path for arch in DEBIAN_NAMES if (path := DIST / f"tonnage-linux-{arch}").exists()}
assert BINARIES, "dist/ is empty; run scripts/dev package"

each_arch = pytest.mark.parametrize("arch", BINARIES)
needs_native = pytest.mark.skipif(NATIVE not in BINARIES, reason=f"nothing was built for {NATIVE}")


def wheel(arch):
    (path,) = DIST.glob(f"tonnage-*_{arch}.whl")
    return path


def deb(arch):
    (path,) = DIST.glob(f"tonnage_*_{DEBIAN_NAMES[arch]}.deb")
    return path


def emulator(arch):
    """What goes before a binary of that architecture."""
    return [] if arch == NATIVE else [f"/usr/bin/qemu-{arch}-static"]


def output(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


def launching(tonnage, *command):
    """A copy of `tonnage` that runs this command."""
    script = f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n'
    launcher = write(tonnage.cwd / f"launcher-{abs(hash(script))}", script, 0o755)
    return replace(tonnage, program=launcher)


def assert_does_the_main_job(tonnage):
    """Exports a cell, pulls it, pushes that again for nothing, and pulls the copy."""
    source = write(tonnage.cwd / "source/model.pte", weights("bf16", 2 * MIB))
    one_cell(tonnage.cwd, f'cp -p {shlex.quote(str(source))} "$OUT"')
    tonnage("run")
    tonnage("pull", "m/c", "exported")
    assert tonnage.json("push", "copy", "exported")["new_bytes"] == 0
    tonnage("pull", "copy", "copied")
    assert snapshot(tonnage.cwd / "copied") == snapshot(source.parent)
