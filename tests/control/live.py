"""`mpigrind status` and `mpigrind control`, on live jobs."""
import json
import os
import shutil
import signal
from pathlib import Path

from harness import MPIGRIND, QUICK_MPI, Case, build, job_program, line_of, wait_until

SOURCE = Path(__file__).resolve().parent / "guests/stuck.c"


class Live(Case):
    mostly_waits = True

    def launch(self, ranks, *options, mpi="openmpi"):
        """The ranks run under a shell, which must leave the answering to them."""
        job_program(mpi)
        os.mkfifo(self.folder / "go")
        self.job = self.start(MPIGRIND, "--out-dir=run", "--deadlock-timeout=0", "--error-exitcode=0", *options,
                              "-np", ranks, "sh", "-c", '"$0"; true', build(SOURCE, compiler=f"mpicc.{mpi}"),
                              **QUICK_MPI)
        return self.await_ranks(ranks)

    def ask(self, command, *words, status=0):
        return self.mpigrind(command, "run", "--timeout=120", *words, status=status).out

    def calls_of_step_at_the_end(self):
        (self.folder / "go").open("w").close()
        self.assertEqual(self.job.wait().status, 0, self.job.err)
        self.assertEqual(list(self.folder.glob("run/records/requests/*")), [])
        return next(function["calls"] for function in self.report("run")["functions"] if function["name"] == "step")

    def test_ranks_answer_while_they_sleep_and_spin_under_open_mpi(self):
        self.check_commands("openmpi")

    def test_ranks_answer_while_they_sleep_and_spin_under_mpich(self):
        self.check_commands("mpich")

    def check_commands(self, mpi):
        descriptors = Path(f"/proc/{self.launch(3, mpi=mpi)[1]}/fd")
        sleeps, waits = (f"main (stuck.c:{line_of(SOURCE, mark)})" for mark in ("// sleeps", "// waits"))
        wanted = (f"rank 0: in the program, at {sleeps}; 1 error and 0 warnings so far\n"
                  f"ranks 1-2: in MPI_Recv from rank 0, tag 7, at {waits}; 1 error and 0 warnings so far\n")
        wait_until(lambda: self.ask("status").count("so far") == 2, "the ranks have settled")
        self.assertEqual(self.ask("status"), wanted)
        held = len(os.listdir(descriptors))
        self.assertEqual(json.loads(self.ask("status", "--json", "--ranks=2")), {"ranks": [
            {"rank": 2, "state": "in MPI", "call": "MPI_Recv from rank 0, tag 7", "place": waits, "errors": 1,
             "warnings": 0}]})
        self.assertRegex(self.ask("control", "backtrace"), r"ranks 1-2:\n  Thread 1:\n    at MPI_Recv .*\n    by main ")
        self.assertEqual({line.strip() for line in self.ask("control", "leak-check").splitlines() if "defin" in line},
                         {"definitely lost: 3 bytes in 1 blocks"})
        self.assertEqual(self.ask("control", "--ranks=1", "zero"), "rank 1: the counts are zero\n")
        self.ask("control", "--ranks=2", "instrumentation", "off")
        self.ask("control", "dump")
        wait_until(lambda: len(os.listdir(descriptors)) <= held, "the rank holds no more files than before")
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

    def test_ranks_with_no_tool_answer_and_share_their_polling(self):
        self.start(MPIGRIND, "--out-dir=run", "--tool=none", "-np", 3, "sleep", 1000)

        def sharers():
            published = [path.read_text() for path in self.folder.glob("run/records/watch-*/*")]
            rows = [line.split() for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
            return [int(row[6]) for row in rows if row[1] in published]
        wait_until(lambda: sharers() == [3], "the ranks share one segment")
        self.assertEqual(self.ask("status"), "ranks 0-2: running; 0 errors and 0 warnings so far\n")
        self.assertEqual(self.ask("control", "dump", status=1), "ranks 0-2: dump needs a tool other than none\n")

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
            self.skipTest("only root can become another user")
        self.mpigrind("--out-dir=run", "true")
        self.folder.chmod(0o755)
        other = ["setpriv", "--reuid=12345", "--regid=12345", "--clear-groups", shutil.copy(MPIGRIND, self.folder)]
        for words in (["status", "run"], ["control", "run", "dump"], ["gdb", "run"]):
            self.assertIn("only a job's owner can command it", self.run_command(*other, *words, status=125).err)


class Server(Case):
    mostly_waits = True

    def test_mariadb_is_instrumented_while_idle(self):
        if not all(map(shutil.which, ("/usr/sbin/mariadbd", "mariadb"))):
            self.skipTest("MariaDB is not installed; scripts/test --all installs it")
        (self.folder / "data").mkdir()
        socket = self.folder / "socket"
        server = self.start(MPIGRIND, "--out-dir=run", "--tool=callgrind", "--instr-atstart=no", "/usr/sbin/mariadbd",
                            "--no-defaults", f"--datadir={self.folder}/data", f"--socket={socket}", "--skip-networking",
                            "--skip-grant-tables", f"--tmpdir={self.folder}", "--innodb-log-file-size=4M",
                            *(["--user=root"] if os.geteuid() == 0 else []))
        client = ["mariadb", "--no-defaults", f"--socket={socket}", "--skip-column-names", "-e"]
        wait_until(lambda: socket.exists() or server.process.poll() is not None, "the server listens")
        self.run_command(*client, "create database d; create table d.t (n int)")
        self.mpigrind("control", "run", "--timeout=120", "instrumentation", "on")
        queries = "".join(f"insert into d.t values ({n});" for n in range(20)) + "select sum(n) from d.t"
        self.assertEqual(self.run_command(*client, queries).out, "190\n")
        self.mpigrind("control", "run", "--timeout=120", "dump")
        calls = {row["name"].partition("(")[0]: row["calls"] for row in self.report("run")["functions"]}
        self.assertEqual(calls["mysql_insert"], [20])
        self.assertNotIn("mysql_create_db", calls)
        self.run_command(*client, "shutdown")
        self.assertEqual(server.wait().status, 0, server.err)
