"""A push beside a collector or an outage, and transfers that resume."""

import signal
import threading

import pytest
from support.data import MIB, files_under, weights, write
from support.mock import Ending, s3_error


def is_put_of(request, kind):
    return request.method == "PUT" and f"/{kind}/" in request.path


def test_a_pack_deleted_during_a_push_is_uploaded_again(gateway, tmp_path):
    tonnage, store = gateway.tonnage, gateway.store
    old = weights("random", MIB)
    tonnage("push", "m", write(tmp_path / "w", old))
    (pack,) = (key for key in store.object_keys() if "/packs/" in key)

    def delete_the_pack(request):
        store.client.delete_object(Bucket=store.bucket, Key=pack)

    gateway.intercept_once(lambda request: is_put_of(request, "roots"), delete_the_pack)
    new = old + weights("random", 4 * MIB, seed=1)
    assert tonnage.json("push", "m", write(tmp_path / "w", new))["sent_bytes"] < 1.01 * len(new)
    assert pack not in store.object_keys()
    tonnage("pull", "m", "out")
    assert (tmp_path / "out/w").read_bytes() == new


@pytest.mark.parametrize("condition", ["If-None-Match", "If-Match"])
def test_a_lost_reply_commits_exactly_one_version(gateway, tmp_path, condition):
    lost = gateway.intercept_once(
        lambda request: is_put_of(request, "roots") and condition in request.headers,
        lambda request: gateway.forward(request).cut(None, Ending.RESET),
    )
    gateway.tonnage("push", "m", write(tmp_path / "w", "x"))
    (root,) = (key for key in gateway.store.object_keys() if "/roots/" in key)
    # A create in doubt gives up its name, and a swap in doubt is read back.
    assert lost[0].path.endswith(root) == (condition == "If-Match")
    gateway.tonnage("pull", "m", "out")


def test_a_push_that_fails_to_commit_adds_no_version_and_the_next_sends_nothing(gateway, tmp_path):
    tonnage = gateway.tonnage
    gateway.intercept(
        lambda request: s3_error(403, "AccessDenied") if "If-Match" in request.headers else None
    )
    tonnage("push", "m", write(tmp_path / "w", weights("random", 3 * MIB)), code=5)
    tonnage("pull", "m", "out", code=4)
    gateway.intercept(lambda request: None)
    assert tonnage.json("push", "m", "w")["new_bytes"] == 0
    assert not any("/checkpoints/" in key for key in gateway.store.object_keys())


def test_a_push_that_fails_to_commit_leaves_the_hints_as_they_were(gateway, tmp_path):
    gateway.tonnage("push", "a", write(tmp_path / "w", weights("random", MIB)))
    assert any(is_put_of(request, "hints") for request in gateway.requests)
    gateway.intercept(
        lambda request: s3_error(403, "AccessDenied") if "If-Match" in request.headers else None
    )
    gateway.tonnage("push", "b", "w", code=5)
    assert not any(is_put_of(request, "hints") for request in gateway.requests)


@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_push_resumes(gateway, tmp_path, sent):
    contents = weights("random", 25 * MIB)  # two packs and a half
    checkpointed, finished = threading.Event(), threading.Event()

    def hold_back_the_last_pack(request):
        if is_put_of(request, "packs"):
            finished.wait(1.2 if len(request.body) > 10 * MIB else 60)
        reply = gateway.forward(request) if not finished.is_set() else s3_error(400, "IncompleteBody")
        if is_put_of(request, "checkpoints"):
            checkpointed.set()
        return reply

    gateway.intercept(hold_back_the_last_pack)
    with gateway.tonnage.start("push", "m", write(tmp_path / "w", contents)) as process:
        assert checkpointed.wait(60)
        process.send_signal(sent)
    finished.set()
    gateway.intercept(lambda request: None)
    assert gateway.tonnage.json("push", "m", "w")["new_bytes"] <= 15 * MIB
    gateway.tonnage("pull", "m", "out")
    assert (tmp_path / "out/w").read_bytes() == contents


def test_an_interrupted_pull_resumes(gateway, tmp_path):
    tonnage = gateway.tonnage.with_env(AWS_MAX_ATTEMPTS=1)
    contents = weights("random", 8 * MIB)
    tonnage("push", "m", write(tmp_path / "w", contents))

    both_ranges = threading.Barrier(2, timeout=60)

    def cut_the_chunks_short(request):
        reply = gateway.forward(request)
        if len(reply.body) > 3 * MIB:
            both_ranges.wait()
            return reply.cut(3 * MIB)
        return s3_error(403, "AccessDenied") if len(reply.body) > MIB / 2 else reply

    gateway.intercept(cut_the_chunks_short)
    tonnage("pull", "m", "out", code=5)
    assert not (tmp_path / "out/w").exists()
    gateway.intercept(lambda request: None)
    assert tonnage.json("pull", "m", "out")["received_bytes"] < 2.5 * MIB
    assert files_under(tmp_path / "out") == [tmp_path / "out/w"]
    assert (tmp_path / "out/w").read_bytes() == contents


def test_shards_split_by_name_where_conditions_are_ignored(gateway, tmp_path):
    def ignore_conditions(request):
        del request.headers["If-None-Match"]
        del request.headers["If-Match"]

    gateway.intercept(ignore_conditions)
    write(
        tmp_path / "tonnage.yaml",
        "models: [0, 0.0, 0.7]\nconfigs: {c: {run: 'sleep $MODEL; touch \"$OUT/f\"'}}",
    )
    tonnage = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    tonnage("run")
    assert [cell["shard"] for cell in tonnage.json("plan", "--shards", 2)["cells"]] == [2, 2, 1]
    assert [cell["shard"] for cell in tonnage.json("plan", "--shards", 2, "--run", "r")["cells"]] == [1, 1, 2]
    assert "does not honour" in tonnage("doctor").stdout
