"""The policies in docs/iam, each given to a MinIO user of its own."""

from dataclasses import dataclass
from urllib.parse import urlsplit

import boto3
import pytest
from botocore.exceptions import ClientError
from minio import MinioAdmin
from minio.credentials import StaticProvider
from support.binary import REPOSITORY, Tonnage
from support.gateway import write_model
from support.servers import ACCESS_KEY, REGION, SECRET_KEY, S3Store

# The store that the policies name.
BUCKET = "ci-artifacts"
PREFIX = "models"

USER_SECRET = "user-secret-key"
MODEL_SIZE = 2_000_000
CONFIG = """
models: [tiny]
configs:
  copy:
    run: cp model.bin "$OUT"
    cache: {inputs: [model.bin], fingerprint: []}
"""

READ = {"list", "read"}
ALL = {"list", "read", "write", "delete"}
ROLES = ["main", "pull-request", "reader", "gc"]
RIGHTS = {  # for each of the roles
    "models/tonnage.json": [READ | {"write"}, READ, READ, ALL],
    "models/gc/list": [READ, READ, READ, ALL],
    "models/main/packs/0": [ALL, READ, READ, ALL],
    "models/untrusted/pr-1/packs/0": [READ, ALL, READ, ALL],
    "models/untrusted/pr-1/cache/0": [{"list"}, ALL, READ, ALL],
    "models-private/main/packs/0": [set()] * 4,
    "outside": [set()] * 4,
}


@pytest.fixture(scope="module")
def guarded_server(minio_server):
    admin = MinioAdmin(
        endpoint=urlsplit(minio_server.endpoint).netloc,
        credentials=StaticProvider(ACCESS_KEY, SECRET_KEY),
        secure=False,
    )
    for role in ROLES:
        admin.policy_add(role, REPOSITORY / f"docs/iam/{role}.json")
        admin.user_add(f"{role}-user", USER_SECRET)
        admin.policy_set(role, user=f"{role}-user")
    return minio_server


@pytest.fixture
def store(guarded_server):
    """An empty store, as the server's root user sees it."""
    client = guarded_server.client
    client.create_bucket(Bucket=BUCKET)
    yield S3Store(guarded_server.endpoint, client, BUCKET, PREFIX)
    for key in S3Store(guarded_server.endpoint, client, BUCKET).object_keys():
        client.delete_object(Bucket=BUCKET, Key=key)
    client.delete_bucket(Bucket=BUCKET)


@dataclass
class Users:
    main: Tonnage
    pull_request: Tonnage
    reader: Tonnage


@pytest.fixture
def users(tonnage, store):
    def user(role, scope):
        keys = {"AWS_ACCESS_KEY_ID": f"{role}-user", "AWS_SECRET_ACCESS_KEY": USER_SECRET}
        return tonnage.with_env(**store.env | keys, TONNAGE_STORE=store.url, TONNAGE_SCOPE=scope)

    (tonnage.cwd / "tonnage.yaml").write_text(CONFIG)
    return Users(user("main", "main"), user("pull-request", "pr-1"), user("reader", None))


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "model.bin", MODEL_SIZE)


def pulled_by(user):
    user("pull", "model", "pulled")
    pulled = user.cwd / "pulled/model.bin"
    contents = pulled.read_bytes()
    pulled.unlink()  # or the next pull would need no right to read packs
    return contents


def run_status(user):
    (cell,) = user.json("run")["cells"]
    return cell["status"]


def doctor_statuses(user, *options, code=0):
    return {check["name"]: check["status"] for check in user.json("doctor", *options, code=code)["checks"]}


def trusted_objects(store):
    listed = store.client.list_objects_v2(Bucket=BUCKET)["Contents"]
    return {entry["Key"]: entry["ETag"] for entry in listed if "/untrusted/" not in entry["Key"]}


def rights_on(key, client):
    attempts = {
        "list": lambda: client.list_objects_v2(Bucket=BUCKET, Prefix=key),
        "read": lambda: client.get_object(Bucket=BUCKET, Key=key)["Body"].read(),
        "write": lambda: client.put_object(Bucket=BUCKET, Key=key, Body=b"changed"),
        "delete": lambda: client.delete_object(Bucket=BUCKET, Key=key),
    }
    granted = set()
    for right, attempt in attempts.items():
        try:
            attempt()
            granted.add(right)
        except ClientError as error:
            if error.response["Error"]["Code"] != "AccessDenied":
                raise
    return granted


@pytest.mark.parametrize("role", ROLES)
def test_a_role_has_exactly_its_documented_rights(store, role):
    session = boto3.Session(f"{role}-user", USER_SECRET, region_name=REGION)
    client = session.client("s3", endpoint_url=store.endpoint, config=store.client.meta.config)
    for key in RIGHTS:
        store.client.put_object(Bucket=BUCKET, Key=key, Body=b"original")
    expected = {key: rights[ROLES.index(role)] for key, rights in RIGHTS.items()}
    assert {key: rights_on(key, client) for key in RIGHTS} == expected
    with pytest.raises(ClientError, match="AccessDenied"):
        client.list_objects_v2(Bucket=BUCKET)


def test_a_pull_request_builds_on_main_and_leaves_it_alone(users, store, model):
    users.main("push", "model", "model.bin")
    assert run_status(users.main) == "passed"
    before = trusted_objects(store)

    assert pulled_by(users.pull_request) == model
    assert run_status(users.pull_request) == "cached"
    (users.main.cwd / "model.bin").write_bytes(model + b"changed")
    assert users.pull_request.json("push", "model", "model.bin")["sent_bytes"] < MODEL_SIZE / 5
    assert run_status(users.pull_request) == "passed"
    assert pulled_by(users.pull_request) == model + b"changed"
    assert set(doctor_statuses(users.pull_request).values()) == {"ok"}

    assert trusted_objects(store) == before
    assert pulled_by(users.main) == model


def test_a_pull_request_gains_nothing_by_claiming_to_be_main(users, store, model):
    users.main("push", "model", "model.bin")
    before = trusted_objects(store)
    write_model(users.main.cwd / "model.bin", seed=1)

    assert (
        "AccessDenied" in users.pull_request("push", "model", "model.bin", "--scope", "main", code=5).stderr
    )
    users.pull_request("run", "--scope", "main", code=5)
    assert doctor_statuses(users.pull_request, "--scope", "main", code=5)["write"] == "failed"
    assert trusted_objects(store) == before


def test_main_takes_nothing_from_a_pull_request_unasked(users, store, model):
    users.pull_request("push", "model", "model.bin")
    assert run_status(users.pull_request) == "passed"
    assert trusted_objects(store) == {}

    users.main("pull", "model", "pulled", code=4)
    assert users.main.json("push", "model", "model.bin")["sent_bytes"] > MODEL_SIZE
    assert "models/tonnage.json" in trusted_objects(store)
    assert run_status(users.main) == "passed"
    assert pulled_by(users.main) == model
    assert set(doctor_statuses(users.main).values()) == {"ok"}
    users.main("summary", "--scope", "pr-1", code=5)


def test_only_main_can_tag_a_pull_requests_version_into_main(users, store, model):
    users.main("push", "model", "model.bin")
    (users.main.cwd / "model.bin").write_bytes(model + b"changed")
    digest = users.pull_request.json("push", "model", "model.bin")["digest"]
    users.pull_request("tag", "model", "mine")
    before = trusted_objects(store)
    for user in (users.pull_request, users.reader):
        user("tag", "model@scope:pr-1", "v1", "--scope", "main", code=5)
    assert trusted_objects(store) == before

    assert users.main.json("tag", f"model@scope:pr-1:digest:{digest}", "v1")["sent_bytes"] < MODEL_SIZE / 5
    assert users.main.json("du")["scopes"] == ["main", "pr-1"]
    users.pull_request("untag", "model", "v1", "--scope", "main", code=5)
    assert users.reader.json("fetch", "model@v1")["digest"] == digest
    users.main("untag", "model", "v1")
    users.reader("fetch", "model@v1", code=4)


def test_a_reader_pulls_and_cannot_write(users, store, model):
    users.main("push", "model", "model.bin")
    before = store.object_keys()

    assert pulled_by(users.reader) == model
    for scope in ("local", "main"):
        users.reader("push", "model", "model.bin", "--scope", scope, code=5)
    statuses = doctor_statuses(users.reader, code=5)
    assert [statuses[right] for right in ("read", "list", "write")] == ["ok", "ok", "failed"]
    assert store.object_keys() == before
