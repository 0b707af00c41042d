"""tonnage.schema.json, held to what the binary accepts."""

import json
import re
from typing import ClassVar

import pytest
import yaml
from jsonschema import Draft201909Validator
from support.binary import REPOSITORY
from support.pages import BLOCKS

SCHEMA = json.loads((REPOSITORY / "tonnage.schema.json").read_text())
VALIDATOR = Draft201909Validator(SCHEMA)


class EditorLoader(yaml.SafeLoader):
    """Reads `off` and `no` as text, as YAML 1.2 and editors do."""

    bool_values: ClassVar = {word: word for word in ("yes", "no", "on", "off")} | {
        "true": True,
        "false": False,
    }


def verdicts(tonnage, text):
    """Whether the binary accepts the file, and whether the schema does."""
    (tonnage.cwd / "tonnage.yaml").write_text(text)
    code = tonnage("plan", code=None).returncode
    assert code in (0, 2)
    return code == 0, VALIDATOR.is_valid(yaml.load(text, EditorLoader))


def with_a_cell(config):
    return {"models": ["m"], "configs": {"c": {"run": "x"}}} | config


# Each map whose keys are fixed: where it stands in a file, with HERE for its members, and in the schema.
SETTINGS = "$defs/settings/properties"
LEVELS, BOUNDS = "$defs/levels/properties", "$defs/bounds/properties"
MAPS = {
    "HERE": ["properties", SETTINGS],
    "configs: {c: {run: x}, d: {models: none, HERE}}": ["$defs/config/properties", SETTINGS],
    "overrides: [{model: none, HERE}]": ["$defs/override/properties", SETTINGS],
    "failures: {HERE}": ["properties/failures/properties"],
    "failures: {patterns: [{cause: a, match: b, HERE}]}": ["$defs/pattern/properties"],
    "requires: {HERE}": [f"{SETTINGS}/requires/properties"],
    "buffer: {HERE}": [f"{SETTINGS}/buffer/properties"],
    "cache: {fingerprint: [], HERE}": ["$defs/cache/properties"],
    "budget: {HERE}": ["$defs/budget/properties"],
    "budget: {time: {HERE}}": [LEVELS, BOUNDS],
    "budget: {size: {HERE}}": [LEVELS, BOUNDS],
    "budget: {metrics: {M: {HERE}}}": [LEVELS, BOUNDS],
    "budget: {size: {warn: {HERE}}}": [BOUNDS],
    "budget: {metrics: {M: {fail: {HERE}}}}": [BOUNDS],
}
VALUES = [
    *(None, True, False, 0, 11, -1, 2.5, "", "3", "two words", "a,b", "no", "off", "none", "auto"),
    *("1h30m", "20 minutes", "0s", "2 weeks", "48GiB", "2G", [], ["A"], ["A-"], [["A"]]),
    *({}, {"A": 1}, {"A": None}, {"OUT": "x"}, {"a/b": {}}),
]


def properties(pointers):
    found = {}
    for pointer in pointers:
        part = SCHEMA
        for name in pointer.split("/"):
            part = part[name]
        found |= part
    return found


def file_with(place, key, value):
    # PyYAML lets the last of two equal keys win, and the binary never sees both.
    config = yaml.safe_load(place.replace("HERE", f"{key}: {json.dumps(value)}"))
    return json.dumps(with_a_cell(config))


def test_the_schema_is_one():
    Draft201909Validator.check_schema(SCHEMA)


@pytest.mark.parametrize("place", MAPS)
def test_both_know_the_same_keys_and_each_is_described(tonnage, place):
    assert verdicts(tonnage, file_with(place, "zzzzzzzzzzzz", 1)) == (False, False)
    hint = tonnage.json("plan", code=2)["error"]["hint"]
    shown, more = re.fullmatch(r"choose from (.*?)(?:,? and (\d+) more)?", hint).groups("0")
    described = {key for key, value in properties(MAPS[place]).items() if value["description"]}
    assert set(shown.split(", ")) <= described
    assert len(described) == len(shown.split(", ")) + int(more)


@pytest.mark.parametrize("place", MAPS)
def test_both_accept_the_same_values(tonnage, place):
    values = [*VALUES, *(["+2%", "2%", "-2%", "+%"] if "budget" in place else [])]
    keys = properties(MAPS[place] if place == "HERE" else MAPS[place][:1])
    for key in keys.keys() - {"configs", "needs"} if place == "HERE" else keys:
        outcomes = {json.dumps(value): verdicts(tonnage, file_with(place, key, value)) for value in values}
        assert {value: pair for value, pair in outcomes.items() if pair[0] != pair[1]} == {}, key
        assert set(outcomes.values()) == {(True, True), (False, False)}, key


@pytest.mark.parametrize(
    ("config", "is_good"),
    [
        ({"configs": {"c": None}, "run": "x"}, True),
        ({"configs": {"c": {"run": "x", "timeout": 20}}}, False),
        ({"configs": {"a/b": {"run": "x"}}}, False),
        ({"configs": {}}, False),
        ({"overrides": [{"runner_class": "linux-*", "budget": "1m"}]}, True),
        ({"overrides": [{"runner_class": "linux-*", "skip": "slow"}]}, False),
        ({"overrides": [{"runner_class": "linux-*", "runner": "gpu"}]}, False),
        ({"overrides": [{"runner_class": "linux-*", "needs": []}]}, False),
        ({"models": {"m": {"timeout": "1h"}, "n": None}}, True),
        ({"models": {"m": {"except": "n"}}}, False),
        ({"configs": {"a": {"run": "x"}, "b": {"run": "x", "needs": ["a"]}}}, True),
        ({"configs": {"a": {"run": "x", "needs": {"b": 1}}}}, False),
        ({"configs": {"a": {"run": "x", "matrix": {"n": [1, 2]}, "exclude": [{"n": 1}]}}}, True),
        ({"configs": {"a": {"run": "x", "matrix": {"path": [1, 2]}}}}, False),
        ({"budget": {"size": {"max": "2GB", "max_rise": "+10MB", "warn": "+1%"}, "time": "+30s"}}, True),
        ({"budget": {"memory": {"warn": {"min": "1GB"}}}}, False),
        ({"budget": {"metrics": {"M": "+5"}}}, False),
        ({"accept": {"size": "2GB", "accuracy": 0.9}}, True),
        ({"accept": {"size": 2}}, False),
        ({"cache": {"inputs": ["a"]}}, False),
        ({"failures": {"patterns": [{"cause": "a"}]}}, False),
    ],
)
def test_both_judge_combinations_alike(tonnage, config, is_good):
    assert verdicts(tonnage, json.dumps(with_a_cell(config))) == (is_good, is_good)


@pytest.mark.parametrize(
    "path", sorted(REPOSITORY.glob("examples/**/tonnage.yaml")), ids=lambda path: path.parent.name
)
def test_both_accept_the_examples(tonnage, path):
    assert verdicts(tonnage, path.read_text()) == (True, True)


def test_both_accept_what_init_writes_and_suggests(tonnage, tmp_path):
    tonnage("init")
    written = (tmp_path / "tonnage.yaml").read_text()
    assert verdicts(tonnage, written) == (True, True)
    uncommented = re.sub(r"^( *)# (?=[a-z]+:|  [a-z]+:|  - )", r"\1", written, flags=re.M)
    assert {"store", "overrides"} <= yaml.safe_load(uncommented).keys()
    assert verdicts(tonnage, uncommented) == (True, True)


def shows_a_config(block):
    """Rather than a workflow. One known key is enough, so that a misspelt one beside it shows."""
    config = yaml.safe_load(block.text) if block.language == "yaml" else None
    return isinstance(config, dict) and config.keys() & properties(MAPS["HERE"]).keys() - {"env", "run"}


@pytest.mark.parametrize("block", list(filter(shows_a_config, BLOCKS)), ids=str)
def test_both_accept_what_the_docs_show(tonnage, block):
    missing = {key: value for key, value in with_a_cell({}).items() if key not in yaml.safe_load(block.text)}
    text = block.text + (yaml.safe_dump(missing) if missing else "")
    assert verdicts(tonnage, text) == (True, True)
