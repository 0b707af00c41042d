"""Nothing is lost on a network file system, or where threads cannot be started."""

import fcntl
import subprocess

import pytest
from support.data import MIB, files_under, snapshot, weights, write
from support.machines import on_odd_machine
from support.projects import github, one_cell, statuses, wait_for, write_config


@pytest.fixture
def pushed(tonnage, tmp_path):
    tonnage("push", "m", write(tmp_path / "w", weights("bf16", 3 * MIB)))


@pytest.mark.usefixtures("pushed")
@pytest.mark.parametrize(
    "command",
    [
        ["pull", "m", "full"],
        ["pull", "m", "full", "--seed", "w"],
        ["share", "m", "full"],
        ["share", "m", "full/m.zip", "--zip"],
        ["report", "-o", "full/report.html"],
        ["summary", "--publish", "full"],
        ["push", "m", "w", "--store", "full"],
    ],
)
def test_an_error_at_close_fails_the_command_and_names_no_file(tonnage, tmp_path, command):
    tonnage("time", "t", "--", "true")
    write(tmp_path / "full/w", "yesterday's")
    result = on_odd_machine(tonnage, full_at_close=tmp_path / "full")(*command, code=None)
    assert result.returncode in (1, 5)
    assert "Disk quota exceeded" in result.stderr
    left = [path for path in files_under(tmp_path / "full") if path.name != ".tonnage-lock"]
    assert [path.read_bytes() for path in left] == [b"yesterday's"]


@pytest.mark.usefixtures("pushed")
def test_so_does_one_on_standard_output_or_a_new_config(tonnage, tmp_path):
    full = on_odd_machine(tonnage, full_at_close=tmp_path / "full")
    for command in (["list"], ["time", "t", "--", "echo", "data"]):
        with (tmp_path / "full.txt").open("w") as output:
            assert "Disk quota exceeded" in full(*command, stdout=output, code=1).stderr
    full("init", "--file", "full.yaml", code=1)


@pytest.mark.parametrize("threads", [0, 1, 3])
def test_every_command_works_with_the_threads_that_it_can_have(anywhere, tmp_path, threads):
    write(tmp_path / "w", weights("bf16", 40 * MIB))
    write_config(tmp_path, ["a", "b"], {"c": {"run": 'seq 50000; cp w "$OUT"'}})
    limited = on_odd_machine(anywhere, most_threads=threads)
    assert statuses(limited.json("run", "--jobs", 2)) == {"a/c": "passed", "b/c": "passed"}
    limited("pull", "a/c", "pulled")
    limited("share", "b/c", "shared")
    assert snapshot(tmp_path / "pulled")["w"] == snapshot(tmp_path / "shared")["w"] == snapshot(tmp_path)["w"]
    limited("gc")
    limited("verify", "--full")
    limited("time", "t", "--timeout", "0.1s", "--", "sleep", 60, code=1)


def test_an_export_that_cannot_be_uploaded_for_want_of_memory_is_kept(tonnage, tmp_path):
    on_odd_machine(tonnage)
    # The export takes away its grandparent's memory as it ends.
    starve = 'prlimit --pid "$(cut -d" " -f4 /proc/$PPID/stat)" --as=1000000:'
    one_cell(tmp_path, f'head -c 50000000 /dev/urandom > "$OUT/w"; {starve}')
    assert "the outputs are kept" in tonnage("run", code=1).stderr
    assert (tmp_path / ".tonnage/kept/m/c/w").stat().st_size == 50_000_000


def test_a_signal_during_the_upload_keeps_the_outputs(gateway, tmp_path):
    one_cell(tmp_path)
    running = []
    gateway.intercept_once(
        lambda request: request.method == "PUT" and "/packs/" in request.path,
        lambda _: running[0].terminate(),
    )
    running.append(gateway.tonnage.start("run"))
    assert "the finished outputs are kept" in running[0].communicate(timeout=60)[1]
    assert (tmp_path / ".tonnage/kept/m/c/model.pte").exists()


def test_so_does_one_during_the_check_but_not_where_checked_outputs_go(tonnage, tmp_path):
    one_cell(tmp_path, check="touch checking; sleep 60")
    with tonnage.start("run", "--keep", "kept") as running:
        wait_for((tmp_path / "checking").exists)
        running.terminate()
        assert running.wait(timeout=60) == 143
    assert (tmp_path / ".tonnage/unchecked/m/c/model.pte").exists()
    assert files_under(tmp_path / "kept") == []


@pytest.mark.usefixtures("pushed")
def test_a_swap_waits_for_the_kind_of_lock_that_nfs_sends_to_its_server(tonnage, tmp_path):
    with (tmp_path / ".tonnage/.tonnage-lock").open("w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        pinning = tonnage.start("pin", "m")
        with pytest.raises(subprocess.TimeoutExpired):
            pinning.wait(timeout=0.3)
    pinning.communicate(timeout=60)
    assert tonnage.json("list")["artifacts"][0]["pinned"]


def test_machines_whose_flocks_do_not_meet_lose_no_timing(tonnage):
    machine = on_odd_machine(tonnage, local_flock=1)
    for process in [machine.start("time", "t", "--", "true") for _ in range(12)]:
        process.communicate()
    assert len(tonnage.json("history", "t")["series"][0]["samples"]) == 12


def test_nor_does_one_take_anothers_export_for_a_leftover(tonnage, tmp_path):
    machine = on_odd_machine(tonnage, local_flock=1).with_env(**github())
    waits = 'touch "$OUT/w" "$MODEL"; until [ -e b ]; do sleep 0.01; done'
    write_config(tmp_path, ["a", "b"], {"c": {"run": waits, "timeout": "60s"}})
    with machine.start("run", "--models", "a") as first:
        wait_for((tmp_path / "a").exists)
        machine("run", "--models", "b")
        assert first.wait(timeout=60) == 0


@pytest.mark.usefixtures("pushed")
def test_absence_is_never_taken_from_a_cache(tonnage, tmp_path):
    store = tmp_path / ".tonnage"
    for path in (store / "main/roots", store / "main/packs", *files_under(store / "main/packs")):
        assert on_odd_machine(tonnage, cached_absence=path).json("verify", "--full")["versions"] == 1
    assert (store / "gc").is_dir()
    tonnage("forget", "m", "--all")
    assert tonnage.json("gc")["unused_packs"]["count"] == 1
    assert (store / "gc").is_dir()
