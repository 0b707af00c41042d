"""Times tonnage beside its peers. Tables go to stdout, progress to stderr, and raw JSON to build/bench/."""

import argparse
import json
import os
import re
import signal
import sys
import time
from typing import Any

from bench import machine, report
from bench.catalog import GROUPS, SMOKE_PEERS, SMOKE_SUITES, SUITES, run_suite
from bench.process import BenchError
from bench.settings import GIB, MIB, OUTPUT, Settings

SMALLEST_SIZE = 16 * MIB
ALL_PEERS = list(dict.fromkeys(peer for suite in SUITES.values() for peer in suite.peers))


def parse_size(text: str) -> int:
    match = re.fullmatch(r"(\d+)([MG])iB", text)
    if not match or (size := int(match[1]) * {"M": MIB, "G": GIB}[match[2]]) < SMALLEST_SIZE:
        raise argparse.ArgumentTypeError(f"write it as 64MiB or 1GiB, and at least {SMALLEST_SIZE // MIB}MiB")
    return size


def parse_plan() -> dict[str, Settings]:
    """The suites to run, each with its settings."""
    known_suites = [*SUITES, *GROUPS]
    parser = argparse.ArgumentParser(prog="scripts/dev bench", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", metavar="SUITE", help=f"{', '.join(known_suites)}; all by default"
    )
    parser.add_argument("--smoke", action="store_true", help="a quick check that the harness works")
    parser.add_argument(
        "--size", type=parse_size, help="of the model, 1GiB by default; the rest scales with it"
    )
    parser.add_argument("--rounds", type=int, choices=range(1, 100), metavar="N", help="for every suite")
    parser.add_argument(
        "--peers", type=lambda text: text.split(","), metavar="A,B", help=", ".join(ALL_PEERS)
    )
    args = parser.parse_args()

    names = args.suites or (SMOKE_SUITES if args.smoke else list(SUITES))
    peers = args.peers or (SMOKE_PEERS if args.smoke else ALL_PEERS)
    for kind, given, known in (("suite", names, known_suites), ("peer", peers, ALL_PEERS)):
        if unknown := [word for word in given if word not in known]:
            parser.error(f"there is no {kind} named {unknown[0]}; choose from {', '.join(known)}")

    plan = {}
    for name in (member for word in names for member in GROUPS.get(word, [word])):
        if chosen := [peer for peer in SUITES[name].peers if peer in peers]:
            plan[name] = Settings(
                size=args.size or (SMALLEST_SIZE if args.smoke else GIB),
                rounds=args.rounds or (1 if args.smoke else SUITES[name].rounds),
                peers=chosen,
                smoke=args.smoke,
            )
    if not plan:
        parser.error("none of those peers takes part in those suites")
    return plan


def run_plan(plan: dict[str, Settings]) -> None:
    needed = (program for name in plan for program in (*plan[name].peers, *SUITES[name].programs))
    hardware, versions = machine.hardware(), machine.versions(dict.fromkeys(needed))
    results: dict[str, Any] = {"hardware": hardware, "versions": versions, "suites": {}}
    OUTPUT.mkdir(parents=True, exist_ok=True)
    path = OUTPUT / time.strftime("%Y%m%dT%H%M%SZ.json", time.gmtime())

    print(f"# Benchmarks\n\n{hardware}.\n\n{', '.join(map(' '.join, versions.items()))}.", flush=True)
    for name, settings in plan.items():
        print(f"{name}:", file=sys.stderr)
        began = time.monotonic()
        outcome = run_suite(name, settings)
        took = report.seconds(time.monotonic() - began)
        arguments = f"{name} --size {settings.size // MIB}MiB --rounds {settings.rounds}"
        print(f"\n{outcome}\n\n`{arguments}` took {took}.", flush=True)
        # Written after each suite, so that a later failure loses nothing.
        results["suites"][name] = {**vars(settings), "samples": outcome.samples.raw()}
        path.write_text(json.dumps(results, indent=1))
    print(f"the samples are in {path}", file=sys.stderr)


def main() -> None:
    os.environ.update(
        HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_UPDATE_CHECK="1", ORT_DISABLE_TELEMETRY="1"
    )
    # Unwinding is what stops the servers and removes the namespaces.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        run_plan(parse_plan())
    except BenchError as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
