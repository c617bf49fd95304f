"""What export writes, as other tools read it, and what Valgrind writes, as merge reads it."""
import csv
import io
import json
import os
import re
import shutil
import signal
import subprocess
import unittest
from xml.etree import ElementTree

from harness import output_of
from samples import HERE, HOSTILE, LINES, AggregateCase, sample_record

VALGRIND = os.environ.get("VALGRIND", "valgrind")


class Export(AggregateCase):
    def setUp(self):
        super().setUp()
        self.save_sample(sender=HOSTILE)

    def export(self, name, *words):
        self.mpigrind("export", "run", f"--format={name}", "-o", "out", *words)
        return (self.folder / "out").read_text()

    def test_callgrind_comes_back_the_same(self):
        self.export("callgrind", "--rank=1")
        original, again = self.report("run", "--rank=1"), self.report("out")
        for name in ("main", "solve", "smooth"):
            for key in ("self", "inclusive", "file", "object"):
                self.assertEqual(self.function(again, name)[key], self.function(original, name)[key])
        self.assertEqual([edge["calls"] for edge in again["edges"]], [[1], [5], [6]])

    @unittest.skipUnless(shutil.which("callgrind_annotate"), "callgrind_annotate is not installed")
    def test_callgrind_annotate_agrees(self):
        self.export("callgrind")
        own = output_of("callgrind_annotate", "--show=Ir", "--auto=yes", self.folder / "out")
        self.assertRegex(own, r"6,120 \(100.0%\) +PROGRAM TOTALS")
        self.assertRegex(own, r"6,000 \(98.04%\) +return grid\[index\]")
        inclusive = output_of("callgrind_annotate", "--show=Ir", "--inclusive=yes", self.folder / "out")
        self.assertRegex(inclusive, r"6,090 \(99.51%\) .*sample.c:solve")

    def open_in_kcachegrind(self, text):
        """What it says until it has chosen a function to show. It has no window, and a bus of its own."""
        (self.folder / "profile").write_text(text)
        environment = {"PATH": os.environ["PATH"], "HOME": self.folder, "XDG_RUNTIME_DIR": self.folder,
                       "QT_QPA_PLATFORM": "offscreen"}
        said = ""
        with subprocess.Popen(["timeout", "100", "dbus-run-session", "kcachegrind", "profile"], cwd=self.folder,
                              env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True) as viewer:
            while "Selected" not in said and (line := viewer.stderr.readline()):
                said += line
            os.killpg(viewer.pid, signal.SIGKILL)
        return said

    @unittest.skipUnless(shutil.which("kcachegrind") and shutil.which("dbus-run-session"), "KCachegrind is missing")
    def test_kcachegrind_reads_it_without_complaint(self):
        profile = self.export("callgrind")
        said = self.open_in_kcachegrind(profile)
        self.assertRegex(said, 'Selected +"main"')
        self.assertNotIn("Loading", said)
        self.assertIn("Loading", self.open_in_kcachegrind(profile + "fn=(777)\n1 1\n"))

    def test_folded_stacks(self):
        self.assertEqual(self.export("folded"), "main 30\nmain;solve 90\nmain;solve;smooth 6000\n")
        self.assertEqual(self.export("folded", "--event=D1mr", "--rank=0"), "main;solve;smooth 100\n")

    def test_hatchet(self):
        (root,) = json.loads(self.export("hatchet"))
        self.assertEqual((root["frame"]["name"], root["metrics"]["Ir"], root["metrics"]["Ir (inc)"]),
                         ("main", 30, 6120))
        self.assertEqual([(child["frame"]["name"], len(child["children"])) for child in root["children"]],
                         [("solve", 1), (HOSTILE, 0)])

    def test_csv(self):
        rows = list(csv.DictReader(io.StringIO(self.export("csv"))))
        self.assertEqual([(row["rank"], row["calls"], row["self_Ir"]) for row in rows if row["function"] == "smooth"],
                         [("0", "3", "1000"), ("1", "6", "2000"), ("2", "9", "3000")])
        self.assertEqual(rows[-1]["function"], HOSTILE.replace("\x1b", "\\x1b").replace("\n", "\\x0a"))
        (self.run_folder / "run.h5").unlink()
        self.save_sample(sender="=1+1")
        self.assertIn(',"\'=1+1",', self.export("csv"))

    def add_hostile_warning(self):
        record = sample_record(1, 3)
        record.finding(5, "Leak_PossiblyLost", [0x1234], HOSTILE, warning=True, leaked=(40, 2))
        record.save(self.run_folder)

    def test_valgrind_xml(self):
        self.add_hostile_warning()
        read, leak = ElementTree.fromstring(self.export("xml")).findall("error")
        self.assertEqual((read.findtext("what"), read.findtext("stack/frame/line")),
                         ("Invalid read of size 8 [ranks 0,2]", str(LINES["read"])))
        self.assertEqual(leak.findtext("xwhat/text"), HOSTILE.replace("\x1b", "\\x1b") + " [rank 1]")
        self.assertEqual([(f["kind"], f["count"], f["leaked_bytes"], [r["what"] for r in f["related"]])
                          for f in self.report("out")["findings"]],
                         [("InvalidRead", 6, 0, ["allocated"]), ("Leak_PossiblyLost", 1, 40, [])])

    def test_junit(self):
        self.add_hostile_warning()
        (suite,) = ElementTree.fromstring(self.export("junit"))
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "errors")], ["3", "1", "1"])
        self.assertEqual([case[0].tag for case in suite], ["failure", "system-out", "error"])
        self.assertIn(f"at cell (sample.c:{LINES['read']})", suite[0][0].text)

    def test_a_bad_format_is_refused(self):
        self.assertIn("--format must be", self.refusal("export", "run", "--format=pdf"))


class Syntax(AggregateCase):
    PROFILE = ("# callgrind format\ncreator: callgrind-3.19.0\npid: 7\npositions: instr line\nevents: Ir Dr\n"
               "fl=(1) a.c\nfn=(1) main\n0x10 5 3 1\ncfi=(2) b.c\ncfn=(2) work\ncalls=2 +32 +15\n+4 +1 40 4\n+2 * 1\n"
               "fl=(2)\nfn=(2)\n0x30 20 30 4\nfi=(1)\n+1 -18 10\ntotals: 44 5\n")

    def costs(self, text):
        (self.folder / "profile").write_text(text)
        report = self.report("profile")
        return report["ranks"][0]["complete"], [(f["name"], *f["calls"], *f["self"]["Ir"], *f["inclusive"]["Ir"])
                                                for f in report["functions"]]

    def test_line_endings_and_byte_order_marks_change_nothing(self):
        for text in (self.PROFILE, "\ufeff" + self.PROFILE.replace("\n", "\r\n"), self.PROFILE.rstrip(),
                     self.PROFILE.replace("\n", " \n")):
            self.assertEqual(self.costs(text), (True, [("main", 0, 4, 44), ("work", 2, 40, 40)]))
        self.assertRegex(self.output("report", "profile", "--annotate=a.c"),
                         r"10 +22.7% +2\n +3 +6.8% +5\n +1 +2.3% +6\n")

    def test_a_cut_or_damaged_profile_keeps_its_whole_lines(self):
        partial = (False, [("main", 0, 4, 44), ("work", 2, 30, 30)])
        self.assertEqual(self.costs(self.PROFILE[:self.PROFILE.index("0\ntotals")]), partial)
        self.assertEqual(self.costs(self.PROFILE.replace("creator", "#").replace("fi=(1)", "\0" * 6)), partial)
        self.assertEqual(self.costs(self.PROFILE.replace("fi=(1)", "fi=(9)")), partial)
        self.assertIn("is damaged at line 17", self.output("report", "profile"))

    def test_input_past_a_limit_is_named(self):
        start = '<?xml version="1.0"?>\n'
        for text, problem in [(start + "<valgrindoutput>" + "<a>" * 100000, "nested too deeply"),
                              (start + "<!DOCTYPE a []><valgrindoutput>", "document type"),
                              ("events: " + " ".join(f"E{i}" for i in range(65)) + "\n", "damaged at line 1")]:
            (self.folder / "input").write_text(text)
            self.assertIn(problem, self.output("report", "input"))
        self.assertIn("is not a rank record", self.refusal("merge", HERE / "sample.c", "-o", "out.h5"))


class NewerValgrind(AggregateCase):
    """What Valgrind 3.27.1 wrote for the program below, with no C library for the profiles."""
    FILES = HERE / "valgrind-3.27"

    def test_profiles(self):
        for name, calls in [("callgrind.out", 6), ("cachegrind.out", 0)]:
            report = self.report(self.FILES / name)
            totals = re.findall(r"^(?:totals|summary): (.*)", (self.FILES / name).read_text(), re.M)[-1]
            self.assertTrue(report["ranks"][0]["complete"])
            self.assertEqual(self.function(report, "ping")["calls"], [calls])
            self.assertEqual([sum(f["self"][event][0] for f in report["functions"]) for event in report["events"]],
                             [int(total) for total in totals.split()])
            (self.folder / "cut").write_text((self.FILES / name).read_text().split("start.c")[0])
            self.assertIn("is cut short", self.output("report", "cut"))

    def test_memcheck_xml(self):
        self.assertEqual([(f["kind"], f["count"], f["leaked_bytes"], [related["what"] for related in f["related"]])
                          for f in self.report(self.FILES / "memcheck.xml")["findings"]],
                         [("InvalidRead", 3, 0, ["freed", "allocated"]), ("Leak_DefinitelyLost", 1, 8, [])])


@unittest.skipUnless(shutil.which(VALGRIND), "Valgrind is not installed")
class Valgrind(AggregateCase):
    SOURCE = """#include <stdlib.h>
        int pong(int n);
        int ping(int n) { return n ? pong(n) + 1 : 0; }
        int pong(int n) { return ping(n - 1) + 1; }
        void finish(void) {}
        int main(int argc, char **argv) {
            volatile char *block = malloc(4);
            free((char *)block);
            for (int i = 0; i < 3; i++) argv[0][0] = block[1];
            block = malloc(8);
            block = 0;
            ping(5 * argc);
            finish();
        }"""

    def setUp(self):
        super().setUp()
        (self.folder / "old.c").write_text(self.SOURCE)
        output_of("cc", "-g", "-gdwarf-4", "-w", self.folder / "old.c", "-o", self.folder / "old")

    def valgrind(self, *words):
        subprocess.run([VALGRIND, "-q", *words], cwd=self.folder, check=True, capture_output=True, timeout=120)

    def test_callgrind_files_with_parts_threads_and_recursion(self):
        options = ["--tool=callgrind", "--dump-instr=yes", "--collect-jumps=yes", "--dump-before=finish"]
        self.valgrind(*options, "--callgrind-out-file=cg.9", "--separate-threads=yes", "./old")
        self.valgrind(*options, "--callgrind-out-file=cg.10", "--combine-dumps=yes", "./old", "twice")
        files = sorted(path for path in self.folder.glob("cg.*") if path.stat().st_size)
        self.mpigrind("merge", *files, "-o", "old.h5")
        report = self.report("old.h5")
        ping, pong = self.function(report, "ping"), self.function(report, "pong")
        self.assertEqual(([r["complete"] for r in report["ranks"]], ping["calls"], pong["calls"]),
                         ([True, True], [6, 11], [5, 10]))
        self.assertEqual(ping["inclusive"]["Ir"], [a + b for a, b in zip(ping["self"]["Ir"], pong["self"]["Ir"])])
        totals = [int(total) for file in files for total in re.findall(r"^totals: (\d+)", file.read_text(), re.M)]
        self.assertEqual(sum(sum(f["self"]["Ir"]) for f in report["functions"]), sum(totals))
        self.assertIn("0 --dump-before=finish", self.output("report", "old.h5"))

    def test_a_cachegrind_file(self):
        self.valgrind("--tool=cachegrind", "--cache-sim=yes", "--D1=16384,4,64", "--cachegrind-out-file=out", "./old")
        report = self.report("out")
        self.assertTrue(report["ranks"][0]["complete"])
        self.assertIn("D1 16384,4,64", report["ranks"][0]["cache_model"])
        self.assertEqual([sum(f["self"][event][0] for f in report["functions"]) for event in report["events"]],
                         [int(total) for total in (self.folder / "out").read_text().split("summary:")[1].split()])

    def test_memcheck_xml_whole_and_cut(self):
        self.valgrind("--xml=yes", "--xml-file=0.xml", "--leak-check=full", "./old")
        text = (self.folder / "0.xml").read_text()
        (self.folder / "1.xml").write_text("\ufeff" + text[:text.index("Leak_")].replace("\n", "\r\n"))
        self.assertIn("1.xml is cut short", self.attempt("merge", "0.xml", "1.xml", "-o", "old.h5").err)
        read, leak = self.report("old.h5")["findings"]
        self.assertEqual((read["kind"], read["ranks"], read["count"], read["stack"][0]["line"]),
                         ("InvalidRead", [0, 1], 3 + 1, 9))
        self.assertEqual([related["what"] for related in read["related"]], ["freed", "allocated"])
        self.assertEqual((leak["ranks"], leak["leaked_bytes"]), ([0], 8))
