"""Any damage to a record or a checkpoint is named, and costs only the chunks that it touched."""
import random
import re

import records
from records import Record
from samples import SAMPLE, AggregateCase, sample_record


def damaged(data, seeded):
    """The bytes with one stretch zeroed, flipped, dropped, repeated or added. Half lie on the edges of chunks."""
    edges = [start - records.HEAD_SIZE for _, start, _ in records.chunks(data)]
    while True:
        if seeded.random() < 0.5:
            first, end = sorted(seeded.sample([0, *edges, len(data)], 2))
        else:
            first = seeded.randrange(len(data))
            end = min(first + seeded.choice([1, 3, 8, 64, 512]), len(data))
        head, part, tail = data[:first], data[first:end], data[end:]
        result = seeded.choice([
            head + bytes(len(part)) + tail, head + bytes([part[0] ^ 1 << seeded.randrange(8)]) + data[first + 1:],
            head + tail if tail else data, head + part + part + tail, data + part, data + bytes(len(part)),
            head + seeded.randbytes(len(part)) + part + tail])
        if result != data:
            return result


class DamagedRecords(AggregateCase):
    def named_ranks(self):
        return {int(rank) for rank in re.findall(r"rank (\d+): ", self.attempt("merge", "run").err)}

    def test_every_kind_of_damage_is_named_and_invents_no_count(self):
        seeded, ranks = random.Random(3), 600
        for rank in range(ranks):
            record = sample_record(rank, ranks).end()
            record.bytes = damaged(record.bytes, seeded) if rank % 10 else record.bytes
            record.save(self.run_folder)
        self.assertEqual(self.named_ranks(), {rank for rank in range(ranks) if rank % 10})
        report = self.report()
        self.assertEqual([rank["complete"] for rank in report["ranks"]], [rank % 10 == 0 for rank in range(ranks)])
        calls = self.function(report, "smooth")["calls"]
        self.assertLessEqual({count and count / (rank + 1) for rank, count in enumerate(calls)}, {None, 0, 3})

    def test_every_kind_of_damage_to_a_checkpoint_is_named(self):
        seeded, ranks = random.Random(4), 200
        for rank in range(ranks):
            record = Record(rank, ranks)
            checkpoint = record.checkpoint((0x10, 20, 1, 1))
            edges = [start - records.HEAD_SIZE for _, start, _ in records.chunks(checkpoint.bytes)]
            if rank:
                checkpoint.bytes = checkpoint.bytes[:edges[rank - 1]] if rank <= len(edges) else \
                    damaged(checkpoint.bytes, seeded)
            checkpoint.save(self.run_folder, ".checkpoint")
            record.save(self.run_folder)
        self.assertEqual(self.named_ranks(), set(range(1, ranks)))

    def test_findings_after_a_damaged_stretch_are_kept(self):
        edits = [lambda data, at: data[:at] + bytes(300) + data[at + 300:],
                 lambda data, at: data[:at] + data[at + 301:],
                 lambda data, at: data[:at] + b"odd" + data[at:], lambda data, at: bytes(60) + data[60:],
                 lambda data, at: data + data, lambda data, at: data.replace(b"MPIGREC2", b"MPIGREC1")]
        for rank, edit in enumerate(edits):
            record = Record(rank, len(edits))
            here = [record.module(1, SAMPLE)("solve")]
            filler = len(record.bytes)
            record.properties(filler="x" * 400)
            record.finding(1, "InvalidFree", here, "Invalid free()")
            record.bytes = edit(record.end().bytes, filler)
            record.save(self.run_folder)
        self.assertEqual(self.named_ranks(), set(range(len(edits))))
        self.assertEqual([(f["stack"][0]["function"], f["count"]) for f in self.report()["findings"]],
                         [("solve", len(edits))])

    def test_a_segment_that_lost_its_start_does_not_replace_the_findings_before_it(self):
        record = Record(0, 1)
        record.finding(1, "InvalidFree", [0x10], "Invalid free()")
        start = len(record.end().bytes)
        record.start_segment(start_ns=records.START_NS + 1)
        record.finding(1, "InvalidRead", [0x20], "Invalid read of size 8")
        record.end().bytes[start] ^= 4
        record.save(self.run_folder)
        self.assertCountEqual([f["kind"] for f in self.report()["findings"]], ["InvalidFree", "InvalidRead"])

    def test_a_block_of_another_ranks_record_is_named(self):
        record, other = Record(0, 1), Record(0, 1)
        other.start_ns += 1
        other.finding(1, "InvalidFree", [0x10], "Invalid free()")
        record.bytes += other.bytes[len(record.bytes):]
        record.end().save(self.run_folder)
        self.assertEqual((self.named_ranks(), self.report()["findings"]), ({0}, []))
