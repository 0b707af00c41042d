"""What a pull request is told: the summary of its changes, and the comment that holds it."""

import json
import re
import subprocess

import pytest
from support.mock import Reply
from support.programs import require_program
from support.projects import WRITES_A_FILE, github, one_cell, pull_request, write_config
from support.showcase import changed_run


def as_html(markdown):
    require_program("cmark-gfm")
    parser = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink"]
    return subprocess.check_output(parser, input=markdown, text=True)


def test_markdown_leads_with_what_changed_and_folds_the_rest(tonnage):
    markdown = changed_run(tonnage)("summary", "--format", "markdown").stdout
    shown, _, folded = markdown.partition("<details><summary>1 cell unchanged against main</summary>")
    assert "2 passed (1 with a warning), 1 over_budget" in shown
    assert re.findall("### .*", shown) == ["### 2 cells changed against main at c10000000000"]
    worse, grown = (line.split(" | ") for line in shown.splitlines() if "/c |" in line)
    assert worse[:4] == ["| worse/c", "over_budget", "1.00 kB", "accuracy 0.91 → 0.8 (-12%)"]
    assert grown[:4] == ["| grown/c", "warning", "1.00 kB → 2.40 kB (+140%)", "accuracy 0.91"]
    assert "model.bin" in grown[-1]
    assert "| same/c | passed |" in folded
    assert as_html(markdown).count("<table>") == 2


@pytest.mark.parametrize("form", ["table", "markdown", "junit", "benchmark-v3"])
def test_every_format_says_which_gates_could_not_arm(tonnage, tmp_path, form):
    one_cell(tmp_path, budget={"size": "+2%"})
    tonnage("run")
    text = tonnage("summary", "--format", form).stdout
    assert "the size budget against main needs a good export from main" in text
    assert "time and memory need 5 samples" in text


def test_names_mention_nobody(tonnage, tmp_path):
    name = "@octocat @org/team #12 GH-34 :tada: <b>"
    one_cell(tmp_path)
    tonnage.with_env(**github())("run")
    one_cell(tmp_path, f'touch "$OUT/{name.replace("/", "")}"; echo "{name}=1" > "$METRICS"; {WRITES_A_FILE}')
    job = tonnage.with_env(**pull_request(1))
    job("run")
    html = as_html(job("summary", "--format", "markdown").stdout)
    assert name.replace("<b>", "&lt;b&gt;") in html.replace("\u2060", "")
    assert re.findall(r"@\w|#\d|GH-\d|:\w+:|<b>", html) == []


class GitHub:
    """The comments of pull request 7, which the token's owner may read and write."""

    def __init__(self, owner):
        self.owner = owner
        self.comments = [
            {"id": i, "body": "nice", "user": {"login": "x", "type": "User"}} for i in range(150)
        ]

    def __call__(self, request):
        if request.headers["authorization"] != "Bearer the-token":
            return Reply(403, b'{"message": "Resource not accessible by integration"}')
        if request.path == "/user":
            return Reply(403 if self.owner["type"] == "Bot" else 200, json.dumps(self.owner).encode())
        if request.method == "GET":
            assert request.path == "/repos/org/x/issues/7/comments"
            page, size = int(request.query["page"]), int(request.query["per_page"])
            return Reply(body=json.dumps(self.comments[(page - 1) * size : page * size]).encode())
        body = json.loads(request.body)["body"]
        if len(body) > 65_536:
            return Reply(422, b'{"message": "Body is too long"}')
        if request.method == "POST":
            self.comments.append({"id": len(self.comments), "body": body, "user": self.owner})
        else:
            self.comments[int(request.path.removeprefix("/repos/org/x/issues/comments/"))]["body"] = body
        return Reply(body=b"{}")

    def own_comments(self):
        return [comment["body"] for comment in self.comments if comment["user"] == self.owner]


def api_variables(server):
    return {"GITHUB_API_URL": server.url, "GITHUB_REPOSITORY": "org/x", "GITHUB_TOKEN": "the-token"}


BOT = {"login": "github-actions[bot]", "type": "Bot"}


@pytest.mark.parametrize("owner", [BOT, {"login": "maintainer", "type": "User"}], ids=["bot", "person"])
def test_one_comment_is_kept_up_to_date(tonnage, tmp_path, serve, owner):
    api = GitHub(owner)
    first = changed_run(tonnage, **api_variables(serve(api)))
    first("summary", "--comment", "--check", code=3)
    (body,) = api.own_comments()
    assert body.endswith(first("summary", "--format", "markdown").stdout)

    api.comments[3]["body"] = body
    one_cell(tmp_path)
    second = first.with_env(GITHUB_RUN_ID=101)
    second("run")
    second("summary", "--comment")
    assert "from a later run" in first("summary", "--comment").stderr
    (updated,) = api.own_comments()
    assert "Exports of run 101" in updated
    assert api.comments[3]["body"] == body
    second.with_env(GITHUB_WORKFLOW="another")("summary", "--comment")
    assert len(api.own_comments()) == 2


def test_a_comment_that_cannot_be_posted_costs_a_warning(tonnage, serve):
    job = changed_run(tonnage, **api_variables(serve(GitHub(BOT))))
    assert "not accessible" in job.with_env(GITHUB_TOKEN="read-only")("summary", "--comment").stderr
    assert "GITHUB_TOKEN is not set" in job.with_env(GITHUB_TOKEN=None)("summary", "--comment").stderr
    assert "no GitHub pull request" in job.with_env(**github())("summary", "--comment").stderr


def test_a_thousand_cells_fit_into_a_comment_with_the_failure_first(tonnage, tmp_path, serve):
    models = [f"organisation/a-model-with-a-long-name-{i}" for i in range(1000)]
    config = {"run": 'printf "%${SIZE:-100}s" > "$OUT/w"', "upload": False}
    write_config(tmp_path, models, {"c": config})
    tonnage.with_env(**github())("run", "--jobs", 4)
    overrides = [{"model": "*[0-4]", "env": {"SIZE": 200}}, {"model": "*-994", "budget": {"size": "+2%"}}]
    write_config(tmp_path, models, {"c": config}, overrides=overrides)
    api = GitHub(BOT)
    job = tonnage.with_env(**pull_request(7), **api_variables(serve(api)), GITHUB_STEP_SUMMARY="step.md")
    job("run", "--jobs", 4, code=3)
    job("summary", "--comment")
    (body,) = api.own_comments()
    rows = [line for line in body.splitlines() if line.startswith("| organisation")]
    assert "-994/c | over_budget" in rows[0]
    assert f"*{500 - len(rows)} changed cells left out" in body
    assert "500 cells unchanged" in body
    assert (tmp_path / "step.md").read_text().count("| organisation") == 1000
