"""Secrets are masked in all that is printed or stored, and the environment is never recorded."""

import pytest
from support.data import files_under
from support.projects import WRITES_A_FILE, one_cell, write_config

SECRET = "hf_Zq81LmN0pQrStUv"
LEAKS = """echo "whole $S"; printf %s "${S:0:7}"; sleep 0.1; echo "${S:7}" >&2; echo "::group::$S"
    printf 'ValueError: %s\\033[0m%s' "${S:0:5}" "${S:5}"; exit 1"""


def everything_written(directory):
    return b"".join(path.read_bytes() for path in files_under(directory / ".tonnage")).decode(
        errors="replace"
    )


@pytest.mark.parametrize(
    ("name", "settings"),
    [("HF_TOKEN", {}), ("PLAIN", {"secrets": ["PLAIN"]}), ("NEEDED", {"requires": {"env": ["NEEDED"]}})],
)
def test_run_masks_a_secret_even_when_it_is_split(tonnage, tmp_path, name, settings):
    write_config(tmp_path, configs={"c": {"run": f"S=${name}; {LEAKS}"}}, **settings)
    result = tonnage.with_env(**{name: SECRET})("run", "--json", code=1)
    assert "whole ***\n***\n" in result.stderr
    assert SECRET not in result.stdout + result.stderr + everything_written(tmp_path)


def test_time_masks_both_streams_and_its_own_messages(tonnage, tmp_path):
    job = tonnage.with_env(API_KEY=SECRET + "\r\n")
    assert job("time", "t", "--", "echo", SECRET).stdout == "***\n"
    assert "'***' was not found" in job("time", "t", "--", SECRET, code=1).stderr
    assert SECRET not in everything_written(tmp_path)


def test_the_environment_is_never_recorded(tonnage, tmp_path):
    one_cell(tmp_path, env={"OWN": "value-of-own"}, cache={"fingerprint": ["echo $KEYED"], "env": ["KEYED"]})
    tonnage.with_env(UNRELATED="value-of-unrelated", KEYED="value-of-keyed")("run")
    assert "value-of" not in everything_written(tmp_path)
    assert "UNRELATED" not in everything_written(tmp_path)


def test_another_cells_secret_and_a_password_in_a_url_are_masked_too(tonnage, tmp_path):
    configs = {
        "other": {"run": "x", "requires": {"env": ["LOGIN"]}},
        "c": {"run": 'echo "$LOGIN $INDEX_URL $CACHE_KEY"; false'},
    }
    write_config(tmp_path, configs=configs)
    job = tonnage.with_env(
        LOGIN=SECRET, INDEX_URL="https://me:pw123456@index.invalid/simple", CACHE_KEY="linux-x64"
    )
    assert "*** https://me:***@index.invalid/simple linux-x64" in job("run", "--configs", "c", code=1).stderr


@pytest.mark.parametrize("options", [[], ["--jobs", "2", "--timestamps"]])
def test_a_secret_that_a_command_declares_reaches_the_ci_and_no_record(tonnage, tmp_path, options):
    one_cell(tmp_path, f"echo ::add-mask::{SECRET}; echo ValueError: {SECRET}; false")
    result = tonnage.with_env(GITHUB_ACTIONS="true")("run", *options, code=1)
    assert f"\n::add-mask::{SECRET}\n" in result.stderr
    assert "python_exception: ValueError: ***" in result.stdout
    assert SECRET not in tonnage.with_env(GITHUB_ACTIONS="true")("summary", "--json").stdout


def test_the_failure_of_a_second_export_is_masked(tonnage, tmp_path):
    one_cell(tmp_path, f"if [ -e ran ]; then S=$HF_TOKEN; {LEAKS}; fi; touch ran; {WRITES_A_FILE}")
    result = tonnage.with_env(HF_TOKEN=SECRET)("run", "--check-determinism")
    assert "ValueError: ***" in result.stdout
    assert SECRET not in result.stdout + result.stderr + everything_written(tmp_path)
