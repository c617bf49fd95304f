"""A benchmark, not a test: merges many ranks shaped like those of a real run, beside gzip -1 over the same records.

usage: MPIGRIND=build/bin/mpigrind /usr/bin/python3 scale.py RUN_DIRECTORY SCRATCH_FOLDER RANKS...
"""
import os
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import records

# By chunk type: the words before a row's numbers, its other numbers, and its costs for each event.
ROWS = {records.FUNCTIONS: (1, 1, 2), records.EDGES: (2, 1, 1), records.CONTEXTS: (2, 1, 1),
        records.INSTRUCTIONS: (1, 0, 1), records.DATA: (2, 0, 1), records.MPI_CALLS: (2, 4, 0)}


def chunks(data):
    """Each one's type, and the offset and size of its payload."""
    offset = len(records.MAGIC)
    while offset < len(data):
        kind, size = struct.unpack_from("<II", data, offset)
        yield kind, offset + 8, size
        offset += 8 + size + -size % 8


def variant(model, rank, ranks, seeded):
    """The model as another rank, whose counts differ by up to 5% and whose neighbours are its own."""
    data, events = bytearray(model), 0
    for kind, start, size in chunks(model):
        if kind == records.PROCESS:
            struct.pack_into("<ii", data, start, rank, ranks)
        elif kind == records.PROPERTY and model.startswith(b"events\0", start):
            events = len(model[start:start + size].split())
        elif kind == records.MPI_MESSAGES:
            targets = np.frombuffer(data, np.uint64, size // 8, start)[::3]
            targets[:] = (targets + rank + 1) % ranks
        elif kind in ROWS:
            keys, fixed, per_event = ROWS[kind]
            rows = np.frombuffer(data, np.uint64, size // 8, start).reshape(-1, keys + fixed + per_event * events)
            rows[:, keys:] += (rows[:, keys:] * seeded.uniform(0, 0.05, (len(rows), 1))).astype(np.uint64)
    return data


def measure(title, *command):
    started = time.monotonic()
    # GNU time starts the command afresh, so its peak memory does not include this script's.
    errors = subprocess.run(["time", "-f", "%U %S %M", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                            check=True).stderr
    user, system, peak = map(float, errors.splitlines()[-1].split())
    print(f"  {title:16} {user + system:8.2f} s of CPU {time.monotonic() - started:8.2f} s {peak / 1024:6.0f} MiB",
          flush=True)


def main():
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    mpigrind = os.environ.get("MPIGRIND", "mpigrind")
    models = [path.read_bytes() for path in sorted(Path(sys.argv[1]).glob("records/*.rec"))]
    for ranks in map(int, sys.argv[3:]):
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as run:
            seeded = np.random.default_rng(1)
            paths = [Path(run, f"records/rank-{rank}.rec") for rank in range(ranks)]
            paths[0].parent.mkdir()
            size = sum(path.write_bytes(variant(models[rank % len(models)], rank, ranks, seeded))
                       for rank, path in enumerate(paths))
            print(f"{ranks} ranks, {size >> 20} MiB of records")
            measure("gzip -1", "gzip", "-1cr", paths[0].parent)
            measure("merge", mpigrind, "merge", run)
            measure("report", mpigrind, "report", f"{run}/run.h5")
            measure("report --rank=7", mpigrind, "report", f"{run}/run.h5", "--rank=7")
            measure("report --html", mpigrind, "report", f"{run}/run.h5", f"--html={sys.argv[2]}/{ranks}-ranks.html")
            print(f"  run.h5 has {Path(run, 'run.h5').stat().st_size >> 20} MiB")


if __name__ == "__main__":
    main()
