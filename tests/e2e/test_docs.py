"""The commands that the README, CONTRIBUTING.md, docs/ and the examples' READMEs show.

A page's `sh` blocks, and the `$ ` lines of its other blocks, are run in order in a sample project. A block
that cannot run there says why, in a comment on the line above it:

    <!-- needs a Slurm cluster -->                  a real service, machine or download
    <!-- tested in tests/e2e/test_package.py -->    that file runs the same commands
    <!-- builds or tests the project -->            so it cannot run inside the tests

A line that starts with `scripts/dev` carries that last mark by itself. Only its task's name is checked.
A `console` block shows output too, and test_tutorial.py runs it instead.
"""

import re
import shutil
import subprocess
import sys
from functools import cache

import pytest
from support.binary import REPOSITORY, Tonnage
from support.data import write
from support.pages import BLOCKS, FENCE, PAGES
from support.projects import github, write_config

# All that a block finds on its PATH, so that one which lacks its mark cannot install or download anything.
PROGRAMS = ["bash", "cat", "cp", "head", "jq", "mkdir", "sed", "sha256sum", "unzip"]
LEAVES_THE_PROJECT = re.compile(r"https?://|(?:^|[\s=\"'>])(?:~|\.\.|/(?!dev/null)\w+)/", re.M)

EXPORTER = """\
import os, pathlib
out = pathlib.Path(os.environ.get("OUT", "."))
(out / "model.pte").write_text(os.environ.get("CONFIG", "") * 1000)
(out / "tokenizer.json").write_text("{}")
"""


def commands_of(block):
    if block.language in ("sh", "bash", "shell"):
        return block.text
    return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", block.text, re.M))


def script_of(block):
    return re.sub(r"^scripts/dev .*\n", "", commands_of(block), flags=re.M)


SHOWN = [block for block in BLOCKS if commands_of(block)]
TO_RUN = [
    block for block in SHOWN if not block.mark and block.language != "console" and script_of(block).strip()
]


@pytest.fixture
def shell(tonnage, tmp_path, tmp_path_factory):
    """The second run of a GitHub job, in a project whose cells both runs have exported."""
    programs = tmp_path_factory.mktemp("bin")
    found = {name: shutil.which(name) for name in PROGRAMS}
    for name, path in {**found, "tonnage": tonnage.program, "python": sys.executable}.items():
        assert path, f"{name} is not installed"
        (programs / name).symlink_to(path)
    write(tmp_path / "export.py", EXPORTER)
    configs = {name: {"run": "python -S export.py"} for name in ("fp32", "int8", "xnnpack_q8")}
    write_config(tmp_path, ["mv2", "mv3"], configs)
    for run in (1, 2):
        job = tonnage.with_env(**github(run), PATH=programs, GITHUB_STEP_SUMMARY=tmp_path / "summary.md")
        job("run", "--keep", "out")
    shutil.copytree(tmp_path / ".tonnage", tmp_path / "downloaded/store")
    shutil.copytree(REPOSITORY / "docs/iam", tmp_path / "docs/iam")
    (tmp_path / "results").mkdir()
    return job


@pytest.mark.parametrize("page", sorted({block.page for block in TO_RUN}))
def test_a_page_s_commands_succeed(shell, request, page):
    blocks = [block for block in TO_RUN if block.page == page]
    if any("s3://" in block.text for block in blocks):
        server = request.getfixturevalue("moto_server")
        for bucket in ("ci-artifacts", "public"):
            server.client.create_bucket(Bucket=bucket)
        shell = shell.with_env(**server.env)
    for block in blocks:
        script = script_of(block)
        assert not LEAVES_THE_PROJECT.search(script), f"{block} leaves the sample project, and has no mark"
        ran = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", script],
            cwd=shell.cwd,
            env=shell.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert ran.returncode == 0, f"{block} failed, and has no mark:\n{ran.stderr}"


@pytest.mark.parametrize("block", [block for block in SHOWN if block.mark], ids=str)
def test_a_mark_gives_a_true_reason(block):
    if block.mark == "builds or tests the project":
        lines = commands_of(block).replace("\\\n", "").splitlines()
        assert all(re.search(r"scripts/dev |\.ci/run|build/|^$", line) for line in lines)
    elif block.mark.startswith("tested in "):
        assert (REPOSITORY / block.mark.removeprefix("tested in ")).is_file()
    else:
        assert block.mark.startswith("needs ")


def test_no_block_hides_commands():
    assert [str(block) for block in BLOCKS if not block.language] == []
    fences = sum(len(re.findall(r"^ *```", (REPOSITORY / page).read_text(), re.M)) for page in PAGES)
    assert fences == 2 * len(BLOCKS)


@cache
def help_of(*command):
    ran = subprocess.run([*command, "--help"], capture_output=True, text=True, check=True)
    return set(re.findall(r"^  ([a-z][a-z, -]*?)(?:  | \[)", ran.stdout, re.M)), ran.stdout


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_that_a_page_names_exists(page):
    """In the prose and in marked blocks too."""
    spans = re.findall(r"`([^`\n]+)`", (REPOSITORY / page).read_text())
    code = "\n".join([*spans, *(commands_of(block) for block in SHOWN if block.page == page)])
    code = re.sub(r" (?:#|-- |\||&&).*", "", code.replace("\\\n", ""))
    commands, common = help_of(Tonnage.program)
    for command, rest in re.findall(r"^tonnage ([a-z]+)(.*)", code, re.M):
        assert command in commands
        for option in re.findall(r" (--?[a-z][a-z-]*)", rest):
            assert re.search(rf"{option}(?![\w-])", common + help_of(Tonnage.program, command)[1]), option
    tasks = {task for names in help_of(REPOSITORY / "scripts/dev")[0] for task in names.split(", ")}
    assert set(re.findall(r"scripts/dev ([a-z-]+)", code)) <= tasks


def anchors_of(path):
    """Returns the ids that GitHub gives to a page's headings."""
    prose = FENCE.sub("", path.read_text())
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "ARCHITECTURE.md", "CHANGELOG.md"])
def test_every_link_leads_to_a_file_and_a_heading(page):
    source = REPOSITORY / page
    for link in re.findall(r"\]\((?!https://)([^)\s]+)\)", FENCE.sub("", source.read_text())):
        path, _, anchor = link.partition("#")
        target = source.parent / path if path else source
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link
