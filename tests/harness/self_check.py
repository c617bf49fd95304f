"""The harness itself: no failure is lost, no skip shows as a pass, and no class of tests goes unseen."""
import sys

from harness import SKIPPED, SOURCE, Case

SAMPLE = """
from harness import Case
class Sample(Case):
    mostly_waits = {mostly_waits}
    def test_passes(self): pass
    def test_other(self): {body}
"""


class Runner(Case):
    def run_file(self, text, status):
        return self.run_command(sys.executable, SOURCE / "tests/run", self.write("sample.py", text), status=status)

    def test_the_status_tells_passes_from_skips_and_failures(self):
        for body, status in [("pass", 0), ("self.skipTest('why')", SKIPPED), ("self.skip_part('why')", SKIPPED),
                             ("self.skip_part('why'); self.fail()", 1), ("1 / 0", 1)]:
            for mostly_waits in False, True:
                with self.subTest(body=body, mostly_waits=mostly_waits):
                    job = self.run_file(SAMPLE.format(body=body, mostly_waits=mostly_waits), status)
                    self.assertEqual("skipped: why" in job.lines, "skip" in body)

    def test_a_file_with_no_tests_fails(self):
        self.assertIn("no test", self.run_file("", 1).err)

    def test_a_class_that_discovery_misses_fails(self):
        text = SAMPLE.format(body="pass", mostly_waits=False) + "Made = type('Made', (Sample,), {})"
        self.assertIn("never run Made", self.run_file(text, 1).err)


class Skips(Case):
    def test_only_a_listed_reason_is_accepted(self):
        tests = {"passes": ("echo fine", 0),
                 "listed": ("echo skipped: this processor has no wings; exit 77", 0),
                 "unlisted": ("echo skipped: this processor has no wings; echo skipped: gdb is missing; exit 77", 1),
                 "silent": ("exit 77", 1),
                 "hidden": ("echo skipped: this processor has no wings", 1),
                 "disabled": ("true", 1)}
        self.write("CTestTestfile.cmake", "".join(f'add_test({name} sh -c "{script}")\n'
                                                  for name, (script, _) in tests.items()) +
                   f"set_tests_properties({' '.join(tests)} PROPERTIES SKIP_RETURN_CODE 77)\n"
                   "set_tests_properties(disabled PROPERTIES DISABLED ON)\n")
        for name, (_, status) in tests.items():
            with self.subTest(name):
                self.run_command("ctest", "-R", f"^(passes|{name})$", "--output-junit", "results.xml")
                self.run_command(SOURCE / "tests/check-skips", "results.xml", status=status)
