"""pip installs a tonnage that works outside the checkout."""

import zipfile

from release import (
    BINARIES,
    NATIVE,
    assert_does_the_main_job,
    each_arch,
    launching,
    needs_native,
    output,
    wheel,
)
from support.binary import REPOSITORY


def pip_install(tonnage, *arguments):
    venv = tonnage.cwd / "venv"
    output("/usr/bin/python3", "-m", "venv", venv)
    output(venv / "bin/pip", "install", "--disable-pip-version-check", *arguments, cwd=tonnage.cwd)
    return launching(tonnage, venv / "bin/tonnage")


@each_arch
def test_the_wheel_carries_the_binary(arch):
    with zipfile.ZipFile(wheel(arch)) as archive:
        (program,) = (name for name in archive.namelist() if ".dist-info/" not in name)
        assert program.endswith(".data/scripts/tonnage")
        assert archive.read(program) == BINARIES[arch].read_bytes()


@needs_native
def test_the_wheel_does_the_main_job(tonnage):
    assert_does_the_main_job(pip_install(tonnage, "--no-index", wheel(NATIVE)))


@needs_native
def test_a_git_url_does_the_main_job(tonnage):
    commit = output("git", "rev-parse", "HEAD", cwd=REPOSITORY).strip()
    assert_does_the_main_job(pip_install(tonnage, f"git+{REPOSITORY.as_uri()}@{commit}"))
