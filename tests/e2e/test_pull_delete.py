"""`pull --delete`."""

import pytest
from support.data import files_under, flip_byte, snapshot, write


@pytest.fixture
def out(tonnage, tmp_path):
    for path in ("a.pte", "sub/b.pte", "notes.txt"):
        write(tmp_path / "model" / path, path * 50)
    tonnage("push", "m", "model")
    for path in ("old.pte", "old.txt", "sub/old.pte", "gone/deep/old.pte", "notes.txt"):
        write(tmp_path / "out" / path, "old")
    return tmp_path / "out"


def names_in(directory):
    return {str(path.relative_to(directory)) for path in files_under(directory)}


def test_the_directory_ends_as_the_version_is_and_no_link_is_followed(tonnage, out):
    outside = write(tonnage.cwd / "outside/precious", "")
    (out / "link").symlink_to(outside.parent)
    (out / "gone/deep").chmod(0o555)
    result = tonnage.json("pull", "m", "out", "--delete")
    assert snapshot(out) == snapshot(tonnage.cwd / "model")
    assert {"link", "gone/", "sub/old.pte"} <= set(result["deleted_files"])
    assert result["other_files"] == []
    assert outside.exists()


def test_git_stores_and_tonnages_own_directories_stay(tonnage, out):
    tonnage = tonnage.with_env(TONNAGE_CACHE="out/gone/cache", TONNAGE_STATE_DIR="out/state")
    tonnage("copy", "m", "--to", "out/gone/mirror")
    tonnage("fetch", "m")
    for path in (".git/HEAD", "sub/.git", "gone/.git/HEAD", "state/log", ".tonnage/kept/w"):
        write(out / path, "")
    spared = {name for name in names_in(out) if "old" not in name}
    tonnage("pull", "m", "out", "--delete")
    assert names_in(out) == spared | {"a.pte", "sub/b.pte"}
    for directory in (".git", "gone/mirror", "gone/mirror/main", "gone/cache/copies", "state"):
        assert (
            "nothing in it may be deleted" in tonnage("pull", "m", out / directory, "--delete", code=2).stderr
        )


@pytest.mark.parametrize(
    ("only", "left"),
    [
        ("*.pte", {"a.pte", "sub/b.pte", "old.txt"}),
        ("sub", {"sub/b.pte", "old.pte", "old.txt", "gone/deep/old.pte"}),
    ],
)
def test_nothing_outside_only_is_deleted(tonnage, out, only, left):
    tonnage("pull", "m", "out", "--delete", "--only", only)
    assert names_in(out) == left | {"notes.txt"}


def test_a_pull_that_fails_deletes_nothing(tonnage, out):
    before = snapshot(out)
    flip_byte(*files_under(tonnage.cwd / ".tonnage/main/packs"), -20)
    tonnage("pull", "m", "out", "--delete", code=6)
    assert snapshot(out) == before
