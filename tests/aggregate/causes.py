"""Causes, the summary that shows them, and the filters on them, for real programs."""
import re

from harness import MPIGRIND
from programs import ProgramCase


class Places(ProgramCase):
    def test_stacks_reach_the_program_however_deep_and_the_likeliest_root_is_first(self):
        self.compile_with_library("-g")
        summary = self.check("./app")
        writes = [("InvalidWrite", 7, "libdeep.so"), ("InvalidWrite", 8, "libdeep.so")]
        leaks = [("Leak_DefinitelyLost", 7, "libdeep.so"), ("Leak_DefinitelyLost", 8, "libdeep.so")]
        self.assertEqual(self.places(), [*writes, ("UninitCondition", 6, "app"), *leaks])
        report = self.report()
        self.assertEqual(sorted(i for cause in report["causes"] for i in cause["findings"]),
                         list(range(len(report["findings"]))))
        self.assertRegex(summary, r"^Findings: \d+, from 5 causes\n.*Kind.*Ranks.*Count.*Library.*Place\n")
        self.assertRegex(summary, r"\.\.\. 30 frames in libdeep.so\n +by deep .*\n +by main \(app.c:7\)")
        self.assertIn("mpigrind: 5 errors and 0 warnings on 1 rank\n", summary)
        self.assertLessEqual(len(summary.splitlines()), 60)

        self.assertEqual(self.places("--kind=leak*"), leaks)
        self.assertEqual(self.places("--library=libdeep", "--kind=InvalidWrite,UninitValue"), writes)
        self.assertEqual(self.places("--library=libc"), [("UninitCondition", 6, "app"), *leaks])
        self.assertEqual(self.places("--severity=warning"), [])
        self.assertEqual(self.output("report", "run", "--cause=1").count("libdeep.so+0x"), 32)
        self.assertRegex(self.output("report", "run", "--cause=3"), r"(?s)#3 error: Uninit.*Call path 2 of")
        for word, answer in [("--kind=Invalid", "no kind"), ("--severity=high", "error or warning"),
                             ("--cause=6", "has 5"), ("--omit=all", "source, arguments")]:
            self.assertIn(answer, self.refusal("report", "run", word))

    def test_without_debug_information_the_place_is_the_first_frame_outside_the_runtime(self):
        self.compile_with_library("-s")
        self.assertRegex(self.check("./app"), r"UninitCondition .* app +app\+0x\w+\n")
        self.assertEqual([(cause["kind"], cause["place"]["object"]) for cause in self.report()["causes"]],
                         [("InvalidWrite", "libdeep.so"), ("UninitCondition", "app"),
                          ("Leak_DefinitelyLost", "libdeep.so")])

    def test_the_standard_librarys_templates_are_not_the_programs_own_code(self):
        self.compile("app", """#include <algorithm>
            #include <stdlib.h>
            int main() {
                int *numbers = (int *)malloc(8);
                std::sort(numbers, numbers + 2);
                free(numbers);
            }""", "-g", compiler="g++", suffix=".cpp")
        summary = self.check("--num-callers=2", "./app")
        self.assertEqual(self.places(), [("UninitCondition", 5, "app")])
        self.assertRegex(summary, r"at .*__insertion_sort<>\(\) .*\n +... \d+ frames in stl_algo.h")

    def test_a_printed_number_is_one_cause_even_if_it_is_written_at_exit(self):
        self.compile("app", """real(8), allocatable :: x(:)
            allocate(x(4))
            print '(es22.13)', sum(x)
            end""", "-g", compiler="gfortran", suffix=".f90")
        with open(self.folder / "printed", "w") as file:
            self.check("./app", stdout=file)
        self.assertEqual(self.places(), [("UninitCondition", 3, "app")])

    def test_undefined_bytes_that_are_only_written_at_exit_are_still_found(self):
        self.compile("app", "#include <stdio.h>\nint main(void) { char text[4]; fwrite(text, 1, 4, stdout); }", "-g")
        with open(self.folder / "printed", "w") as file:
            self.check("./app", stdout=file)
        self.assertEqual(self.findings("run"), [("SyscallParam", [0])])


class Summary(ProgramCase):
    def test_many_causes_fit_a_screen_and_the_command_shows_another(self):
        self.compile("app", "#include <stdlib.h>\nint main(void) { volatile int *cells = malloc(16);\n" +
                     "cells[4] = 1;\n" * 100 + "free((void *)cells); }", "-g")
        summary = self.check("./app", run="it's here")
        self.assertLessEqual(len(summary.splitlines()), 60)
        self.assertIn("mpigrind: 100 errors and 0 warnings", summary)
        (profile,) = re.findall("^Profile: .*", summary, re.M)
        self.assertNotRegex(profile, "_dl_|do_lookup|ld-linux")
        command, number = re.search(r"in full, run: mpigrind (.*--cause=(\d+))", summary).groups()
        self.assertNotIn(f"#{number} ", summary)
        self.assertIn(f"#{number} error", self.run_command("sh", "-c", f'"$0" {command}', MPIGRIND).out)


class Sharing(ProgramCase):
    def test_source_and_arguments_can_be_left_out(self):
        self.compile("app", "#include <stdlib.h>\nint main(void) {\nreturn !realloc(malloc(1), 0); // recipe\n}", "-g")
        self.check("./app", "--password=swordfish")
        self.mpigrind("merge", "run", "--omit=source,arguments", "-o", "shared.h5")
        self.mpigrind("report", "run", "--html=whole.html")
        self.mpigrind("report", "run", "--html=shared.html", "--omit=source,arguments")
        for name in ("run/run.h5", "whole.html", "shared.h5", "shared.html"):
            has_them = "shared" not in name
            data = (self.folder / name).read_bytes()
            self.assertEqual((b"swordfish" in data, b"recipe" in data), (has_them, has_them), name)
        self.assertEqual(self.report("shared.h5")["causes"], self.report("run")["causes"])
        self.assertIn("-o FILE", self.refusal("merge", "run", "--omit=source"))


class Suppressions(ProgramCase):
    def test_the_exported_entries_hide_every_finding_and_name_no_folder(self):
        self.compile_with_library("-g")
        self.check("./app")
        text = self.output("export", "run", "--format=suppressions")
        entries = re.findall(r"(?s)\{\n.*?\n(.*?)\}", text)
        self.assertEqual(len(entries), len(set(entries)))
        self.assertNotIn(self.folder.name, text)
        self.assertIn("no findings", self.check(f"--suppressions={self.write('all.supp', text)}", "./app", run="again",
                                                status=0))
