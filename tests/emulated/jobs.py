"""Jobs of ppc64le programs, started and read by this machine's mpigrind, or by the cross-built one on a real kernel."""
import json
import os
import shutil
from pathlib import Path

from harness import BUILD, MPIGRIND, RING, SOURCE, Case, build, line_of, wait_until
from testbeds import ppc64le

TESTBED = ppc64le.UserMode(BUILD)
CASES = SOURCE / "tests/cases"


def cross_build(source, *flags, compiler="gcc"):
    return build(source, *flags, compiler=TESTBED.compiler(compiler))


class Emulated(Case):
    builds = ["cross"]
    ctest = {"COST": 100}

    def setUp(self):
        super().setUp()
        self.environment.update(ppc64le.ENVIRONMENT)

    def emulate(self, *words, **how):
        return self.mpigrind(*TESTBED.options("-np" in words), *words, **how)


class Launching(Emulated):
    def test_each_runtime_refuses_the_other_architecture(self):
        self.assertIn("built for 64-bit POWER", self.mpigrind(RING, status=126).err)
        self.assertIn("runs programs for 64-bit POWER", self.emulate("/bin/true", status=126).err)

    def test_32_bit_and_big_endian_programs_are_refused(self):
        source = self.write("start.s", ".globl _start\n_start: li 0,1; sc\n")
        for flag, message in [("-m32", "is a 32-bit program"), ("-mbig-endian", "is a big-endian program")]:
            program = cross_build(source, "-nostdlib", "-static", flag)
            self.assertIn(message, self.emulate(program, status=126).err)
            own_launcher = [*TESTBED.emulator, BUILD / "bin/mpigrind"]
            self.assertIn(message, self.run_command(*own_launcher, program, status=126).err)

    def test_unchecked_ranks_go_through_the_emulator_too(self):
        self.emulate("--tool=none", "--out-dir=run", "--ranks=1", "-np", 2, RING)
        self.assertEqual([rank["rank"] for rank in self.report("run")["ranks"] if rank["complete"]], [1])

    def test_an_exec_that_is_not_followed_goes_through_the_emulator_too(self):
        program = cross_build(CASES / "bugs/heap_read_past_end.c")
        words = [TESTBED.sysroot / "usr/bin/env", program]
        self.emulate("--out-dir=followed", *words, status=1)
        self.emulate("--out-dir=left", "--trace-children=no", *words)
        self.assertEqual((self.findings("followed"), self.findings("left")), ([("InvalidRead", [0])], []))


class Live(Emulated):
    def ask(self, command, *words):
        return self.mpigrind(command, "run", "--timeout=600", *words).out

    def test_ranks_answer_while_they_sleep_and_spin(self):
        source = SOURCE / "tests/control/guests/stuck.c"
        os.mkfifo(self.folder / "go")
        job = self.start(MPIGRIND, *TESTBED.options(True), "--out-dir=run", "--deadlock-timeout=0",
                         "--error-exitcode=0", "-np", 2, cross_build(source, compiler="mpicc"))
        self.await_ranks(2)
        sleeps, waits = (f"main (stuck.c:{line_of(source, mark)})" for mark in ("// sleeps", "// waits"))
        wait_until(lambda: "in MPI_Recv" in self.ask("status"), "the ranks have settled")
        self.assertEqual(self.ask("status"),
                         f"rank 0: in the program, at {sleeps}; 1 error and 0 warnings so far\n"
                         f"rank 1: in MPI_Recv from rank 0, tag 7, at {waits}; 1 error and 0 warnings so far\n")
        self.assertRegex(self.ask("control", "backtrace"), r"rank 1:\n  Thread 1:\n    at MPI_Recv .*\n    by main ")
        self.assertEqual({line.strip() for line in self.ask("control", "leak-check").splitlines() if "defin" in line},
                         {"definitely lost: 3 bytes in 1 blocks"})
        self.ask("control", "--ranks=1", "zero")
        self.ask("control", "--ranks=0", "instrumentation", "off")
        self.ask("control", "dump")
        (self.folder / "go").open("w").close()
        self.assertEqual(job.wait().status, 0, job.err)
        calls = {row["name"]: row["calls"] for row in self.report("run")["functions"]}
        self.assertEqual(calls["step"], [1000, 10])


def edges_below(report, root, depth):
    edges, callers = set(), {root}
    for _ in range(depth):
        edges |= {(e["caller"], e["callee"], *e["calls"]) for e in report["edges"] if e["caller"] in callers}
        callers = {edge[1] for edge in edges}
    return edges


class CallGraph(Emulated):
    def test_printing_with_cout_gives_one_graph_on_both_architectures(self):
        source, options = CASES / "profile/cout.cpp", ["--tool=callgrind"]
        self.mpigrind(*options, "--out-dir=here", build(source, compiler="g++"))
        self.emulate(*options, "--out-dir=there", cross_build(source, compiler="g++"))
        # The C++ library for POWER keeps whatever depends on the format of long double in a namespace of its own.
        reports = (self.mpigrind("report", run, "--json").out.replace("__gnu_cxx_ldbl128::", "")
                   for run in ("here", "there"))
        here, there = (edges_below(json.loads(report), "main", 3) for report in reports)
        self.assertIn(("main", "foo()", 1), here)
        self.assertEqual(here, there)


class RealKernelCase(Case):
    """Runs that are ppc64le throughout, on POWER8, are merged and reported here as they are there."""
    builds = ["cross"]

    def check(self, source, compiler, *options):
        source = Path(shutil.copy(source, self.folder))  # where both machines see it
        shutil.copy(cross_build(source, compiler=compiler), self.folder / "program")
        with ppc64le.System(BUILD, self.folder, "power8") as system:
            def mpigrind_there(*words):
                status, out, err = system.execute([BUILD / "bin/mpigrind", *words], self.folder, 1200)
                self.assertEqual(status, 0, out + err)
                return out

            mpigrind_there("--out-dir=run", "--error-exitcode=0", *options, "./program")
            there = json.loads(mpigrind_there("report", "run", "--json"))
        [finding] = there["findings"]
        self.assertIn(line_of(source, "BUG:"), [frame.get("line") for frame in finding["stack"]])
        self.assertEqual(self.report("run/run.h5"), there)

        (self.folder / "run/run.h5").unlink()
        self.mpigrind("merge", "run")
        here = self.report("run/run.h5")
        for part in ("findings", "functions", "edges", "messages"):
            self.assertEqual(here[part], there[part])


class RealKernel(RealKernelCase):
    ctest = {"COST": 100}

    def test_one_process(self):
        self.check(CASES / "bugs/use_after_free.c", "gcc")


class RealKernelMpi(RealKernelCase):
    ctest = {"COST": 100, "LABELS": "long"}

    def test_mpi_job(self):
        self.check(CASES / "mpi-bugs/overrun_recv.c", "mpicc", "-np", 2)
