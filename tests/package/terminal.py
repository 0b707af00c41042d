"""Asks real shells what they would complete."""

import os
import pty
import re
import select
import subprocess

from release import output

# bash and zsh complete only at a prompt. These make Tab print each candidate as <<WORD>>, and then <<>>.
SET_UP = {
    "bash": r"""
source /usr/share/bash-completion/bash_completion
__load_completion tonnage
report() { _tonnage "$@"; printf '<<%s>>' "${COMPREPLY[@]}" ''; }
complete -F report tonnage
""",
    "zsh": r"""
fpath=($XDG_DATA_DIRS/zsh/vendor-completions $fpath)
autoload compinit && compinit -u
compadd() {
  local -a matches
  (( ${@[(I)-[ODA]]} )) || { builtin compadd -O matches "$@"; print -rn -- '<<'${^matches}'>>' >/dev/tty }
  builtin compadd "$@"
}
report() { zle complete-word; print -n '<<>>' }
zle -N report && bindkey '^I' report
""",
}


def type_at_prompt(shell, line, environment, cwd):
    start_up = cwd.parent / f".{shell}rc"
    start_up.write_text(SET_UP[shell] + "PS1='ready> '\n")
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with subprocess.Popen(["setsid", "--ctty", shell, "-i"], cwd=cwd, env=environment, **streams) as process:
        try:
            read_until(keyboard, "ready> ")
            os.write(keyboard, f"{line}\t".encode())
            return re.findall(r"<<([^>]+)>>", read_until(keyboard, "<<>>"))
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def read_until(descriptor, marker):
    screen = ""
    while marker not in screen:
        assert select.select([descriptor], [], [], 30)[0], f"the shell printed only {screen!r}"
        screen += os.read(descriptor, 65536).decode(errors="replace")
    return screen


def complete(shell, usr, cwd, line):
    """The candidates for the last word of `line`, with the package installed below `usr`."""
    environment = {
        "PATH": f"{usr}/bin:/usr/bin:/bin",
        "HOME": str(cwd.parent),
        "XDG_DATA_DIRS": str(usr / "share"),
        "TERM": "xterm",
    }
    if shell == "fish":
        rows = output("fish", "-c", "complete -C $argv", line, cwd=cwd, env=environment).splitlines()
        words = [row.partition("\t")[0] for row in rows]
    else:
        words = type_at_prompt(shell, line, environment, cwd)
    return {word.rstrip("/") for word in words}
