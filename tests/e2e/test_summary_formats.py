"""`summary` as Markdown, JUnit XML and benchmark records, read back by parsers of those formats."""

import json
import subprocess
from xml.etree import ElementTree

from support.programs import require_program
from support.projects import github, one_cell
from support.showcase import HOSTILE_NAME, hostile_run, mixed_run


def test_junit_has_a_case_for_each_cell(tonnage):
    suites = ElementTree.fromstring(
        mixed_run(tonnage)("summary", "--format", "junit", "--check", code=1).stdout
    )
    (suite,) = suites
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["7", "3", "1", "1"]
    verdicts = {
        case.get("name"): [(node.tag, node.get("type")) for node in case if node.tag != "properties"]
        for case in suite
    }
    assert verdicts == {
        "passes/c": [],
        "fails/c": [("failure", "python_exception")],
        "fails2/c": [("failure", "python_exception")],
        "large/c": [("failure", "over_budget")],
        "warned/c": [("system-out", None)],
        "skipped/c": [("skipped", None)],
        "lost/c": [("error", "missing")],
    }
    assert "loading\nValueError: bad shape" in suite.find("*/failure").text
    assert suite.find("*/skipped").get("message") == "too large"
    assert suite[0].find("*/property[@name='bytes']").get("value") == "2000"


def test_junit_tells_runner_classes_apart(tonnage, tmp_path):
    one_cell(tmp_path)
    job = tonnage.with_env(**github())
    for runner in ("arm", "x86"):
        job("run", "--runner", runner)
    (suite,) = ElementTree.fromstring(job("summary", "--format", "junit").stdout)
    assert [case.get("name") for case in suite] == ["m/c on arm", "m/c on x86"]


def test_benchmark_records(tonnage):
    job = mixed_run(tonnage)
    records = json.loads(job("summary", "--format", "benchmark-v3", "--benchmark", "Exports").stdout)
    metrics = {}
    for record in records:
        metrics.setdefault(record["model"]["name"], {})[record["metric"]["name"]] = record["metric"]
        assert (record["benchmark"]["name"], record["model"]["backend"]) == ("Exports", "c")
        assert all(isinstance(value, str) for value in record["benchmark"]["extra_info"].values())
        assert record["runners"][0]["name"]
    passes = metrics["passes"]
    assert passes["export_time(s)"]["benchmark_values"] == [job.json("summary")["cells"][0]["seconds"]]
    assert passes["export_time(s)"]["target_value"] == 600
    assert passes["output_size(MB)"]["benchmark_values"] == [0.002]
    assert passes["PEAK"]["benchmark_values"] == [7]
    assert "export_time.Lower(s)" in passes
    assert list(metrics["fails"]) == list(metrics["lost"]) == ["FAILURE_REPORT"]
    assert "skipped" not in metrics


def test_a_cached_cell_reports_no_time(tonnage, tmp_path):
    one_cell(tmp_path, cache={"inputs": ["tonnage.yaml"], "fingerprint": []})
    for _ in range(2):
        tonnage("run")
    records = json.loads(tonnage("summary", "--format", "benchmark-v3").stdout)
    assert [record["metric"]["name"] for record in records] == ["output_size(MB)", "sent_size(MB)"]


def test_hostile_text_stays_text_in_xml_and_json(tonnage):
    job, _ = hostile_run(tonnage)
    (suite,) = ElementTree.fromstring(job("summary", "--format", "junit").stdout)
    assert {node.tag for node in suite.iter()} == {
        "testsuite",
        "testcase",
        "properties",
        "property",
        "failure",
    }
    assert "</script><script>alert(1)</script><!-- <img src=x onerror=alert(1)> &amp; \"' ]]>" in suite[
        0
    ].get("name")
    assert "<b>]]></b>" in suite.find("*/failure").text
    records = json.loads(job("summary", "--format", "benchmark-v3").stdout)
    assert {record["model"]["name"] for record in records} == {HOSTILE_NAME}


def test_hostile_text_stays_text_in_githubs_markdown(tonnage):
    require_program("cmark-gfm")
    job, _ = hostile_run(tonnage)
    markdown = job("summary", "--format", "markdown").stdout
    parser = ["cmark-gfm", "--to", "xml", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    # The parser's own XML could not hold that character.
    parsed = subprocess.check_output(parser, input=markdown.replace("\uffff", "").encode())
    kinds = [node.tag.partition("}")[2] for node in ElementTree.fromstring(parsed).iter()]
    plain = {"document", "heading", "paragraph", "text", "code_block"}
    assert set(kinds) == plain | {"table", "table_header", "table_row", "table_cell"}
    assert (kinds.count("code_block"), kinds.count("table_row")) == (1, 2)
