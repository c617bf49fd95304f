"""What the memory checker writes besides findings, its options, and how it copes with limits."""
import re
from pathlib import Path

from harness import BUILD, MPIGRIND, Case, build, line_of

GUESTS = Path(__file__).resolve().parent / "guests"
SCENES = GUESTS / "scenes.c"
SETTLING = GUESTS / "settling.c"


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


class Requests(CheckerCase):
    source = GUESTS / "monitor.c"

    def answers(self, *commands, tool="memcheck", status=0):
        """What each command logs, without stacks. monitor.c's objects are named in commands and answers."""
        job = self.mpigrind("--out-dir=run", "-q", "--leak-check=no", f"--tool={tool}", build(self.source), *commands,
                            status=status)
        text = re.sub(r"(?m)^ +(at|by) 0x.*\n", "", self.log())
        for name, address in re.findall(r"(@\w+)=(\w+)", job.out):
            text = re.sub(rf"(?i){address}\b", name, text)
        self.results = re.findall(r"result (\d)", job.out)
        return re.split(r"\*\*\d+\*\* next\n", text)[1:]

    def test_bits_are_shown_changed_and_checked(self):
        shown, _, bits, check, _, fine = self.answers(
            "xb @bytes 6", "make_memory noaccess @bytes", "get_vbits @bytes[6]", "check_memory defined @root 16",
            "ma D @bytes 6", "get 0 2")
        self.assertEqual([line.split() for line in shown.splitlines()],
                         [["00", "f0", "ff", "00", "__", "__"],
                          ["@bytes:", "0x01", "0x02", "0x03", "0x04", "0x??", "0x??"],
                          "Address @bytes len 6 has 2 bytes unaddressable".split()])
        self.assertEqual(bits, "__f0ff00 ____\nAddress @bytes len 6 has 3 bytes unaddressable\n")
        self.assertEqual(check, "Address @root len 16 defined\n"
                                " Address @root is 0 bytes inside a block of size 16 alloc'd\n")
        self.assertEqual(fine, "____\nAddress 0x0 len 2 has 2 bytes unaddressable\n")

    def test_a_leak_is_explained_and_is_no_finding(self):
        first, again, tree, two, pointers = self.answers(
            "leak_check", "l f r", "block_list 4", "block_list 4 limited 2", "who_points_at @leaf 16")
        self.assertIn("64 (+64) (16 (+16) direct, 48 (+48) indirect) bytes in 1 (+1) blocks are definitely lost "
                      "in new loss record 4 of 4\n", first)
        self.assertRegex(again, r"^LEAK SUMMARY:\n +definitely lost: 16 \(\+0\)")
        self.assertEqual(re.sub(r" indirect loss record \d", "", tree).splitlines()[1:],
                         ["@root[16]", "  @left[16]", "    @leaf[16]", "  @right[16]"])
        self.assertEqual(len(two.splitlines()), 3)
        self.assertIn("*@left points at @leaf\n Address @left is 0 bytes inside a block of size 16 alloc'd\n", pointers)
        self.assertEqual(self.kinds(), [])

    def test_heuristics_can_be_chosen(self):
        _, listed, without = self.answers("leak_check summary", "block_list 1..9 heuristics newarray",
                                          "leak_check kinds possible heuristics none any")
        self.assertIn("[40] (found via heuristic newarray)\n", listed)
        self.assertIn("40 bytes in 1 blocks are possibly lost", without)

    def test_findings_are_shown_again(self):
        none, finding, last, count = self.answers("v.info last_error", "overrun", "v.i la", "v.info n_errs_found here",
                                                  status=1)
        self.assertEqual((none, last, count), ("There has been no finding.\n", finding,
                                               "n_errs_found 1 n_errs_shown 1 here\n"))

    def test_options_change_while_the_program_runs(self):
        path = self.write("late.supp", "{\n late\n Memcheck:Addr1\n fun:main\n}\n")
        answers = self.answers(f"v.clo --leak-check=full --suppressions={path}", "overrun", "v.clo --tool=none",
                               status=1)
        self.assertEqual(self.kinds(), ["Leak_DefinitelyLost", "Leak_IndirectlyLost"])
        self.assertIn("--tool=none: only these can be changed", answers[2])

    def test_mistakes_are_explained(self):
        answers = self.answers("frobnicate", "xb", "xb 12q", "make_memory red 0", "leak_check kinds", "block_list 1",
                               "xb 0xffffffffffffffff 2", "v.info l")
        self.assertEqual(self.results, ["1"] + ["0"] * 7)
        for answer, words in zip(answers, ["no monitor command", "expected a number", "not 12q", "'red' is unknown",
                                           "expected one of", "no such loss record", "fits above", "is ambiguous"]):
            self.assertIn(words, answer)

    def test_the_general_commands_work_under_any_tool(self):
        listed, files, refused = self.answers("help", "v.info open_fds", "xb 0", tool="none")
        self.assertEqual(re.findall(r"(?m)^\S+", listed), ["help", "v.info", "v.set", "v.clo"])
        self.assertEqual(re.findall(r"descriptor (\d+)", files), ["0", "1", "2"])
        self.assertIn("xb needs --tool=memcheck", refused)

    def test_the_core_requests_are_answered(self):
        lines = self.mpigrind("--leak-check=no", build(self.source), "core").out.splitlines()
        self.assertIn(f"9 mem 1 monitor.c:{line_of(self.source, 'static long add')} 124 1", lines)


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

    def test_the_shadow_of_a_filled_array_is_given_back(self):
        self.play("fill_array")
        self.assertEqual([finding["stack"][0]["line"] for finding in self.report("run")["findings"]],
                         [line_of(SCENES, "still undefined")])

    def test_start_up_code_is_given_back_and_still_counted(self):
        self.mpigrind("--out-dir=run", build(SETTLING, "-DHAS_MUCH_CODE"), "code")
        calls = {function["name"]: function["calls"] for function in self.report("run")["functions"]}
        self.assertEqual((calls["start_up"], calls["do_nothing"]), ([2], [2 * 8 ** 5]))

    def test_compressed_debug_information_is_closed_between_findings(self):
        self.mpigrind("--out-dir=run", build(SETTLING, "-gz"), "findings", status=1)
        self.assertEqual(re.findall(r"(?:at|by) \w+: pause_between_findings \(settling.c:(\d+)\)", self.log()),
                         [str(line_of(SETTLING, text)) for text in ["before the", "malloc", "after the", "malloc"]])

    def test_red_zones_can_be_widened(self):
        self.play("overrun_far", "--redzone-size=256")
        self.assertIn("is 192 bytes after a block of size 8 alloc'd", self.log())

    def test_a_stripped_static_program_is_noted_and_still_checked(self):
        self.mpigrind("--out-dir=run", build(SCENES, "-static", "-s"), "copy_undefined", status=1)
        self.assertEqual(self.log().count("heap blocks are not checked"), 1)
        self.assertEqual(self.kinds(), ["UninitCondition"])

    def test_a_hidden_copy_of_the_cxx_library_is_no_mismatch(self):
        source = GUESTS / "hidden_operators.cpp"
        library = build(source, "-DLIBRARY", "-O2", "-shared", "-fPIC", "-s", "-static-libstdc++",
                        "-Wl,--exclude-libs,ALL", compiler="g++")
        self.mpigrind("--out-dir=run", build(source, library, compiler="g++"), status=1)
        self.assertEqual([(finding["kind"], finding["stack"][1]["line"]) for finding in self.report("run")["findings"]],
                         [("MismatchedFree", line_of(source, "the real one"))])

    def test_a_thread_has_one_outermost_frame(self):
        self.play("overrun_in_thread")
        [finding] = self.report("run")["findings"]
        self.assertEqual([frame["function"] for frame in finding["stack"]][0], "overrun_far")
        self.assertEqual(len(finding["stack"]), 3)  # start_thread, and clone or clone3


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
