"""Times tonnage alone on a directory store, where the traffic is as it reports it."""

import json
from pathlib import Path

from bench.process import Command, Word, run_timed
from bench.samples import Sample


def tonnage(store: Path, *words: Word) -> Sample:
    usage, output = run_timed(Command(["tonnage", "--json", "--store", store, *words]))
    reply = json.loads(output)
    traffic = {field: reply.get(field, 0) for field in ("sent_bytes", "received_bytes", "requests")}
    return Sample(**vars(usage), **traffic)
