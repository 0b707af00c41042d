"""A store that an earlier version wrote opens whole. tests/fixtures/README.md says how each was made."""

import hashlib
import json
import tarfile

import pytest
from support.binary import REPOSITORY
from support.projects import statuses, write_config


def unpacked(tonnage, format_version):
    with tarfile.open(REPOSITORY / f"tests/fixtures/store-{format_version}.tar.gz") as archive:
        archive.extractall(tonnage.cwd)
    assert format_of(tonnage) == format_version
    return tonnage.with_env(TONNAGE_STORE="store")


def format_of(tonnage):
    return json.loads((tonnage.cwd / "store/tonnage.json").read_text())["format_version"]


@pytest.fixture
def store_1(tonnage):
    return unpacked(tonnage, 1)


def assert_restores(tonnage, name, *options):
    tonnage("pull", name, "out", *options)
    sums = (tonnage.cwd / "SHA256SUMS").read_text().splitlines()
    assert len(sums) == 10
    for line in sums:
        assert hashlib.sha256((tonnage.cwd / "out" / line[66:]).read_bytes()).hexdigest() == line[:64]
    assert (tonnage.cwd / "out/latest").readlink().name == "bf16"
    assert (tonnage.cwd / "out/run.sh").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("is_migrated", [False, True])
def test_format_1_opens_whole(store_1, is_migrated):
    if is_migrated:
        store_1("gc")
    assert store_1.json("verify", "--full", "--scope", "pr-1")["versions"] == 3
    assert_restores(store_1, "Org/Model/good")
    assert_restores(store_1, "Org/Model/good", "--scope", "pr-1", "--run", "2")
    assert statuses(store_1.json("summary", "--run", "1")) == {
        "Org/Model/good": "passed",
        "Org/Model/bad": "failed",
        "Org/Model/off": "skipped",
    }
    assert store_1.json("history", "Org/Model/good")["series"][0]["runner"] == "fixture"
    assert [version["name"] for version in store_1.json("list")["artifacts"] if version["pinned"]] == [
        "pinned"
    ]
    assert format_of(store_1) == 1 + is_migrated


def test_format_1_takes_new_writes_and_collections(store_1):
    assert_restores(store_1, "Org/Model/good")
    assert store_1.json("push", "again", "out")["new_bytes"] == 0
    store_1("gc", "--keep-last", 1, "--grace", "0s")
    store_1("verify", "--full")


def test_only_main_migrates_format_1(store_1):
    assert_restores(store_1, "Org/Model/good")
    store_1("gc", "--dry-run")
    assert store_1.json("push", "again", "out", "--scope", "pr-2")["new_bytes"] == 0
    assert "until it is migrated" in store_1("tag", "again", "v1", "--scope", "pr-2", code=1).stderr
    assert format_of(store_1) == 1
    store_1("tag", "Org/Model/good", "v1")
    assert format_of(store_1) == 2
    assert_restores(store_1, "again", "--scope", "pr-2")


def test_format_2_opens_whole(tonnage):
    store = unpacked(tonnage, 2).with_env(TONNAGE_AUTHOR="fixture")
    assert store.json("verify", "--full", "--scope", "pr-1")["versions"] == 7
    assert_restores(store, "Org/Model/good")
    assert_restores(store, "Org/Model/good@digest:5d48d10908db")
    assert_restores(store, "Org/Model/good", "--scope", "pr-1", "--run", "2")
    assert statuses(store.json("summary", "--run", "1")) == {
        "Org/Model/good": "passed",
        "Org/Model/large": "over_budget",
        "Org/Model/bad": "failed",
        "Org/Model/off": "skipped",
    }
    assert store.json("history", "Org/Model/good")["series"][0]["runner"] == "fixture"
    assert "has no good version" in store("pull", "Org/Model/large", "out", code=4).stderr

    assert store.json("pull", "proposal@rc", "out")["run"] == "p1"
    store("pull", "proposal", "out", code=4)
    write_config(store.cwd, ["scored"], {"c": {"run": 'date > "$OUT/w"'}})
    (cell,) = store.json("run", "--scope", "pr-3", "--runner", "other")["cells"]
    assert (cell["baseline"]["bytes"], cell["baseline"]["metrics"]) == (1000, {"accuracy": 0.9})

    store("gc", "--keep-last", 0, "--grace", "0s")
    listed = store.json("list", "small", "--all", "--scope", "local")["artifacts"]
    assert {one["run"]: (one["tags"], one["pinned"]) for one in listed} == {
        "s1": (["v1.0"], False),
        "s3": ([], True),
        "s4": (["mine"], False),
    }
    for tag, text in (("v1.0", "version 1\n"), ("mine", "laptop\n")):
        store("pull", f"small@{tag}", "out", "--scope", "local")
        assert (store.cwd / "out/small").read_text() == text
