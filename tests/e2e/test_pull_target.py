"""Pulling into a directory that already holds something."""

import resource
import subprocess

import pytest
from support.data import MIB, digest, flip_byte, snapshot, weights, write

OLD = weights("bf16", 8 * MIB)
NEW = b"shifted" + OLD[4 * MIB :] + OLD[: 4 * MIB]


def test_an_up_to_date_file_is_left_in_place(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", OLD))
    tonnage("pull", "m", "out")
    inode = (tmp_path / "out/w").stat().st_ino
    assert tonnage.json("pull", "m", "out")["reused_bytes"] == len(OLD)
    assert (tmp_path / "out/w").stat().st_ino == inode


@pytest.mark.parametrize(
    ("place", "options"), [("out/w", []), ("out/v1", []), ("seed/a/b", ["--seed", "seed"])]
)
def test_yesterdays_bytes_are_reused(tonnage, tmp_path, place, options):
    tonnage("push", "m", write(tmp_path / "w", NEW))
    write(tmp_path / place, OLD)
    assert tonnage.json("pull", "m", "out", *options)["received_bytes"] < 0.05 * len(NEW)
    assert (tmp_path / "out/w").read_bytes() == NEW


def test_a_damaged_local_file_is_mended(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", OLD + bytes(MIB)))
    tonnage("pull", "m", "out")
    for offset in (5 * MIB, -10):
        flip_byte(tmp_path / "out/w", offset)
        assert tonnage.json("pull", "m", "out")["received_bytes"] < 200_000
        assert digest(tmp_path / "out/w") == digest(tmp_path / "w")


def test_other_files_stay_and_are_mentioned(tonnage, tmp_path):
    write(tmp_path / "source/shard1", "one")
    write(tmp_path / "out/shard2", "stale")
    tonnage("push", "m", "source")
    assert "shard2" in tonnage("pull", "m", "out").stderr
    assert (tmp_path / "out/shard2").read_text() == "stale"


def test_links_in_the_target_are_replaced_and_never_followed(tonnage, tmp_path):
    write(tmp_path / "source/sub/file", "new")
    write(tmp_path / "source/top", "new")
    write(tmp_path / "source/same", "precious", 0o600)
    write(tmp_path / "outside/file", "precious")
    before = snapshot(tmp_path / "outside")
    (tmp_path / "out").mkdir()
    (tmp_path / "out/sub").symlink_to("../outside")
    (tmp_path / "out/top").symlink_to("../outside/file")
    (tmp_path / "out/same").hardlink_to(tmp_path / "outside/file")
    tonnage("push", "m", "source")
    tonnage("pull", "m", "out")
    assert snapshot(tmp_path / "out") == snapshot(tmp_path / "source")
    assert snapshot(tmp_path / "outside") == before


def test_a_directory_in_the_way_is_not_destroyed(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", "file"))
    write(tmp_path / "out/w/precious", "x")
    assert "'out/w' is a directory" in tonnage("pull", "m", "out", code=2).stderr
    assert (tmp_path / "out/w/precious").exists()


def test_a_write_that_fails_leaves_the_target_as_it_was(tonnage, tmp_path):
    write(tmp_path / "source/a", "new")
    write(tmp_path / "source/big", OLD)
    write(tmp_path / "out/a", "old")
    before = snapshot(tmp_path / "out")
    tonnage("push", "m", "source")
    failed = tonnage(
        "pull", "m", "out", code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (MIB, MIB))
    )
    assert "'out/big'" in failed.stderr
    assert "File too large" in failed.stderr
    assert snapshot(tmp_path / "out") == before


def test_a_volume_that_is_too_small_is_refused_at_once(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", OLD))
    (tmp_path / "small").mkdir()
    mount = "mount -t tmpfs -o size=2m none small"
    if subprocess.run(["unshare", "-rm", "sh", "-c", mount], cwd=tmp_path).returncode != 0:
        pytest.skip("this user cannot mount a small volume")
    script = f'{mount}; "$0" pull m small/out; echo "exit $?"; ls -A small'
    result = tonnage("time", "t", "--", "unshare", "-rm", "sh", "-c", script, tonnage.program)
    assert "no space left for 'small/out'" in result.stderr
    assert result.stdout == "exit 1\n"


def test_two_pulls_into_one_directory_never_mix(tonnage, tmp_path):
    versions = {
        name: digest(write(tmp_path / name / "w", weights("random", 20 * MIB, ord(name)))) for name in "ab"
    }
    for name in versions:
        tonnage("push", name, name)
    for _ in range(5):
        pulls = [tonnage.start("pull", name, "out") for name in versions]
        errors = [pull.communicate()[1] for pull in pulls]
        assert [pull.returncode for pull in pulls] == [0, 0], errors
        assert digest(tmp_path / "out/w") in versions.values()
        assert [path.name for path in (tmp_path / "out").iterdir()] == ["w"]
