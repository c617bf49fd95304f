"""A merge in groups gives the file of a serial merge. tests/mpi/merge_tree.py has real ranks merge the groups."""
import random

import records
from harness import SEED
from harness.results import assert_is_serial_merge
from records import Record
from samples import MARKS, SAMPLE, AggregateCase, sample_record


class Groups(AggregateCase):
    def assert_joins(self, size, joined):
        job = self.mpigrind("merge", "run", "-v", f"--merge-group={size}", "-o", "tree.h5")
        if joined:
            self.assertIn(f"joined the results of {joined} groups", job.err)
        else:
            self.assertNotIn("joined", job.err)
        assert_is_serial_merge(self, "tree.h5", "run")
        return job

    def test_ranks_that_fail_are_damaged_or_leave_nothing(self):
        for rank in set(range(12)) - {0, 6, 7, 8}:
            record = sample_record(rank, 12)
            at = record.module(7, SAMPLE, path=f"/node{rank}/sample") if rank > 2 else record.module(7, SAMPLE)
            if rank in (3, 4, 10):
                record.failure(rank, [at("solve"), at("main")][:rank - 3], "SIGSEGV at address 0x0")
            record.finding(2, "InvalidFree", [at("solve") + rank // 5], "Invalid free()", freed=[at("main")])
            record.end(signal=11 if rank in (3, 4, 10) else 0)
            record.bytes = record.bytes[:-60] if rank == 5 else record.bytes
            record.save(self.run_folder)
        sample_record(9, 12).end().save(self.run_folder, ".77.rec")
        sample_record(4, 5).end().save(self.run_folder / "job-1")
        for size, joined in (3, "3 of 4"), (5, "3 of 3"), (1, "8 of 12"):
            self.assertEqual(self.assert_joins(size, joined).err.count("rank 5: run/records/rank-5.rec is cut"), 1)

    def test_random_ranks_with_their_own_functions_events_and_many_chunks(self):
        seeded = random.Random(SEED)
        for rank in range(40):
            events = ["Ir"] + seeded.sample(["Dr", "Dw", "Bc"], min(rank // 7, 3))
            record = Record(rank, 40, " ".join(events))
            for thread in range(2):
                record.profile(thread)
                rows = [(1 + seeded.randrange(500 + 8 * rank), 1, *(seeded.getrandbits(50) for _ in events))
                        for _ in range(400)]
                record.rows(records.FUNCTIONS, *[row + row[2:] for row in rows])
                record.rows(records.CONTEXTS, *[(seeded.randint(0, number), *row) for number, row in enumerate(rows)])
            record.end().save(self.run_folder)
        self.assert_joins(23, "2 of 2")

    def test_a_line_whose_function_only_an_earlier_group_has_called(self):
        for rank in range(2):
            record = Record(rank, 2)
            at = record.module(1, SAMPLE)
            record.profile()
            record.rows(records.FUNCTIONS, (at("main" if rank else "solve"), 1, 5, 5))
            record.rows(records.INSTRUCTIONS, (at(MARKS["iterate"][0]), 5))
            record.end().save(self.run_folder)
        self.assert_joins(1, "2 of 2")

    def save_with_a_lost_binary(self, *names):
        """Each rank has a finding at the same two places, and records the names that are given for it."""
        for rank, recorded in enumerate(names):
            record = Record(rank, len(names))
            record.chunk(records.MODULE, b"\1" + bytes(55) + records.text("/no/such/binary"))
            places = [1 << 48 | 0x10, 1 << 48 | 0x20]
            for place, name in zip(places, recorded):
                if name:
                    record.frames(place, (name, "gone.c", 3))
            for number, place in enumerate(places[:len(recorded)]):
                record.finding(number + 1, "InvalidFree", [place], "Invalid free()")
            record.end().save(self.run_folder)

    def test_a_group_that_lacks_names_from_an_earlier_one_is_read_again(self):
        self.save_with_a_lost_binary(["first"], [None], ["first"])
        self.assert_joins(1, "2 of 3")

    def test_the_merge_starts_again_if_such_a_group_has_changed_a_name(self):
        self.save_with_a_lost_binary([None, "second"], [None, "second"], [None], ["first", None])
        self.assert_joins(2, None)
