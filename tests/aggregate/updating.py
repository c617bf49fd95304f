"""The run.h5 of a directory takes up what its records gain, and never loses what they lose."""
import json
import os
import random
import shutil

import h5py

import records
from damaged_records import damaged
from harness import output_of
from records import Binary, Record
from samples import HERE, SAMPLE, AggregateCase, sample_record


def unordered(report):
    """A report without what depends on the order of a merge: rows' numbers, and which entry MPI_Send has."""
    def plain(row):
        return json.dumps({key: value for key, value in row.items() if key.split("_")[-1] not in ("id", "offset")})
    return {key: sorted(map(plain, rows)) if rows and isinstance(rows, list) and isinstance(rows[0], dict) else rows
            for key, rows in report.items() if key != "run"}


class Updating(AggregateCase):
    def record_path(self, rank):
        return self.run_folder / f"records/rank-{rank}.rec"

    def result(self):
        return (self.run_folder / "run.h5").read_bytes()

    def names(self):
        return sorted(os.listdir(self.run_folder))

    def everything(self, run="run"):
        """Contexts and lines are not in the JSON report."""
        exports = [sorted(self.output("export", run, "--format=folded").splitlines()),
                   self.attempt("report", run, "--annotate").out]
        return unordered(self.report(run)), exports

    def finding_counts(self):
        return [(finding["kind"], finding["ranks"], finding["count"]) for finding in self.report()["findings"]]


class Losses(Updating):
    def test_no_command_replaces_the_result_after_a_loss(self):
        def flip(path):
            data = bytearray(path.read_bytes())
            data[len(data) // 3] ^= 1
            path.write_bytes(data)

        losses = {"purged": lambda path: path.unlink(), "emptied": lambda path: os.truncate(path, 0),
                  "cut": lambda path: os.truncate(path, 700), "flipped": flip,
                  "padded": lambda path: os.truncate(path, path.stat().st_size + 4096)}
        commands = [["report", "run"], ["export", "run", "--format=csv"], ["diff", "run", "run"], ["merge", "run"],
                    ["merge", "run", "-o", "run/run.h5"], ["merge", self.record_path(0), "-o", "run/run.h5"]]
        self.save_sample()
        self.mpigrind("merge", "run")
        before = self.result()
        for name, lose in losses.items():
            with self.subTest(name):
                lose(self.record_path(2))
                for command in commands:
                    self.mpigrind(*command)
                    self.assertTrue(self.result() == before, command)
                self.assertEqual(self.names(), ["records", "run.h5"])
                self.assertIn("what run.h5 had from them is kept", self.attempt("merge", "run").err)
                self.assertEqual(self.finding_counts(), [("InvalidRead", [0, 2], 6)])
                self.save_sample()

    def test_a_runs_own_exports_do_not_stand_in_for_its_records(self):
        self.save_sample()
        self.mpigrind("export", "run", "--format=callgrind", "-o", "run/callgrind.out")
        before = self.result()
        shutil.rmtree(self.run_folder / "records")
        self.mpigrind("merge", "run")
        self.assertEqual(self.finding_counts(), [("InvalidRead", [0, 2], 6)])
        self.assertTrue(self.result() == before)

    def test_a_lost_checkpoint_topology_or_child_is_kept(self):
        record = Record(0, 1)
        checkpoint = record.checkpoint((0x10, 20, 1, 1)).save(self.run_folder, ".checkpoint")
        record.save(self.run_folder)
        topology = self.run_folder / "records/topology-node0.xml"
        topology.write_text("<node0/>")
        for path in (checkpoint, topology, sample_record(0, 1).end().save(self.run_folder, ".77.rec")):
            self.mpigrind("merge", "run")
            before, content = self.result(), path.read_bytes()
            path.unlink()
            self.mpigrind("merge", "run")
            self.assertTrue(self.result() == before, path)
            path.write_bytes(content)

    def test_a_result_of_version_1_survives_a_purged_record(self):
        self.unpack_version_1()
        self.run_folder = self.folder / "srv/run"
        before = self.result()
        self.record_path(1).unlink()
        for command in (["report", "srv/run"], ["merge", "srv/run"]):
            self.mpigrind(*command)
            self.assertTrue(self.result() == before, command)


class LossesAndGains(Updating):
    def test_any_history_of_a_directory_gives_the_merge_of_each_ranks_longest_record(self):
        seeded, ranks = random.Random(5), 12
        whole = [sample_record(rank, ranks).end() for rank in range(ranks)]
        # Each step adds something that a report shows: a finding on even ranks, costs, traffic and the end.
        steps = [[start - records.HEAD_SIZE for kind, start, _ in records.chunks(record.bytes)
                  if kind in (records.PROFILE, records.MPI_CALLS, records.END)] + [len(record.bytes)]
                 for record in whole]
        for turn in range(6):
            for rank, record in enumerate(whole):
                action = seeded.choice(["grow", "grow", "purge", "damage", "rest"])
                path = self.record_path(rank)
                if action == "grow" and steps[rank]:
                    grown = Record(rank, ranks)
                    grown.bytes = record.bytes[:steps[rank].pop(0)]
                    grown.save(self.run_folder)
                    grown.save(self.folder / "best")
                elif action == "purge":
                    path.unlink(missing_ok=True)
                elif action == "damage" and path.exists():
                    path.write_bytes(damaged((self.folder / "best/records" / path.name).read_bytes(), seeded))
            self.mpigrind("merge" if turn % 2 else "report", "run")
            self.mpigrind("merge", "best", "-o", "best.h5")
            self.assertEqual(self.everything("run/run.h5"), self.everything("best.h5"), f"turn {turn}")
            self.assertEqual(self.names(), ["records", "run.h5"])

    def test_a_rank_that_both_lost_and_gained_has_all_its_findings_and_the_old_file_stays(self):
        child = Record(0, 1)
        child.finding(1, "InvalidFree", [child.module(1, SAMPLE)("solve")], "Invalid free()")
        child_path = child.end().save(self.run_folder, ".77.rec")
        record = sample_record(0, 1)
        record.save(self.run_folder)
        self.mpigrind("merge", "run")
        before = self.result()
        child_path.unlink()
        record.end().save(self.run_folder)
        self.assertIn("kept as run.h5.old", self.attempt("report", "run").err)
        self.assertCountEqual(self.finding_counts(), [("InvalidFree", [0], 1), ("InvalidRead", [0], 3)])
        self.assertTrue(self.report()["ranks"][0]["complete"])
        self.assertTrue((self.run_folder / "run.h5.old").read_bytes() == before)

    def test_a_finding_that_is_damaged_while_its_record_grows_is_kept(self):
        record = Record(0, 1)
        here = [record.module(1, SAMPLE)("solve")]
        record.finding(1, "InvalidFree", here, "Invalid free()")
        record.save(self.run_folder)
        self.mpigrind("merge", "run")
        record.bytes[-20] ^= 1
        record.finding(2, "InvalidRead", here, "Invalid read of size 8")
        record.end().save(self.run_folder)
        self.assertCountEqual(self.finding_counts(), [("InvalidFree", [0], 1), ("InvalidRead", [0], 1)])

    def test_a_record_that_is_in_the_middle_of_a_write_has_lost_nothing(self):
        record = sample_record(0, 1)
        record.save(self.run_folder)
        self.mpigrind("merge", "run")
        record.finding(2, "InvalidFree", [0x10], "Invalid free()")
        del record.end().bytes[-8:]
        record.save(self.run_folder)
        self.assertEqual((len(self.finding_counts()), self.names()), (2, ["records", "run.h5"]))

    def test_a_mended_record_is_taken_up(self):
        self.save_sample()
        os.truncate(self.record_path(2), 700)
        self.assertFalse(self.report()["ranks"][2]["complete"])
        self.save_sample()
        self.assertTrue(self.report()["ranks"][2]["complete"])
        self.assertEqual(self.names(), ["records", "run.h5"])

    def test_a_damaged_result_and_one_of_another_run_are_moved_aside(self):
        self.save_sample(1)
        self.mpigrind("merge", "run")
        first = self.result()
        record = Record(0, 1)
        record.bytes = bytearray(records.MAGIC)
        record.start_segment(start_ns=records.START_NS + 1)
        record.end().save(self.run_folder)
        self.assertEqual(self.finding_counts(), [])
        os.truncate(self.run_folder / "run.h5", 9000)
        self.assertIn("is damaged, so it was kept as run.h5.old.2", self.attempt("report", "run").err)
        self.assertEqual(self.names(), ["records", "run.h5", "run.h5.old", "run.h5.old.2"])
        self.assertTrue((self.run_folder / "run.h5.old").read_bytes() == first)

    def test_names_excerpts_and_topologies_outlast_their_files_while_records_grow(self):
        source, program = self.folder / "sample.c", self.folder / "sample"
        shutil.copy(HERE / "sample.c", source)
        output_of("cc", "-g", source, "-o", program)
        running = [sample_record(rank, 2, binary=Binary(program)) for rank in range(2)]
        for record in running:
            record.save(self.run_folder)
        topology = self.run_folder / "records/topology-node0.xml"
        topology.write_text("<node0/>")
        before = self.report()
        self.assertIn("grid[index]", before["findings"][0]["excerpt"])
        for path in (source, program, topology):
            path.unlink()
        for record in running:
            record.end().save(self.run_folder)
        after = self.report()
        self.assertEqual([rank["complete"] for rank in after["ranks"]], [True, True])
        self.assertEqual((after["findings"], after["functions"]), (before["findings"], before["functions"]))
        with h5py.File(self.run_folder / "run.h5") as run:
            self.assertEqual(run["topology/node0"][:].tobytes(), b"<node0/>")
