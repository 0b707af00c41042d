"""`gc`, `pin` and `forget`."""

import os
import time
from dataclasses import replace
from email.utils import formatdate

import pytest
from support.data import MIB, files_under, flip_byte, snapshot, stored_size, weights, write
from support.projects import one_cell

DAY = 86400


def push(tonnage, run, contents, *options, name="m"):
    return tonnage.json("push", name, write(tonnage.cwd / "w", contents), "--run", run, *options)


def pulled(tonnage, run, *options, name="m"):
    tonnage("pull", name, "out", "--run", run, *options)
    return (tonnage.cwd / "out/w").read_bytes()


def runs_kept(tonnage, *options):
    return [version["run"] for version in tonnage.json("list", "--all", *options)["artifacts"]]


def age(store, days):
    """Makes everything that is stored so far older."""
    for path in files_under(store):
        then = path.stat().st_mtime - days * DAY
        os.utime(path, (then, then))


@pytest.fixture
def store(tmp_path):
    return tmp_path / ".tonnage"


def test_without_retention_no_version_goes(tonnage, store):
    for run in "ab":
        push(tonnage, run, weights("random", MIB, ord(run)))
    push(tonnage, "c", "x", "--scope", "pr-1")
    age(store, 400)
    assert tonnage.json("gc", "--grace", "0s")["freed_bytes"] == 0
    assert runs_kept(tonnage, "--scope", "pr-1") == ["c", "b", "a"]


@pytest.mark.parametrize(
    ("rules", "kept"),
    [
        (["--keep-last", 2], "dc"),
        (["--keep-days", 15], "dc"),
        (["--keep-days", 15, "--keep-last", 3], "dcb"),
        (["--keep-days", 35, "--keep-last", 1], "dcba"),
        (["--keep-days", 0, "--keep-last", 0], "d"),
    ],
)
def test_a_version_stays_if_either_rule_keeps_it(tonnage, store, rules, kept):
    for run in "abcd":
        age(store, 10)
        push(tonnage, run, run)
    tonnage("gc", *rules)
    assert runs_kept(tonnage) == list(kept)


def test_untrusted_scopes_are_kept_less_long_and_hold_mains_packs_meanwhile(tonnage, store):
    shared = weights("random", MIB)
    scope = ["--scope", "branch-gh-readonly-queue/main/pr-1-abc"]
    push(tonnage, "old", shared)
    push(tonnage, "branch", shared, *scope)
    push(tonnage, "new", "other")
    age(store, 6)
    tonnage("gc", "--keep-last", 1)
    assert pulled(tonnage, "branch", *scope) == shared
    age(store, 2)
    tonnage("gc", "--keep-last", 1)
    assert runs_kept(tonnage, *scope) == ["new"]
    assert not (store / "untrusted").exists()
    assert stored_size(store) < 5000


def test_a_dry_run_changes_nothing_and_foretells_the_bytes(tonnage, store):
    whole = weights("random", 20 * MIB)
    push(tonnage, "a", whole)
    push(tonnage, "b", whole[: 3 * MIB])
    before = snapshot(store)
    foretold = tonnage.json("gc", "--keep-last", 1, "--dry-run")
    assert snapshot(store) == before
    done = tonnage.json("gc", "--keep-last", 1)
    assert done["freed_bytes"] == pytest.approx(foretold["freed_bytes"], abs=2000)
    assert done["bytes_after"] == pytest.approx(stored_size(store), abs=2000)
    assert [version["run"] for version in done["expired"]] == ["a"]


def test_rewriting_frees_dead_chunks_and_keeps_identity_age_and_sharing(anywhere):
    whole = weights("random", 12 * MIB)
    part = whole[: 2 * MIB] + bytes(MIB) + whole[9 * MIB :]
    push(anywhere, "a", whole)
    push(anywhere, "b", part)
    push(anywhere, "c", part + b"more", "--scope", "pr-1")
    before = anywhere.json("list", "--scope", "pr-1", "--all")["artifacts"][:2]
    assert anywhere.json("gc", "--keep-last", 1)["bytes_after"] < 5.5 * MIB
    assert anywhere.json("list", "--scope", "pr-1", "--all")["artifacts"] == before
    assert pulled(anywhere, "b") == part
    assert pulled(anywhere, "c", "--scope", "pr-1") == part + b"more"
    assert push(anywhere, "d", part, name="other")["new_bytes"] == 0


def test_duplicates_are_merged_into_main_and_never_out_of_it(tonnage, store):
    contents = weights("random", 2 * MIB)
    push(tonnage, "request", contents, "--scope", "pr-1")
    push(tonnage, "a", contents)
    for hint in files_under(store / "main/hints"):
        hint.unlink()
    push(tonnage, "b", contents, name="twin")
    assert stored_size(store) > 6 * MIB
    tonnage("gc")
    assert stored_size(store) < 2.1 * MIB
    assert not (store / "untrusted/pr-1/packs").exists()
    assert pulled(tonnage, "request", "--scope", "pr-1") == pulled(tonnage, "b", name="twin") == contents


@pytest.mark.parametrize("damaged_copy", [0, 1])
def test_a_sound_copy_is_never_given_up_for_a_damaged_one(tonnage, store, damaged_copy):
    contents = weights("random", MIB)
    push(tonnage, "a", contents)
    packs = files_under(store / "main/packs")
    for hint in files_under(store / "main/hints"):
        hint.unlink()
    push(tonnage, "b", contents, name="twin")
    packs += set(files_under(store / "main/packs")) - set(packs)
    flip_byte(packs[damaged_copy], 500_000)
    for _ in range(2):
        tonnage("gc")
    assert pulled(tonnage, "a") == pulled(tonnage, "b", name="twin") == contents


def test_pinned_versions_stay_until_unpinned(anywhere):
    for run in "abc":
        push(anywhere, run, run)
    anywhere("pin", "m", "--run", "a")
    anywhere("pin", "m", "--scope", "pr-1", code=2)
    anywhere("gc", "--keep-last", 1)
    assert anywhere.json("forget", "m", "--run", "a")["pinned"] == 1
    assert runs_kept(anywhere) == ["c", "a"]
    assert anywhere.json("unpin", "m")["run"] == "a"
    anywhere("gc", "--keep-last", 1)
    assert runs_kept(anywhere) == ["c"]


def test_forget_drops_this_runs_version_but_not_mains_latest(tonnage, store):
    for run in "ab":
        push(tonnage, run, weights("random", MIB, ord(run)))
    push(tonnage, "b", weights("random", MIB), "--scope", "pr-1")
    assert tonnage.json("forget", "m", "--run", "b")["kept_as_latest"]
    tonnage("forget", "m", "--run", "a")
    tonnage("forget", "m", "--run", "b", "--scope", "pr-1")
    tonnage("forget", "m", "--run", "b", "--scope", "pr-1", code=4)
    tonnage("forget", "m", code=2)
    tonnage("gc")
    assert MIB < stored_size(store) < 1.1 * MIB
    tonnage("forget", "m", "--all")
    tonnage("pull", "m", "out", code=4)


def test_history_outlives_weights_and_runs(tonnage, tmp_path, store):
    one_cell(tmp_path, cache={"fingerprint": ["echo $TONNAGE_RUN"]})
    for run in "ab":
        tonnage("run", "--run", run)
    age(store, 100)
    tonnage("gc", "--keep-days", 1)
    tonnage("summary", "--run", "a", code=4)
    tonnage("summary", "--run", "b")
    assert len(files_under(store / "main/cache")) == 1
    assert len(tonnage.json("history", "m/c")["series"][0]["samples"]) == 2


def test_what_a_crash_left_waits_for_the_grace(tonnage, store):
    push(tonnage, "a", "x")
    before = snapshot(store)
    leftovers = [
        write(store / "main/packs" / name, "y") for name in ("0" * 32, ".tonnage-unfinished-0123456789abcdef")
    ]
    tonnage("gc")
    assert all(path.exists() for path in leftovers)
    age(store, 2)
    tonnage("gc")
    assert snapshot(store) == before


def test_nothing_foreign_is_touched_and_untrusted_junk_stops_nothing(tonnage, store):
    push(tonnage, "a", "x")
    (root,) = files_under(store / "main/roots")
    foreign = [
        "README",
        "main/packs/notes.txt",
        "main/checkpoints/mine",
        "main/runs/r/start",
        "gc/todo",
        "logs/a.log",
    ]
    junk = [f"untrusted/pr-1/roots/m/{root.name}", f"untrusted/main/packs/{'0' * 32}", "untrusted/x"]
    for key in foreign + junk:
        write(store / key, "not tonnage's")
    age(store, 400)
    before = snapshot(store)
    assert "ignoring an untrusted root" in tonnage("gc", "--keep-days", 0, "--grace", "0s").stderr
    assert snapshot(store) == before
    push(tonnage, "b", "y")


def test_a_damaged_root_of_main_stops_it_until_forgotten(tonnage, store):
    push(tonnage, "a", weights("random", MIB))
    flip_byte(files_under(store / "main/roots")[0], 20)
    assert "cannot tell which packs are in use" in tonnage("gc", "--grace", "0s", code=6).stderr
    assert stored_size(store) > MIB
    tonnage("forget", "m", "--all")
    assert tonnage.json("gc", "--grace", "0s")["freed_bytes"] > MIB


def test_it_refuses_a_store_that_ignores_conditions(gateway):
    def ignore_conditions(request):
        del request.headers["If-Match"]

    push(gateway.tonnage, "a", "x")
    gateway.intercept(ignore_conditions)
    assert "conditional writes" in gateway.tonnage("gc", code=1).stderr


@pytest.mark.parametrize("command", [["pull", "m", "out"], ["share", "m", "out"], ["verify", "--full"]])
def test_a_reader_that_races_with_a_rewrite_succeeds(gateway, tmp_path, command):
    tonnage = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    whole = weights("random", 4 * MIB)
    push(tonnage, "a", whole)
    push(tonnage, "b", whole[:MIB])
    collector = tonnage.with_env(AWS_ENDPOINT_URL=gateway.store.endpoint)
    reports = []
    gateway.intercept_once(
        lambda request: request.method == "GET" and "/packs/" in request.path,
        lambda request: reports.append(collector.json("gc", "--keep-last", 1)),
    )
    tonnage(*command)
    assert reports[0]["rewritten_packs"]["count"] == 1
    assert command[0] == "verify" or (tmp_path / "out/w").read_bytes() == whole[:MIB]


def test_under_a_lifecycle_rule_ageing_packs_are_replaced_and_pins_refused(gateway):
    tonnage = gateway.tonnage
    ages = {}

    def expire_after_30_days(request):
        if request.method != "HEAD" or "/packs/" not in request.path:
            return None
        reply = gateway.forward(request)
        written = time.time() - ages.setdefault(request.path, 0) * DAY
        expiry = f'expiry-date="{formatdate(written + 30 * DAY, usegmt=True)}", rule-id="r"'
        return replace(
            reply,
            headers={
                **reply.headers,
                "last-modified": formatdate(written, usegmt=True),
                "x-amz-expiration": expiry,
            },
        )

    gateway.intercept(expire_after_30_days)
    contents = weights("random", MIB)
    push(tonnage, "a", contents)
    for days, new_bytes in ((14, 0), (16, MIB)):
        ages.update(dict.fromkeys(ages, days))
        assert push(tonnage, f"day-{days}", contents)["new_bytes"] == new_bytes
    assert tonnage.json("list")["artifacts"][0]["expires"] > time.strftime(
        "%Y-%m-%d", time.gmtime(time.time() + 28 * DAY)
    )
    assert "lifecycle rule" in tonnage("pin", "m", code=1).stderr


@pytest.mark.parametrize(
    ("scope", "by_default", "on_request"),
    [
        *((scope, ["a"], ["a"]) for scope in ("local", "tag-v1.0")),
        *((scope, ["a"], []) for scope in ("ci", "branch-release/1.0", "event-ui", "prod", "pr-team")),
        *((scope, [], []) for scope in ("pr-12", "event-merge_group")),
    ],
)
def test_only_pull_requests_and_merge_queues_have_an_implied_limit(
    tonnage, store, scope, by_default, on_request
):
    push(tonnage, "a", "x", "--scope", scope)
    age(store, 30)
    tonnage("gc", "--keep-days", 365)
    assert runs_kept(tonnage, "--scope", scope) == by_default
    tonnage("gc", "--keep-days", 365, "--untrusted-days", 7)
    assert runs_kept(tonnage, "--scope", scope) == on_request


def test_a_damaged_root_of_a_lasting_scope_can_still_be_restored_afterwards(tonnage, store):
    push(tonnage, "a", "x", "--scope", "tag-v1")
    (root,) = files_under(store / "untrusted/tag-v1/roots")
    flip_byte(root, 20)
    assert "packs stay until" in tonnage("gc", "--grace", "0s").stderr
    flip_byte(root, 20)
    assert pulled(tonnage, "a", "--scope", "tag-v1") == b"x"


def is_readable(store, text):
    return any(text in path.read_bytes() for path in files_under(store))


@pytest.fixture
def leak(tonnage, tmp_path):
    """Run `a` holds it, in a pack that is otherwise all in use."""
    secret = weights("random", 64, seed=1)
    write(tmp_path / "export/w", weights("random", 2 * MIB))
    notes = write(tmp_path / "export/notes", secret)
    tonnage("push", "m", "export", "--run", "a")
    notes.unlink()
    tonnage("push", "m", "export", "--run", "b")
    return secret


def test_nothing_that_only_a_forgotten_version_held_outlives_the_next_gc(tonnage, store, leak):
    tonnage("push", "m", "export", "--run", "c", "--scope", "pr-1")
    tonnage("forget", "m", "--run", "a")
    assert is_readable(store, leak)
    assert tonnage("gc").stderr == ""
    assert not is_readable(store, leak)
    tonnage("verify", "--full", "--scope", "pr-1")
    assert tonnage.json("gc")["rewritten_packs"]["count"] == 0


def test_forgotten_bytes_that_cannot_go_yet_are_reported_and_not_lost_sight_of(tonnage, store, leak):
    (pack,) = files_under(store / "main/packs")
    tonnage("forget", "m", "--run", "a")
    flip_byte(pack, MIB)
    assert "some bytes of the forgotten 'm' of run a remain" in tonnage("gc").stderr
    flip_byte(pack, MIB)
    tonnage("gc")
    assert not is_readable(store, leak)


def test_roots_behind_a_symlink_keep_their_packs(tonnage, tmp_path, store):
    push(tonnage, "a", "x")
    (store / "main/roots/m").rename(tmp_path / "elsewhere")
    (store / "main/roots/m").symlink_to(tmp_path / "unmounted")
    assert "leads nowhere" in tonnage("gc", "--grace", "0s", code=5).stderr
    (tmp_path / "elsewhere").rename(tmp_path / "unmounted")
    tonnage("gc", "--grace", "0s")
    assert pulled(tonnage, "a") == b"x"
