"""What the memory checker writes besides findings, its options, and how it copes with limits."""
import re
from pathlib import Path

from building import build, line_of
from harness import BUILD, MPIGRIND, Case, main

GUESTS = Path(__file__).resolve().parent / "guests"
SCENES = GUESTS / "scenes.c"


class CheckerCase(Case):
    def play(self, scene, *options, status=1):
        return self.mpigrind("--out-dir=run", *options, build(SCENES), scene, status=status)

    def log(self):
        return re.sub(r"(?m)^==\d+== ?", "", (self.folder / "run/rank-0.log").read_text())

    def kinds(self):
        return [kind for kind, _ in self.findings("run")]


class Leaks(CheckerCase):
    def test_the_summaries_add_up(self):
        self.play("leak")
        self.assertIn("HEAP SUMMARY:\n    in use at exit: 3,024 bytes in 4 blocks\n"
                      "  total heap usage: 5 allocs, 1 frees, 3,029 bytes allocated\n\n"
                      "3,000 bytes in 3 blocks are definitely lost in loss record 2 of 2\n", self.log())
        self.assertIn("LEAK SUMMARY:\n   definitely lost: 3,000 bytes in 3 blocks\n"
                      "   indirectly lost: 0 bytes in 0 blocks\n     possibly lost: 0 bytes in 0 blocks\n"
                      "   still reachable: 24 bytes in 1 blocks\n        suppressed: 0 bytes in 0 blocks\n", self.log())

    def test_a_summary_alone_is_no_error(self):
        self.play("leak", "--leak-check=summary", status=0)
        self.assertIn("definitely lost: 3,000 bytes", self.log())
        self.assertEqual(self.kinds(), [])

    def test_the_check_can_be_left_out(self):
        self.play("leak", "--leak-check=no", status=0)
        self.assertNotIn("LEAK SUMMARY", self.log())

    def test_kinds_are_shown_and_count_as_errors_by_option(self):
        self.play("leak", "--show-leak-kinds=all", "--errors-for-leak-kinds=reachable")
        self.assertEqual({finding["kind"]: finding["severity"] for finding in self.report("run")["findings"]},
                         {"Leak_DefinitelyLost": "warning", "Leak_StillReachable": "error"})

    def test_a_suppressed_leak_is_summed_apart(self):
        path = self.write("known.supp", "{\n known\n Memcheck:Leak\n fun:malloc\n fun:lose\n}\n")
        self.play("leak", f"--suppressions={path}", status=0)
        self.assertIn("definitely lost: 0 bytes in 0 blocks", self.log())
        self.assertIn("suppressed: 3,000 bytes in 3 blocks", self.log())

    def test_a_check_on_request_shows_what_was_added(self):
        self.play("leak_twice")
        self.assertEqual(re.findall(r"(?m)^(.*) blocks are definitely lost", self.log()),
                         ["2,000 (+2,000) bytes in 2 (+2)", "4,000 (+2,000) bytes in 4 (+2)", "4,000 bytes in 4"])


class Limits(CheckerCase):
    def play_limited(self, limit, scene, status):
        self.run_command("sh", "-c", f'ulimit {limit} && exec "$@"', "sh", MPIGRIND, "--out-dir=run", build(SCENES),
                         scene, status=status)

    def test_malloc_fails_cleanly_when_address_space_runs_out(self):
        self.play_limited("-v 2000000", "fill_address_space", status=0)
        self.assertIn("All heap blocks were freed", self.log())

    def test_a_very_deep_stack_is_checked(self):
        self.play_limited("-s 400000", "go_deep", status=1)
        self.assertEqual([(finding["kind"], finding["stack"][0]["line"]) for finding in self.report("run")["findings"]],
                         [("UninitCondition", line_of(SCENES, "never written"))])

    def test_a_fatal_touch_of_a_guard_page_is_a_finding(self):
        self.play("hit_guard", status=None)
        self.assertRegex(self.log(), r"Invalid write of size 1\n.*hit_guard(.*\n)+ Address \w+ is in a --- anonymous")

    def test_red_zones_can_be_widened(self):
        self.play("overrun_far", "--redzone-size=256")
        self.assertIn("is 192 bytes after a block of size 8 alloc'd", self.log())

    def test_another_allocator_is_noted_with_a_way_out(self):
        library = build(GUESTS / "own_allocator.c", "-shared", "-fPIC")
        program = build(SCENES, "-Wl,--no-as-needed", library)
        self.assertIn("LD_PRELOAD=libc.so.6", self.mpigrind(program, "leak").err)
        self.mpigrind("--out-dir=run", program, "leak", status=1, LD_PRELOAD="libc.so.6")
        self.assertEqual(self.kinds(), ["Leak_DefinitelyLost"])


class ValueOrigins(CheckerCase):
    source = GUESTS / "value_origins.c"

    def check(self, level):
        program = build(self.source, level, f"-I{BUILD}/include")
        self.run_command(program)
        summary = self.mpigrind("--out-dir=run", "--track-origins=all", program).err
        questions = re.findall(r"ORIGIN\((.*)\); +// from (\w+)", self.source.read_text())
        answers = re.findall(r"Origin of (\S+) at .*\n(?:.*\n)*?.*\(value_origins.c:(\d+)\)", self.log())
        self.assertEqual(answers, [(name, str(line_of(self.source, f"// mark {mark}"))) for name, mark in questions])
        self.assertIn(f"energy (value_origins.c:{line_of(self.source, '// mark product')})", summary)

    def test_copies_keep_the_origin_in_plain_code(self):
        self.check("-O0")

    def test_copies_keep_the_origin_in_optimised_code(self):
        self.check("-O2")

    def test_without_the_option_the_answer_names_it(self):
        self.mpigrind("--out-dir=run", build(self.source, "-O0", f"-I{BUILD}/include"))
        self.assertIn("initialised; --track-origins=all shows where", self.log())


main()
