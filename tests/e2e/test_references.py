"""NAME@REF, and lookups that need no listing."""

import shutil

import pytest
from support.data import write
from support.mock import s3_error
from support.projects import github, one_cell


def push_runs(tonnage, *runs):
    """Returns each version's digest. The one file holds its run."""
    return [tonnage.json("push", "m", write(tonnage.cwd / "w", run), "--run", run)["digest"] for run in runs]


def pulled(tonnage, reference, *options):
    tonnage("pull", reference, "out", *options)
    return (tonnage.cwd / "out/w").read_text()


def test_a_name_a_run_a_tag_and_a_digest_are_pulled_without_a_listing(gateway):
    tonnage = gateway.tonnage.with_env(TONNAGE_SCOPE="main")
    digests = push_runs(tonnage, "1", "2", "3", "4")
    tonnage("tag", "m@1", "v1.0")
    gateway.intercept(
        lambda request: s3_error(403, "AccessDenied") if "list-type" in request.target else None
    )
    references = ["m", "m@latest", "m@previous", "m@2", "m@v1.0", "m@tag:v1.0", f"m@digest:{digests[1][:12]}"]
    for reference, run in zip(references, "4432112", strict=True):
        assert pulled(tonnage, reference) == run
    assert {request.method for request in gateway.requests} == {"GET"}
    assert not any("list-type" in request.target for request in gateway.requests)


def test_a_tag_protects_its_version_until_it_is_removed(anywhere):
    push_runs(anywhere, "1", "2", "3")
    anywhere("tag", "m@1", "v1")
    anywhere("tag", "m@1", "v1")
    assert "because it is tagged" in anywhere("forget", "m", "--run", "1").stderr
    assert [version["run"] for version in anywhere.json("gc", "--keep-last", 1)["expired"]] == ["2"]
    assert anywhere.json("pull", "m@v1", "out", "--run", "3")["tags"] == ["v1"]
    assert "tag v1" in anywhere("list", "--all").stdout

    anywhere("untag", "m", "v1")
    anywhere("untag", "m", "v1", code=4)
    assert "has no tag 'v1'" in anywhere("pull", "m@tag:v1", "out", code=4).stderr
    assert [version["run"] for version in anywhere.json("gc", "--keep-last", 1)["expired"]] == ["1"]


def test_a_tag_moves_only_by_force(tonnage):
    push_runs(tonnage, "1", "2")
    tonnage("tag", "m@1", "stable")
    assert "pass --force" in tonnage("tag", "m", "stable", code=1).stderr
    assert pulled(tonnage, "m@stable") == "1"
    tonnage("tag", "m", "stable", "--force")
    assert pulled(tonnage, "m@stable") == "2"
    assert [version["tags"] for version in tonnage.json("list", "--all")["artifacts"]] == [["stable"], []]


def test_a_word_that_is_a_run_and_a_tag_is_refused(tonnage):
    push_runs(tonnage, "1", "2")
    tonnage("tag", "m@1", "2")
    assert "write m@run:2 or m@tag:2" in tonnage("pull", "m@2", "out", code=2).stderr
    assert (pulled(tonnage, "m@run:2"), pulled(tonnage, "m@tag:2")) == ("2", "1")


def test_mains_tag_wins_and_a_local_one_is_its_authors_alone(tonnage):
    mine, theirs = (tonnage.with_env(TONNAGE_SCOPE="local", TONNAGE_AUTHOR=name) for name in "ab")
    push_runs(tonnage, "1")
    assert "pass --scope main" in mine("tag", "m@1", "v1", code=2).stderr
    push_runs(mine, "2")
    assert "for a alone" in mine("tag", "m@2", "v1").stderr
    assert pulled(mine, "m@v1") == "2"
    theirs("pull", "m@v1", "out", code=4)
    theirs("untag", "m", "v1", code=4)
    tonnage("tag", "m@1", "v1")
    assert pulled(mine, "m@v1") == "1"
    assert "main has a tag" in mine("tag", "m@2", "v1", code=1).stderr


def test_a_damaged_tag_is_reported_and_can_be_set_again(tonnage, tmp_path):
    push_runs(tonnage, "1")
    tonnage("tag", "m", "v1")
    write(tmp_path / ".tonnage/main/tags/m/v1", "junk")
    assert "main/tags/m/v1 is damaged" in tonnage("pull", "m@v1", "out", code=6).stderr
    tonnage("tag", "m", "v1", "--force")
    assert pulled(tonnage, "m@v1") == "1"


@pytest.mark.parametrize("tag", ["latest", "previous", "a@b", "digest:00", "a b", "", "x" * 65])
def test_a_tag_that_no_reference_could_name_is_refused(tonnage, tag):
    push_runs(tonnage, "1")
    assert "cannot be a tag" in tonnage("tag", "m", tag, code=2).stderr


def test_a_digest_never_falls_back_to_another_version(tonnage):
    first, _ = push_runs(tonnage, "1", "2")
    assert pulled(tonnage, f"m@digest:{first.upper()}", "--run", "2") == "1"
    assert "12 or more" in tonnage("pull", f"m@digest:{first[:11]}", "out", code=2).stderr
    tonnage("forget", "m", "--run", "1")
    assert "has the digest" in tonnage("pull", f"m@digest:{first}", "out", code=4).stderr


@pytest.mark.parametrize("reference", ["m@", "m@run:", "m@tag:", "m@digest:"])
def test_an_empty_reference_is_refused(tonnage, reference):
    push_runs(tonnage, "1")
    for command in (["pull", reference, "out"], ["inspect", reference], ["tag", reference, "v1"]):
        tonnage(*command, code=2)


def test_a_misspelt_tag_is_told_from_a_run(tonnage):
    push_runs(tonnage, "1")
    tonnage("tag", "m", "v1.0")
    refusal = tonnage("pull", "m@v1.9", "out", code=4).stderr
    assert "no run or tag 'v1.9'" in refusal
    assert "did you mean 'v1.0'?" in refusal


def test_a_damaged_newer_root_does_not_block_an_older_version(tonnage, tmp_path):
    push_runs(tonnage, "1", "2")
    tonnage("tag", "m@1", "v1")
    write(min((tmp_path / ".tonnage/main/roots/m").iterdir()), "junk")
    tonnage("pull", "m", "out", code=6)
    assert (pulled(tonnage, "m@v1"), pulled(tonnage, "m@run:1")) == ("1", "1")


def test_copying_a_backup_over_a_store_loses_no_tag_and_hides_no_version(tonnage, tmp_path):
    push_runs(tonnage, "1")
    shutil.copytree(tmp_path / ".tonnage", tmp_path / "backup")
    tonnage("tag", "m", "v1")
    push_runs(tonnage, "2")
    shutil.copytree(tmp_path / "backup", tmp_path / ".tonnage", dirs_exist_ok=True)
    assert pulled(tonnage, "m") == "2"
    assert "main/heads/m does not list it" in tonnage("verify", code=6).stdout
    assert tonnage.json("gc", "--keep-last", 1)["expired"] == []
    tonnage("verify")
    assert pulled(tonnage, "m@v1") == "1"


def test_a_folder_in_the_place_of_an_untrusted_head_does_not_stop_gc(tonnage, tmp_path):
    push_runs(tonnage.with_env(TONNAGE_SCOPE="pr-1"), "1")
    (tmp_path / ".tonnage/untrusted/pr-1/heads/m").unlink()
    write(tmp_path / ".tonnage/untrusted/pr-1/heads/m/later", "x")
    assert "a head stays as it is" in tonnage("gc").stderr


def test_an_artifact_in_another_scope_cannot_hide_mains_tag(tonnage):
    push_runs(tonnage, "1")
    tonnage("tag", "m", "v1")
    assert (
        "an artifact of its own"
        in tonnage("push", "m@v1", write(tonnage.cwd / "w", "own"), "--scope", "local").stderr
    )
    assert pulled(tonnage, "m@v1", "--scope", "local") == "1"
    tonnage("push", "m@v1", "w")
    assert "write m@tag:v1" in tonnage("pull", "m@v1", "out").stderr
    assert [pulled(tonnage, reference) for reference in ("m@v1", "m@tag:v1")] == ["own", "1"]


def push_commits(tonnage, *commits):
    for run, commit in enumerate(commits, start=1):
        push_runs(tonnage.with_env(TONNAGE_COMMIT=commit), str(run))


def test_a_commit_means_its_newest_good_version(anywhere):
    first, second = "8f2d1c0" + "a" * 33, "1234567" + "b" * 33
    push_commits(anywhere, first, first, *[second] * 5, "abcdef0")
    for commit, run in ((first, "2"), ("8F2D1C0", "2"), (second, "7"), ("abcdef0" + "c" * 33, "8")):
        assert pulled(anywhere, f"m@commit:{commit}") == run
    anywhere("pull", "m@commit:8f2d", "out", code=4)
    bad = anywhere.with_env(TONNAGE_COMMIT="7777777")
    digest = bad.json("push", "m", write(anywhere.cwd / "w", "bad"), "--failed-budget", "too large")["digest"]
    assert f"m@digest:{digest[:12]}" in anywhere("pull", "m@commit:7777777", "out", code=4).stderr


def test_a_reference_overrides_the_cis_own_run(tonnage):
    push_commits(tonnage, "8f2d1c0", "1234567")
    tonnage("tag", "m@1", "v1")
    push_runs(tonnage.with_env(TONNAGE_SCOPE="pr-7"), "3")
    job = tonnage.with_env(**github(900))
    job("pull", "m", "out", code=4)
    references = {
        "v1": "1",
        "2": "2",
        "latest": "2",
        "commit:8f2d1c0": "1",
        "scope:main": "2",
        "scope:pr-7": "3",
    }
    assert {reference: pulled(job, f"m@{reference}") for reference in references} == references
    job("pull", "m@scope:pr-8", "out", code=4)


def test_a_hint_names_the_scope_or_reference_that_works(anywhere):
    digests = push_runs(anywhere.with_env(TONNAGE_SCOPE="pr-7", TONNAGE_COMMIT="8f2d1c0"), "1")

    def hint(reference, *options):
        return anywhere.json("pull", reference, "out", *options, code=4)["error"]["hint"]

    for reference in ("m", "m@scope:pr-8"):
        assert hint(reference).endswith("write m@scope:pr-7")
    for reference in ("m@1", "m@commit:8f2d1c0"):
        assert hint(reference).endswith("pass --scope pr-7")
    assert hint(f"m@digest:{digests[0]}").endswith(f"write m@scope:pr-7:digest:{digests[0]}")
    assert "7 or more digits" in hint("m@commit:8f2d", "--scope", "pr-7")
    assert hint("m@8f2d1c0", "--scope", "pr-7").endswith("write m@commit:8f2d1c0")
    assert hint(f"m@{digests[0][:12]}", "--scope", "pr-7").endswith(f"write m@digest:{digests[0][:12]}")


def test_every_listed_version_can_be_reached_and_forgotten(tonnage):
    for attempt in ("1", "2"):
        tonnage.with_env(TONNAGE_ATTEMPT=attempt)(
            "push", "m", write(tonnage.cwd / "w", attempt), "--run", "r"
        )
    push_runs(tonnage, "3", "4")
    header, *rows = (line.split() for line in tonnage("list", "--all").stdout.split("\n\n")[0].splitlines())
    # The size takes two words.
    digests = {row[header.index("attempt") + 1]: row[header.index("digest") + 1] for row in rows[2:]}
    assert {attempt: pulled(tonnage, f"m@digest:{digest}") for attempt, digest in digests.items()} == {
        "1": "1",
        "2": "2",
    }
    assert tonnage.json("forget", f"m@digest:{digests['2']}")["forgotten"] == 1
    assert pulled(tonnage, "m@r") == "1"
    assert tonnage.with_env(**github(4)).json("forget", "m@3")["forgotten"] == 1
    assert tonnage.json("forget", "m@latest")["kept_as_latest"]
    tonnage("forget", "m@3", code=4)
    tonnage("forget", "m@r", "--all", code=2)
    assert [version["run"] for version in tonnage.json("list", "--all")["artifacts"]] == ["4", "r"]


def test_list_verify_history_and_accept_take_references(tonnage, tmp_path):
    one_cell(tmp_path, 'head -c "$SIZE" /dev/zero > "$OUT/w"', budget={"size": "+2%"})
    for run, size, code in ((1, 1000, 0), (2, 2000, 3), (3, 9000, 3)):
        tonnage.with_env(**github(run), SIZE=size)("run", code=code)
    assert [version["run"] for version in tonnage.json("list", "m/*@previous")["artifacts"]] == ["2"]
    assert tonnage.json("verify", "m/c@1")["versions"] == 1
    assert [one["run"] for one in tonnage.json("history", "m/c@2")["series"][0]["samples"]] == ["1", "2"]
    tonnage("accept", "m/c@previous")
    assert tonnage.json("pull", "m/c", "out")["run"] == "2"
    for command in ("list", "verify", "history", "accept"):
        tonnage(command, "m/c@9", code=4)
