"""A store that is absent, damaged or too new, and a file that changes while it is pushed."""

import threading

import pytest
from support.data import MIB, files_under, flip_byte, snapshot, weights, write
from support.servers import free_ports


@pytest.fixture
def store(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", weights("bf16", 2 * MIB)))
    return tmp_path / ".tonnage"


DAMAGE = {
    "chunk": lambda path: flip_byte(path, 700_000),
    "table": lambda path: flip_byte(path, -50),
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-1000]),
    "missing": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_pack_is_named_and_nothing_is_delivered(tonnage, tmp_path, store, damage):
    (pack,) = files_under(store / "main/packs")
    DAMAGE[damage](pack)
    write(tmp_path / "out/w", "yesterday's")
    before = snapshot(tmp_path / "out")
    assert pack.name in tonnage("pull", "m", "out", code=6).stderr
    assert snapshot(tmp_path / "out") == before


@pytest.mark.parametrize("damage", DAMAGE)
def test_pushing_again_heals_it(tonnage, tmp_path, store, damage):
    (pack,) = files_under(store / "main/packs")
    DAMAGE[damage](pack)
    tonnage("pull", "m", "out", code=6)
    tonnage("push", "m", "w")
    tonnage("pull", "m", "out")
    assert (tmp_path / "out/w").read_bytes() == (tmp_path / "w").read_bytes()


@pytest.mark.parametrize("offset", [20, -5])
def test_a_damaged_root_is_never_passed_over_for_an_older_one(tonnage, tmp_path, store, offset):
    tonnage("push", "m", write(tmp_path / "w", "newer"))
    flip_byte(files_under(store / "main/roots")[0], offset)
    assert "is damaged" in tonnage("pull", "m", "out", code=6).stderr


def test_damaged_hints_cost_only_bytes(tonnage, tmp_path, store):
    for hint in files_under(store / "main/hints"):
        hint.write_text("")
    assert tonnage.json("push", "other", "w")["new_bytes"] == 2 * MIB


def test_a_newer_format_is_refused_by_name(tonnage, store):
    (store / "tonnage.json").write_text('{"format_version": 7}')
    for command in (["pull", "m", "out"], ["push", "m", "w"], ["list"]):
        assert "format version 7" in tonnage(*command, code=7).stderr


def test_a_writer_restores_a_missing_marker(tonnage, store):
    (store / "tonnage.json").unlink()
    tonnage("pull", "m", "out")
    tonnage("push", "m", "w")
    assert (store / "tonnage.json").exists()


def test_reading_an_absent_store_creates_nothing(tonnage, tmp_path):
    for command in (["pull", "m", "out"], ["list"], ["summary"], ["history", "m"]):
        assert "there is no store" in tonnage(*command, code=4).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("location", ["gs://bucket/x", "s3:/bucket", "https:/models/x", "s3://", "w"])
def test_a_mistyped_store_is_not_taken_for_a_directory(tonnage, tmp_path, location):
    tonnage("push", "m", write(tmp_path / "w", "x"), "--store", location, code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["w"]


def test_an_unreachable_store_is_exit_5(tonnage, tmp_path):
    endpoint = f"http://127.0.0.1:{free_ports(1)[0]}"
    offline = tonnage.with_env(AWS_ENDPOINT_URL=endpoint, AWS_ACCESS_KEY_ID="a", AWS_SECRET_ACCESS_KEY="b")
    failed = offline.json("push", "m", write(tmp_path / "w", "x"), "--store", "s3://bucket/p", code=5)
    assert "127.0.0.1" in failed["error"]["message"]


def test_a_file_that_changes_while_it_is_pushed_is_an_error(tonnage, tmp_path):
    source = write(tmp_path / "w", weights("random", 64 * MIB))
    done = threading.Event()

    def scribble():
        with source.open("r+b", buffering=0) as file:
            while not done.is_set():
                file.write(b"x")

    writer = threading.Thread(target=scribble)
    writer.start()
    try:
        assert "changed while it was being read" in tonnage("push", "m", source, code=1).stderr
    finally:
        done.set()
        writer.join()
    tonnage("pull", "m", "out", code=4)


@pytest.mark.parametrize("damage", DAMAGE)
def test_verify_names_what_is_affected_and_a_push_mends_older_versions_too(tonnage, tmp_path, store, damage):
    (pack,) = files_under(store / "main/packs")
    tonnage("push", "m", "w")
    tonnage("push", "end-only", write(tmp_path / "end", (tmp_path / "w").read_bytes()[-MIB // 2 :]))
    tonnage("push", "unrelated", write(tmp_path / "other", "x"))
    assert "4 versions: 0 damaged" in tonnage("verify", "--full").stdout
    DAMAGE[damage](pack)
    tonnage("verify", code=0 if damage == "chunk" else 6)
    damaged = tonnage.json("verify", "--full", code=6)["damaged"]
    assert [version["name"] for version in damaged] == ["end-only"] * (damage != "chunk") + ["m", "m"]
    assert pack.name in damaged[0]["problem"]
    tonnage("verify", code=6)
    assert "is damaged; `tonnage verify`" in tonnage("gc").stderr
    tonnage("push", "m", "w")
    tonnage("push", "end-only", "end")
    tonnage("verify", "--full")
    tonnage("gc", "--grace", "0s")
    assert not pack.exists()
    tonnage("verify", "--full")


def test_verify_reports_a_root_that_cannot_be_read(tonnage, store):
    flip_byte(files_under(store / "main/roots")[0], 20)
    assert "main/roots/m/" in tonnage("verify", code=6).stdout


def test_each_name_is_mended_by_its_own_push_although_newer_versions_are_sound(tonnage, tmp_path, store):
    (pack,) = files_under(store / "main/packs")
    tonnage("push", "n", "w")
    for name in "mn":
        tonnage("push", name, write(tmp_path / "newer", "x"))
    pack.unlink()
    tonnage("verify", code=6)
    for name in "mn":
        tonnage("push", name, "w")
    tonnage("verify")


def test_a_stray_file_among_the_roots_blocks_nothing(tonnage, store):
    write(store / "main/roots/m/Thumbs.db", "x")
    tonnage("pull", "m", "out")
    tonnage("verify")


@pytest.mark.parametrize("passer", [["gc"], ["verify"]])
@pytest.mark.parametrize(
    "finder", [["verify", "--full", "--scope", "local"], ["pull", "m", "o", "--scope", "pr-7"]]
)
def test_damage_that_another_scope_found_reaches_main(tonnage, store, finder, passer):
    DAMAGE["chunk"](*files_under(store / "main/packs"))
    tonnage(*finder, code=6)
    assert not (store / "main/damaged").exists()
    tonnage(*passer, code=6 if passer == ["verify"] else 0)
    tonnage("push", "m", "w")
    tonnage("verify", "--full")


@pytest.mark.parametrize(("scope", "checker"), [("main", "verify"), ("main", "gc"), ("pr-7", "gc")])
def test_a_note_goes_when_its_damage_does_and_is_never_passed_on_unchecked(tonnage, store, scope, checker):
    (pack,) = files_under(store / "main/packs")
    DAMAGE["chunk"](pack)
    tonnage("pull", "m", "out", "--scope", scope, code=6)
    DAMAGE["chunk"](pack)
    assert list(store.glob("**/damaged/*"))
    assert "is damaged" not in tonnage(checker).stderr
    assert not list(store.glob("**/damaged/*"))
    assert tonnage.json("push", "m", "w")["new_bytes"] == 0
