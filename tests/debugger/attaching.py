"""`mpigrind gdb` and --vgdb-error, with the real GDB."""
import os
import re
import shutil
import signal
from pathlib import Path

from harness import MPIGRIND, QUICK_MPI, Case, build, job_program, line_of, require, wait_until

SOURCE = Path(__file__).resolve().parent / "guests/patient.c"
GO = "shell printf x >go"


def at(mark):
    return rf"patient\.c:{line_of(SOURCE, mark)}\b"


class GdbCase(Case):
    mostly_waits = True

    def setUp(self):
        require("gdb")
        super().setUp()
        os.mkfifo(self.folder / "go")

    def launch(self, action, *options, flags=()):
        self.job = self.start(MPIGRIND, "-q", "--out-dir=run", *options, build(SOURCE, *flags), action)

    def launch_and_wait(self, *arguments, **how):
        self.launch(*arguments, **how)
        [self.pid] = self.await_ranks(1)

    def await_log(self, text, rank=0):
        log = self.folder / f"run/rank-{rank}.log"
        wait_until(lambda: log.exists() and text in log.read_text(), f"the log says '{text}'")

    def start_gdb(self, *commands, options=("--timeout=120",)):
        """Reading libc's debug information would take most of the time."""
        return self.start("sh", "-c", 'exec "$@" 2>&1', "sh", MPIGRIND, "gdb", "run", *options,
                          "-nx", "-batch", "-iex", "set debug-file-directory /none",
                          *(word for command in commands for word in ("-ex", command)), DEBUGINFOD_URLS=None)

    def gdb(self, *steps, **how):
        """A step is a command, or one and a pattern. The patterns must be in the output, in order."""
        steps = [step if isinstance(step, tuple) else (step, "") for step in steps]
        rest = said = self.start_gdb(*(command for command, _ in steps), **how).wait().out
        for command, pattern in steps:
            found = re.search(pattern, rest)
            self.assertTrue(found, f"no {pattern} after '{command}' in:\n{said}")
            rest = rest[found.end():]
        self.assertNotIn("warning", said)

    def assert_job_ends(self, output, status=0):
        self.assertEqual((self.job.wait().status, self.job.out), (status, output), self.job.err)
        self.assertEqual(list(self.folder.glob("run/records/requests/*")), [])

    def status(self):
        return self.mpigrind("status", "run", "--timeout=120").out


class Debugging(GdbCase):
    def test_breakpoints_steps_registers_and_memory(self):
        self.launch_and_wait("sums", flags=("-Wl,-z,now",))
        self.gdb(("backtrace", "in main .*" + at("// waits")),
                 ("info sharedlibrary", r"libc\.so"),
                 ("print own", "= 11"),
                 ("print (int)errno", "= 42"),
                 ("print scale(2.5, 3)", "= 7.5"),
                 ("print *(int *)8", "Cannot access memory"),
                 "set var greeting[4] = 0",
                 "break sums", GO,
                 ("continue", "Breakpoint 1, sums"),
                 ("next", "// first sum"),
                 "eval \"monitor xb %p 6\", text",
                 ("step", r"(00 +){5}__[^#]*add \(amount=4\)"),
                 ("finish", r"Value returned is \$\d+ = 4"),
                 "break *scale",
                 ("continue", "Breakpoint 2, scale"),
                 ("print $xmm0.v2_double[0]", "= 1.5"),
                 "set var $xmm0.v2_double[0] = 2.5",
                 "watch total",
                 ("continue", "Old value = 4\nNew value = 14"),
                 "delete",
                 ("monitor leak_check", r"still reachable: 5 \(\+5\) bytes"),
                 ("monitor nothing", "There is no command 'nothing'"),
                 ("continue", "exited normally"))
        self.assert_job_ends("x 18\n")

    def test_running_an_instruction_at_a_time_changes_no_count_and_finds_nothing(self):
        costs = []
        for commands in ([GO], ["watch spins", GO, ("continue", "exited normally")]):
            self.launch_and_wait("sums", flags=("-O1", "-fno-inline"))
            self.gdb(*commands)
            self.assert_job_ends("x 16\n")
            costs.append({function["name"]: (function["calls"], function["self"]["Ir"])
                          for function in self.report("run")["functions"] if function["object"] == "patient"})
            shutil.rmtree(self.folder / "run")
            (self.folder / "ready.0").unlink()
        self.assertEqual(costs[0]["add"][0], [2])
        self.assertEqual(costs[0], costs[1])

    def test_every_thread_reports_its_breakpoints(self):
        self.launch_and_wait("threads", "--tool=callgrind")
        self.gdb("break scale if value == 2", "break execve", "break *scale", "ignore 3 99", GO,
                 ("continue", r"hit Breakpoint 1, scale \(value=2"),
                 ("print own", "= 2"),
                 ("thread apply 1 print own", "= 11"),
                 "delete 1",
                 ("continue", "exited normally"),
                 ("info breakpoints", "already hit 9 times"))
        self.assert_job_ends("x 36\n")

    def test_signals_are_shown_and_can_be_dropped_or_sent(self):
        self.launch_and_wait("signals", "--tool=none")
        self.gdb(GO, ("continue", "received signal SIGUSR1"),
                 ("signal 0", "received signal SIGUSR1"),
                 ("print add(0)", "= 0"),
                 "break count_signal",
                 ("continue", r"count_signal \(number=10\)"),
                 ("backtrace", "signal handler called"),
                 "delete", f"tbreak {line_of(SOURCE, '// crashes')}", "continue",
                 ("print signals_seen", "= 1"),
                 "tbreak printf",
                 ("signal SIGUSR1", "printf"),
                 ("print signals_seen", "= 2"))
        self.assert_job_ends("x 1\n")

    def test_a_crash_stops_first(self):
        self.launch_and_wait("crash", "--tool=none")
        self.gdb(GO, ("continue", "received signal SIGSEGV[^#]*" + at("// crashes")),
                 ("continue", "terminated with signal SIGSEGV"))
        self.assert_job_ends("", -signal.SIGSEGV)

    def test_ctrl_c_stops_a_spinning_rank_and_kill_keeps_its_results(self):
        self.launch_and_wait("spin")
        session = self.start_gdb(GO, "shell touch attached", "continue", "backtrace", "kill")
        wait_until(lambda: (self.folder / "attached").exists() and "in the program" in self.status(), "it runs")
        session.process.send_signal(signal.SIGINT)
        self.assertRegex(session.wait().out, r"received signal SIGINT[\s\S]*in main[\s\S]*killed")
        self.assert_job_ends("", -signal.SIGKILL)
        self.assertIn("main", [function["name"] for function in self.report("run")["functions"]])


class Findings(GdbCase):
    def test_it_waits_at_the_nth_finding_and_stops_at_the_rest(self):
        self.launch_and_wait("bugs", "--vgdb-error=1")
        (self.folder / "go").write_text("x")
        self.await_log("waiting for GDB")
        self.assertRegex(self.status(), f"rank 0: waiting for GDB, at bugs \\({at('// reads past')}\\); 1 error")
        self.gdb(("frame", at("// reads past")),
                 ("print $rax - (long)block", "= 16"),
                 ("print add(1)", "= 1"),
                 ("continue", "mpigrind: Conditional jump[^#]*" + at("// tests undefined")),
                 "eval \"monitor get_vbits %p 8\", block",
                 ("continue", "00000000 ffffffff[^#]*mpigrind: Invalid free"),
                 ("print add(1)", "= 2"),
                 ("backtrace", "in bugs .*" + at("// frees twice")),
                 ("continue", r"mpigrind: Syscall param write\(buf\)"),
                 ("backtrace", "in bugs .*" + at("// writes undefined")),
                 ("continue", "exited normally"))
        self.assert_job_ends("x 5\n", 1)
        self.assertIn(f"To attach:  mpigrind gdb {self.folder}/run --rank=0", self.job.err)
        self.assertEqual([finding["count"] for finding in self.report("run")["findings"]], [1] * 5)

    def test_control_lets_it_go_on_without_gdb(self):
        self.launch_and_wait("bugs", "--vgdb-error=3")
        (self.folder / "go").write_text("x")
        self.await_log("waiting for GDB: Invalid free")
        self.assertEqual(self.mpigrind("control", "run", "--timeout=120", "continue").out, "rank 0: going on\n")
        self.assert_job_ends("x 3\n", 1)

    def test_it_waits_at_the_start(self):
        self.launch("sums", "--vgdb-error=0", "--tool=none")
        self.await_log("waiting for GDB")
        self.gdb("set breakpoint pending on", "break dprintf", ("continue", r"Breakpoint 1, .*dprintf.*libc\.so"),
                 "delete", "break sums", GO, ("continue", "Breakpoint 2, sums"))
        self.assert_job_ends("x 16\n")

    def test_sigterm_ends_a_rank_that_waits(self):
        self.launch("sums", "--vgdb-error=0")
        self.await_log("waiting for GDB")
        self.job.process.terminate()
        self.assert_job_ends("", -signal.SIGTERM)


class Mishaps(GdbCase):
    def test_gdb_is_killed_in_a_call_and_with_a_breakpoint_set(self):
        self.launch_and_wait("sums")
        session = self.start_gdb("break add", "print slowly()")
        wait_until((self.folder / "calling").exists, "GDB has called the function")
        session.process.kill()
        wait_until(lambda: not list(self.folder.glob("run/records/requests/.gdb*")), "the relay has gone")
        (self.folder / "return").touch()
        (self.folder / "go").write_text("x")
        self.assert_job_ends("x 216\n")

    def test_gdb_leaves_a_call_that_has_crashed(self):
        self.launch_and_wait("sums", "--tool=none")
        self.gdb(("print ((int (*)())8)()", "SIGSEGV"), GO)
        self.assert_job_ends("x 16\n")

    def attach_with_little_patience(self):
        self.launch_and_wait("sums", "--tool=none")
        os.mkfifo(self.folder / "silence")
        relay = self.start("sh", "-c", 'exec "$0" gdb run --pipe --timeout=3 <>silence', MPIGRIND)
        wait_until(lambda: "stopped in GDB" in self.status(), "the rank has stopped")
        return relay

    def test_the_rank_is_killed(self):
        relay = self.attach_with_little_patience()
        os.kill(self.pid, signal.SIGKILL)
        self.assertIn("no sign of rank 0 for 3 s", relay.wait().err)
        self.assert_job_ends("", -signal.SIGKILL)

    def test_the_whole_of_gdbs_side_falls_silent(self):
        relay = self.attach_with_little_patience()
        self.assertIn("another GDB is attached", self.mpigrind("gdb", "run", "--timeout=120", status=1).err)
        for pid in (self.pid, relay.process.pid):
            self.assertEqual([link for link in Path(f"/proc/{pid}/fd").iterdir() if link.is_socket()], [])
        relay.process.kill()
        (self.folder / "go").write_text("x")
        self.assert_job_ends("x 16\n")

    def test_sigterm_ends_a_rank_that_gdb_holds(self):
        self.launch_and_wait("sums")
        self.gdb(f"shell kill {self.pid}; while kill -0 {self.pid}; do sleep 0.1; done 2>/dev/null")
        self.assert_job_ends("", -signal.SIGTERM)

    def test_refusals(self):
        self.launch_and_wait("sums", "--vgdb=no", "--tool=none")
        for words, status, message in [(["run", "--timeout=120"], 1, "started with --vgdb=no"),
                                       (["run", "--rank=1"], 125, "there is no rank 1"),
                                       (["run", "--rank=x"], 125, "expected one rank"),
                                       (["nowhere"], 125, "is not a run directory"),
                                       ([], 125, "takes a run directory")]:
            self.assertIn(message, self.mpigrind("gdb", *words, status=status).err)
        (self.folder / "go").write_text("x")
        self.assert_job_ends("x 16\n")
        self.assertIn("ended with status 0", self.mpigrind("gdb", "run", status=1).err)


class Ranks(GdbCase):
    def test_a_rank_inside_mpi_is_no_deadlock_until_gdb_leaves(self):
        self.job = self.start(MPIGRIND, "--out-dir=run", "--deadlock-timeout=1", "-np", 2, job_program("mpich"),
                              "ready", "usr1", "deadlock", **QUICK_MPI)
        pids = self.await_ranks(2)
        self.assertIn("choose one with --rank=R", self.mpigrind("gdb", "run", status=125).err)
        os.kill(pids[0], signal.SIGUSR1)
        self.gdb("handle SIGUSR1 nostop", "break PMPI_Recv", f"shell kill -USR1 {pids[1]}",
                 ("continue", "Breakpoint 1, .*MPI_Recv"),
                 ("backtrace", r"in main .*job\.c:\d+"),
                 ("print 'job.c'::rank", "= 1"),
                 f"shell sleep 2; {MPIGRIND} status run --timeout=120 >status",
                 options=["--rank=1", "--timeout=120"])
        self.assertRegex((self.folder / "status").read_text(),
                         "rank 0: in MPI_Recv from rank 1.*\nrank 1: stopped in GDB, in MPI_Recv from rank 0")
        self.assertEqual(self.job.wait().status, 124)

    def test_it_waits_in_the_mpi_call_that_is_at_fault(self):
        source = SOURCE.with_name("sender.c")
        self.job = self.start(MPIGRIND, "--out-dir=run", "--vgdb-error=1", "--mpi-uninit-sends=all", "-np", 2,
                              build(source, compiler="mpicc"), **QUICK_MPI)
        self.await_log("waiting for GDB: Send buffer")
        self.gdb(("backtrace", rf"#\d .*MPI_Send .*\n#\d .* in main .*sender\.c:{line_of(source, '// sends')}\b"),
                 ("print size_of_world()", "= 2"),
                 ("continue", "exited normally"),
                 options=["--rank=0", "--timeout=120"])
        self.assert_job_ends("got 5\n", 1)
