"""The manual page, in roff."""

from collections.abc import Iterator

from help_text import Command, Parameter


def escape(text: str) -> str:
    """Keeps roff from reading requests into the text, and from bending quotes and hyphens in it."""
    glyphs = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "^": r"\(ha", "~": r"\(ti"}
    return r"\&" + text.translate(str.maketrans(glyphs))


def parameter_lines(parameter: Parameter) -> Iterator[str]:
    words = [rf"\fB{escape(name)}\fR," for name in parameter.names if name != parameter.value]
    value = rf"\fI{escape(parameter.value)}\fR" if parameter.value else ""
    yield ".TP"
    yield f"{' '.join(words).removesuffix(',')} {value}".strip()
    yield escape(parameter.description + (f" [{parameter.variable}]" if parameter.variable else ""))


def example_lines(examples: list[str]) -> Iterator[str]:
    for example in examples:
        yield from (".PP", "Example:", ".br", rf"\fB{escape(example)}\fR")


def command_lines(command: Command, shared: list[Parameter]) -> Iterator[str]:
    yield f".SS {escape(command.usage)}"
    yield escape(command.description + ".")
    for parameter in command.positionals + command.options:
        if parameter not in shared:
            yield from parameter_lines(parameter)
    yield from example_lines(command.examples)


def man_page(program: Command, version: str, date: str) -> Iterator[str]:
    yield f'.TH TONNAGE 1 {date} "{version}" "User Commands"'
    yield from (".nh", ".ad l")
    summary = program.description[0].lower() + program.description[1:].removesuffix(".")
    yield from (".SH NAME", rf"tonnage \- {escape(summary)}")
    yield from (".SH SYNOPSIS", escape(program.usage))
    yield from example_lines(program.examples)
    yield from (".SH OPTIONS", "Every command takes these.")
    for option in program.options:
        yield from parameter_lines(option)
    yield ".SH COMMANDS"
    for command in program.commands:
        yield from command_lines(command, program.options)
    yield ".SH SEE ALSO"
    yield "The pages in /usr/share/doc/tonnage/docs cover the config file, exit codes, CI and S3."
