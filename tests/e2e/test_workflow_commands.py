"""What GitHub Actions makes of tonnage's output: annotations, fences and the step summary."""

import json
import re
from urllib.parse import unquote

import pytest
from support.data import MIB
from support.projects import WRITES_A_FILE, github, one_cell, write_config
from support.showcase import HOSTILE_LOG, HOSTILE_NAME, hostile_run, mixed_run


def commands_in(output):
    """The (name, title, message) of each workflow command that the runner would act on."""
    commands, token = [], None
    for line in re.split("[\r\n]", output):
        match = re.match(r"\s*::([\w-]+)(?: (.*?))?::(.*)", line) or re.search(
            r"##\[([\w-]+)(.*?)\](.*)", line
        )
        if not match:
            continue
        name, properties, message = match.groups("")
        if token:
            token = None if name == token else token
        elif name == "stop-commands":
            token = message
        else:
            assert "," not in properties
            commands.append((name, unquote(properties.removeprefix("title=")), unquote(message)))
    assert token is None, "a fence was left open"
    return commands


def titles(output, kind):
    return [title for name, title, _ in commands_in(output) if name == kind]


def test_summary_annotates_and_appends_to_the_step_summary(tonnage, tmp_path):
    step = tmp_path / "step.md"
    step.write_text("earlier")
    job = mixed_run(tonnage).with_env(GITHUB_STEP_SUMMARY=step)
    log = job("summary").stderr
    errors = [
        "python_exception: ValueError: bad shape (2 cells, no baseline)",
        "1 cell never reported",
        "large/c",
    ]
    assert (titles(log, "error"), titles(log, "warning")) == (errors, ["warned/c"])
    markdown = job("summary", "--format", "markdown", "--github", "never").stdout
    for quiet in (["--format", "junit"], ["--json"], ["--github", "never"]):
        assert job("summary", *quiet).stderr == ""
    assert job.with_env(GITHUB_ACTIONS=None)("summary").stderr == ""
    assert step.read_text() == "earlier\n\n" + markdown

    step.write_text("")
    with step.open("a") as redirected:
        job("summary", "--format", "markdown", stdout=redirected)
    assert step.read_text() == markdown
    assert titles(job("summary", "--json", "--github", "always").stderr, "error") == errors


def test_a_step_summary_that_cannot_be_written_costs_a_warning(tonnage, tmp_path):
    job = mixed_run(tonnage)
    (tmp_path / "full").write_text("x" * (MIB - 10))
    for path in ("full", "absent/step.md"):
        assert "not in GitHub's step summary" in job.with_env(GITHUB_STEP_SUMMARY=path)("summary").stderr
    assert (tmp_path / "full").stat().st_size == MIB - 10


def test_a_large_run_keeps_its_problems_within_the_step_summary(tonnage, tmp_path):
    models = [f"m{i}" for i in range(2500)]
    overrides = [{"model": "m*", "skip": "not today " * 45}]
    write_config(tmp_path, [*models, "last"], {"c": {"run": "false"}}, overrides=overrides)
    step = tmp_path / "step.md"
    step.write_text("x" * 100_000)
    job = tonnage.with_env(**github(), GITHUB_STEP_SUMMARY=step)
    job("run", code=1)
    job("summary")
    text = step.read_text()
    assert 0.9 * MIB < step.stat().st_size <= MIB
    assert "| last/c | failed |" in text
    assert f"*{2500 - text.count('| skipped |')} cells left out" in text


def test_annotations_keep_to_their_number_and_length(tonnage, tmp_path):
    models = [letter * 2 + "é" * 200 for letter in "ghijklmnopqrstuvwxyz"]
    write_config(tmp_path, models, {"c": {"run": 'echo "ValueError: ${MODEL:0:1} ${MODEL:2}"; false'}})
    job = tonnage.with_env(**github(), LC_ALL="C.UTF-8")
    assert len(titles(job("run", code=1).stderr, "error")) == 10
    annotations = commands_in(job("summary").stderr)
    assert len(annotations) == 10
    assert annotations[-1][1] == "11 more errors"
    for _, title, message in annotations:
        assert len(title) < 255
        assert len(message.encode()) < 4096
        assert "\ufffd" not in title + message


def test_hostile_text_is_never_a_command(tonnage):
    job, ran = hostile_run(tonnage)
    assert commands_in(ran.stdout) == []
    (annotation,) = commands_in(ran.stderr)
    assert annotation[:2] == ("error", f"{HOSTILE_NAME}/<b>")
    assert "<b>]]></b> ##[error]100%0A" in annotation[2]
    for line in HOSTILE_LOG.decode(errors="replace").splitlines():
        assert line in ran.stderr
    for form in ("table", "markdown", "junit", "benchmark-v3"):
        printed = job("summary", "--format", form, "--github", "always")
        assert commands_in(printed.stdout) == []
        assert len(commands_in(printed.stderr)) == 1


@pytest.mark.parametrize("flood", ["", "head -c 70000 /dev/zero | tr '\\0' ' '; "])
def test_a_command_that_arrives_in_pieces_is_fenced(tonnage, tmp_path, flood):
    one_cell(
        tmp_path, f"{flood}printf :; sleep 0.05; echo :error::x; printf '#'; sleep 0.05; echo '#[error]y'"
    )
    log = tonnage.with_env(**github())("run", code=1).stderr
    assert titles(log, "error") == ["m/c"]


def test_a_cell_may_fold_its_log_and_mask_a_secret(tonnage, tmp_path):
    script = "echo ::group::Lower; echo ::add-mask::hunter2; echo std::bad; echo ::endgroup::"
    one_cell(tmp_path, f"{script}; {WRITES_A_FILE}")
    log = tonnage.with_env(**github())("run").stderr
    assert "::group::Lower\n::add-mask::hunter2\nstd::bad\n::endgroup::\n" in log
    assert "stop-commands" not in log


def test_elsewhere_output_is_left_alone(tonnage, tmp_path):
    one_cell(tmp_path, "echo ::error::x; false")
    assert commands_in(tonnage("run", code=1).stderr) == [("error", "", "x")]


@pytest.mark.parametrize("variables", [{}, github()], ids=["in a container", "on the runner"])
def test_no_command_prints_a_name_as_a_command(tonnage, tmp_path, variables):
    model = "::error::a ##[warning]b"
    name = f"{model}/c"
    write_config(tmp_path, [model], {"c": {"run": 'echo x > "$OUT/##[error]file"'}})
    job = tonnage.with_env(**variables, TONNAGE_RUNNER="##[error]class", TONNAGE_AUTHOR="##[error]author")
    plans = [["plan", "--format", form] for form in ("table", "names", "github")]
    named = [[verb, name] for verb in ("history", "accept", "inspect", "pin", "unpin")]
    others = [["list"], ["summary"], ["budgets"], ["doctor"], ["verify"], ["diff", name, "tonnage.yaml"]]
    transfers = [["pull", name, "out"], ["share", name, "shared"], ["push", name, "out"]]
    for command in [["run"], *plans, *named, *others, *transfers, ["forget", name, "--all"], ["gc"]]:
        printed = job(*command)
        assert commands_in(printed.stdout) == commands_in(printed.stderr) == [], command
    assert json.loads(job(*plans[-1]).stdout)["include"][0]["name"] == name


@pytest.mark.parametrize("options", [[], ["--timestamps"]])
def test_what_passes_through_time_stays_live(tonnage, options):
    script = "echo ::notice::out; echo ::add-mask::hunter2; echo ::warning::err >&2"
    printed = tonnage.with_env(**github())("time", "t", *options, "--", "sh", "-c", script)
    assert commands_in(printed.stdout) == [("notice", "", "out"), ("add-mask", "", "hunter2")]
    assert commands_in(printed.stderr) == [("warning", "", "err")]
