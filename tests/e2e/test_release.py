"""Runs the blocks of docs/release.md and docs/consume.md, from MinIO through nginx to a new environment."""

import shutil
import sys
import urllib.error
import urllib.request
from dataclasses import replace
from pathlib import Path

import pytest
from support.binary import Tonnage, clean_environment
from support.data import MIB, weights, write
from support.nginx import nginx
from support.pages import blocks_of
from support.projects import github
from support.servers import serving_minio
from support.wheels import OFFLINE_PIP

PUBLIC_URL = "https://models.example.com"
RELEASED = weights("bf16", 8 * MIB, seed=1)
NEXT = RELEASED[: 7 * MIB] + weights("bf16", MIB, seed=2)
PRIVATE = weights("random", 8 * MIB, seed=3)


def blocks(page, language):
    return [block.text for block in blocks_of(f"docs/{page}.md") if block.language == language]


def run_block(machine, program, text):
    """Addresses in the text have been replaced, so that nothing leaves this machine."""
    assert "https://" not in text
    options = ["-euo", "pipefail"] if program == "bash" else []
    return replace(machine, program=program)(*options, "-c", text).stdout


@pytest.fixture
def own_minio(tmp_path_factory):
    """The recipe fixes the buckets' names, which other tests use on the shared server."""
    with serving_minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def publisher(tonnage, own_minio, tmp_path):
    """CI has stored three nights of mv3/int8, and a model that is not for the public."""
    for bucket in ("ci-artifacts", "public"):
        own_minio.client.create_bucket(Bucket=bucket)
    machine = tonnage.with_env(**own_minio.env, PATH=f"{tonnage.program.parent}:{tonnage.env['PATH']}")
    for run, name, model in [
        (1233, "mv3/int8", PRIVATE),
        (1234, "mv3/int8", RELEASED),
        (1234, "mv3/secret", PRIVATE),
        (1235, "mv3/int8", NEXT),
    ]:
        write(tmp_path / "out/model.pte", model)
        write(tmp_path / "out/labels.txt", "cat\ndog\n")
        machine.with_env(**github(run))("push", name, "out", "--store", "s3://ci-artifacts/models")
    return machine


@pytest.fixture
def consumer(built_wheel, tmp_path_factory):
    """Has the wheel's file, and neither credentials nor tonnage."""
    home = tmp_path_factory.mktemp("consumer")
    shutil.copy(built_wheel, home)
    path = f"{Path(sys.executable).resolve().parent}:/usr/bin:/bin"
    return Tonnage(home, {**clean_environment(home), **OFFLINE_PIP, "PATH": path}, home / "venv/bin/tonnage")


def test_a_release_goes_from_minio_through_nginx_to_python(publisher, consumer, own_minio, tmp_path):
    (policy,), (location,) = blocks("release", "json"), blocks("release", "nginx")
    tag, copy, install, announce = blocks("release", "sh")
    (fetch,) = blocks("release", "python")
    python = consumer.cwd / "venv/bin/python"

    own_minio.client.put_bucket_policy(Bucket="public", Policy=policy)
    assert location.count("http://") == location.count("http://minio.internal:9000") == 1
    with nginx(tmp_path / "nginx", location.replace("http://minio.internal:9000", own_minio.endpoint)) as url:
        digest = run_block(publisher, "bash", tag + copy + announce).split()[-1]
        run_block(consumer, "bash", install)
        model = Path(run_block(consumer, python, fetch.replace(PUBLIC_URL, url)).strip())
        assert model.read_bytes() == RELEASED

        described = consumer.json("fetch", "mv3/int8@v1.0", "--store", url)
        assert (described["digest"], described["cached"]) == (digest, True)
        assert described["provenance"]["commit"] == github(1234)["GITHUB_SHA"]
        assert_only_the_release_is_public(consumer, own_minio, url)
        assert_the_page_for_consumers_works(consumer, python, url, model)

        run_block(publisher, "bash", (tag + copy).replace("1234", "1235").replace("v1.0", "v1.1"))
        upgrade = consumer.json("fetch", "mv3/int8@v1.1", "--store", url)
        assert Path(upgrade["path"], "model.pte").read_bytes() == NEXT
        assert upgrade["received_bytes"] < len(NEXT) / 4

    pinned = fetch.replace(PUBLIC_URL, url).replace("v1.0", f"digest:{digest}")
    assert run_block(consumer, python, pinned).strip() == str(model)


def assert_only_the_release_is_public(consumer, own_minio, url):
    for name in ("mv3/secret", "mv3/int8@1233", "mv3/int8@1235"):
        consumer("fetch", name, "--store", url, code=4)
    objects = own_minio.client.list_objects_v2(Bucket="public")["Contents"]
    assert sum(entry["Size"] for entry in objects) < len(RELEASED)
    for request in (
        urllib.request.Request(f"{own_minio.endpoint}/public?list-type=2"),
        urllib.request.Request(f"{own_minio.endpoint}/public/models/new", b"", method="PUT"),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)


def assert_the_page_for_consumers_works(consumer, python, url, model):
    fetch, catch = (text.replace(PUBLIC_URL, url) for text in blocks("consume", "python"))
    assert run_block(consumer, python, fetch).strip() == str(model)
    assert run_block(consumer, python, catch).startswith("4 ")
    commands = "".join(blocks("consume", "sh")).replace(PUBLIC_URL, url)
    printed = run_block(consumer, "bash", f"source venv/bin/activate\n{commands}")
    assert printed.splitlines() == ["labels.txt", "model.pte", str(model.parent)]
    assert [path.read_bytes() for path in (consumer.cwd / "app/assets").iterdir()] == [RELEASED]
