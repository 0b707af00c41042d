"""The tutorial works as written, and the output that the docs show is what tonnage prints.

The tutorial is followed in an empty directory. A block whose paragraph ends in "as `NAME.EXT`:" is saved
under that name, and each `$ ` line of a `console` block is run. The `console` blocks of every other page
are then run in a copy of the project that the tutorial leaves.
"""

import re
import shlex
import shutil
import subprocess
import sys

import pytest
from support.binary import REPOSITORY, Tonnage, clean_environment
from support.pages import BLOCKS

TUTORIAL = "docs/tutorial.md"
OTHER_PAGES = sorted({block.page for block in BLOCKS if block.language == "console"} - {TUTORIAL})

# A block finds only these on its PATH, beside tonnage and python, so it cannot install or download anything.
PROGRAMS = ["bash", "cat", "jq", "mkdir", "sed", "sha256sum", "sleep"]

RUN_ID = r"\d{8}T\d{6}Z-[0-9a-f]{6}"
SIZE = r"[\d.]+ [kMGT]?B"
# These are replaced in order. Bytes sent keep their unit, so kilobytes cannot become megabytes unseen.
VARYING = [
    (r"(?<=\S) +", " "),  # A table's columns are as wide as their figures.
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "<date>"),
    (r"(?<!budget of )\b\d+\.\d+s", "<seconds>"),
    (rf"(peak memory|<seconds>) {SIZE}", r"\1 <memory>"),
    (rf"(sent|received|<memory> {SIZE}) [\d.]+ ", r"\1 <bytes> "),
    (r"[\d.]+ ([kM]?B sent)", r"<bytes> \1"),
    (rf"saved {SIZE}( \([\d.]+%\))?", "saved <bytes>"),
    (r"linux-\w+ .* x\d+", "<runner class>"),
    (r"/\S+/\.cache/tonnage/copies/[0-9a-f]{64}", "<copy>"),
    (rf"(?m)^{SIZE}( is stored in)", r"<bytes>\1"),
    (rf"{SIZE} free", "<bytes> free"),
    # The bytes that gc counts include metadata, which holds the names of the user and the CPU.
    (r"(?m)^(leftovers \d+|would free) .*", r"\1 <bytes>"),
]


def stable(transcript):
    """Blanks what differs between two honest runs. Run ids are numbered, so the right run must be named."""
    for number, run in enumerate(dict.fromkeys(re.findall(RUN_ID, transcript)), 1):
        transcript = transcript.replace(run, f"<run {number}>")
    for pattern, replacement in VARYING:
        transcript = re.sub(pattern, replacement, transcript)
    return transcript


def blocks_on(page):
    return [block for block in BLOCKS if block.page == page and not block.mark]


def shown_on(page):
    return "".join(block.text for block in blocks_on(page) if block.language == "console")


def run_block(block, directory, env):
    """Returns the block as a terminal would show it. A command may fail only if `echo $?` comes next."""
    transcript, code = "", 0
    for command in re.findall(r"^\$ (.*)", block.text, re.M):
        assert code == 0 or command == "echo $?", f"{block} hides exit code {code}:\n{transcript}"
        ran = subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"(exit {code}); {command}"],
            cwd=directory,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        )
        transcript, code = f"{transcript}$ {command}\n{ran.stdout}", ran.returncode
    assert code == 0, f"{block} hides exit code {code}:\n{transcript}"
    return transcript


def follow(page, directory, env):
    """Does what a reader of the page would, and returns the transcript of each `console` block."""
    transcripts = []
    for block in blocks_on(page):
        saved = re.search(r"as\s`(\w+\.\w+)`:$", block.lead_in)
        if not saved and block.language != "console":
            assert page != TUTORIAL, f"{block} is neither run nor saved"
            continue
        assert "://" not in block.text, f"{block} could reach the network"
        if saved:
            (directory / saved[1]).write_text(block.text)
        else:
            transcripts.append(run_block(block, directory, env))
    return transcripts


def reader_environment(home):
    programs = home / "bin"
    programs.mkdir()
    for name, path in {**{name: shutil.which(name) for name in PROGRAMS}, "tonnage": Tonnage.program}.items():
        assert path, f"{name} is not installed"
        (programs / name).symlink_to(path)
    # Python would not find its virtual environment through a symlink.
    (programs / "python").write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    (programs / "python").chmod(0o755)
    return clean_environment(home) | {"PATH": str(programs)}


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    return reader_environment(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def finished(env, tmp_path_factory):
    """Returns the directory that the tutorial leaves, and all that it printed."""
    directory = tmp_path_factory.mktemp("tutorial")
    return directory, "".join(follow(TUTORIAL, directory, env))


def test_the_tutorial_prints_what_it_shows(finished):
    _, printed = finished
    assert stable(printed) == stable(shown_on(TUTORIAL))


@pytest.mark.parametrize("page", OTHER_PAGES)
def test_another_page_prints_what_it_shows(finished, env, tmp_path, page):
    directory, _ = finished
    printed = "".join(follow(page, shutil.copytree(directory, tmp_path / "project"), env))
    assert stable(printed) == stable(shown_on(page))


@pytest.mark.parametrize(
    ("true", "false"),
    [
        ("0 B was new", "1 B was new"),
        (r"kB sent", "MB sent"),
        (r"(?m)2\.11 MB( +[\d.]+ kB)$", r"2.12 MB\1"),
        ("changed  head", "changed  first"),
        (r"(?m)^3$", "0"),
        (rf"(?s)(of run ({RUN_ID}).*? from run ){RUN_ID}", r"\1\2"),
        (r"says 0\.48", "says 0.49"),
    ],
    ids=["new bytes", "bytes sent", "size", "tensor", "exit code", "pulled run", "prediction"],
)
def test_a_false_claim_in_the_tutorial_would_be_noticed(finished, true, false):
    _, printed = finished
    assert stable(re.sub(true, false, printed, count=1)) != stable(printed)


def test_the_tutorial_installs_every_package_that_the_build_needs():
    """The tests cannot run that block, so its list is compared with the one that scripts/dev installs."""
    script = "source scripts/install.sh; echo ${build_tools[*]} ${static_libraries[*]} ${shared_libraries[*]}"
    needed = subprocess.run(
        ["bash", "-c", script], cwd=REPOSITORY, capture_output=True, text=True, check=True
    )
    (install,) = (block for block in BLOCKS if block.page == TUTORIAL and block.mark)
    assert set(needed.stdout.split()) - set(install.text.split()) == set()
