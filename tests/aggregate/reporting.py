"""The text report, and diff."""
import os
import pty
import re
import unicodedata

import records
from records import Record
from samples import HERE, HOSTILE, LINES, SAMPLE, AggregateCase, sample_record


class Text(AggregateCase):
    def setUp(self):
        super().setUp()
        self.save_sample()

    def text(self, *words):
        """With runs of spaces squeezed."""
        return re.sub(r" +", " ", self.output("report", "run", *words))

    def test_the_plain_report_has_findings_functions_traffic_and_a_legend(self):
        text = self.text()
        self.assertEqual(text.count("Invalid read of size 8"), 1)
        for part in ["error: InvalidRead on ranks 0,2, 6 times", f"at cell (sample.c:{LINES['read']}), inlined",
                     f"> {LINES['read']} | return grid[index];",
                     "6,000 98.0% 6,000 98.0% 18 1.00k 2.00k 3.00k 2 1.50 smooth",
                     "Ir instructions executed", "red zones", "300 48.54% of 618 data accesses",
                     "94% of the bytes loaded were never used", "In solve (sample.c) and what it calls, 94%",
                     f"270 450 16,200 heap sample.c:{LINES['allocate']}",
                     f"0.060s 0.030s 2 15 2,400 0 MPI_Send at sample.c:{LINES['run']} in main",
                     "\n 2 0 5 1,200\n", "\n 128 255 10 #"]:
            self.assertIn(part, text)
        self.assertNotIn("In main (sample.c) and what it calls", text)

    def test_ranks_can_be_chosen(self):
        text = self.text("--rank=0-1")
        self.assertIn("InvalidRead on rank 0, 3 times", text)
        self.assertIn(" 9 1.00k 1.50k 2.00k 1 1.33 smooth", text)
        self.assertIn("Findings: none", self.text("--rank=1"))
        self.assertIn("\n 2 9 3,000 3,000 node1\n", self.text("--by-rank=smooth"))
        self.assertIn("Host\n 0 3 1,000 1,000 node0\n 2 9 3,000", self.text("--by-rank=smooth", "--rank=0,2"))
        self.assertIn("Host\n 1 6 2,000 2,000 node0\n", self.text("--by-rank=smooth", "--rank=1", "--phase=0"))

    def test_functions_can_be_sorted_and_filtered(self):
        def order(*words):
            table = self.text(*words).split("Function\n")[1].split("\n\n")[0]
            return re.findall(r"\b(main|solve|smooth|MPI_Send)\b", table)

        self.assertEqual(order(), ["smooth", "solve", "main", "MPI_Send"])
        self.assertEqual(order("--sort=inclusive"), ["main", "solve", "smooth", "MPI_Send"])
        self.assertEqual(order("--sort=calls", "--top=2"), ["smooth", "MPI_Send"])
        self.assertEqual(order("--sort=imbalance", "--top", "1"), ["smooth"])
        self.assertEqual(order("--function=s*"), ["smooth", "solve"])
        self.assertIn("Functions by self D1mr (data reads that missed", self.text("--sort=D1mr"))

    def test_callers_callees_the_tree_and_source(self):
        self.assertIn("6,000 100.0% 18 solve (sample.c)", self.text("--callers=smooth"))
        self.assertRegex(self.text("--callees=main"), r"6,090 99.5% 3 solve.*\n 0 0.0% 15 MPI_Send")
        tree = self.output("report", "run", "--tree", "--threshold=0")
        self.assertEqual(re.findall(r"\d  ( *[a-zA-Z_]+)", tree), ["main", " solve", "  smooth", " MPI_Send"])
        tree = self.output("report", "run", "--tree=solve", "--threshold=0")
        self.assertEqual(re.findall(r"\d  ( *[a-zA-Z_]+)", tree), ["solve", " smooth"])
        self.assertNotIn("MPI_Send", self.text("--tree"))
        self.assertIn(f"6,000 98.0% {LINES['read']} return grid[index];", self.text("--annotate"))
        moved = "\ufeff" + (HERE / "sample.c").read_text().replace("grid[index]", "moved").replace("\n", "\r\n")
        (self.folder / "sample.c").write_text(moved)
        self.assertIn(" return moved; // read\n", self.text("--annotate=sample.c", "--source-dir=."))

    def test_phases_and_threads(self):
        record = Record(1, 3)
        at = record.module(1, SAMPLE)
        for thread, phase, name, cost in [(1, 0, "set-up", 7), (2, 0, "set-up", 20), (2, 1, "", 300)]:
            record.profile(thread, phase, name)
            record.rows(records.FUNCTIONS, (at("make_grid"), 1, cost, cost))
        record.properties(context_cap="1000")
        record.end().save(self.run_folder)
        self.assertIn("0 set-up 27 8.3% make_grid", self.text("--rank=1"))
        self.assertIn("\n 2 320 97.9% make_grid", self.text("--rank=1"))
        self.assertIn("Note on rank 1: the cap of 1000 calling contexts", self.text())
        self.assertIn("27 100.0% 27 100.0% 2 0 9 27 1 3.00 make_grid", self.text("--phase=set-up"))
        self.assertIn(": 20 in all", self.text("--phase=0", "--thread=2"))
        self.assertIn(("set-up", 2, [0, 20, 0]),
                      [(part["phase_name"], part["thread"], part["self"]["Ir"]) for part in self.report()["parts"]])

    def test_the_first_failure_comes_first(self):
        for rank, after_ns in [(1, 9), (2, 5)]:
            record = sample_record(rank, 5)
            record.failure(after_ns, [record.module(7, SAMPLE)("solve")], f"SIGSEGV at address {rank}")
            record.end(signal=11).save(self.run_folder)
        sample_record(0, 5).end(signal=15, after_ns=1).save(self.run_folder)
        sample_record(3, 5).save(self.run_folder)
        self.assertRegex(self.text(),
                         r"(?s)Rank 2 failed first: SIGSEGV at address 2 \(pid 1002 on node1\)\n at solve.*"
                         r"on rank 0: ended by signal 15.*on rank 3: killed.*on rank 4: nothing was recorded.*Findings")

    def test_a_deadlock_names_each_ranks_peer_and_blames_none(self):
        for rank in range(3):
            record = Record(rank, 3)
            record.finding(1, "MpiDeadlock", [0x10], "Deadlock", f"Rank {rank} waits for {(rank + 1) % 3}\nThe cycle")
            record.end(status=124, complete=False).save(self.run_folder)
        text = self.text()
        self.assertIn(" Rank 0 waits for 1\n Rank 1 waits for 2\n Rank 2 waits for 0\n The cycle\n", text)
        self.assertNotIn("failed", text)

    def test_it_fits_the_width_and_names_stay_text(self):
        self.save_sample(sender=HOSTILE.encode() * 4 + b"\xff\xc3")
        for width in (40, 80):
            for words in ([], ["--tree", "--threshold=0", "--annotate", "--callees=main"]):
                text = self.output("report", "run", *words, COLUMNS=str(width))
                self.assertNotIn("\x1b", text)
                for line in text.splitlines():
                    self.assertLessEqual(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line), width, line)
        self.assertIn("\\x1b[2J\\x0a=1+1 \u65e5\u672c", self.text())

    def test_colour_needs_a_terminal_and_honours_no_color(self):
        for environment, has_colour in [({"TERM": "xterm"}, True), ({"TERM": "xterm", "NO_COLOR": "1"}, False)]:
            screen, terminal = pty.openpty()
            self.mpigrind("report", "run", "--callers=smooth", stdout=terminal, **environment)
            self.assertEqual(b"\x1b[1m" in os.read(screen, 4096), has_colour)
            os.close(screen)
            os.close(terminal)

    def test_mistakes_get_one_clear_line(self):
        for word, answer in [("--rank=3", "no rank 3"), ("--rank=1-", "not a rank"), ("--sort=Bc", "events are Ir Dr"),
                             ("--top=x", "needs a number"), ("--callers=nobody", "no function"),
                             ("--html", "needs a value"), ("--jsno", "did you mean --json?"),
                             ("--ranks=1", "did you mean --rank?"), ("--zzz", "report --help"),
                             ("--phase=9", "no phase"),
                             ("extra", "usage:"), ("--html=run/run.h5", "the run itself"),
                             ("--html=no/where", "cannot write")]:
            self.assertIn(answer, self.refusal("report", "run", word))
        with open("/dev/full", "w") as full:
            self.assertIn("No space left", self.refusal("report", "run", stdout=full))


class Diff(AggregateCase):
    def gate(self, percent, old="old", new="new"):
        result = self.attempt("diff", old, new, f"--fail-above={percent}")
        return result.status, result.out.splitlines()[-1]

    def test_cost_is_gated(self):
        self.save_sample(name="old")
        self.save_sample(name="new", scale=2)
        self.assertRegex(self.output("diff", "old", "new"), r"6,000 +12,000 +\+6,000 +\+100.00% +smooth\n")
        self.assertEqual(self.gate(98), (1, "Failed: Ir rose by more than 98%."))
        self.assertEqual(self.gate("98.1%"), (0, "Passed."))
        self.assertEqual(self.gate(0, "new", "old"), (0, "Passed."))
        self.assertEqual(self.gate(0, "old", "old"), (0, "Passed."))

    def test_with_more_ranks_the_functions_that_fail_to_scale_are_named(self):
        self.save_sample(1, name="old")
        self.save_sample(2, name="new")
        self.assertRegex(self.output("diff", "old", "new"), r"fail to scale.*\n.*\n.* smooth\n")
        self.save_sample(1, name="larger", scale=40)
        self.assertRegex(self.output("diff", "larger", "new"), r"fail to scale")
        self.assertNotIn("smooth", self.output("diff", "larger", "new"))

    def test_a_new_error_fails_and_a_moved_one_does_not(self):
        for name, places in [("old", [0]), ("moved", [1]), ("new", [8, 0])]:
            record = Record(0, 1)
            at = record.module(1, SAMPLE)
            for place in places:
                record.finding(place, "InvalidWrite", [at("main") + place], f"Invalid write of size {place}")
            record.end().save(self.folder / name)
        self.assertEqual(self.gate(0, new="moved"), (0, "Passed."))
        self.assertEqual(self.gate(0), (1, "Failed: 1 new error."))
        self.assertEqual(re.findall("of size .", self.mpigrind("diff", "old", "new", status=1).out), ["of size 8"])

    def test_an_incomplete_run_never_passes(self):
        self.save_sample(1, name="old")
        sample_record(0, 1).save(self.folder / "new")
        self.assertEqual(self.gate(50)[0], 1)

    def test_different_models_are_refused(self):
        self.save_sample(name="old")
        self.save_sample(name="larger", model="D1 65536,8,64")
        Record(0, 1).end().save(self.folder / "plain")
        Record(0, 1, tool="callgrind").end().save(self.folder / "unchecked")
        self.assertIn("different cache models", self.refusal("diff", "old", "larger"))
        self.assertIn("counts Dr", self.refusal("diff", "plain", "old"))
        self.assertIn("different tools", self.refusal("diff", "plain", "unchecked"))
