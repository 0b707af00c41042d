"""What the commands say of a store that an imagined later version has written to."""

import json

import pytest
from blake3 import blake3
from support.data import weights, write

UNSUPPORTED = 7


def edit_header(path, **changes):
    header, _, body = path.read_bytes().split(b"\n", 2)
    header = json.dumps(json.loads(header) | changes).encode()
    path.write_bytes(b"\n".join([header, blake3(header).hexdigest().encode(), body]))


@pytest.mark.parametrize("change", [{"features": ["deltas"]}, {"state": "archived"}], ids=str)
def test_a_later_root_is_refused_kept_and_never_passed_over(tonnage, tmp_path, change):
    for run in (1, 2):
        tonnage("push", "m", write(tmp_path / "w", weights("random", 1000, run)), "--run", run)
    tonnage("tag", "m", "v1")
    root = min((tmp_path / ".tonnage/main/roots/m").iterdir())
    edit_header(root, **change)
    written = root.read_bytes()

    for command in (
        "pull m out",
        "share m out",
        "inspect m",
        "diff m@1 m",
        "pin m",
        "untag m v1",
        "forget m --all",
        "verify",
    ):
        assert "upgrade tonnage" in tonnage(*command.split(), code=UNSUPPORTED).stderr, command
    assert not (tmp_path / "out").exists()
    assert [one["status"] for one in tonnage.json("list", "--all")["artifacts"]] == ["unsupported", "good"]
    assert "only a later tonnage" in tonnage("gc", "--keep-last", 0, "--grace", "0s").stderr
    tonnage("pull", "m@1", "out")

    assert root.read_bytes() == written
    edit_header(root, features=[], state="committed")
    tonnage("pull", "m", "out")
    assert (tmp_path / "out/w").read_bytes() == weights("random", 1000, 2)


def test_a_later_coding_is_not_damage(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", weights("random", 1000)))
    (pack,) = (tmp_path / ".tonnage/main/packs").iterdir()
    start = b"\3TNGX\4\0\0\0rans"
    pack.write_bytes(start + pack.read_bytes()[len(start) :])
    assert "the coding 'rans'" in tonnage("pull", "m", "out", code=UNSUPPORTED).stderr
    verified = tonnage.json("verify", "--full", code=UNSUPPORTED)
    assert (len(verified["unsupported"]), verified["damaged"]) == (1, [])
    assert not (tmp_path / ".tonnage/main/damaged").exists()
