"""`fetch`, and the cache that it keeps."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path

import pytest
from support.data import KIB, MIB, files_under, flip_byte, snapshot, weights, write
from support.machines import on_odd_machine
from support.mock import Ending, Reply
from support.projects import wait_for

FIRST, SECOND, THIRD = (weights("random", 2 * MIB, seed) for seed in range(3))


@pytest.fixture
def tonnage(tonnage):
    return tonnage.with_env(TONNAGE_CACHE=tonnage.cwd / "cache")


def push(tonnage, contents, run, name="m"):
    write(tonnage.cwd / "model/sub/w", contents)
    write(tonnage.cwd / "model/run.sh", "true", 0o755)
    return tonnage.json("push", name, "model", "--run", run)["digest"]


def fetched(tonnage, reference="m", *options):
    return Path(tonnage("fetch", reference, *options).stdout.removesuffix("\n"))


def pack_requests(site):
    return [request for request in site.mock.requests if "/packs/" in request.path]


def last_used(files, days_ago):
    when = time.time() - days_ago * 86400
    os.utime(files.parent / "used", (when, when))


def test_a_copy_is_whole_and_read_only(anywhere, tmp_path):
    write(tmp_path / "model/sub/empty", "")
    (tmp_path / "model/link").symlink_to("sub/w")
    push(anywhere, FIRST + bytes(MIB), 1)
    files = fetched(anywhere)
    assert {name: found for name, (_, found) in snapshot(files).items()} == {
        name: found for name, (_, found) in snapshot(tmp_path / "model").items()
    }
    assert not any(path.stat().st_mode & 0o222 for path in files_under(files))
    assert os.access(files / "run.sh", os.X_OK)
    again = anywhere.json("fetch", "m")
    assert (again["path"], again["cached"], again["run"]) == (str(files), True, "1")
    assert [path.name for path in files_under(fetched(anywhere, "m", "--only", "*.sh"))] == ["run.sh"]
    assert (files / "sub/w").exists()


def test_only_chunks_that_no_cached_file_has_are_downloaded(site):
    for run, contents in enumerate((FIRST, SECOND)):
        push(site.writer, contents, run)
        fetched(site.reader)
    mixed = SECOND + b"new" + FIRST
    push(site.writer, mixed, 3, "other")
    assert site.reader.json("pull", "other", "out")["received_bytes"] < 600 * KIB
    assert len(list((site.reader.cwd / "cache/copies").glob("*/files"))) == 2
    assert site.reader.json("fetch", "other")["received_bytes"] < 600 * KIB
    assert (fetched(site.reader, "other") / "sub/w").read_bytes() == mixed
    assert (site.reader.cwd / "out/sub/w").read_bytes() == mixed
    site.intercept()
    assert [(fetched(site.reader, f"m@{run}") / "sub/w").read_bytes() for run in (0, 1)] == [FIRST, SECOND]
    assert pack_requests(site) == []


@pytest.mark.parametrize("path", ["two\nlines", os.fsdecode(b"caf\xe9")])
def test_a_cache_whose_path_could_not_be_printed_is_refused(tonnage, path):
    push(tonnage, b"", 1)
    assert "TONNAGE_CACHE" in tonnage.with_env(TONNAGE_CACHE=path)("fetch", "m", code=2).stderr


def test_a_pull_makes_no_cache(tonnage):
    push(tonnage, FIRST, 1)
    tonnage("pull", "m", "out")
    assert not (tonnage.cwd / "cache").exists()


def test_a_cached_digest_needs_no_store(site):
    digest = push(site.writer, FIRST, 1)
    files = fetched(site.reader)
    site.intercept(lambda request: Reply(404))
    assert [fetched(site.reader, f"m@digest:{digits}") for digits in (digest, digest[:12])] == [files] * 2
    # A CI's cache restores the files with other inodes.
    shutil.copytree(site.reader.cwd / "cache", site.reader.cwd / "restored")
    restored = fetched(site.reader.with_env(TONNAGE_CACHE="restored"), f"m@digest:{digest}")
    assert restored.is_absolute()
    assert (restored / "sub/w").read_bytes() == FIRST
    assert site.mock.requests == []
    site.reader("fetch", f"other@digest:{digest}", code=4)


def test_a_short_digest_does_not_take_the_copy_of_another_scope_or_store(tonnage):
    digest = push(tonnage.with_env(TONNAGE_SCOPE="pr-1"), FIRST, 1)
    fetched(tonnage, "m@scope:pr-1")
    tonnage("fetch", f"m@digest:{digest[:12]}", code=4)
    tonnage("fetch", f"m@digest:{digest}")
    tonnage("tag", "m@scope:pr-1", "v1")
    fetched(tonnage, "m@v1")
    tonnage("fetch", f"m@digest:{digest[:12]}", "--store", "another", code=4)


def test_a_cached_tag_takes_one_round_trip_and_sees_that_it_moved(site):
    for run, contents in enumerate((FIRST, SECOND)):
        push(site.writer, contents, run)
    site.writer("tag", "m@0", "v1")
    fetched(site.reader, "m@v1")
    count = site.reader.json("fetch", "m@v1")["requests"]
    together = threading.Barrier(count, timeout=10)
    site.intercept(lambda request: together.wait() and None)
    assert site.reader.json("fetch", "m@v1")["requests"] == count > 2
    assert not together.broken
    site.intercept()
    site.writer("tag", "m@1", "v1", "--force")
    assert (fetched(site.reader, "m@v1") / "sub/w").read_bytes() == SECOND
    site.writer("untag", "m", "v1")
    site.reader("fetch", "m@v1", code=4)


def overwrite_and_hide(files):
    before = (files / "sub/w").stat()
    (files / "sub/w").chmod(0o644)
    with (files / "sub/w").open("r+b") as file:
        file.write(b"edited")
    (files / "sub/w").chmod(before.st_mode)
    os.utime(files / "sub/w", ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_directory_by_link(files):
    (files / "sub").rename(files.parent / "elsewhere")
    (files / "sub").symlink_to(files.parent / "elsewhere")


def replace_all_by_link(files):
    shutil.rmtree(files)
    files.symlink_to(files.parents[3] / "model")


def replace_file_by_directory(files):
    (files / "run.sh").unlink()
    write(files / "run.sh/inside", "")


def replace_file_by_pipe(files):
    (files / "sub/w").unlink()
    os.mkfifo(files / "sub/w")


def damage_the_notes_too(files):
    overwrite_and_hide(files)
    for name in ("contents", "seal", "used"):
        write(files.parent / name, "damaged")


EDITS = [
    overwrite_and_hide,
    replace_directory_by_link,
    replace_all_by_link,
    replace_file_by_directory,
    replace_file_by_pipe,
    damage_the_notes_too,
    lambda files: (files / "sub/w").unlink(),
    lambda files: (files / "run.sh").chmod(0o644),
    lambda files: write(files / "sub/.git/adapter", ""),
    shutil.rmtree,
]


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_copy_is_never_served_or_borrowed_from(tonnage, edit):
    digest = push(tonnage, FIRST, 1)
    files = fetched(tonnage)
    right, source = snapshot(files), snapshot(tonnage.cwd / "model")
    edit(files)
    tonnage("pull", "m", "out")
    assert (tonnage.cwd / "out/sub/w").read_bytes() == FIRST
    tonnage("fetch", f"m@digest:{digest}", "--store", "nowhere", code=4)
    assert snapshot(fetched(tonnage, f"m@digest:{digest}")) == right
    assert snapshot(tonnage.cwd / "model") == source


def test_what_one_copy_has_lost_is_borrowed_from_another(site):
    for run, contents in enumerate((FIRST, FIRST + b"more")):
        push(site.writer, contents, run)
        files = fetched(site.reader)
    (files / "sub/w").unlink()
    assert site.reader.json("fetch", "m")["received_bytes"] < 300 * KIB


def test_the_oldest_copies_go_and_those_of_the_last_day_stay(tonnage):
    copies = []
    for run, contents in enumerate((FIRST, SECOND, THIRD)):
        push(tonnage, contents, run)
        copies.append(fetched(tonnage))
    bystander = write(tonnage.cwd / "cache/copies/notes/mine", "")
    bounded = tonnage.with_env(TONNAGE_CACHE_SIZE="5MB")
    last_used(copies[0], 0.9)
    assert "over its limit of 5.00 MB" in bounded("fetch", "m").stderr
    assert all(files.exists() for files in copies)
    for files, days in zip(copies, (2, 3, 4), strict=True):
        last_used(files, days)
    assert bounded("fetch", "m").stderr == ""
    assert [files.exists() for files in copies] == [True, False, True]
    assert bystander.exists()
    assert "TONNAGE_CACHE_SIZE" in tonnage.with_env(TONNAGE_CACHE_SIZE="lots")("fetch", "m", code=2).stderr


def test_a_fetch_that_failed_takes_no_room(tonnage):
    push(tonnage, FIRST + SECOND, 1, "damaged")
    flip_byte(*files_under(tonnage.cwd / ".tonnage/main/packs"), 1000)
    tonnage("fetch", "damaged", code=6)
    push(tonnage, THIRD, 1)
    assert "over its limit" not in tonnage.with_env(TONNAGE_CACHE_SIZE="3MB")("fetch", "m").stderr


def test_many_processes_download_once(site):
    push(site.writer, FIRST, 1)
    processes = [site.reader.start("fetch", "m") for _ in range(8)]
    (path,) = {process.communicate(timeout=60)[0] for process in processes}
    assert [process.returncode for process in processes] == [0] * 8
    assert (Path(path.strip()) / "sub/w").read_bytes() == FIRST
    assert sum(site.mock.reply_sizes) < 1.2 * len(FIRST)


def test_a_wait_can_be_interrupted_and_a_killed_fetch_is_resumed(site):
    contents = weights("random", 8 * MIB)
    push(site.writer, contents, 1)

    def stall_the_second_half(request):
        if "/packs/" in request.path and not request.headers["range"].startswith("bytes=0-"):
            reply = site.file_reply(request)
            return reply.cut(0, Ending.STALL) if len(reply.body) > MIB else reply

    site.intercept(stall_the_second_half)
    with site.reader.start("fetch", "m") as first:
        staged = (site.reader.cwd / "cache/copies").glob
        wait_for(lambda: any(path.stat().st_blocks * 512 >= 4 * MIB for path in staged("*/files/.*/*")))
        with site.reader.start("fetch", "m") as second:
            assert "waiting for another process" in second.stderr.readline()
            second.send_signal(signal.SIGINT)
            assert second.wait(10) == 130
        first.kill()
    site.intercept()
    result = site.reader.json("fetch", "m")
    assert result["received_bytes"] < 0.7 * len(contents)
    assert sorted(path.name for path in Path(result["path"]).iterdir()) == ["run.sh", "sub"]
    assert (Path(result["path"]) / "sub/w").read_bytes() == contents


@pytest.mark.parametrize(
    "contents",
    [FIRST + SECOND, FIRST + SECOND[:-4] + b"edit", FIRST + SECOND[:MIB] + bytes(MIB), THIRD * 2],
    ids=["same", "edited", "zeroed", "other"],
)
def test_a_reflink_is_used_only_as_far_as_it_is_right(tonnage, contents):
    push(tonnage, FIRST + SECOND, 1)
    original = fetched(tonnage)
    push(tonnage, contents, 2)
    log = tonnage.cwd / "clones"
    on_odd_machine(tonnage, reflinks=log)("pull", "m", "out")
    assert log.read_text() == "cloned\n"
    assert (tonnage.cwd / "out/sub/w").read_bytes() == contents
    assert (original / "sub/w").read_bytes() == FIRST + SECOND
