"""What all commands share: options, JSON, help and exit codes."""

import re
import subprocess

import pytest
from support.data import write
from support.projects import one_cell, write_config


def parses(tonnage, line):
    """A bad attempt stops any command just after its arguments are accepted, before it does anything."""
    variables = tonnage.env | {"TONNAGE_ATTEMPT": "x", "GITHUB_STEP_SUMMARY": "summary.md"}
    script = f'tonnage() {{ "$0" "$@"; }}; {line}'
    ran = subprocess.run(
        ["bash", "-ec", script, tonnage.program],
        cwd=tonnage.cwd,
        env=variables,
        capture_output=True,
        text=True,
    )
    return "TONNAGE_ATTEMPT is 'x'" in ran.stderr


def test_every_command_has_help_with_an_example_that_parses(tonnage):
    assert not parses(tonnage, "tonnage plan --modles a")
    assert not parses(tonnage, "tonnage pull a")
    commands = re.findall(r"^  ([a-z]+)  ", tonnage("--help").stdout, re.MULTILINE)
    assert {"init", "plan", "run", "push", "pull", "list", "summary"} <= set(commands)
    for command in commands:
        examples = tonnage(command, "--help").stdout.partition("Example:\n")[2].partition("\n\n")[0]
        assert examples.startswith(f"  tonnage {command}")
        assert [line for line in examples.splitlines() if not parses(tonnage, line)] == []


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["pusg"], "did you mean 'push'?"),
        (["run", "--modles", "a"], "--models"),
        (["push", "m"], "push --help"),
        ([], "--help"),
    ],
)
def test_bad_usage_is_exit_2_and_one_json_object(tonnage, arguments, hint):
    failed = tonnage.json(*arguments, code=2)
    assert failed["version"] == 1
    assert hint in failed["error"]["hint"]


def test_flag_beats_environment_beats_file(tonnage, tmp_path):
    write_config(tmp_path, store="from-file")
    write(tmp_path / "f", "x")
    with_variable = tonnage.with_env(TONNAGE_STORE="from-variable")
    tonnage("push", "file", "f", "--store", "")
    with_variable("push", "variable", "f")
    with_variable("--store", "from-flag", "push", "flag", "f")
    for name in ("file", "variable", "flag"):
        listed = tonnage.json("list", "--store", f"from-{name}")
        assert [artifact["name"] for artifact in listed["artifacts"]] == [name]


def test_commands_and_the_store_are_beside_the_config_file(tonnage, tmp_path):
    write(tmp_path / "project/input", "x")
    one_cell(tmp_path / "project", 'cp input "$OUT"')
    tonnage("run", "--file", "project/tonnage.yaml")
    tonnage("pull", "m/c", "out", "--store", "project/.tonnage")
    assert "does not exist" in tonnage("verify", "--file", "absent.yaml", code=2).stderr
    assert "tonnage init" in tonnage("run", code=2).stderr
