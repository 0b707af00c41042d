"""Runs the real binary in a directory and an environment of its own."""

import json
import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]
BUILD = Path(os.environ.get("TONNAGE_BUILD", REPOSITORY / "build/release")).resolve()


SANITIZED = "TONNAGE_SANITIZED" in os.environ
measures_memory = pytest.mark.skipif(SANITIZED, reason="a sanitizer's own memory would be measured")


def clean_environment(home):
    """Holds nothing of the CI or the AWS account that the tests themselves run in."""
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "AWS_EC2_METADATA_DISABLED": "true",
        **({"TSAN_OPTIONS": f"suppressions={REPOSITORY}/tests/tsan.supp"} if SANITIZED else {}),
    }


@dataclass
class Tonnage:
    cwd: Path
    env: dict = field(default_factory=dict)
    program: Path = BUILD / "tonnage"

    def with_env(self, **variables):
        """A copy with these variables set, or removed where the value is None."""
        merged = {**self.env, **variables}
        return replace(self, env={name: str(value) for name, value in merged.items() if value is not None})

    def start(self, *arguments, **options):
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.cwd,
            env=self.env,
            **{
                "stdin": subprocess.DEVNULL,
                "stdout": subprocess.PIPE,
                "stderr": subprocess.PIPE,
                "errors": "replace",
                **options,
            },
        )

    def __call__(self, *arguments, code=0, timeout=120, **options):
        """Runs to the end, and asserts the exit code unless that is None."""
        with self.start(*arguments, **options) as process:
            try:
                stdout, stderr = process.communicate(timeout=timeout)
            finally:
                process.kill()
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self("--json", *arguments, **options).stdout)


@pytest.fixture
def tonnage(tmp_path, tmp_path_factory):
    """Works in tmp_path, on the default directory store."""
    return Tonnage(tmp_path, clean_environment(tmp_path_factory.mktemp("home")))
