"""Secrets are masked in all that is printed or stored, and the environment is never recorded."""

import pytest
from support.data import MIB, files_under, write
from support.projects import WRITES_A_FILE, one_cell, only_cell, write_config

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


TOKEN = "ghp_" + "Zq81LmN0pQrS" * 3


@pytest.mark.parametrize("in_github", [None, "true"])
@pytest.mark.parametrize("command", [["run"], ["time", "m/c", "--", "bash", "export.sh"]])
def test_a_declared_secret_reaches_neither_history_nor_the_log(tonnage, tmp_path, command, in_github):
    padding = "x" * 70
    script = f"""printf ::add-m; sleep 0.05; echo ask::{SECRET}
        echo ::group::{padding}{SECRET}; echo {SECRET}; touch "${{OUT:-.}}/{SECRET}" """
    write(tmp_path / "export.sh", script)
    one_cell(tmp_path, "bash export.sh", upload=False)
    tonnage.with_env(GITHUB_ACTIONS=in_github, TONNAGE_SCOPE="main")(*command)
    tonnage("report", "-o", ".tonnage/report.html")
    assert f"{padding}***" in everything_written(tmp_path)
    assert SECRET[:8] not in everything_written(tmp_path)


def test_shapes_are_masked_in_a_cell_and_in_what_time_keeps_but_not_in_what_it_passes_on(tonnage, tmp_path):
    line = f"ValueError: {TOKEN} https://h/x?X-Amz-Signature=0a1b2c3d <|endoftext|>"
    script = f"echo '{line}'; echo '{line}' >&2; false"
    one_cell(tmp_path, script)
    job = tonnage.with_env(EOS_TOKEN="<|endoftext|>")
    ran = job("run", code=1)
    assert "ValueError: *** https://h/x?X-Amz-Signature=*** <|endoftext|>" in ran.stderr
    timed = job("time", "t", "--", "sh", "-c", script, code=1)
    assert timed.stdout == line + "\n"
    assert timed.stderr.count(line) == 1
    for secret in (TOKEN, "0a1b2c3d"):
        assert secret not in ran.stdout + ran.stderr + everything_written(tmp_path)


@pytest.mark.parametrize("password", ["it's-hidden", "tab\thidden", "hidden-é'\\", 'a"$hidden'])
def test_a_value_is_masked_as_bash_quotes_it(tonnage, tmp_path, password):
    one_cell(tmp_path, 'set -x; : "$DB_PASS"; printf "%q\\n" "$DB_PASS"; declare -p DB_PASS; false')
    assert "hidden" not in tonnage.with_env(DB_PASS=password)("run", code=1).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["list", "--store", "s3://key:hid/d+en@bucket/x"],
        ["list", "--store", "https://me:hid@host/x"],
        ["report", "-o", "s3://key:hid/d+en@bucket/x.html"],
        ["summary", "--publish", "s3://key:hid/d+en@bucket"],
        ["share", "m", "s3://key:hid/d+en@bucket"],
        ["doctor", "--store", "s3://key:hid/d+en@bucket"],
        ["list", "--stor=s3://key:hid@bucket"],
        ["list", "--token", "a", "hidden-value"],
    ],
)
def test_a_password_in_an_argument_is_never_echoed(tonnage, tmp_path, arguments):
    tonnage("push", "m", write(tmp_path / "w", "x"))
    tonnage("time", "t", "--", "true")
    for form in ([], ["--json"]):
        refused = tonnage.with_env(API_TOKEN="hidden-value")(*arguments, *form, code=2)
        assert "hid" not in refused.stdout + refused.stderr


@pytest.mark.parametrize(
    ("contents", "description"),
    [
        (f'{{"token": "{TOKEN}"}}', "a GitHub token"),
        ("login declared-value", "the value of LOGIN"),
        ("\0" * 900_000 + SECRET, "the value of HF_TOKEN"),
    ],
    ids=["shape", "declared", "well-known variable"],
)
def test_a_small_file_that_holds_a_credential_is_kept_and_not_stored(
    tonnage, tmp_path, contents, description
):
    write(tmp_path / "export/config.json", contents)
    write(tmp_path / "export/weights", bytes(5 * MIB))
    write_config(tmp_path, ["a", "b"], {"c": {"run": 'cp export/* "$OUT"'}}, secrets=["LOGIN"])
    job = tonnage.with_env(LOGIN="declared-value", HF_TOKEN=SECRET, TONNAGE_STORE="store")
    assert f"config.json' holds {description}" in job("push", "m", "export", code=2).stderr
    assert [cell["failure"]["cause"] for cell in job.json("run", code=1)["cells"]] == ["secret", "secret"]
    assert (tmp_path / ".tonnage/kept/b/c/config.json").read_text() == contents
    assert not (tmp_path / "store/main/packs").exists()
    assert only_cell(job.json("run", "--models", "a", "--no-upload"))["status"] == "passed"


def test_a_name_that_holds_a_credential_is_refused(tonnage, tmp_path):
    write(tmp_path / "w", "x")
    write(tmp_path / "named" / TOKEN, "x")
    for arguments in (["push", TOKEN, "w"], ["push", "m", "named"], ["push", "m", "w", "--run", TOKEN]):
        assert TOKEN not in tonnage(*arguments, code=2).stderr
    tonnage("time", TOKEN, "--", "true", code=2)
    assert TOKEN not in everything_written(tmp_path)


def test_git_is_left_out_and_each_file_from_outside_is_named(tonnage, tmp_path):
    for path in (".git/config", ".git/annex/big", "sub/.git", ".gitattributes"):
        write(tmp_path / "export" / path, path)
    (tmp_path / "export/annexed").symlink_to(".git/annex/big")
    (tmp_path / "export/link").symlink_to(write(tmp_path / "elsewhere", "x"))
    said = tonnage("push", "m", "export").stderr
    assert f"storing '{tmp_path}/elsewhere' from outside the tree, as 'link'" in said
    assert "leaving out 'sub/.git'" in said
    tonnage("pull", "m", "out")
    assert [path.name for path in files_under(tmp_path / "out")] == [".gitattributes", "annexed", "link"]
    assert (tmp_path / "out/annexed").read_text() == ".git/annex/big"


def test_a_plan_a_cache_entry_and_provenance_are_masked_too(tonnage, tmp_path):
    late = {"run": f"echo ::group::$LATE; {WRITES_A_FILE}", "check": "echo ::add-mask::$LATE > /dev/stderr"}
    configs = {"c": {**late, "cache": {"fingerprint": []}}, "d": {"skip": "see https://me:hidden-1@host/x"}}
    write_config(tmp_path, configs=configs)
    job = tonnage.with_env(
        LATE="hidden-2", TONNAGE_COMMIT="hidden-3", MY_TOKEN="hidden-3", TONNAGE_STORE="store"
    )
    job("run")
    assert "hidden" not in job("plan").stdout
    assert not any(b"hidden" in path.read_bytes() for path in files_under(tmp_path / "store"))
