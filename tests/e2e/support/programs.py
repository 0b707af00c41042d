"""Programs that some tests need. Without one they are skipped, except in CI, which must have them all."""

import os
import shutil

import pytest


def stop_for_want_of_program(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_program(name):
    if not shutil.which(name):
        stop_for_want_of_program(f"{name} is not installed")
