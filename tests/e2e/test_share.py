"""`share` and `summary --publish`, with the results read back by tools that know nothing of tonnage."""

import hashlib
import io
import json
import os
import random
import shutil
import signal
import subprocess
import threading
import zipfile
from dataclasses import dataclass

import pytest
from support.binary import Tonnage
from support.data import MIB
from support.mock import s3_error
from support.programs import require_program
from support.servers import S3Store


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


FILES = {
    "model.pte": noise(300_000) + bytes(MIB) + noise(300_000) + bytes(MIB),
    "bin/run.sh": b"#!/bin/sh\n",
    "text/empty": b"",
    "text/vocabulário 語.json": b"{}",
}


def push(tonnage, files, links=None):
    source = tonnage.cwd / "source"
    shutil.rmtree(source, ignore_errors=True)
    for name, contents in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(contents)
        (source / name).chmod(0o750 if name.endswith(".sh") else 0o644)
    for name, target in (links or {}).items():
        (source / name).symlink_to(target)
    tonnage("push", "model", source)


def files_in(directory):
    paths = [path for path in directory.rglob("*") if not path.is_dir()]
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


def members_of(contents):
    with zipfile.ZipFile(io.BytesIO(contents)) as archive:
        assert {member.compress_type for member in archive.infolist()} == {zipfile.ZIP_STORED}
        assert len(set(archive.namelist())) == len(archive.namelist())
        return {name: archive.read(name) for name in archive.namelist()}


def describe(files):
    """As a manifest does, which also keeps a failed comparison short."""
    return [
        {"path": name, "size": len(contents), "sha256": hashlib.sha256(contents).hexdigest()}
        for name, contents in sorted(files.items())
    ]


def assert_share_of(expected, found, manifest_name="manifest.json"):
    manifest = json.loads(found.pop(manifest_name))
    assert describe(found) == describe(expected) == manifest["files"]
    return manifest


@dataclass
class Place:
    """Where to share to, and a tonnage that may."""

    tonnage: Tonnage
    bucket: S3Store | None = None

    @property
    def url(self):
        return self.bucket.url if self.bucket else "shared"

    def files(self):
        if not self.bucket:
            return files_in(self.tonnage.cwd / self.url)
        client, name, prefix = self.bucket.client, self.bucket.bucket, self.bucket.prefix + "/"
        return {
            key.removeprefix(prefix): client.get_object(Bucket=name, Key=key)["Body"].read()
            for key in self.bucket.object_keys()
        }


@pytest.fixture(params=["directory", "moto", "minio"])
def place(request, tonnage):
    if request.param == "directory":
        return Place(tonnage)
    bucket = request.getfixturevalue(request.param)
    return Place(tonnage.with_env(**bucket.env), bucket)


def test_plain_files(place):
    tonnage = place.tonnage.with_env(TONNAGE_RUN="9041", TONNAGE_COMMIT="8f2d")
    push(tonnage, FILES)
    reply = tonnage.json("share", "model", place.url)
    manifest = assert_share_of(FILES, place.files())
    assert (manifest["name"], manifest["scope"], manifest["digest"]) == ("model", "main", reply["digest"])
    assert (manifest["provenance"]["run"], manifest["provenance"]["commit"]) == ("9041", "8f2d")
    assert (reply["files"], reply["bytes"]) == (len(FILES), sum(map(len, FILES.values())))


def test_zip_from_a_store_of_the_same_kind(place):
    tonnage = place.tonnage.with_env(TONNAGE_STORE=place.bucket and place.bucket.with_fresh_prefix().url)
    files = {**FILES, "weights.bin": noise(17 * MIB, seed=1)}  # two parts of an upload
    push(tonnage, files)
    tonnage("share", "model", f"{place.url}/farm/model.zip", "--zip")
    ((name, contents),) = place.files().items()
    assert name == "farm/model.zip"
    assert_share_of({os.path.basename(path): files[path] for path in files}, members_of(contents))


def test_unzip_accepts_the_zip(tonnage, tmp_path):
    require_program("unzip")
    push(tonnage, FILES)
    tonnage("share", "model", "model.zip", "--zip")
    subprocess.run(["unzip", "-tq", "model.zip"], cwd=tmp_path, check=True)
    subprocess.run(["unzip", "-q", "model.zip", "run.sh"], cwd=tmp_path, check=True)
    assert (tmp_path / "run.sh").stat().st_mode & 0o777 == 0o750


def test_a_file_larger_than_the_read_ahead_stays_in_order(tonnage, tmp_path):
    blocks = [noise(10 * MIB, seed) for seed in range(4)]
    push(tonnage, {"weights.bin": b"".join(blocks)})
    # Runs backwards through the packs, and returns to each after its window has gone.
    files = {"weights.bin": b"".join(blocks[::-1] * 4)}
    push(tonnage, files)
    tonnage("share", "model", "shared")
    assert_share_of(files, files_in(tmp_path / "shared"))


def test_local_files_keep_modes_and_follow_no_symlink(tonnage, tmp_path):
    push(tonnage, FILES)
    outside, shared = tmp_path / "outside", tmp_path / "shared"
    outside.mkdir()
    shared.mkdir()
    (outside / "kept").write_bytes(b"kept")
    (shared / "bin").symlink_to(outside)
    (shared / "model.pte").symlink_to(outside / "kept")
    (shared / "manifest.json").symlink_to(outside / "kept")
    tonnage("share", "model", shared)
    assert files_in(outside) == {"kept": b"kept"}
    assert_share_of(FILES, files_in(shared))
    assert (shared / "bin/run.sh").stat().st_mode & 0o777 == 0o750


def test_symlinks_become_the_files_they_point_to(tonnage, tmp_path):
    links = {
        "current": "v2/weights",
        "model.pte": "current/../model.pte",  # climbs from where `current` leads
        "dangling": "nothing",
        "loop": "loop",
    }
    push(tonnage, {"v2/model.pte": b"model", "v2/weights/w.bin": b"w"}, links)
    warnings = tonnage("share", "model", "all.zip", "--zip").stderr
    assert_share_of({"model.pte": b"model", "w.bin": b"w"}, members_of((tmp_path / "all.zip").read_bytes()))
    assert [link for link in links if f"symlink '{link}'" in warnings] == ["current", "dangling", "loop"]

    tonnage("share", "model", "shared", "--only", "model.pte")
    assert_share_of({"model.pte": b"model"}, files_in(tmp_path / "shared"))


def test_clashing_flat_names_are_refused(tonnage, tmp_path):
    push(tonnage, {"a/model.pte": b"a", "b/model.pte": b"b"})
    refusal = tonnage("share", "model", "out/model.zip", "--zip", code=2).stderr
    assert "'a/model.pte' and 'b/model.pte'" in refusal
    assert not (tmp_path / "out").exists()
    tonnage("share", "model", "model.zip", "--zip", "--only", "b/*")
    assert_share_of({"model.pte": b"b"}, members_of((tmp_path / "model.zip").read_bytes()))


def test_an_artifacts_own_manifest_is_not_lost(tonnage, tmp_path):
    files = {"manifest.json": b"its own"}
    push(tonnage, files)
    assert "--manifest" in tonnage("share", "model", "shared", code=2).stderr
    tonnage("share", "model", "shared", "--manifest", "sums.json")
    assert_share_of(files, files_in(tmp_path / "shared"), "sums.json")

    push(tonnage, {"nested/manifest.json": b"its own"})
    assert "--manifest" in tonnage("share", "model", "model.zip", "--zip", code=2).stderr


@pytest.mark.parametrize(
    ("arguments", "code", "complaint"),
    [
        (["source", "--zip"], 2, "does not name a regular file"),
        (["s3://bucket", "--zip"], 2, "does not name a regular file"),
        (["s3:/bucket/prefix"], 2, "s3://BUCKET/PREFIX"),
        (["source/model.pte"], 2, "is not a directory"),
        (["out", "--manifest", "../manifest.json"], 2, "is a path"),
        (["out", "--only", "*.onnx"], 4, "matches '*.onnx'"),
        (["out"], 2, "not printable"),
    ],
)
def test_bad_input_writes_nothing(tonnage, tmp_path, arguments, code, complaint):
    push(tonnage, {"model.pte": b"model", "two\nlines" if "printable" in complaint else "line": b""})
    before = set(tmp_path.rglob("*"))
    assert complaint in tonnage("share", "model", *arguments, code=code).stderr
    assert set(tmp_path.rglob("*")) == before


def packs_by_size(tonnage):
    return sorted((tonnage.cwd / ".tonnage/main/packs").iterdir(), key=lambda pack: pack.stat().st_size)


def flip_a_byte(path):
    contents = bytearray(path.read_bytes())
    contents[len(contents) // 2] ^= 1
    path.write_bytes(contents)


@pytest.mark.parametrize("harm", [flip_a_byte, os.remove])
@pytest.mark.parametrize("arguments", [["shared"], ["shared/model.zip", "--zip"]])
def test_damage_leaves_the_earlier_share_untouched(tonnage, tmp_path, arguments, harm):
    push(tonnage, {"a.txt": b"old", "model.pte": b"old"})
    tonnage("share", "model", *arguments)
    before = files_in(tmp_path / "shared")
    push(tonnage, {"a.txt": b"new", "model.pte": noise(MIB)})
    harm(packs_by_size(tonnage)[-1])
    tonnage("share", "model", *arguments, code=6)
    assert files_in(tmp_path / "shared") == before


@pytest.fixture
def uploading(gateway_to, minio):
    """A gateway to the target, with an artifact of several parts in a directory store."""
    gateway = gateway_to(minio)
    gateway.tonnage = gateway.tonnage.with_env(TONNAGE_STORE=None)
    push(gateway.tonnage, {"a.txt": b"a", "weights.bin": bytes(50 * MIB)})
    return gateway


def is_second_part(request):
    return request.query.get("partNumber") == "2"


def test_the_manifest_is_absent_until_every_file_is_there(uploading):
    bucket = uploading.store
    uploading.tonnage("share", "model", bucket.url)
    assert uploading.requests[-1].path.endswith("/manifest.json")

    uploading.intercept_once(is_second_part, lambda request: s3_error(403, "AccessDenied"))
    uploading.tonnage("share", "model", bucket.url, code=5)
    assert bucket.object_keys() == [f"{bucket.prefix}/a.txt", f"{bucket.prefix}/weights.bin"]
    assert bucket.unfinished_uploads() == []


def test_small_files_go_together_and_a_refused_one_withholds_the_manifest(uploading):
    bucket = uploading.store
    push(uploading.tonnage, {f"{number}.txt": noise(100, number) for number in range(100)})
    together = uploading.gather(20, lambda request: request.method == "PUT")
    uploading.tonnage("share", "model", bucket.url)
    assert together.is_set()
    assert len(bucket.object_keys()) == 101

    # The last in order, whose failure comes when only the manifest is left to write.
    uploading.intercept_once(
        lambda request: request.path.endswith("/99.txt"), lambda request: s3_error(403, "AccessDenied")
    )
    assert "99.txt" in uploading.tonnage("share", "model", bucket.url, code=5).stderr
    assert f"{bucket.prefix}/manifest.json" not in bucket.object_keys()


def test_a_refused_part_aborts_the_zip(uploading):
    uploading.intercept_once(is_second_part, lambda request: s3_error(403, "AccessDenied"))
    failure = uploading.tonnage("share", "model", f"{uploading.store.url}/model.zip", "--zip", code=5)
    assert "AccessDenied" in failure.stderr
    assert uploading.requests[-1].method == "DELETE"
    assert (uploading.store.object_keys(), uploading.store.unfinished_uploads()) == ([], [])


def test_a_signal_aborts_the_zip(uploading):
    arrived, signalled = threading.Event(), threading.Event()

    def hold(request):
        arrived.set()
        signalled.wait(30)
        return s3_error(503, "SlowDown")

    uploading.intercept_once(is_second_part, hold)
    with uploading.tonnage.start("share", "model", f"{uploading.store.url}/model.zip", "--zip") as process:
        assert arrived.wait(30)
        process.terminate()
        signalled.set()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert any(request.method == "DELETE" for request in uploading.requests)
    assert (uploading.store.object_keys(), uploading.store.unfinished_uploads()) == ([], [])


def test_a_published_summary_is_the_printed_one(place):
    tonnage = place.tonnage.with_env(TONNAGE_RUN="9041")
    tonnage("time", "export", "--", "false", code=1)
    printed = tonnage("summary", "--format", "markdown", "--check", "--publish", place.url, code=1).stdout
    files = place.files()
    assert sorted(files) == ["summary.json", "summary.md"]
    assert files["summary.md"].decode() == printed
    assert json.loads(files["summary.json"]) | {"exit_code": 0} == tonnage.json("summary")


def test_a_name_that_ends_in_zip_makes_a_zip_which_may_keep_its_directories(tonnage, tmp_path):
    for directory in ("a", "b"):
        (tmp_path / "model" / directory).mkdir(parents=True)
        (tmp_path / "model" / directory / "w").write_text(directory)
    tonnage("push", "m", "model")
    assert "--keep-paths" in tonnage("share", "m", "flat.zip", code=2).stderr
    tonnage("share", "m", "whole.ZIP", "--keep-paths")
    with zipfile.ZipFile(tmp_path / "whole.ZIP") as archive:
        assert archive.namelist() == ["a/w", "b/w", "manifest.json"]
        assert archive.read("b/w") == b"b"
    tonnage("share", "m", "directory.zip/")
    assert (tmp_path / "directory.zip/a/w").read_text() == "a"
