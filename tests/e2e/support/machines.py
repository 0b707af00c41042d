"""The binary on a machine with a wrong clock, few threads or a network file system."""

import pytest

from support.binary import BUILD, SANITIZED


def on_odd_machine(tonnage, **oddities):
    """tests/preload/odd_machine.cpp lists the oddities."""
    if SANITIZED:
        pytest.skip("a sanitizer must be the first library to be loaded")
    variables = {f"ODD_{name.upper()}": value for name, value in oddities.items()}
    return tonnage.with_env(LD_PRELOAD=BUILD / "tests/libodd_machine.so", **variables)
