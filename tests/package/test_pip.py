"""pip installs a tonnage that works outside the checkout."""

import zipfile
from pathlib import Path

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
from support.data import digest


def pip_install(tonnage, *arguments):
    venv = tonnage.cwd / "venv"
    output("/usr/bin/python3", "-m", "venv", venv)
    output(venv / "bin/pip", "install", "--disable-pip-version-check", *arguments, cwd=tonnage.cwd)
    return venv


def assert_works(tonnage, venv):
    assert_does_the_main_job(launching(tonnage, venv / "bin/tonnage"))
    python = launching(tonnage, venv / "bin/python")
    fetched = python("-c", "import tonnage; print(tonnage.fetch('copy') / 'model.pte', end='')").stdout
    assert digest(Path(fetched)) == digest(tonnage.cwd / "source/model.pte")
    python("-m", "tonnage", "fetch", "absent", code=4)


@each_arch
def test_the_wheel_carries_the_binary_and_the_module(arch):
    with zipfile.ZipFile(wheel(arch)) as archive:
        module = {name for name in archive.namelist() if name.startswith("tonnage/")}
        assert module == set(output("git", "ls-files", cwd=REPOSITORY / "python").split())
        (program,) = (name for name in archive.namelist() if ".dist-info/" not in name and name not in module)
        assert program.endswith(".data/scripts/tonnage")
        assert archive.read(program) == BINARIES[arch].read_bytes()


@needs_native
def test_the_wheel_does_the_main_job(tonnage):
    assert_works(tonnage, pip_install(tonnage, "--no-index", wheel(NATIVE)))


@needs_native
def test_a_git_url_does_the_main_job(tonnage):
    commit = output("git", "rev-parse", "HEAD", cwd=REPOSITORY).strip()
    assert_works(tonnage, pip_install(tonnage, f"git+{REPOSITORY.as_uri()}@{commit}"))
