"""Runs with every kind of result, and with hostile text, for the tests of each way to report them."""

from support.projects import WRITES_A_FILE, github, pull_request, write_config

EXPORT = (
    "echo ::group::Lower; echo PEAK: 7; echo ::endgroup::; "
    'test -z "${FAIL:-}" || { echo loading; echo "ValueError: $FAIL"; exit 1; }; '
    'head -c "${SIZE:-2000}" /dev/urandom > "$OUT/model.pte"'
)
HOSTILE_NAME = (
    "::error::x </script><script>alert(1)</script><!-- <img src=x onerror=alert(1)> "
    "&amp; \"' ]]> | `c` [l](u) http://a.test www.a.test ##[error]y %0A \uffff"
)
HOSTILE_LOG = (
    b"::error::first\n \t::warning::second\nbar\r::notice::third\nsee ##[error]fourth\n"
    b"::stop-commands::mine\n```\n</pre></noscript></script><svg onload=alert(1)>\n\x00\x01\xff\n"
    b"ValueError: <b>]]></b> ##[error]100%0A http://a.test\n::error::unfinished"
)


def mixed_run(tonnage):
    """Run 1, with the config `c` of each model."""
    models = ["passes", "fails", "fails2", "large", "warned", "skipped", "lost"]
    overrides = [
        {"model": "fails*", "env": {"FAIL": "bad shape"}},
        {"model": "large", "budget": {"size": "1kB"}},
        {"model": "warned", "budget": {"size": {"warn": "1kB"}}},
        {"model": "skipped", "skip": "too large"},
    ]
    config = {"run": EXPORT, "budget": {"time": "10m", "metrics": {"PEAK": 9}}}
    write_config(tonnage.cwd, models, {"c": config}, overrides=overrides)
    job = tonnage.with_env(**github())
    job("plan")
    job("run", "--models", ",".join(models[:5]), code=1)
    return job


def changed_run(tonnage, **variables):
    """A pull request that leaves one model alone, grows one, and makes one less accurate."""
    config = {
        "run": 'head -c "${SIZE:-1000}" /dev/zero > "$OUT/model.bin"',
        "check": 'echo "accuracy=${ACCURACY:-0.91}" > "$METRICS"',
        "budget": {"metrics": {"accuracy": {"max_drop": 0.005}}},
    }
    write_config(tonnage.cwd, ["same", "grown", "worse"], {"c": config})
    tonnage.with_env(**github())("run")
    models = {"same": None, "grown": {"env": {"SIZE": 2400}}, "worse": {"env": {"ACCURACY": 0.8}}}
    write_config(tonnage.cwd, models, {"c": config})
    job = tonnage.with_env(**pull_request(7, **variables))
    job("run", code=3)
    return job


def hostile_run(tonnage):
    """Returns the job, and what `run` printed."""
    (tonnage.cwd / "log").write_bytes(HOSTILE_LOG)
    good = f'echo "::group::$MODEL"; {WRITES_A_FILE}; touch "$OUT/<img src=x onerror=alert(1)>"'
    configs = {"__proto__": {"run": good}, "<b>": {"run": "cat log; false"}}
    write_config(tonnage.cwd, [HOSTILE_NAME], configs)
    job = tonnage.with_env(**github(), TONNAGE_RUN="</title><i>##[error]", TONNAGE_RUNNER="<u>&")
    return job, job("run", code=1)
