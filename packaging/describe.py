"""Writes the manual page and the shells' completions from the program's own --help."""

import argparse
import subprocess
from pathlib import Path

import completions
from help_text import read_command
from man_page import man_page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("share", type=Path, help="the folder that will be /usr/share")
    parser.add_argument("date", help="for the manual page")
    parser.add_argument("program", nargs="+", help="the command that runs tonnage")
    arguments = parser.parse_args()

    program = read_command(arguments.program)
    version = subprocess.check_output([*arguments.program, "--version"], text=True).strip()
    files = {
        "man/man1/tonnage.1": man_page(program, version, arguments.date),
        "bash-completion/completions/tonnage": completions.bash(program),
        "zsh/vendor-completions/_tonnage": completions.zsh(program),
        "fish/vendor_completions.d/tonnage.fish": completions.fish(program),
    }
    for name, lines in files.items():
        path = arguments.share / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
