"""What the aggregator's tests share: a small made-up job, and ways to run the commands that read it."""
import os
import tarfile
from pathlib import Path

import records
from harness import BUILD, MPIGRIND, Case
from records import Binary, Record

HERE = Path(__file__).resolve().parent
SAMPLE = Binary(BUILD / "tests/aggregate/sample")
MARKS = {mark: SAMPLE.marked(HERE / "sample.c", mark) for mark in ("read", "allocate", "iterate", "set up", "run")}
LINES = {mark: line for mark, (_, line) in MARKS.items()}
EVENTS = "Ir Dr D1mr SpLoss1"
HOSTILE = "</script><img src=x onerror=alert(1)>\"&';,\x1b[2J\n=1+1 \u65e5\u672c"


def sample_record(rank, world_size, scale=1, binary=SAMPLE, sender="MPI_Send", model="D1 32768,8,64"):
    """main > solve > smooth, and main > MPI_Send. Rank R calls smooth 3(R + 1) times; even ranks read past a block."""
    record = Record(rank, world_size, EVENTS)
    record.properties(cache_model=model)
    at = record.module(1 + rank % 3, binary)
    mark = {name: at(address) for name, (address, _) in MARKS.items()}
    send = 0x7000 + rank % 2  # one name for two entries, as with two bindings
    record.name(send, sender)
    if rank % 2 == 0:
        record.finding(1, "InvalidRead", [mark["read"], mark["iterate"], mark["run"], at("_start")],
                       "Invalid read of size 8", f"Address 0x{rank}0 is 0 bytes after a block of size 32 alloc'd",
                       allocated=[mark["allocate"], mark["set up"]])
        record.rows(records.FINDING_COUNT, (1, 3))
    calls = 3 * (rank + 1)
    hot = (1000 * (rank + 1) * scale, 200, 100, 100 * 60)
    solve, main, nothing = (30, 4, 0, 0), (10, 2, 0, 0), (0, 0, 0, 0)
    below_main = tuple(map(sum, zip(hot, solve)))
    record.profile()
    record.rows(records.FUNCTIONS, (at("main"), 1, *main, *map(sum, zip(main, below_main))),
                (at("solve"), 1, *solve, *below_main), (at("smooth"), calls, *hot, *hot), (send, 5, *nothing, *nothing))
    record.rows(records.EDGES, (at("main"), at("solve"), 1, *below_main), (at("solve"), at("smooth"), calls, *hot),
                (at("main"), send, 5, *nothing))
    record.rows(records.CONTEXTS, (0, at("main"), 1, *main), (1, at("solve"), 1, *solve),
                (2, at("smooth"), calls, *hot), (1, send, 5, *nothing))
    record.rows(records.INSTRUCTIONS, (mark["read"], *hot), (mark["iterate"], *solve), (mark["run"], *main))
    record.rows(records.DATA, (0, mark["allocate"], 0, 150, 90, 5400), (1, at("table") + 8, 0, 50, 10, 600))
    record.rows(records.MPI_CALLS, (send, mark["run"], 5, 400 * (rank + 1), 0, 10**7 * (rank + 1)))
    record.rows(records.MPI_MESSAGES, ((rank + 1) % world_size, 5, 400 * (rank + 1)))
    record.rows(records.MPI_SIZES, ((80 * (rank + 1)).bit_length(), 5))
    return record


class AggregateCase(Case):
    folder_prefix = "two words \u00e9 "
    decoding_errors = "strict"

    def setUp(self):
        super().setUp()
        self.environment.update(COLUMNS=None, NO_COLOR=None)
        self.run_folder = self.folder / "run"

    def save_sample(self, ranks=3, name="run", **options):
        for rank in range(ranks):
            sample_record(rank, ranks, **options).end().save(self.folder / name)

    def unpack_version_1(self):
        """Makes srv/run, a run directory of format version 1: see version_1.py."""
        with tarfile.open(HERE / "version-1-run.tar.xz") as archive:
            for member in archive:
                member.uid, member.gid = os.geteuid(), os.getegid()
                archive.extract(member, self.folder, numeric_owner=True)

    def attempt(self, *words, **how):
        return self.start(MPIGRIND, *words, **how).wait()

    def output(self, *words, **how):
        return self.mpigrind(*words, **how).out

    def refusal(self, *words, **how):
        job = self.mpigrind(*words, status=125, **how)
        self.assertEqual(len(job.err.splitlines()), 1, job.err)
        return job.err

    def function(self, report, name):
        (found,) = [function for function in report["functions"] if function["name"] == name]
        return found
