"""The options on the heap and on leaks mean what they do in Valgrind."""
import resource
import shutil
from pathlib import Path

from harness import Case, build

GUESTS = Path(__file__).resolve().parent / "guests"
ALL_LEAKS = ["--show-leak-kinds=all", "--errors-for-leak-kinds=all"]


class OptionsCase(Case):
    def play(self, scene, *options, status=0, **how):
        program = build(GUESTS / "heap_options.c", "-O0", "-w", "-fno-builtin")
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        return self.mpigrind("--out-dir=run", *options, program, scene, status=status, **how)

    def log(self):
        return (self.folder / "run/rank-0.log").read_text()

    def kinds(self):
        return [kind for kind, _ in self.findings("run")]


class HeapOptions(OptionsCase):
    def test_blocks_are_filled_and_aligned(self):
        result = self.play("bytes", "--malloc-fill=0xAB", "--free-fill=cd", "--alignment=256",
                           "--freelist-vol=200000000")
        self.assertEqual(result.out, "0 ab 0 cd\n" * 3)

    def test_realloc_to_nothing_can_be_allowed_and_can_keep_a_block(self):
        self.assertEqual(self.play("shrink", "--show-realloc-size-zero=no").out, "null\n")
        self.assertEqual(self.play("shrink", "--realloc-zero-bytes-frees=no", status=1).out, "block\n")
        self.assertEqual(self.kinds(), ["ReallocSizeZero"])

    def test_mismatched_frees_can_be_allowed(self):
        program = build(GUESTS / "mismatches.cpp", compiler="g++")
        self.mpigrind("--show-mismatched-frees=no", "--leak-check=no", program, "wrong")

    def test_big_blocks_do_not_push_small_ones_out_of_quarantine(self):
        self.play("stale", "--freelist-vol=1000000", status=1)
        self.assertNotIn("of size 1 free'd", self.log())
        self.play("stale", "--freelist-vol=1000000", "--freelist-big-blocks=400000", status=1)
        self.assertIn("of size 1 free'd", self.log())

    def test_only_the_chosen_stacks_of_a_block_are_shown(self):
        for choice, roles in [("alloc", ["allocated"]), ("alloc-then-free", ["freed"]), ("none", [])]:
            self.play("stale", f"--keep-stacktraces={choice}", status=1)
            self.assertEqual([item["what"] for item in self.report("run")["findings"][0]["related"]], roles)

    def test_an_allocation_that_has_no_room_for_its_shadow_is_explained(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_AS, (1100 << 20, 1100 << 20))
        self.assertIn("ulimit -v", self.play("large", "-q", status=1, prepare=limit).err)


class LeakOptions(OptionsCase):
    def test_a_kind_that_is_an_error_is_shown_by_default(self):
        self.play("inner", "--errors-for-leak-kinds=all", status=1)
        self.assertIn("are possibly lost", self.log())

    def test_a_kind_that_is_not_shown_is_still_an_error(self):
        self.play("lose", "--show-leak-kinds=none", status=1)
        self.assertNotIn("are definitely lost", self.log())
        self.assertEqual(self.kinds(), ["Leak_DefinitelyLost"] * 2)

    def test_a_low_resolution_merges_callers(self):
        self.play("lose", "--leak-resolution=low", status=1)
        self.assertIn("10 bytes in 2 blocks are definitely lost in loss record 1 of 1", self.log())

    def test_heuristics_can_be_chosen(self):
        self.play("length", "--errors-for-leak-kinds=possible", "--leak-check-heuristics=length64")
        self.play("length", "--errors-for-leak-kinds=possible", "--leak-check-heuristics=stdstring", status=1)

    def test_libc_frees_its_own_blocks(self):
        self.assertEqual(self.play("hello", *ALL_LEAKS).out, "hello\n")
        self.assertIn("All heap blocks were freed", self.log())
        self.play("hello", *ALL_LEAKS, "--run-libc-freeres=no", status=1)

    def test_libstdcxx_frees_its_own_blocks(self):
        program = build(GUESTS / "heap_options.c", "-w", "-Wl,--no-as-needed", "-lstdc++")
        self.mpigrind(*ALL_LEAKS, program, "hello")
        self.mpigrind(*ALL_LEAKS, "--run-cxx-freeres=no", program, "hello", status=1)

    def test_what_libc_lets_go_of_at_the_end_is_not_lost(self):
        self.play("libc", "--show-leak-kinds=all")
        self.assertEqual(self.kinds(), ["Leak_StillReachable"])

    def test_output_that_the_program_drops_stays_unwritten(self):
        self.assertEqual(self.play("drop").out, "")
