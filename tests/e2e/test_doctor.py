"""`doctor`."""

from support.data import files_under, write
from support.projects import write_config
from support.stores import pointed_at


def checks(result):
    return {check["name"]: check["status"] for check in result["checks"]}


def test_a_healthy_setup_passes_every_check(anywhere, tmp_path):
    write_config(tmp_path, requires={"programs": ["sh"]})
    rights = ["write", "read", "list", "conditional write", "delete"]
    assert checks(anywhere.json("doctor")) == dict.fromkeys(
        ["config", "programs", "credentials", "store", *rights, "disk"], "ok"
    )
    assert {path.name for path in files_under(tmp_path)} - {".tonnage-lock"} == {"tonnage.yaml"}


def test_it_names_what_is_missing(tonnage, tmp_path):
    configs = {
        "a": {"run": "x", "requires": {"programs": ["nvcc-0"]}},
        "b": {"run": "x", "requires": {"env": ["HF_TOKEN"]}},
    }
    write_config(tmp_path, configs=configs)
    report = tonnage("doctor", code=1).stdout
    assert "'nvcc-0' was not found, and is required by m/a" in report
    assert "HF_TOKEN is not set, which skips m/b" in report
    tonnage("doctor", "--configs", "b")


def test_a_bad_config_and_an_unwritable_store_have_their_exit_codes(tonnage, tmp_path):
    write(tmp_path / ".tonnage/main", "in the way")
    assert checks(tonnage.json("doctor", code=5))["write"] == "failed"
    write(tmp_path / "tonnage.yaml", "modles: []")
    assert checks(tonnage.json("doctor", code=2)) == {"config": "failed"}


def test_wrong_keys_are_reported_with_their_source(tonnage, minio):
    result = (
        pointed_at(tonnage, minio).with_env(AWS_SECRET_ACCESS_KEY="not-the-secret").json("doctor", code=5)
    )
    assert checks(result)["store"] == "failed"
    assert "environment" in result["checks"][1]["detail"]
