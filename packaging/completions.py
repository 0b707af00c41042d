"""Completion scripts for bash, zsh and fish."""

import re
from collections.abc import Iterator
from shlex import quote
from string import Template

from help_text import Command, Parameter


def own_options(command: Command, program: Command) -> list[Parameter]:
    return [option for option in command.options if option not in program.options]


def names_of(options: list[Parameter]) -> list[str]:
    return [name for option in options for name in option.names]


BASH = Template("""\
_tonnage() {
  local cur prev words cword split command='' place=0 i
  _init_completion -s || return
  for ((i = 1; i < cword; i++)); do
    case $$command/$${words[i]} in
      $wrappers) _command_offset $$((i + 1)); return ;;
      $with_values) ((i++)) ;;
      */-*) ;;
      /*) command=$${words[i]} ;;
      *) ((++place)) ;;
    esac
  done
  case $$command/$$prev in
$values
  esac
  [[ $$cur == -* ]] && place=option
  case $$command/$$place in
$words
  esac
}
complete -F _tonnage tonnage""")


def bash_offer(words: list[str]) -> str:
    return f'mapfile -t COMPREPLY < <(compgen -W {quote(" ".join(words))} -- "$cur")'


def bash_value(parameter: Parameter) -> str:
    if parameter.choices:
        return bash_offer(parameter.choices)
    return "_filedir -d" if parameter.takes_directory else "_filedir" if parameter.takes_file else ":"


def bash(program: Command) -> Iterator[str]:
    owners = [("*", program), *((command.name, command) for command in program.commands)]
    values = {
        f"{pattern}/{name}": bash_value(option)
        for pattern, owner in owners
        for option in owner.options
        for name in option.names
        if option.value
    }
    words = {
        "/0": bash_offer([command.name for command in program.commands]),
        "/option": bash_offer(names_of(program.options)),
    }
    for command in program.commands:
        words[f"{command.name}/option"] = bash_offer(
            names_of(own_options(command, program) + program.options)
        )
        words |= {f"{command.name}/{i}": bash_value(each) for i, each in enumerate(command.positionals)}
    yield BASH.substitute(
        wrappers="|".join(f"{command.name}/--" for command in program.commands if command.wraps_a_command),
        with_values="|".join(values),
        values="\n".join(f"    {pattern}) {action}; return ;;" for pattern, action in values.items()),
        words="\n".join(f"    {pattern}) {action} ;;" for pattern, action in words.items()),
    )


def zsh_escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def zsh_value(parameter: Parameter) -> str:
    action = "_files -/" if parameter.takes_directory else "_files" if parameter.takes_file else " "
    if parameter.choices:
        action = f"({' '.join(parameter.choices)})"
    return f":{zsh_escape(parameter.value)}:{action}"


def zsh_options(options: list[Parameter]) -> Iterator[str]:
    for option in options:
        for name in option.names:
            joint = "" if not option.value else "=" if name.startswith("--") else "+"
            value = zsh_value(option) if option.value else ""
            yield quote(f"{'*' * option.repeats}{name}{joint}[{zsh_escape(option.description)}]{value}")


def zsh(program: Command) -> Iterator[str]:
    commands = [quote(f"{command.name}:{command.description}") for command in program.commands]
    yield "#compdef tonnage"
    yield "local context state state_descr line"
    yield "local -A opt_args"
    yield f"local -a shared=({' '.join(zsh_options(program.options))})"
    yield f"local -a subcommands=({' '.join(commands)})"
    yield "_arguments $shared '(-):command:{_describe command subcommands}' '(-)*:: :->rest' && return"
    yield "case $line[1] in"
    for command in program.commands:
        specs = [
            *zsh_options(own_options(command, program)),
            *map(quote, map(zsh_value, command.positionals)),
        ]
        if command.wraps_a_command:
            specs.append("'*::: :_normal'")
        yield f"  {command.name}) _arguments -S $shared {' '.join(specs)} ;;"
    yield "esac"


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def fish_value(parameter: Parameter) -> str:
    if parameter.takes_file:
        return "-F"
    words = "(__fish_complete_directories)" if parameter.takes_directory else " ".join(parameter.choices)
    return f"-f -a {fish_quote(words)}"


def fish_option(option: Parameter) -> str:
    names = [f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}" for name in option.names]
    value = f" -r {fish_value(option)}" if option.value else ""
    return f"{' '.join(names)}{value} -d {fish_quote(option.description)}"


FISH = Template("""\
# Whether the words so far that are not options, joined by spaces, match a pattern.
function __tonnage_after
    set -l words (commandline -opc)[2..]
    set -l plain
    while set -q words[1]
        if contains -- $$words[1] $with_values
            set -e words[1]
        else if test $$words[1] = --; or not string match -q -- '-*' $$words[1]
            set -a plain (string replace -a -- ' ' _ $$words[1])
        end
        set -e words[1]
    end
    string match -qr -- "^$$argv\\$$" "$$plain"
end
function __tonnage_wrapped
    set -l words (commandline -opc) (commandline -ct)
    complete -C (string join -- ' ' $$words[(math (contains -i -- -- $$words) + 1)..])
end
complete -c tonnage -f""")


def fish(program: Command) -> Iterator[str]:
    options = [option for owner in [program, *program.commands] for option in owner.options if option.value]
    yield FISH.substitute(with_values=" ".join(sorted(set(names_of(options)))))

    def after(pattern: str) -> str:
        return f"""complete -c tonnage -n '__tonnage_after "{pattern}"'"""

    for option in program.options:
        yield f"complete -c tonnage {fish_option(option)}"
    for command in program.commands:
        yield f"{after('')} -a {command.name} -d {fish_quote(command.description)}"
        for option in own_options(command, program):
            yield f"{after(f'{command.name}( .*)?')} {fish_option(option)}"
        for place, positional in enumerate(command.positionals):
            yield f"{after(command.name + ' [^ ]+' * place)} {fish_value(positional)}"
        if command.wraps_a_command:
            yield f"{after(f'{command.name} .* --( .*)?')} -a '(__tonnage_wrapped)'"
