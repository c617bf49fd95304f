"""`mpigrind status` and `mpigrind control`, on live jobs."""
import json
import os
import signal
from pathlib import Path

from building import build, line_of
from harness import MPIGRIND, Case, main, wait_until

SOURCE = Path(__file__).resolve().parent / "guests/stuck.c"


class Live(Case):
    def launch(self, ranks, *options):
        """The ranks run under a shell, which must leave the answering to them."""
        os.mkfifo(self.folder / "go")
        self.job = self.start(MPIGRIND, "--out-dir=run", "--deadlock-timeout=0", "--error-exitcode=0", *options,
                              "-np", ranks, "sh", "-c", '"$0"; true', build(SOURCE, compiler="mpicc"))
        return self.await_ranks(ranks)

    def ask(self, command, *words, status=0):
        return self.mpigrind(command, "run", "--timeout=120", *words, status=status).out

    def calls_of_step_at_the_end(self):
        (self.folder / "go").open("w").close()
        self.assertEqual(self.job.wait().status, 0, self.job.err)
        self.assertEqual(list(self.folder.glob("run/records/requests/*")), [])
        return next(function["calls"] for function in self.report("run")["functions"] if function["name"] == "step")

    def test_ranks_answer_while_they_sleep_and_spin(self):
        self.launch(3)
        sleeps, waits = (f"main (stuck.c:{line_of(SOURCE, mark)})" for mark in ("// sleeps", "// waits"))
        wanted = (f"rank 0: in the program, at {sleeps}; 1 error and 0 warnings so far\n"
                  f"ranks 1-2: in MPI_Recv from rank 0, tag 7, at {waits}; 1 error and 0 warnings so far\n")
        wait_until(lambda: self.ask("status").count("so far") == 2, "the ranks have settled")
        self.assertEqual(self.ask("status"), wanted)
        self.assertEqual(json.loads(self.ask("status", "--json", "--ranks=2")), {"ranks": [
            {"rank": 2, "state": "in MPI", "call": "MPI_Recv from rank 0, tag 7", "place": waits, "errors": 1,
             "warnings": 0}]})
        self.assertRegex(self.ask("control", "backtrace"), r"ranks 1-2:\n  Thread 1:\n    at MPI_Recv .*\n    by main ")
        self.assertEqual({line.strip() for line in self.ask("control", "leak-check").splitlines() if "defin" in line},
                         {"definitely lost: 3 bytes in 1 blocks"})
        self.assertEqual(self.ask("control", "--ranks=1", "zero"), "rank 1: the counts are zero\n")
        self.ask("control", "--ranks=2", "instrumentation", "off")
        self.ask("control", "dump")
        self.assertEqual(self.calls_of_step_at_the_end(), [1010, 10, 1000])
        self.assertEqual(self.ask("status"), "ranks 0-2: ended with status 0\n")
        self.ask("control", "dump", status=1)

    def test_a_silent_rank_is_named_and_an_interrupted_request_does_no_harm(self):
        pids = self.launch(2, "--tool=callgrind", "--instr-atstart=no")
        self.assertEqual(self.ask("control", "leak-check", status=1), "ranks 0-1: leak-check needs --tool=memcheck\n")
        os.kill(pids[1], signal.SIGSTOP)
        self.addCleanup(lambda: self.job.process.poll() is None and os.kill(pids[1], signal.SIGCONT))
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pids[1]}/status").read_text(), "the rank has stopped")
        self.assertIn("rank 1: no answer in 1 s", self.ask("status", "--timeout=1", status=1))
        request = self.start(MPIGRIND, "control", "run", "--timeout=120", "--ranks=1", "instrumentation", "on")
        wait_until(lambda: list(self.folder.glob("run/records/requests/0*")), "the request is posted")
        request.process.send_signal(signal.SIGINT)
        self.assertEqual(request.wait().status, 130)
        os.kill(pids[1], signal.SIGCONT)
        self.ask("control", "--ranks=0", "instrumentation", "on")
        self.assertEqual(self.calls_of_step_at_the_end(), [10, 0])

    def test_bad_requests_are_refused(self):
        self.mpigrind("--out-dir=run", "true")
        for words, message in [(["status", "nowhere"], "is not a run directory"),
                               (["status", "run", "--ranks=5"], "names none of the job's 1 ranks"),
                               (["status", "run", "--ranks=x"], "expected ranks and ranges"),
                               (["control", "run", "stop"], "'stop' is not a command"),
                               (["control", "run"], "takes a run directory and a command")]:
            self.assertIn(message, self.mpigrind(*words, status=125).err)
        self.assertIn("leak-check", self.ask("control", "help"))

    def test_another_user_is_refused(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a folder away")
        self.mpigrind("--out-dir=run", "true")
        os.chown(self.folder / "run/records", 12345, -1)
        self.assertIn("only a job's owner can command it", self.mpigrind("status", "run", status=125).err)


main()
