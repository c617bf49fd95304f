"""Merging gives exactly what the records hold, and survives records that are cut or damaged."""
import collections
import gzip
import os
import random
import re
import resource
import shutil
import signal

import h5py

import records
from harness import BUILD, QUICK_MPI, output_of
from records import Binary, Record
from samples import HERE, LINES, SAMPLE, AggregateCase, sample_record


def ledger_by_rank(run, group):
    starts, rows, values = (run[group][name][:] for name in ("rank_start", "entry_row", "entry_value"))
    return [{int(rows[i]): values[i].tolist() for i in range(first, end)} for first, end in zip(starts, starts[1:])]


class Sums(AggregateCase):
    def test_the_json_report_holds_what_the_records_do(self):
        self.save_sample()
        report = self.report()
        self.assertEqual([(r["rank"], r["host"], r["pid"], r["complete"]) for r in report["ranks"]],
                         [(0, "node0", 1000, True), (1, "node0", 1001, True), (2, "node1", 1002, True)])
        smooth = self.function(report, "smooth")
        self.assertEqual((smooth["file"], smooth["object"], smooth["calls"], smooth["self"]["Ir"]),
                         ("sample.c", "sample", [3, 6, 9], [1000, 2000, 3000]))
        self.assertEqual(self.function(report, "main")["inclusive"]["Ir"], [1040, 2040, 3040])
        self.assertEqual({(e["caller"], e["callee"], *e["calls"]) for e in report["edges"]},
                         {("main", "solve", 1, 1, 1), ("solve", "smooth", 3, 6, 9), ("main", "MPI_Send", 5, 5, 5)})
        self.assertEqual({d["name"]: d["events"]["D1mr"] for d in report["data"]},
                         {f"sample.c:{LINES['allocate']}": [90] * 3, "table": [10] * 3})
        self.assertCountEqual([(m["from"], m["to"], m["count"], m["bytes"]) for m in report["messages"]],
                              [(0, 1, 5, 400), (1, 2, 5, 800), (2, 0, 5, 1200)])
        (finding,) = report["findings"]
        self.assertEqual((finding["kind"], finding["ranks"], finding["count"]), ("InvalidRead", [0, 2], 6))
        self.assertEqual([(f["function"], f["inlined"]) for f in finding["stack"]],
                         [("cell", True), ("smooth", False), ("solve", False), ("main", False)])
        self.assertEqual(finding["stack"][0]["line"], LINES["read"])
        self.assertEqual([(r["what"], r["stack"][0]["function"]) for r in finding["related"]],
                         [("allocated", "make_grid")])

    def test_random_ranks_with_their_own_functions_and_events_add_up_exactly(self):
        seeded, ranks = random.Random(7), 70
        expected = collections.Counter()
        for rank in set(range(ranks)) - {33}:
            events = ["Ir"] + seeded.sample(["Dr", "Dw", "Bc"], min(rank // 20, 3))
            record = Record(rank, ranks, " ".join(events))
            for _ in range(2):
                record.profile()
                functions = [1 + seeded.randrange(20 + 8 * rank) for _ in range(200)]
                own = [[seeded.randrange(1, 1 << 52) for _ in events] for _ in functions]
                record.rows(records.FUNCTIONS, *[(f, 1, *cost, *cost) for f, cost in zip(functions, own)])
                record.rows(records.EDGES, *[(1, f, 1, *cost) for f, cost in zip(functions, own)])
                for function, costs in zip(functions, own):
                    expected.update({(function, rank, event): cost for event, cost in zip(events, costs)})
            record.end().save(self.run_folder)
        self.mpigrind("merge", "run")
        with h5py.File(self.run_folder / "run.h5") as run:
            offsets, events = run["functions"]["offset"].tolist(), list(run["events"].asstr())
            wanted = [[[expected[f, rank, event] for event in events] for rank in range(ranks)] for f in offsets]
            self.assertTrue(run["self"][:].tolist() == run["inclusive"][:].tolist() == wanted)
            self.assertEqual((run["self"].dtype, run["self"].compression), ("uint64", "gzip"))
            counted = run["self"][:][:, run["ranks"]["has_counts"] == 1]
            self.assertTrue((run["summary/total"][:, 1::2] == counted.sum(axis=1)).all())
            self.assertTrue((run["summary/min"][:, 1::2] == counted.min(axis=1)).all())
            self.assertTrue((run["summary/max_rank"][:, 1::2] == run["self"][:].argmax(axis=1)).all())
            callees = run["edges/rows"]["callee"]
            self.assertGreater(len(run["edges/entry_row"]), 8192)
            for rank, edges in enumerate(ledger_by_rank(run, "edges")):
                self.assertEqual({callees[row]: values[1:] for row, values in edges.items()},
                                 {f: costs[rank] for f, costs in enumerate(wanted) if any(costs[rank])})
        chosen = self.report("run", "--rank=31-33,69")["functions"]
        self.assertTrue([f["self"]["Dr"] for f in chosen] ==
                        [[None if r == 33 else expected[f, r, "Dr"] for r in (31, 32, 33, 69)] for f in offsets])

    def test_segments_and_other_processes_add_to_their_rank(self):
        record = sample_record(0, 1).end()
        record.start_segment()
        at = record.module(9, SAMPLE, path="/elsewhere/sample")
        record.profile()
        record.rows(records.FUNCTIONS, (at("smooth"), 1, 5, 5))
        record.save(self.run_folder)
        sample_record(0, 1).end().save(self.run_folder, ".77.rec")
        report = self.report()
        self.assertEqual(self.function(report, "smooth")["self"]["Ir"], [2005])
        self.assertFalse(report["ranks"][0]["complete"])

    def test_findings_are_replaced_withdrawn_and_kept_apart(self):
        for rank in range(2):
            record = Record(rank, 2)
            here = [record.module(1, SAMPLE)("solve")]
            record.finding(1, "Leak_DefinitelyLost", here, "8 bytes", leaked=(8, 1))
            record.finding(1, "Leak_DefinitelyLost", here, "24 (16 direct, 8 indirect) bytes", leaked=(24 + rank, 2))
            record.finding(2, "InvalidFree", here, "Invalid free()")
            record.rows(records.FINDING_COUNT, (2, 0))
            record.finding(3, "MpiUninitSend", here, f"Element {rank} is undefined", warning=True)
            record.finding(4 + rank, "SyscallParam", here, f"Syscall param write({['fd', 'buf'][rank]})")
            record.end().save(self.run_folder)
        self.assertEqual([(f["kind"], f["ranks"], f["leaked_bytes"]) for f in self.report()["findings"]],
                         [("Leak_DefinitelyLost", [0, 1], 49), ("SyscallParam", [0], 0), ("SyscallParam", [1], 0),
                          ("MpiUninitSend", [0, 1], 0)])

    def test_directories_from_two_hosts_make_one_run(self):
        for rank, host in enumerate(["left", "right"]):
            sample_record(rank, 3).end().save(self.folder / host)
            (self.folder / host / f"records/topology-{host}.xml").write_text(f"<{host}/>")
        (self.folder / "left/records/rank-2.unchecked").touch()
        self.mpigrind("merge", "left", "right", "-o", "both.h5")
        with h5py.File(self.folder / "both.h5") as run:
            self.assertEqual(run["ranks"]["state"].tolist(), [b"complete", b"complete", b"unchecked"])
            self.assertEqual(run["topology/right"][:].tobytes(), b"<right/>")
        shutil.copytree(self.folder / "left", self.folder / "again")
        self.assertIn("are both rank 0", self.refusal("merge", "left", "again", "-o", "both.h5"))


class Damage(AggregateCase):
    def test_a_record_cut_anywhere_costs_only_its_rank_and_is_named(self):
        size = len(sample_record(0, 1).end().bytes)
        cuts = range(0, size - 1, 12)
        for rank, cut in enumerate([*cuts, None]):
            record = sample_record(rank, len(cuts) + 1).end()
            record.bytes = record.bytes[:cut and min(cut, len(record.bytes) - 1)]
            record.save(self.run_folder)
        errors = self.attempt("merge", "run").err
        report = self.report()
        self.assertEqual([rank["complete"] for rank in report["ranks"]], [False] * len(cuts) + [True])
        self.assertIn("rank 0: run/records/rank-0.rec is empty", errors)
        self.assertIn("rank 1: run/records/rank-1.rec is cut short", errors)
        self.assertIn("rank-1.rec is cut short", self.output("report", "run"))
        calls = self.function(report, "smooth")["calls"]
        self.assertEqual((calls[0], calls[-2], calls[-1]), (None, 3 * len(cuts), 3 * len(cuts) + 3))
        self.assertLessEqual({count and count / (rank + 1) for rank, count in enumerate(calls)}, {None, 0, 3})

    def test_random_damage_with_no_checksums_leaves_the_other_ranks_exact(self):
        seeded, ranks = random.Random(1), 400
        for rank in range(ranks):
            record = sample_record(rank, ranks).end()
            record.bytes = records.as_version_1(record.bytes)
            for _ in range(3 if rank % 4 else 0):
                record.bytes[seeded.randrange(len(record.bytes))] = seeded.randrange(256)
            record.save(self.run_folder)
        self.mpigrind("report", "run", "--html=page.html")
        self.mpigrind("report", "run")
        report = self.report("run", "--rank=" + ",".join(map(str, range(0, ranks, 4))))
        self.assertEqual(report["functions"][2]["self"]["Ir"], [1000 * (rank + 1) for rank in range(0, ranks, 4)])

    def test_a_checkpoint_counts_only_for_a_rank_that_did_not_end(self):
        for rank in range(3):
            record = Record(rank, 3)
            record.rows(records.FUNCTIONS, (0x10, 1, 1, 1))
            checkpoint = record.checkpoint((0x10, 20, 1, 1), start_ns=records.START_NS + (rank == 2))
            checkpoint.save(self.run_folder, ".checkpoint")
            record.rows(records.FUNCTIONS, (0x10, 300, 1, 1))
            (record.end() if rank == 1 else record).save(self.run_folder)
        self.assertEqual(self.report()["functions"][0]["calls"], [21, 301, 301])

    def test_a_rebuilt_binary_gives_offsets_and_never_lines(self):
        for name, flag in [("with_id", "-Wl,--build-id"), ("without_id", "-Wl,--build-id=none")]:
            program = self.folder / name
            output_of("cc", "-g", flag, HERE / "sample.c", "-o", program)
            sample_record(0, 1, binary=Binary(program)).end().save(self.run_folder)
            self.function(self.report(), "smooth")
            output_of("cc", "-g", "-O1", flag, HERE / "sample.c", "-o", program)
            self.function(self.report(), "smooth")
            self.mpigrind("merge", "run")
            self.function(self.report(), "smooth")
            (self.run_folder / "run.h5").unlink()
            frames = self.report()["findings"][0]["stack"]
            self.assertEqual([(f["function"], f["line"]) for f in frames],
                             [(f"{name}+{f['offset']:#x}", 0) for f in frames])
            self.assertIn(f"{name} has changed since the run", self.output("report", "run"))
            shutil.rmtree(self.run_folder)

    def test_binaries_and_debug_files_from_another_machine_are_found_under_a_sysroot(self):
        record = sample_record(0, 1, binary=SAMPLE)
        record.bytes = records.resealed(record.bytes.replace(b"/sample\0", b"/absent\0"))
        record.end().save(self.run_folder)
        copy = self.folder / f"root/{SAMPLE.path.parent}/absent"
        debug = self.folder / f"root/usr/lib/debug/.build-id/{SAMPLE.build_id[:1].hex()}"
        copy.parent.mkdir(parents=True)
        debug.mkdir(parents=True)
        output_of("objcopy", "--strip-all", SAMPLE.path, copy)
        output_of("objcopy", "--only-keep-debug", SAMPLE.path, debug / f"{SAMPLE.build_id[1:].hex()}.debug")
        self.assertIn("absent could not be read", self.output("report", "run"))
        self.mpigrind("merge", "run", "--sysroot=root")
        frame = self.report()["findings"][0]["stack"][1]
        self.assertEqual((frame["function"], frame["file"], frame["object"]), ("smooth", "sample.c", "absent"))
        self.assertIn("is not a folder", self.refusal("merge", "run", "--sysroot=nowhere"))

    def test_a_full_disk_leaves_the_old_file_and_nothing_else(self):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

        self.save_sample()
        self.mpigrind("merge", "run")
        before = (self.run_folder / "run.h5").read_bytes()
        self.assertIn("cannot write run/run.h5: File too large",
                      self.refusal("merge", "run", prepare=limit_file_size))
        self.assertEqual(sorted(os.listdir(self.run_folder)), ["records", "run.h5"])
        self.assertEqual((self.run_folder / "run.h5").read_bytes(), before)


class Again(AggregateCase):
    def test_a_tree_of_merges_equals_one_merge(self):
        self.mpigrind("--out-dir=run", "--timeline=yes", "-np", 3, BUILD / "examples/front", **QUICK_MPI)
        self.save_sample(name="samples")
        for run in "run", "samples":
            self.mpigrind("merge", run)
            for rank in range(3):
                self.mpigrind("merge", f"{run}/records/rank-{rank}.rec", "-o", f"{rank}.h5")
            self.mpigrind("merge", "2.h5", "0.h5", "-o", "ends.h5")
            self.mpigrind("merge", "1.h5", "ends.h5", "-o", "all.h5")
            self.assertEqual(without_order(self.report("all.h5")), without_order(self.report(run)), run)

    def test_parts_that_do_not_fit_are_refused(self):
        self.save_sample(name="three")
        self.save_sample(2, name="two")
        for run in "two", "three":
            self.mpigrind("merge", run)
        for inputs, answer in [(["two/run.h5", "three/run.h5"], "not of one job"), (["two/run.h5"] * 2, "have rank 0"),
                               (["two/run.h5", "three"], "only with each other")]:
            self.assertIn(answer, self.refusal("merge", *inputs, "-o", "all.h5"))
        self.assertFalse((self.folder / "all.h5").exists())


def without_order(value):
    """Rows are numbered as a merge meets them, and an MPI function has the offset of the first binding."""
    if isinstance(value, dict):
        return {key: without_order(item) for key, item in value.items()
                if key not in ("id", "caller_id", "callee_id", "offset")}
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return sorted(map(without_order, value), key=str)
    return value


class File(AggregateCase):
    def test_the_manuals_examples_run_and_it_names_everything(self):
        self.save_sample()
        self.mpigrind("merge", "run")
        manual = (HERE.parents[1] / "docs/hdf5.md").read_text()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.run_folder)
        printed = []
        names = {"print": lambda *values: printed.append(" ".join(map(str, values)))}
        exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.S)), names)
        self.assertEqual(printed[0], "smooth 6000 1.5")
        self.assertIn("solve -> smooth 3", printed)
        self.assertRegex(printed[-1], r"^2 InvalidRead 3 \[\('cell'")
        self.assertEqual(names["matrix"].tolist(), [[0, 400, 0], [0, 0, 800], [1200, 0, 0]])
        words = set(names["run"].attrs)
        names["run"].visititems(lambda path, item: words.update(
            path.split("/"), getattr(getattr(item, "dtype", None), "names", None) or []))
        self.assertEqual([word for word in words if not re.search(f"[`/]{word}[`/]", manual)], [])

    def test_version_1_stays_readable_with_no_binary(self):
        (self.folder / "old.h5").write_bytes(gzip.decompress((HERE / "version-1.h5.gz").read_bytes()))
        report = self.report("old.h5")
        self.assertEqual(self.function(report, "smooth")["self"]["Ir"], [1000, 2000, 3000])
        self.assertEqual(report["findings"][0]["stack"][0]["line"], 8)
        self.assertIn("return grid[index];", self.output("report", "old.h5"))
        self.assertIn("main;solve;smooth 6000\n", self.output("export", "old.h5", "--format=folded"))

    def test_a_directory_is_merged_again_when_a_record_grows(self):
        record = sample_record(0, 1)
        record.save(self.run_folder)
        self.assertFalse(self.report()["ranks"][0]["complete"])
        record.end().save(self.run_folder)
        self.assertTrue(self.report()["ranks"][0]["complete"])
        shutil.rmtree(self.run_folder / "records")
        self.assertTrue(self.report()["ranks"][0]["complete"])

    def test_newer_foreign_and_damaged_files_are_refused(self):
        self.save_sample()
        self.mpigrind("merge", "run")
        path = self.run_folder / "run.h5"
        (self.folder / "cut.h5").write_bytes(path.read_bytes()[:9000])
        self.assertIn("cut short", self.refusal("report", "cut.h5"))
        with h5py.File(path, "r+") as run:
            run["edges/rows"][0] = (999, 0)
        self.assertIn("is damaged", self.refusal("report", "run", "--callers=solve"))
        with h5py.File(path, "r+") as run:
            run.attrs["format_version"] = 3
        self.assertIn("format_version 3", self.refusal("report", "run"))
        h5py.File(self.folder / "other.h5", "w").close()
        self.assertIn("not one that mpigrind wrote", self.refusal("report", "other.h5"))
        self.assertIn("No such file", self.refusal("report", "nowhere"))
        self.assertIn("neither run.h5 nor", self.refusal("report", "."))
        self.assertIn("left alone", self.refusal("merge", "run", "-o", "run/records/rank-0.rec"))
