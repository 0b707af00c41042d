"""Reads a program's commands and options from its --help, as CLI11 prints it."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

DESCRIPTION_COLUMN = 30


@dataclass
class Parameter:
    """An option, or a positional argument, whose one name is also its value."""

    names: list[str]
    value: str  # empty for a flag
    choices: list[str]
    repeats: bool
    variable: str
    description: str

    @property
    def takes_directory(self) -> bool:
        return self.value in ("DIR", "STORE")

    @property
    def takes_file(self) -> bool:
        return self.value in ("FILE", "PATH", "TARGET")


@dataclass
class Command:
    name: str
    description: str
    usage: str
    positionals: list[Parameter]
    options: list[Parameter]
    examples: list[str]
    commands: list["Command"] = field(default_factory=list)

    @property
    def wraps_a_command(self) -> bool:
        return any(" -- " in example for example in self.examples)


def section(text: str, title: str) -> list[str]:
    """The indented lines below a title."""
    found = re.search(rf"^{title}s?:\n((?:  .*\n)+)", text, re.MULTILINE)
    return found[1].splitlines() if found else []


def rows(lines: list[str]) -> list[tuple[str, str]]:
    """Each term with its description, which starts on the next line when the term is wide."""
    found: list[tuple[str, str]] = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if is_continuation(line):
            term, description = found.pop()
            found.append((term, f"{description} {line.strip()}".strip()))
        elif is_continuation(following):
            found.append((line.strip(), ""))
        else:
            found.append((line[:DESCRIPTION_COLUMN].strip(), line[DESCRIPTION_COLUMN:]))
    return found


def is_continuation(line: str) -> bool:
    return line.startswith(" " * DESCRIPTION_COLUMN)


def parse_parameter(term: str, description: str) -> Parameter:
    names, _, details = term.partition(" ")
    # Such as `N:UINT in [1 - 256]`, `:{table,github}`, `off|warn|fail`, `D|auto` or `CLASS (Env:NAME)`.
    value = re.split(r"[: ]", details)[0].removesuffix("...") if names.startswith("-") else names
    listed = re.search(r"\{(.*?)\}", details)
    choices = listed[1].split(",") if listed else [word for word in value.split("|") if word.islower()]
    variable = re.search(r"\(Env:(\w+)\)", details)
    return Parameter(
        names=names.split(","),
        value=value or "|".join(choices),
        choices=choices,
        repeats="..." in details,
        variable=variable[1] if variable else "",
        description=description,
    )


def read_command(program: Sequence[str], name: str = "tonnage") -> Command:
    text = subprocess.check_output([*program, "--help"], text=True)
    description, _, rest = text.partition("\nUsage: ")
    return Command(
        name=name,
        description=description,
        usage=rest.splitlines()[0],
        positionals=[parse_parameter(*row) for row in rows(section(text, "Positional"))],
        options=[parse_parameter(*row) for row in rows(section(text, "Option"))],
        examples=[line.strip() for line in section(text, "Example")],
        commands=[read_command([*program, word], word) for word, _ in rows(section(text, "Subcommand"))],
    )
