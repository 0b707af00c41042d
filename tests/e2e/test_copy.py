"""`copy`, and tagging another scope's version into main."""

import pytest
from support.data import KIB, MIB, files_under, flip_byte, weights, write
from support.machines import on_odd_machine
from support.mock import s3_error
from support.stores import pointed_at

FIRST, SECOND = (weights("random", MIB, seed) for seed in range(2))


def push(tonnage, contents, run, *options, name="m"):
    return tonnage.json("push", name, write(tonnage.cwd / "w", contents), "--run", run, *options)["digest"]


def pulled(tonnage, reference, *options):
    tonnage("pull", reference, "out", *options)
    return (tonnage.cwd / "out/w").read_bytes()


def versions(tonnage, *options):
    return tonnage.json("list", "--all", *options)["artifacts"]


def test_a_mirror_has_the_same_versions_in_the_same_order(anywhere):
    push(anywhere, FIRST, 1)
    anywhere("tag", "m", "v1")
    push(anywhere, FIRST + b"replaced", 2)
    push(anywhere, FIRST + SECOND, 2)
    anywhere("pin", "m")
    push(anywhere, b"bad", 3, "--failed-budget", "too small")
    push(anywhere, FIRST + b"proposed", 4, "--scope", "pr-1")
    copied = anywhere.json("copy", "*", "--all", "--scope", "pr-1", "--to", "mirror")
    assert copied["new_bytes"] < 2.5 * MIB
    mirror = anywhere.with_env(TONNAGE_STORE="mirror")
    assert versions(mirror, "--scope", "pr-1") == versions(anywhere, "--scope", "pr-1")
    assert [pulled(mirror, name) for name in ("m", "m@v1")] == [FIRST + SECOND, FIRST]

    anywhere("accept", "m")
    again = anywhere.json("copy", "*", "--all", "--to", "mirror")
    assert {version["copied"] for version in again["versions"]} == {False}
    assert pulled(mirror, "m") == b"bad"
    mirror("untag", "m", "v1")
    mirror("gc", "--keep-last", 1)
    assert [version["run"] for version in versions(mirror)] == ["3", "2"]
    mirror("verify", "--full")


def test_the_target_gets_no_byte_of_another_version(tonnage, tmp_path):
    write(tmp_path / "both/w", FIRST)
    write(tmp_path / "both/private-weights", SECOND)
    tonnage("push", "m", "both", "--run", "private-run")
    push(tonnage, FIRST, 2)
    tonnage("copy", "m", "--to", "public")
    published = b"".join(str(path).encode() + path.read_bytes() for path in files_under(tmp_path / "public"))
    assert FIRST[:100] in published
    assert not any(part in published for part in (SECOND[:100], SECOND[-100:], b"private-"))
    assert len(published) < MIB + 30 * KIB


def test_only_what_the_target_lacks_is_read_and_sent(tonnage, minio):
    bucket = pointed_at(tonnage, minio)
    push(bucket, FIRST, 1, name="another")
    push(tonnage, FIRST + SECOND, 2)
    copied = bucket.json("copy", "m", "--store", ".tonnage", "--to", minio.url)
    assert max(copied["sent_bytes"], copied["received_bytes"]) < 1.4 * MIB
    assert pulled(bucket, "m") == FIRST + SECOND
    assert bucket.json("push", "third", write(tonnage.cwd / "w", FIRST + SECOND))["new_bytes"] == 0


def test_a_glob_with_a_reference_takes_the_names_that_have_it(tonnage):
    for name in ("a/x", "a/y", "a/z", "b/x"):
        push(tonnage, name, 1, name=name)
        if name != "a/y":
            tonnage("tag", name, "v1")
        push(tonnage, "later", 2, name=name)
    tonnage("copy", "a/*@v1", "--to", "public")
    assert [(one["name"], one["run"]) for one in versions(tonnage, "--store", "public")] == [
        ("a/x", "1"),
        ("a/z", "1"),
    ]
    for glob in ("a/*@v2", "c/*", "a/y@v1"):
        tonnage("copy", glob, "--to", "other", code=4)
    assert not (tonnage.cwd / "other").exists()


def test_a_tag_moves_in_the_target_only_by_force_and_only_with_all_its_variants(tonnage):
    push(tonnage, "one", 1)
    tonnage("tag", "m", "v1")
    tonnage("copy", "m", "--to", "public")
    digest = push(tonnage, "arm", 2, "--runner", "arm")
    push(tonnage, "x86", 2, "--runner", "x86")
    tonnage("tag", "m", "v1", "--force")
    tonnage("copy", f"m@digest:{digest}", "--to", "public", "--force")
    assert "--force" in tonnage("copy", "m@v1", "--to", "public", code=1).stderr
    assert pulled(tonnage, "m@v1", "--store", "public") == b"one"
    assert [one["tags"] for one in versions(tonnage, "--store", "public")] == [[], [], ["v1"]]
    tonnage("copy", "m@v1", "--to", "public", "--force")
    for runner in ("arm", "x86"):
        assert pulled(tonnage, "m@v1", "--store", "public", "--runner", runner) == runner.encode()


def test_a_run_that_begins_in_the_target_afterwards_is_newer(tonnage):
    push(on_odd_machine(tonnage, clock_days=5), "copied", 1)
    push(tonnage, "own", 0, "--store", "public")
    tonnage("copy", "m", "--to", "public")
    push(tonnage, "later", 2, "--store", "public")
    assert pulled(tonnage, "m", "--store", "public") == b"later"


def test_a_copy_that_failed_goes_on_from_what_it_sent(gateway):
    tonnage = gateway.tonnage.with_env(TONNAGE_STORE="source", AWS_MAX_ATTEMPTS=1)
    push(tonnage, FIRST + SECOND, 1)
    gateway.intercept(
        lambda r: s3_error(403, "AccessDenied") if r.method == "PUT" and "/roots/" in r.path else None
    )
    tonnage("copy", "m", "--to", gateway.store.url, code=5)
    gateway.intercept(lambda request: None)
    assert tonnage.json("copy", "m", "--to", gateway.store.url)["sent_bytes"] < 100 * KIB
    assert pulled(gateway.tonnage, "m") == FIRST + SECOND


def test_the_target_may_be_on_another_service(tonnage, minio, moto):
    source = pointed_at(tonnage, minio)
    push(source, FIRST, 1)
    keys = "aws_access_key_id = other-key\naws_secret_access_key = other-secret"
    config = write(tonnage.cwd / "aws", f"[profile public]\nendpoint_url = {moto.endpoint}\n{keys}\n")
    source = source.with_env(AWS_CONFIG_FILE=config)
    assert "no profile" in source("copy", "m", "--to", moto.url, "--to-profile", "publik", code=2).stderr
    source("copy", "m", "--to", moto.url, "--to-profile", "public")
    assert pulled(pointed_at(tonnage, moto), "m") == FIRST


def test_a_promotion_copies_what_main_lacks_and_outlives_its_scope(anywhere):
    push(anywhere, FIRST, 1)
    digest = push(
        anywhere.with_env(TONNAGE_COMMIT="8f2d1c0", TONNAGE_AUTHOR="proposer"),
        FIRST + SECOND,
        2,
        "--scope",
        "pr-7",
    )
    assert MIB <= anywhere.json("tag", "m@scope:pr-7", "v1")["new_bytes"] < 1.4 * MIB
    assert anywhere.json("tag", "m@scope:pr-7", "v1")["new_bytes"] == 0
    assert anywhere.json("tag", "m@v1", "stable")["sent_bytes"] < 20 * KIB
    anywhere("forget", "m", "--all", "--scope", "pr-7")
    anywhere("gc", "--keep-last", 1, "--grace", "0s")
    result = anywhere.json("pull", "m@v1", "out")
    assert (result["scope"], result["digest"], result["author"]) == ("main", digest, "proposer")
    assert (result["run"], result["provenance"]["commit"]) == ("2", "8f2d1c0")
    assert pulled(anywhere, "m") == FIRST
    assert anywhere.json("verify", "--full")["versions"] == 2


def test_a_promoted_version_is_never_mains_own(anywhere):
    push(anywhere, "proposed", "same", "--scope", "pr-7", "--runner", "arm")
    anywhere("tag", "m@scope:pr-7", "rc")
    for reference in ("m", "m@latest"):
        assert "m@rc" in anywhere("pull", reference, "out", code=4).stderr
    assert pulled(anywhere, "m@same") == b"proposed"
    anywhere("copy", "*@rc", "--to", "public")
    anywhere("untag", "m", "rc", "--store", "public")
    assert anywhere.json("forget", "m@same", "--store", "public")["forgotten"] == 1

    push(anywhere, "own", "same", "--failed-budget", "too small")
    anywhere("pull", "m", "out", code=4)
    anywhere("pull", "m@previous", "out", code=4)
    push(anywhere, "later", 2)
    assert anywhere.json("forget", "m@rc")["forgotten"] == 0
    assert [pulled(anywhere, name, "--runner", "arm") for name in ("m@same", "m@rc")] == [b"own", b"proposed"]


@pytest.mark.parametrize("damage", ["missing", "noted"])
def test_copying_again_mends_the_target(tonnage, tmp_path, damage):
    push(tonnage, FIRST, 1)
    tonnage("tag", "m", "v1")
    tonnage("copy", "m", "--to", "public")
    (pack,) = files_under(tmp_path / "public/main/packs")
    if damage == "missing":
        pack.unlink()
    else:
        flip_byte(pack, 1000)
        tonnage("verify", "--full", "--store", "public", code=6)
    assert tonnage.json("copy", "m", "--to", "public")["new_bytes"] == MIB
    assert [one["tags"] for one in versions(tonnage, "--store", "public")] == [["v1"]]
    assert pulled(tonnage, "m@v1", "--store", "public") == FIRST


def test_a_promotion_by_digest_cannot_be_given_a_later_push(tonnage):
    digest = push(tonnage, "reviewed", 1, "--scope", "pr-7")
    push(tonnage, "pushed since", 2, "--scope", "pr-7")
    tonnage("tag", f"m@scope:pr-7:digest:{digest}", "v1")
    assert "--force" in tonnage("tag", "m@scope:pr-7", "v1", code=1).stderr
    assert [one["digest"] for one in versions(tonnage)] == [digest]


def test_damaged_bytes_do_not_get_into_main(tonnage, tmp_path):
    push(tonnage, FIRST, 1)
    push(tonnage, SECOND, 2, "--scope", "pr-7")
    before = files_under(tmp_path / ".tonnage/main")
    flip_byte(*files_under(tmp_path / ".tonnage/untrusted/pr-7/packs"), 1000)
    tonnage("tag", "m@scope:pr-7", "v1", code=6)
    assert files_under(tmp_path / ".tonnage/main") == before


@pytest.mark.parametrize(
    "command",
    ["pin m@scope:pr-7", "forget m@scope:pr-7", "tag m@scope:pr-7 v1 --scope pr-8", "accept m@scope:pr-7"],
)
def test_no_other_command_takes_in_another_scopes_version(tonnage, command):
    push(tonnage, FIRST, 1, "--scope", "pr-7", "--failed-budget", "too large")
    push(tonnage, SECOND, 2, "--scope", "pr-7")
    assert tonnage(*command.split(), code=None).returncode in (2, 4)
    assert versions(tonnage, "--scope", "pr-8") == []
    assert len(versions(tonnage, "--scope", "pr-7")) == 2
