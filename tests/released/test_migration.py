"""The released binary's stores migrate whole. `scripts/dev released` builds that binary and runs this."""

from dataclasses import replace

import pytest
from support.binary import REPOSITORY
from support.data import MIB, digest, weights, write
from support.projects import statuses, write_config

RELEASED = REPOSITORY / "build/released/build/release/tonnage"
VERSIONS = [("main", "a", 1), ("main", "a", 2), ("main", "Org/B", 3), ("pr-1", "a", 4), ("local", "a", 5)]


def released(tonnage):
    return replace(tonnage, program=RELEASED)


def model(tonnage, run):
    """Each version shares its first half with the others."""
    return write(tonnage.cwd / str(run) / "w", weights("bf16", MIB) + weights("bf16", MIB, seed=run))


def what_users_see(tonnage):
    """Only what both binaries can tell."""
    pulled = {}
    for scope, name, run in VERSIONS:
        result = tonnage.json("pull", name, "out", "--scope", scope, "--run", run)
        pulled[run] = (result["digest"], digest(tonnage.cwd / "out/w"))
    listed = tonnage.json("list", "--all")["artifacts"]
    return {
        "pulled": pulled,
        "latest": tonnage.json("pull", "a", "out")["run"],
        "pinned": [(one["name"], one["run"]) for one in listed if one["pinned"]],
        "cells": statuses(tonnage.json("summary", "--run", "6")),
        "history": [sample["run"] for sample in tonnage.json("history", "m/good")["series"][0]["samples"]],
    }


@pytest.mark.parametrize("first_write", ["push other 1", "pin Org/B", "gc --grace 0s"])
def test_migrating_loses_nothing_and_the_release_then_refuses_by_name(anywhere, first_write):
    old = released(anywhere)
    for scope, name, run in VERSIONS:
        old("push", name, model(old, run), "--scope", scope, "--run", run)
    old("pin", "Org/B")
    write_config(old.cwd, configs={"good": {"run": 'echo x > "$OUT/f"'}, "bad": {"run": "false"}})
    old("run", "--run", "6", code=1)
    before = what_users_see(old)
    assert [sums[1] for sums in before["pulled"].values()] == [
        digest(model(old, run)) for *_, run in VERSIONS
    ]

    # Reading does not migrate, and nor does another scope's write.
    assert what_users_see(anywhere) == before
    assert anywhere.json("push", "a", "1", "--scope", "pr-2")["new_bytes"] == 0
    old("pull", "a", "out", "--scope", "pr-2")

    anywhere(*first_write.split())
    assert what_users_see(anywhere) == before
    anywhere("verify", "--full", "--scope", "pr-1")
    for command in ("pull a out", "push a 1", "gc"):
        assert "has store format version 2" in old(*command.split(), code=1).stderr


def test_a_released_push_that_was_in_flight_is_kept(gateway_to, minio):
    gateway = gateway_to(minio)
    new = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    old = released(new)
    old("push", "a", model(old, 1), "--run", "1")

    def migrate(request):
        new("push", "other", "1")

    gateway.intercept_once(lambda request: request.method == "PUT" and "/packs/" in request.path, migrate)
    old("push", "a", model(old, 2), "--run", "2")
    old("list", code=1)
    assert new.json("pull", "a", "out", "--run", "2")["run"] == "2"
    new("gc", "--keep-last", 1, "--grace", "0s")
    assert new.json("pull", "a", "out")["run"] == "2"
    assert digest(new.cwd / "out/w") == digest(model(new, 2))
