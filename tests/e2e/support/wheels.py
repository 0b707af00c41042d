"""The wheel, built around the binary under test, and Python environments that have it."""

import platform
import subprocess
import sys
from dataclasses import replace

import pytest

from support.binary import REPOSITORY, Tonnage, clean_environment

OFFLINE_PIP = {"PIP_NO_INDEX": "1", "PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_CACHE_DIR": "1"}


def pip_install(python, wheel, *options, home):
    """Uses the tests' own pip, because giving an environment its own takes seconds."""
    command = [sys.executable, "-m", "pip", "--python", python, "install", *options, wheel]
    subprocess.run(command, env={**clean_environment(home), **OFFLINE_PIP}, check=True)


def new_environment(directory, *options):
    """Returns its interpreter."""
    subprocess.run([sys.executable, "-m", "venv", *options, directory], check=True)
    return directory / "bin/python"


@pytest.fixture(scope="session")
def built_wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    # A binary that is not static contains no library whose notice is due, so any file will do.
    words = [sys.executable, Tonnage.program, "LICENSE", directory, f"linux_{platform.machine()}"]
    subprocess.run([REPOSITORY / "packaging/wheel.sh", *words], env=clean_environment(directory), check=True)
    (wheel,) = directory.glob("*.whl")
    return wheel


@pytest.fixture(scope="session")
def installed_python(built_wheel, tmp_path_factory):
    directory = tmp_path_factory.mktemp("installed")
    interpreter = new_environment(directory / "a venv", "--without-pip")
    pip_install(interpreter, built_wheel, home=directory)
    return interpreter


@pytest.fixture
def python(tonnage, installed_python):
    """Runs the interpreter of an environment that has the wheel, and that is not activated."""
    return replace(tonnage, program=installed_python)
