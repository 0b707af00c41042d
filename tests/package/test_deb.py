"""The Debian package, with its manual page and completions."""

import os
import re

import pytest
from release import (
    BINARIES,
    NATIVE,
    assert_does_the_main_job,
    deb,
    each_arch,
    launching,
    needs_native,
    output,
)
from support.data import write
from terminal import complete


@pytest.fixture(scope="module")
def usr(tmp_path_factory):
    """Where dpkg has installed it, in a root of its own."""
    root = tmp_path_factory.mktemp("root")
    dpkg = ["dpkg", f"--root={root}", f"--log={root}/log", "--force-not-root", "--force-bad-path"]
    output(*dpkg, "--install", deb(NATIVE))
    assert output(*dpkg, "--verify") == ""
    return root / "usr"


@pytest.fixture(scope="module")
def helps(usr):
    """Each command's --help."""
    program = usr / "bin/tonnage"
    listed = output(program, "--help").partition("Subcommands:\n")[2].partition("\n\n")[0]
    return {name: output(program, name, "--help") for name in re.findall(r"^  (\w\S*)", listed, re.MULTILINE)}


def options_in(text):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", text, re.MULTILINE))


@pytest.fixture(params=["bash", "zsh", "fish"])
def offered(request, usr, tmp_path):
    """The words that the shell offers for a line."""
    write(tmp_path / "work/model.pte", "")
    write(tmp_path / "work/more/inside", "")
    return lambda line: complete(request.param, usr, tmp_path / "work", line)


@each_arch
def test_it_carries_the_binary(arch, tmp_path):
    output("dpkg-deb", "--extract", deb(arch), tmp_path)
    assert (tmp_path / "usr/bin/tonnage").read_bytes() == BINARIES[arch].read_bytes()


@needs_native
def test_it_does_the_main_job(tonnage, usr):
    assert_does_the_main_job(launching(tonnage, usr / "bin/tonnage"))


@needs_native
def test_the_manual_page_has_every_command_option_and_example(usr, helps):
    environment = {
        "PATH": os.environ["PATH"],
        "MANPATH": f"{usr}/share/man",
        "MANWIDTH": "400",
        "LANG": "C.UTF-8",
    }
    page = output("sh", "-c", "man --warnings tonnage 2>&1", env=environment)
    assert "warning:" not in page
    sections = {text.split()[0]: text for text in re.split(r"^   tonnage ", page, flags=re.MULTILINE)[1:]}
    assert {"run", "push", "pull"} <= sections.keys() == helps.keys()
    for name, text in helps.items():
        assert options_in(text) - {"--help"} == set(
            re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", sections[name], re.M)
        )
        assert text.partition("Example:\n")[2].splitlines()[0].strip() in sections[name]


@needs_native
def test_every_command_and_option_is_completed(offered, usr, helps):
    assert offered("tonnage ") == helps.keys()
    shared = options_in(output(usr / "bin/tonnage", "--help"))
    for name, text in helps.items():
        assert offered(f"tonnage {name} --") == shared | options_in(text)


@needs_native
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tonnage --store run --json pu", {"pull", "push"}),
        ("tonnage run --regression ", {"off", "warn", "fail"}),
        ("tonnage run --models ", set()),
        ("tonnage --file mo", {"model.pte", "more"}),
        ("tonnage push mo", set()),
        ("tonnage push --scope main name mo", {"model.pte", "more"}),
        ("tonnage pull name mo", {"more"}),
        ("tonnage time name -- sha256s", {"sha256sum"}),
    ],
)
def test_values_are_completed(offered, line, words):
    assert offered(line) == words
