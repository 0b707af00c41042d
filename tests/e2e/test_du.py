"""`du` and `list --file`: what a store holds."""

import pytest
from support.data import MIB, files_under, stored_size, weights, write

SHARED, OWN, PROPOSED = (weights("random", MIB, seed) for seed in range(3))


def push(tonnage, name, files, *options):
    for path, contents in files.items():
        write(tonnage.cwd / name / path, contents)
    tonnage("push", name, name, *options)


@pytest.fixture
def filled(tonnage):
    push(tonnage, "a", {"w": SHARED}, "--run", 1)
    push(tonnage, "b", {"w": SHARED, "sub/b.pte": OWN}, "--run", 1)
    push(tonnage.with_env(TONNAGE_AUTHOR="proposer"), "a", {"x": PROPOSED}, "--run", 2, "--scope", "pr-1")
    return tonnage


def in_mib(result):
    figures = ("bytes", "stored_bytes", "unique_bytes")
    return {
        one["name"]: [one["versions"], *(round(one[key] / MIB, 1) for key in figures)]
        for one in result["groups"]
    }


def test_shared_bytes_count_for_each_group_and_once_in_the_total(filled):
    result = filled.json("du", "--price", "storage=1024")
    assert in_mib(result) == {"a": [2, 3, 2, 1], "b": [1, 2, 2, 1]}
    assert in_mib(filled.json("du", "--by", "scope")) == {"main": [2, 3, 2, 1], "pr-1": [1, 2, 2, 1]}
    assert in_mib(filled.json("du", "--by", "author"))["proposer"] == [1, 2, 2, 1]
    assert result["stored_bytes"] == pytest.approx(stored_size(filled.cwd / ".tonnage"), abs=200)
    assert result["monthly_cost"] == pytest.approx(result["stored_bytes"] / MIB)
    assert (result["scopes"], result["unused_bytes"]) == (["main", "pr-1"], 0)


def test_what_only_one_name_holds_is_what_forgetting_it_frees(filled):
    (unique,) = [one["unique_bytes"] for one in filled.json("du")["groups"] if one["name"] == "b"]
    filled("forget", "b", "--all")
    assert filled.json("du")["unused_bytes"] == pytest.approx(unique, abs=100)
    assert filled.json("gc")["freed_bytes"] == pytest.approx(unique, rel=0.02)


def test_a_damaged_root_is_left_out_by_name(filled):
    write(*files_under(filled.cwd / ".tonnage/untrusted/pr-1/roots"), "damaged")
    result = filled.json("du")
    assert in_mib(result)["a"] == [1, 1, 1, 0]
    assert "untrusted/pr-1/roots" in result["omissions"][0]


def test_the_versions_that_hold_a_file_are_listed(filled):
    (filled.cwd / "b/sub/b.pte").unlink()
    filled("push", "b", "b", "--run", 3)
    for glob in ("*.pte", "b.pte", "sub/*"):
        (holder,) = filled.json("list", "--file", glob)["artifacts"]
        assert (holder["name"], holder["run"], holder["matching_files"]) == ("b", "1", ["sub/b.pte"])
    assert [one["name"] for one in filled.json("list", "a", "--file", "w")["artifacts"]] == ["a"]
    assert filled.json("list", "--file", "x")["artifacts"] == []


def test_a_config_file_may_still_follow_list(filled):
    write(filled.cwd / "other/config.yaml", "store: elsewhere")
    filled("push", "c", "other", "--file", "other/config.yaml")
    assert [one["name"] for one in filled.json("list", "--file", "other/config.yaml")["artifacts"]] == ["c"]
    (holder,) = filled.json("--file", "other/config.yaml", "list", "--file", "config.yaml")["artifacts"]
    assert holder["matching_files"] == ["config.yaml"]


def test_verify_and_the_report_name_their_scopes(filled):
    assert "2 versions: 0 damaged (in the scope main)" in filled("verify").stdout
    assert filled.json("verify", "--scope", "pr-1")["scopes"] == ["pr-1", "main"]
    filled("time", "t", "--", "true")
    assert filled.json("report", "-o", "page.html")["scopes"] == ["main"]
