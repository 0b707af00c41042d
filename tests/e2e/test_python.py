"""The Python module, as pip installs it."""

import json
import os
import pty
import re
import signal
import textwrap
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from support.binary import Tonnage
from support.data import KIB, MIB, files_under, flip_byte, snapshot, weights, write
from support.mock import Ending, Reply, no_reply
from support.projects import WRITES_A_FILE, one_cell, wait_for
from support.wheels import new_environment, pip_install

PRELUDE = "import json, pathlib, tonnage\n"
STRANGER = '#!/bin/sh\necho \'{"artifacts": ["of a stranger"]}\'\n'


def script(python, text, **options):
    return python("-c", PRELUDE + textwrap.dedent(text), **options)


def value_of(python, expression):
    return json.loads(script(python, f"print(json.dumps({expression}))").stdout)


def error_of(python, call):
    """Passes the exception through pickle, as a pool of processes would."""
    text = f"""
        import pickle
        try:
            {call}
        except tonnage.Error as caught:
            error = pickle.loads(pickle.dumps(caught))
            print(json.dumps({{"class": type(error).__name__, "text": str(error), **vars(error)}}))
    """
    return json.loads(script(python, text).stdout)


@pytest.fixture
def model(tonnage, tmp_path):
    """A directory, which the default store holds as `m`."""
    write(tmp_path / "model/model.pte", weights("bf16", 256 * KIB))
    write(tmp_path / "model/tokenizer.json", "{}")
    write(tmp_path / "model/notes.txt", "notes")
    tonnage("push", "m", "model", "--run", "1")
    return tmp_path / "model"


def contents(directory):
    return {path.name: path.read_bytes() for path in files_under(directory)}


def test_fetch_returns_the_path_that_the_command_prints(python, tonnage, model):
    is_path, path = value_of(python, "[isinstance(path := tonnage.fetch('m'), pathlib.Path), str(path)]")
    assert is_path
    assert contents(Path(path)) == contents(model)
    assert tonnage("fetch", "m").stdout == f"{path}\n"


@pytest.mark.parametrize(
    ("only", "names"),
    [("'*.pte'", {"model.pte"}), ("('*.pte', '*.json')", {"model.pte", "tokenizer.json"})],
)
def test_only_takes_one_pattern_or_several(python, model, only, names):
    assert set(os.listdir(value_of(python, f"str(tonnage.fetch('m', only={only}))"))) == names


def test_an_empty_list_of_patterns_does_not_mean_every_file(python, model, tmp_path):
    kept = write(tmp_path / "out/kept", "")
    with pytest.raises(AssertionError, match="UsageError: `only` is empty"):
        value_of(python, "tonnage.pull('m', 'out', only=[], delete=True)")
    assert kept.exists()


def test_push_and_pull_take_paths_and_options(python, model, tmp_path):
    where = "store=pathlib.Path('other'), scope='pr-7', run=12, runner='arm'"
    pushed = value_of(python, f"tonnage.push('n', pathlib.Path('model'), failed_budget='big', {where})")
    assert (pushed["run"], pushed["scope"]) == ("12", "pr-7")
    assert (tmp_path / "other/tonnage.json").exists()

    write(tmp_path / "out/stale", "")
    options = f"seed=[pathlib.Path('model')], delete=True, {where}"
    pulled = value_of(python, f"tonnage.pull('n', pathlib.Path('out'), {options})")
    assert (pulled["status"], pulled["runner"]) == ("over_budget", "arm")
    assert pulled["reused_bytes"] == pushed["bytes"]
    assert snapshot(tmp_path / "out") == snapshot(model)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("list()", "list"),
        ("list('m', all=True)", "list m --all"),
        ("list(file='notes.*')", "list --file notes.*"),
        ("list(store='', all=False)", "list"),
        ("list(config=pathlib.Path('sub/tonnage.yaml'))", "--file sub/tonnage.yaml list"),
        ("diff('m@1', pathlib.Path('model'), all=True, values=True)", "diff m@1 model --all --values"),
        ("summary(merge='sub/.tonnage', run=3)", "summary --merge sub/.tonnage --run 3"),
    ],
)
def test_a_function_returns_its_command_s_json(python, tonnage, model, tmp_path, call, words):
    (model / "notes.txt").unlink()
    tonnage("push", "m", "model", "--run", "2")
    (tmp_path / "sub").mkdir()
    one_cell(tmp_path / "sub")
    tonnage("--file", "sub/tonnage.yaml", "run", "--run", "3")
    assert value_of(python, f"tonnage.{call}") == tonnage.json(*words.split())


@pytest.mark.parametrize("name", ["-x", "--help", "--store=elsewhere"])
def test_text_that_starts_with_a_dash_is_no_option(python, tmp_path, name):
    write(tmp_path / "--version/--delete", "kept")
    write(tmp_path / "--version/other", "left out")
    script(
        python,
        f"""
        tonnage.push("-m", "--version", store="--json")
        tonnage.pull("-m", {name!r}, only="--delete", store="--json")
        """,
    )
    assert contents(tmp_path / name) == {"--delete": b"kept"}
    assert repr(name) in error_of(python, f"tonnage.fetch({name!r}, store='--json')")["message"]


def test_an_error_carries_what_the_command_said(python, tonnage, model):
    error = error_of(python, "tonnage.fetch('n')")
    reply = tonnage.json("fetch", "n", code=4)
    assert (error["class"], error["exit_code"], error["reply"]) == ("NotFoundError", 4, reply)
    assert {"message": error["message"], "hint": error["hint"]} == reply["error"]
    assert error["text"] == f"{error['message']}\nhint: {error['hint']}"


def test_each_exit_code_has_its_exception(python, tonnage, model, serve, tmp_path):
    def raised(call):
        error = error_of(python, f"tonnage.{call}")
        return error["class"], error["exit_code"]

    one_cell(tmp_path, "false")
    tonnage("run", code=1)
    assert raised("summary(check=True)") == ("FailedError", 1)
    assert raised("list(store='ftp://x')") == ("UsageError", 2)
    one_cell(tmp_path, f"sleep 0.05; {WRITES_A_FILE}", budget="0.01s")
    tonnage("run", code=3)
    assert raised("summary(check=True)") == ("OverBudgetError", 3)
    assert raised(f"fetch('m', store={serve(lambda _: Reply(401)).url!r})") == ("UnreachableError", 5)
    pack = max(files_under(tmp_path / ".tonnage/main/packs"), key=lambda path: path.stat().st_size)
    flip_byte(pack, pack.stat().st_size // 2)
    assert raised("fetch('m')") == ("DamagedError", 6)
    marker = tmp_path / ".tonnage/tonnage.json"
    marker.write_text(json.dumps({**json.loads(marker.read_text()), "format_version": 99}))
    assert raised("list()") == ("UnsupportedError", 7)


def test_without_a_terminal_only_warnings_are_shown(python, tonnage, model):
    assert script(python, "tonnage.fetch('m')").stderr == ""
    logged = script(python, "import logging; logging.basicConfig(level='INFO'); tonnage.pull('m', 'out')")
    assert "INFO:tonnage:pulled m" in logged.stderr
    tonnage("push", "m", "model", "--failed-budget", "too big")
    assert "passing over m" in script(python, "tonnage.fetch('m')").stderr
    assert "too big" in script(python, "tonnage.fetch('m@latest')").stderr


@pytest.mark.parametrize("stream", ["None", "io.StringIO()"])
def test_stderr_need_not_be_a_file(python, model, stream):
    script(python, f"import io, sys; sys.stderr = {stream}; tonnage.fetch('m')")


def serve_store(serve, store, before_pack):
    """`before_pack` is called for each request for weights, and may return the reply."""

    def respond(request):
        path = store / request.path.lstrip("/")
        if "/packs/" in request.path and (reply := before_pack()):
            return reply
        return Reply(200, path.read_bytes()) if path.is_file() else Reply(404)

    return serve(respond).url


def test_a_terminal_shows_progress(python, tonnage, serve, tmp_path):
    tonnage("push", "m", write(tmp_path / "model.pte", weights("bf16", 4 * MIB)))
    url = serve_store(serve, tmp_path / ".tonnage", lambda: time.sleep(0.7))
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as reader:
        script(python, f"tonnage.fetch('m', store={url!r})", stderr=terminal)
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal reports its end
            while more := reader.read(4096):
                shown += more
    assert re.search(rb"\d+% of 4.19 MB.*\r\x1b\[K", shown)


@pytest.fixture
def stalled_fetch(python, tmp_path, model, serve):
    """Starts a script whose call of `fetch()` waits for weights. Returns its process and the program's id."""
    asked = threading.Event()
    url = serve_store(serve, tmp_path / ".tonnage", lambda: asked.set() or no_reply(Ending.STALL))
    processes = []

    def start(text, **options):
        # A test runner in the background ignores SIGINT, and Python would inherit that.
        head = f"""
            import signal
            signal.signal(signal.SIGINT, signal.default_int_handler)
            fetch = lambda: tonnage.fetch("m", store={url!r})
        """
        source = PRELUDE + textwrap.dedent(head) + textwrap.dedent(text)
        process = python.start("-c", source, start_new_session=True, **options)
        processes.append(process)
        wait_for(asked.is_set)
        tasks = Path(f"/proc/{process.pid}/task").iterdir()
        (child,) = (int(pid) for task in tasks for pid in (task / "children").read_text().split())
        return process, child

    yield start
    for process in processes:
        with process:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["from a terminal", "to Python alone"])
def test_ctrl_c_lets_the_program_finish_and_then_raises(stalled_fetch, send):
    text = """
        import os
        try:
            fetch()
        except KeyboardInterrupt:
            print(repr(open(f"/proc/self/task/{os.getpid()}/children").read()))
    """
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", buffering=0) as reader, os.fdopen(terminal, "wb"):
        process, _ = stalled_fetch(text, stderr=terminal)
        send(process.pid, signal.SIGINT)
        assert process.communicate(timeout=30)[0] == "''\n"
        assert b"interrupted by SIG" in reader.read(4096)


def test_ctrl_c_reaches_a_call_in_another_thread(stalled_fetch):
    text = """
        from concurrent.futures import ThreadPoolExecutor
        print(type(ThreadPoolExecutor().submit(fetch).exception()).__name__)
    """
    process, child = stalled_fetch(text)
    os.kill(child, signal.SIGINT)
    assert process.communicate(timeout=30)[0] == "KeyboardInterrupt\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_another_signal_is_an_error(stalled_fetch, number):
    text = """
        try:
            fetch()
        except tonnage.SignalError as error:
            print(error.exit_code)
    """
    process, child = stalled_fetch(text)
    os.kill(child, number)
    assert process.communicate(timeout=30)[0] == f"{128 + number}\n"


def test_the_module_runs_as_the_command(python, tonnage, model):
    assert python("-m", "tonnage", "--version").stdout == tonnage("--version").stdout
    assert python("-m", "tonnage", "fetch", "n", code=4).stderr == tonnage("fetch", "n", code=4).stderr


def test_the_command_is_the_binary_itself(installed_python):
    assert (installed_python.parent / "tonnage").read_bytes() == Tonnage.program.read_bytes()


def test_importing_loads_nothing_slow(python):
    text = "import sys; before = set(sys.modules); import tonnage; print(*set(sys.modules) - before)"
    assert {name.partition(".")[0] for name in python("-c", text).stdout.split()} <= {"tonnage", "__future__"}


@pytest.mark.parametrize("scheme", ["venv", "user", "target", "prefix"])
def test_the_bundled_program_is_found_and_never_a_stranger(tonnage, model, built_wheel, tmp_path, scheme):
    # pip allows --user only in an environment that sees the system's packages.
    interpreter = new_environment(tmp_path / "venv", "--without-pip", "--system-site-packages")
    home, root = Path(tonnage.env["HOME"]), tmp_path / "lib/deep"
    options = {"venv": [], "user": ["--user"], "target": ["--target", root], "prefix": ["--prefix", root]}
    pip_install(interpreter, built_wheel, *options[scheme], home=home)
    (package,) = (path.parent for top in (home, tmp_path) for path in top.rglob("tonnage/py.typed"))
    (program,) = (path for top in (home, tmp_path) for path in top.rglob("bin/tonnage"))

    # The first of these is also where pip's record of a --target installation points.
    for directory in {tmp_path / "bin", interpreter.parent, home / ".local/bin"} - {program.parent}:
        write(directory / "tonnage", STRANGER, 0o755)
    python = replace(tonnage, program=interpreter).with_env(
        PATH=tmp_path / "bin", PYTHONPATH=package.parent if scheme in ("target", "prefix") else None
    )
    assert value_of(python, "tonnage.list()") == tonnage.json("list")

    program.unlink()
    assert "is missing" in error_of(python, "tonnage.list()")["message"]
    assert "is missing" in python("-m", "tonnage", "list", code=1).stderr
