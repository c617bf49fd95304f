"""The heap profile, against the program's own account and against Massif."""
import re

from harness import SEED, SOURCE, Case, build, line_of, require

SHAPES = SOURCE / "tests/memcheck/guests/heap_shapes.c"


class HeapProfile(Case):
    def profile(self, tool, *command):
        self.job = self.mpigrind(f"--tool={tool}", f"--out-dir={tool}", *command)
        heap = self.report(tool)["heap"]
        self.sites = {site["name"]: site for site in heap["sites"]}
        return heap

    def site(self, marker):
        return self.sites[f"{SHAPES.name}:{line_of(SHAPES, f'// {marker}')}"]

    def test_both_tools_give_the_programs_own_account(self):
        program = build(SHAPES, "-O1")
        for tool in ("memcheck", "massif"):
            heap = self.profile(tool, program, SEED)
            expected = [[int(word) for word in line.split()] for line in self.job.out.splitlines()]
            self.assertEqual([[self.site(f"site {site}")[key][0] for key in ("bytes_at_peak", "total_bytes", "blocks")]
                              for site in range(3)], expected, tool)
            self.assertEqual(heap["peak_bytes"], [sum(row[0] for row in expected)], tool)
            self.assertRegex(self.job.err, r"Heap: a peak of [\d.]+MB; most from heap_shapes|The heap's peak")

    def test_no_block_of_a_thread_is_lost(self):
        program = build(SHAPES, "-O1")
        for tool in ("memcheck", "massif"):
            self.profile(tool, program, "threads")
            churn = self.site("the churn")
            self.assertEqual([churn[key] for key in ("blocks", "short_lived_blocks", "bytes_at_peak")],
                             [[15000], [15000], [0]], tool)
            self.assertRegex(self.mpigrind("report", tool).out, r"15,000 +15,000 +360,000 +heap_shapes.c:\d+ in churn")

    def test_the_peak_is_massifs_and_ms_print_reads_the_export(self):
        require("valgrind")
        program = build(SHAPES, "-O1")
        self.run_command("valgrind", "--tool=massif", "--peak-inaccuracy=0", "--heap-admin=0",
                         "--massif-out-file=theirs", program, SEED)
        [peak] = self.profile("massif", program, SEED)["peak_bytes"]
        # Massif finds the peak of the sizes with their padding, which may come at another moment.
        theirs = max(int(size) for size in re.findall(r"mem_heap_B=(\d+)", (self.folder / "theirs").read_text()))
        self.assertAlmostEqual(peak, theirs, delta=200 * 16)
        self.mpigrind("export", "massif", "--format=massif", "-o", "ours")
        printed = self.run_command("ms_print", "ours").out
        self.assertIn(f"100.00% ({peak:,}B) (heap allocation functions)", printed)
        self.assertRegex(printed, r"->.*change \(heap_shapes.c:\d+\)\n.*->.*main \(heap_shapes.c")

    def test_a_container_counts_for_the_line_that_uses_it(self):
        source = self.write("vector.cc", "#include <vector>\nint main() {\n  std::vector<double> v(500000);\n}\n")
        program = build(source, compiler="g++")
        for tool in ("memcheck", "massif"):
            self.profile(tool, program)
            self.assertEqual(self.sites["vector.cc:3"]["bytes_at_peak"], [4000000], tool)

    def test_the_peak_is_of_one_process_and_the_totals_of_all(self):
        source = self.write("fork.c", """#include <stdlib.h>
            int main() { free(malloc(3000000));
                         if (!fork()) free(malloc(5000000));
                         wait(0); return 0; }""")
        heap = self.profile("memcheck", "--trace-children=yes", build(source, "-fno-builtin"))
        self.assertEqual(heap["peak_bytes"], [5000000])
        self.assertEqual([(self.sites[name]["bytes_at_peak"], self.sites[name]["total_bytes"])
                          for name in ("fork.c:2", "fork.c:3")], [([0], [3000000]), ([5000000], [5000000])])

    def test_a_run_with_no_heap_profile_says_so(self):
        self.assertIsNone(self.mpigrind("--tool=callgrind", "--out-dir=run", "true") and self.report()["heap"])
        self.assertIn("no heap profile", self.mpigrind("export", "run", "--format=massif", status=125).err)
