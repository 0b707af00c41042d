"""Real S3 servers on loopback. Each starts when a test first needs it, and serves the whole session."""

import json
import os
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from support.binary import REPOSITORY
from support.programs import stop_for_want_of_program

pytest_plugins = ["support.mock", "support.gateway"]

PROGRAMS = Path(os.environ.get("TONNAGE_SERVERS", REPOSITORY / "build/conda/bin")).resolve()
ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key"
REGION = "us-east-1"
BUCKET = "exports"
STARTUP_SECONDS = 90


@dataclass(frozen=True)
class S3Store:
    endpoint: str
    client: Any
    bucket: str = BUCKET
    prefix: str = ""

    @property
    def url(self):
        return f"s3://{self.bucket}/{self.prefix}"

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def object_keys(self):
        """The full key of every object under the prefix."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self.prefix)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def unfinished_uploads(self):
        uploads = self.client.list_multipart_uploads(Bucket=self.bucket).get("Uploads", [])
        return [upload["Key"] for upload in uploads if upload["Key"].startswith(self.prefix)]

    def with_fresh_prefix(self):
        return replace(self, prefix=f"store-{uuid.uuid4().hex[:12]}")


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]


def find_program(name):
    program = PROGRAMS / name
    if not program.exists():
        stop_for_want_of_program(
            f"{name} is not in {PROGRAMS}; set TONNAGE_SERVERS to the directory that holds it"
        )
    return program


def connect(port):
    endpoint = f"http://127.0.0.1:{port}"
    config = Config(
        s3={"addressing_style": "path"},
        retries={"total_max_attempts": 3},  # MinIO hangs up on a connection whose upload it refused
        proxies={},
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION)
    return S3Store(endpoint, session.client("s3", endpoint_url=endpoint, config=config))


def accepts_writes(store):
    try:
        if not store.client.list_buckets()["Buckets"]:
            store.client.create_bucket(Bucket=store.bucket)
        store.client.put_object(Bucket=store.bucket, Key="ready", Body=b"ready")
    except (BotoCoreError, ClientError):
        return False
    return True


@contextmanager
def serving(command, port, directory, **variables):
    """Runs a server until the block ends, and gives its bucket once that can be written."""
    log = directory / "server.log"
    environment = {"PATH": os.environ["PATH"], "HOME": str(directory), **variables}
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=directory, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            store = connect(port)
            deadline = time.monotonic() + STARTUP_SECONDS
            while not accepts_writes(store):
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"{command[0]} did not start:\n{log.read_text(errors='replace')[-4000:]}")
                time.sleep(0.1)
            yield store
        finally:
            process.kill()


@pytest.fixture(scope="session")
def moto_server(tmp_path_factory):
    (port,) = free_ports(1)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    with serving(command, port, tmp_path_factory.mktemp("moto")) as store:
        yield store


def serving_minio(directory):
    (port,) = free_ports(1)
    return serving(
        [find_program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}", "data"],
        port,
        directory,
        MINIO_ROOT_USER=ACCESS_KEY,
        MINIO_ROOT_PASSWORD=SECRET_KEY,
        MINIO_BROWSER="off",
        MINIO_UPDATE="off",
        MINIO_CALLHOME_ENABLE="off",
        MINIO_CI_CD="on",  # sizes its buffers for a small machine
    )


@pytest.fixture(scope="session")
def minio_server(tmp_path_factory):
    with serving_minio(tmp_path_factory.mktemp("minio")) as store:
        yield store


@pytest.fixture(scope="session")
def seaweedfs_server(tmp_path_factory):
    program = find_program("weed")
    directory = tmp_path_factory.mktemp("seaweedfs")
    user = {
        "name": "test",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (directory / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    options = {
        **ports,
        "dir": directory,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "master.peers": "none",  # spares the wait for an election
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 64,
        "filer.disableDirListing": "true",
        "filer.localSocket": "filer.sock",
        "s3": "true",
        "s3.config": "users.json",
        "s3.ip.bind": "127.0.0.1",
        "s3.localSocket": "s3.sock",
        "s3.port.iceberg": 0,
    }
    command = [program, "server", *(f"-{name}={value}" for name, value in options.items())]
    with serving(command, ports["s3.port"], directory) as store:
        yield store
    for part in ("master", "volume", "filer", "s3"):
        Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)


@pytest.fixture
def moto(moto_server):
    """An empty store. moto checks neither signatures nor rights."""
    return moto_server.with_fresh_prefix()


@pytest.fixture
def minio(minio_server):
    """An empty store, with the keys of the server's root user."""
    return minio_server.with_fresh_prefix()


@pytest.fixture
def seaweedfs(seaweedfs_server):
    """An empty store."""
    return seaweedfs_server.with_fresh_prefix()
