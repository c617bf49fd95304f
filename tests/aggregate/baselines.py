"""Baselines: which causes stay known, and what that does to statuses, diff, JUnit and SARIF."""
import json
from xml.etree import ElementTree

from programs import LIBRARY, ProgramCase
from samples import sample_record

PROGRAM = """#include <stdlib.h>
    {blank_lines}static void {function}(volatile int *cells) {{
        {first}
        {second}
    }}
    static void {caller}(volatile int *cells) {{ {function}(cells); }}
    int main(void) {{ int *cells = malloc(16); {caller}(cells); {again} free(cells); }}
"""
ENTRY = "error | InvalidWrite | app.c | fill | cells[4] = 1 | 2;"


class BaselineCase(ProgramCase):
    runs_made = 0

    def edit(self, *flags, **changes):
        parts = {"blank_lines": "", "function": "fill", "first": "cells[4] = 1 | 2;", "second": "", "caller": "set_up",
                 "again": ""}
        self.compile("app", PROGRAM.format(**{**parts, **changes}), *flags or ["-g"])

    def make_baseline(self):
        self.check("./app", run="first")
        self.mpigrind("export", "first", "--format=baseline", "-o", "known")
        return [line for line in (self.folder / "known").read_text().splitlines() if not line.startswith("#")]

    def gate(self, status, baseline="known"):
        """diff must agree."""
        self.runs_made += 1
        self.last = f"run{self.runs_made}"
        summary = self.check(f"--baseline={baseline}", "./app", run=self.last, status=status)
        self.mpigrind("diff", "first", self.last, status=status)
        return summary

    def known_lines(self):
        return [(c["place"]["line"], c["known"]) for c in self.report(self.last, "--baseline=known")["causes"]]


class Matching(BaselineCase):
    def test_a_cause_outlasts_edits_and_a_new_line_is_new(self):
        self.edit()
        self.assertEqual(self.make_baseline(), [ENTRY])
        self.assertIn("nothing new, besides 1 known cause, on 1 rank", self.gate(0, "first/run.h5"))
        self.edit(blank_lines="\n" * 30, caller="prepare", again="stuff(cells);", function="stuff",
                  first="cells[4]=1|2;")
        self.gate(0)
        self.edit(first="cells[5] = 2;", second="cells[4] = 1 | 2;")
        self.gate(1)
        self.assertEqual(self.known_lines(), [(3, False), (4, True)])
        self.edit(second="cells[4] = 1 | 2;")
        self.gate(1)
        self.edit(first="cells[5] = 2;")
        self.assertIn(f"no longer occurs:\n  {ENTRY}\n", self.gate(1))

    def test_without_the_source_the_causes_in_a_function_are_counted(self):
        self.edit()
        (self.folder / "app.c").unlink()
        self.assertEqual(self.make_baseline(), ["error | InvalidWrite | app.c | fill | (line 3)"])
        self.edit(blank_lines="\n")
        self.gate(0)
        self.edit(second="cells[5] = 2;")
        self.gate(1)

    def test_a_stripped_library_may_be_rebuilt(self):
        self.compile_with_library("-s")
        self.make_baseline()
        self.compile("libdeep.so", "int first(int n) { return n * n; }\n" + LIBRARY, "-shared", "-fPIC", "-s")
        self.gate(0)
        offsets = [self.report(run)["causes"][0]["place"]["offset"] for run in ("first", self.last)]
        self.assertNotEqual(*offsets)

    def test_the_number_of_ranks_does_not_matter_and_a_warning_excuses_no_error(self):
        self.save_sample(1, "small")
        self.save_sample(5)
        text = self.output("export", "small", "--format=baseline")
        self.assertEqual(self.output("export", "run", "--format=baseline"), text)
        for content, is_known in [("\ufeff" + text.replace("\n", " \r\n").replace(" | ", "\t|"), True), ("", False),
                                  (text.replace("error |", "warning |"), False)]:
            self.assertEqual(self.report("run", f"--baseline={self.write('known', content)}")["causes"][0]["known"],
                             is_known)

    def test_a_bad_baseline_is_refused_before_the_program_starts(self):
        self.write("known", f"{ENTRY}\n<<<<<<< HEAD\n")
        self.assertIn("known:2: an entry is", self.refusal("--baseline=known", "touch", "ran"))
        self.assertIn("cannot read the baseline", self.refusal("--baseline=absent", "touch", "ran"))
        self.assertFalse((self.folder / "ran").exists())


class Exports(BaselineCase):
    def test_junit_and_sarif_have_a_result_for_each_cause(self):
        self.edit()
        self.make_baseline()
        self.edit(blank_lines="\n", second="cells[5] = 2;", again="fill(cells);")
        self.gate(1)
        (suite,) = ElementTree.fromstring(self.output("export", self.last, "--format=junit", "--baseline=known"))
        self.assertEqual([suite.get(key) for key in ("tests", "failures", "skipped")], ["3", "1", "1"])
        self.assertIn("1 more call path:\n    fill:5 < main:8", suite[0][0].text)

        def sarif(run, *words):
            return json.loads(self.output("export", run, "--format=sarif", *words))["runs"][0]

        run = sarif(self.last, "--baseline=known", "--source-dir=.")
        new, known = run["results"]
        self.assertEqual(new["locations"][0]["physicalLocation"],
                         {"artifactLocation": {"uri": "app.c", "uriBaseId": "SRCROOT"}, "region": {"startLine": 5}})
        self.assertEqual((new["baselineState"], known["baselineState"], len(new["stacks"])), ("new", "unchanged", 2))
        self.assertEqual(run["tool"]["driver"]["rules"][new["ruleIndex"]]["id"], "InvalidWrite")
        self.assertEqual(run["originalUriBaseIds"]["SRCROOT"]["uri"], self.folder.as_uri() + "/")
        self.assertEqual(known["partialFingerprints"], sarif("first")["results"][0]["partialFingerprints"])
        self.assertNotEqual(known["partialFingerprints"], new["partialFingerprints"])
        self.assertTrue(run["invocations"][0]["executionSuccessful"])
        sample_record(0, 2).end().save(self.folder / "lost")
        self.assertFalse(sarif("lost")["invocations"][0]["executionSuccessful"])
