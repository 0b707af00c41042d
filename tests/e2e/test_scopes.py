"""Who is trusted, and what each scope reads and writes."""

import json

import pytest
from support.data import MIB, snapshot, weights, write
from support.projects import WRITES_A_FILE, github, one_cell, pull_request, statuses, write_config

GITLAB = {
    "GITLAB_CI": "true",
    "CI_PIPELINE_ID": 7,
    "CI_DEFAULT_BRANCH": "trunk",
    "CI_PIPELINE_SOURCE": "push",
}
BUILDKITE = {
    "BUILDKITE": "true",
    "BUILDKITE_BUILD_ID": "b-7",
    "BUILDKITE_BRANCH": "main",
    "BUILDKITE_PIPELINE_DEFAULT_BRANCH": "main",
    "BUILDKITE_PULL_REQUEST": "false",
    "BUILDKITE_SOURCE": "webhook",
}
DEVELOP = {"repository": {"default_branch": "develop"}}


@pytest.mark.parametrize(
    ("variables", "event", "scope"),
    [
        ({}, None, "main"),
        ({"CI": "true"}, None, "ci"),
        ({"JENKINS_URL": "x"}, None, "ci"),
        (github(), None, "main"),
        (github(), DEVELOP, "branch-main"),
        (github(event="workflow_dispatch", ref="refs/heads/develop"), DEVELOP, "main"),
        (github(event="schedule", ref="refs/heads/develop"), {}, "main"),
        (github(ref="refs/heads/feature/x"), None, "branch-feature/x"),
        (github(ref="refs/tags/main"), None, "tag-main"),
        (github(event="workflow_run"), None, "event-workflow_run"),
        (github(event="pull_request_target"), {"pull_request": {"number": 9}}, "pr-9"),
        (github(event="pull_request_target"), None, "event-pull_request_target"),
        (pull_request(123), None, "pr-123"),
        ({**GITLAB, "CI_COMMIT_BRANCH": "trunk"}, None, "main"),
        ({**GITLAB, "CI_COMMIT_BRANCH": "main"}, None, "branch-main"),
        ({**GITLAB, "CI_COMMIT_TAG": "trunk"}, None, "tag-trunk"),
        ({**GITLAB, "CI_MERGE_REQUEST_IID": 5}, None, "pr-5"),
        (BUILDKITE, None, "main"),
        ({**BUILDKITE, "BUILDKITE_SOURCE": "schedule"}, None, "main"),
        ({**BUILDKITE, "BUILDKITE_SOURCE": "ui", "BUILDKITE_COMMIT": "abc"}, None, "event-ui"),
        ({**BUILDKITE, "BUILDKITE_SOURCE": "api"}, None, "event-api"),
        ({**BUILDKITE, "BUILDKITE_PULL_REQUEST": 6}, None, "pr-6"),
        ({**BUILDKITE, "BUILDKITE_TAG": "v1"}, None, "tag-v1"),
        ({**pull_request(1), "TONNAGE_SCOPE": "main"}, None, "main"),
    ],
)
def test_the_scope_comes_from_the_ci(tonnage, tmp_path, variables, event, scope):
    if event is not None:
        variables = {**variables, "GITHUB_EVENT_PATH": write(tmp_path / "event.json", json.dumps(event))}
    pushed = tonnage.with_env(**variables)("push", "m", write(tmp_path / "f", "x"))
    assert f"scope {scope}\n" in pushed.stderr
    assert (tmp_path / ".tonnage/main").exists() == (scope == "main")


def test_buildkites_word_for_an_unresolved_commit_is_not_recorded(tonnage, tmp_path):
    job = tonnage.with_env(**BUILDKITE, BUILDKITE_COMMIT="HEAD")
    job("push", "m", write(tmp_path / "f", "x"))
    assert job.json("list")["artifacts"][0]["commit"] == ""


def test_a_laptop_writing_to_a_bucket_is_local(tonnage, tmp_path, moto):
    laptop = tonnage.with_env(**moto.env, TONNAGE_STORE=moto.url)
    assert laptop.json("push", "m", write(tmp_path / "f", "x"))["scope"] == "local"
    laptop("pull", "m", "out")


def test_a_pull_request_builds_on_main_and_changes_nothing_of_it(tonnage, tmp_path):
    shared = weights("random", 2 * MIB)
    one_cell(tmp_path, 'cp w "$OUT"')
    write(tmp_path / "w", shared)
    tonnage("run")
    before = snapshot(tmp_path / ".tonnage/main")
    write(tmp_path / "w", shared + b"changed")
    request = tonnage.with_env(**pull_request(1))
    assert request.json("run")["cells"][0]["sent_bytes"] < 0.15 * len(shared)
    assert snapshot(tmp_path / ".tonnage/main") == before
    for scope, expected in (("pr-1", shared + b"changed"), ("pr-2", shared), ("main", shared)):
        tonnage("pull", "m/c", scope, "--scope", scope)
        assert (tmp_path / scope / "w").read_bytes() == expected


@pytest.mark.parametrize("scope", ["main", "pr-2", "PR-1", "../untrusted/pr-1"])
def test_nothing_is_read_from_another_untrusted_scope(tonnage, tmp_path, scope):
    tonnage("push", "m", write(tmp_path / "w", weights("random", MIB)), "--scope", "pr-1")
    tonnage("pull", "m", "out", "--scope", scope, code=4)
    assert tonnage.json("push", "m", "w", "--scope", scope)["new_bytes"] == MIB


@pytest.mark.parametrize("role", [None, "arn:aws:iam::123456789012:role/pull-request"])
def test_a_fork_exports_into_directories_that_summary_merges(tonnage, tmp_path, role):
    tonnage = tonnage.with_env(AWS_ROLE_ARN=role)
    repositories = {"head": {"repo": {"full_name": "fork/x"}}, "base": {"repo": {"full_name": "org/x"}}}
    event = write(tmp_path / "event.json", json.dumps({"pull_request": {"number": 5, **repositories}}))
    fork = tonnage.with_env(
        **pull_request(5), GITHUB_EVENT_PATH=event, HF_TOKEN="", AWS_ENDPOINT_URL="http://127.0.0.1:1"
    )
    configs = {
        "open": {"run": WRITES_A_FILE},
        "slow": {"run": f"sleep 0.1; {WRITES_A_FILE}", "budget": "0.05s"},
        "gated": {"run": "false", "requires": {"env": ["HF_TOKEN"]}},
    }
    write_config(tmp_path, configs=configs, store="s3://bucket/models")
    for config, code in (("open", 0), ("slow", 3), ("gated", 0)):
        assert "this fork has no credentials" in fork("run", "--configs", config, code=code).stderr
        (tmp_path / ".tonnage").rename(tmp_path / config)
    merged = fork.json("summary", "--merge", *configs)
    assert statuses(merged) == {"m/open": "passed", "m/slow": "over_budget", "m/gated": "skipped"}
    fork("pull", "m/open", "out", "--store", "open")
    fork("summary", "--merge", "open", "absent", code=4)
