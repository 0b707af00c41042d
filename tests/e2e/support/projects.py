"""Config files, CI variables and the results of runs."""

import json
import time
from pathlib import Path

WRITES_A_FILE = 'echo "$MODEL $CONFIG" > "$OUT/model.pte"'


def write_config(directory, models=("m",), configs=None, **top_level):
    """JSON is YAML too."""
    models = models if isinstance(models, dict) else list(models)
    config = {"models": models, "configs": configs or {"c": {"run": WRITES_A_FILE}}, **top_level}
    (directory / "tonnage.yaml").write_text(json.dumps(config, indent=1))


def one_cell(directory, run=WRITES_A_FILE, **settings):
    """A project with only the cell m/c."""
    write_config(directory, configs={"c": {"run": run, **settings}})


def statuses(result):
    return {cell["name"]: cell["status"] for cell in result["cells"]}


def only_cell(result):
    (cell,) = result["cells"]
    return cell


def github(run=1, attempt=1, event="push", ref="refs/heads/main", **more):
    return {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_RUN_ID": run,
        "GITHUB_RUN_ATTEMPT": attempt,
        "GITHUB_EVENT_NAME": event,
        "GITHUB_REF": ref,
        "GITHUB_SHA": f"c{run}".ljust(40, "0"),
        **more,
    }


def pull_request(number, run=100, **more):
    return github(run, event="pull_request", ref=f"refs/pull/{number}/merge", **more)


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_alive(pid):
    try:
        return Path(f"/proc/{int(pid)}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
