"""The ways of starting a job, on real ranks."""
import os
import pty
import re
import shutil
import signal
import subprocess

from harness import BUILD, LIMIT_SECONDS, MPIGRIND, QUICK_MPI, RING, Case, hello_lines, job_program


class MainJob(Case):
    mostly_waits = True

    def test_correct_ring_on_16_ranks(self):
        import h5py
        job = self.mpigrind("-np", 16, RING)
        self.assertEqual(job.out, "ring of 16 ranks: the token is 120\n")
        self.assertLessEqual(job.err.count("oversubscribing"), 1)
        if len(os.sched_getaffinity(0)) < 16:
            self.assertIn("mpigrind: oversubscribing: 16 ranks on", job.err)
        run = self.folder / f"mpigrind.out.{job.process.pid}"
        self.assertEqual({log.name for log in run.glob("*.log")}, {f"rank-{rank}.log" for rank in range(16)})
        self.assertEqual(self.findings(run), [])
        with h5py.File(run / "run.h5") as file:
            self.assertEqual(file.attrs["format_version"], 2)
            names = [name.decode() for name in file["functions"]["name"]]
            self.assertEqual(list(file["calls"][names.index("MPI_Send")]), [1] * 16)
            self.assertEqual(file["self"].shape, (len(names), 16, len(file["events"])))

    def test_the_examples_planted_bug(self):
        job = self.mpigrind("-np", 2, BUILD / "examples/heat", status=1)
        self.assertRegex(job.err, r"heat_bottom_edge.*heat\.c:\d+")
        self.assertEqual(self.findings(self.only_run()), [("InvalidWrite", [1])])


class OneProcess(Case):
    mostly_waits = True

    def test_it_is_rank_0_with_its_own_streams_and_status(self):
        job = self.mpigrind("-q", "sh", "-c", "cat; echo own >&2; exit 5", stdin="typed\n", status=5)
        self.assertEqual((job.out, job.err), ("typed\n", "own\n"))
        self.assertTrue((self.only_run() / "rank-0.log").exists())
        self.assert_complete(self.only_run(), 1)

    def test_arguments_are_not_read(self):
        job = self.mpigrind("--tool=none", "printf", "[%s]", "-np", ":", "--", "--help", "", "a b")
        self.assertEqual(job.out, "[-np][:][--][--help][][a b]")

    def test_environment_is_the_users(self):
        variables = dict(LD_LIBRARY_PATH="/absent", MALLOC_PERTURB_=1)
        self.assertEqual(self.mpigrind("--tool=cachegrind", "env", **variables).lines,
                         self.run_command("env", **variables).lines)

    def test_it_dies_by_the_programs_signal(self):
        self.mpigrind("--tool=none", "sh", "-c", "kill -USR2 $$", status=-signal.SIGUSR2)
        self.assertTrue((self.only_run() / "run.h5").exists())

    def test_program_in_the_working_directory_needs_no_slash(self):
        shutil.copy("/bin/echo", self.folder / "my app")
        self.assertEqual(self.mpigrind("--tool=none", "my app", "hi").out, "hi\n")

    def test_default_directory_never_takes_an_earlier_runs(self):
        for _ in range(3):
            self.mpigrind("--tool=none", "true", PBS_JOBID="77.server")
        self.assertEqual([run.name for run in self.runs()], ["mpigrind.out.77", "mpigrind.out.77.1",
                                                             "mpigrind.out.77.2"])

    def test_later_sources_of_options_win(self):
        def out_dir_used(*arguments, **variables):
            before = set(self.folder.glob("from *"))
            self.mpigrind(*arguments, "true", **variables)
            return [path.name for path in set(self.folder.glob("from *")) - before]
        self.write("home/.mpigrindrc", "\ufeff# defaults\r\n--tool=none '--out-dir=from home' # here\r\n")
        self.assertEqual(out_dir_used(), ["from home"])
        variable = '--out-dir="from variable"'
        self.assertEqual(out_dir_used(MPIGRIND_OPTS=variable), ["from variable"])
        local = self.write(".mpigrindrc", "--out-dir='from here'")
        self.assertEqual(out_dir_used(MPIGRIND_OPTS=variable), ["from here"])
        self.assertEqual(out_dir_used("--out-dir=from words"), ["from words"])
        local.chmod(0o666)
        self.assertIn("ignoring .mpigrindrc", self.mpigrind("--out-dir=last", "true").err)


class EitherMpi:
    """Mixed into a case for each MPI."""

    def setUp(self):
        super().setUp()
        self.environment.update(QUICK_MPI)
        self.job = job_program(self.mpi)
        self.mpiexec = [f"mpiexec.{self.mpi}", *(["--oversubscribe"] if self.mpi == "openmpi" else [])]

    def test_stdin_reaches_rank_0(self):
        text = "".join(f"line {number}\n" for number in range(2000))
        job = self.mpigrind("-q", "-np", 2, self.job, "echo", stdin=text)
        self.assertEqual((job.out, job.err), (text, ""))

    def test_exit_status(self):
        self.mpigrind("--out-dir=a", "--error-exitcode=42", "-np", 2, self.job, "bug", 1, status=42)
        self.mpigrind("--out-dir=b", "--error-exitcode=0", "-np", 2, self.job, "bug", 1)
        job = self.mpigrind("--out-dir=c", "-q", "-np", 1, self.job, "bug", 0, "exit", 3, status=3)
        self.assertIn("Invalid read of size 4", job.err)

    def test_mpmd_parts_share_one_result(self):
        job = self.mpigrind("-np", 1, self.job, "hello", ":", "-n", 2, self.job, "hello", "bug", "all", status=1)
        self.assertEqual(job.lines, hello_lines(3))
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [1, 2])])

    def test_wrapper_script_gets_the_mpiexec_of_its_argument(self):
        script = self.write("wrap.sh", '#!/bin/sh\ndate >/dev/null\n"$@"\necho done\n', 0o755)
        job = self.mpigrind("-np", 2, "--oversubscribe", script, self.job, "hello", "bug", 1, status=1)
        self.assertEqual(job.lines, ["done", "done", *hello_lines(2)])
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [1])])

    def test_mpiexec_after_mpigrind_is_understood(self):
        job = self.mpigrind(*self.mpiexec, "-np", 2, self.job, "hello", "bug", 1, status=1)
        self.assertEqual(job.lines, hello_lines(2))
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [1])])

    def test_a_named_launcher_may_bring_the_rank_count(self):
        job = self.mpigrind("--tool=none", f"--mpiexec={' '.join(self.mpiexec)} -np 2", "true")
        self.assertEqual(job.out, "")
        self.assert_complete(self.only_run(), 2)

    def test_paths_hold_when_ranks_start_elsewhere(self):
        (self.folder / "100% sub").mkdir()
        shutil.copy(self.job, self.folder / "100% sub/app")
        self.mpigrind("--tool=none", "--out-dir=my results/é", "--log-file=log-%r-%q{TAG}", "-np", 2, "-wdir",
                      self.folder / "100% sub", "./app", TAG="x")
        self.assertEqual(sorted(log.name for log in self.folder.glob("log-*")), ["log-0-x", "log-1-x"])
        self.assert_complete(self.folder / "my results/é", 2)

    def test_ranks_left_out_run_natively(self):
        job = self.mpigrind("--ranks=0,2", "-np", 3, self.job, "hello", "bug", "all", status=1)
        self.assertEqual(job.lines, hello_lines(3))
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [0, 2])])
        self.assertFalse((self.only_run() / "rank-1.log").exists())

    def test_under_mpiexec_the_last_rank_merges_and_alone_fails(self):
        script = self.write("rank.sh", '#!/bin/sh\n"$@"\necho "status $?"\n', 0o755)
        job = self.run_command(*self.mpiexec, "-np", 3, script, MPIGRIND, self.job, "bug", 1)
        self.assertEqual(job.lines, ["status 0", "status 0", "status 1"])
        self.assertEqual(job.err.count("Invalid read of size 4"), 1)
        self.assert_complete(self.only_run(), 3)

    def test_under_mpiexec_runs_never_share_a_directory(self):
        twice = self.write("twice.sh", '#!/bin/sh\n"$@" && "$@"\n', 0o755)
        for _ in range(2):
            self.run_command(*self.mpiexec, "-np", 2, twice, MPIGRIND, "--tool=none", "true", SLURM_JOB_ID=5)
        self.assertEqual(len(self.runs()), 4)
        for run in self.runs():
            self.assert_complete(run, 2)
        job = self.run_command(*self.mpiexec, "-np", 2, MPIGRIND, f"--out-dir={run}", "true", status=None)
        self.assertIn("holds an earlier run", job.err)

    def test_under_mpiexec_a_failing_job_still_has_its_summary(self):
        job = self.run_command(*self.mpiexec, "-np", 2, MPIGRIND, self.job, "bug", 1, "exit", 3, status=3)
        self.assertEqual(job.err.count("Invalid read of size 4"), 1)
        self.assert_complete(self.only_run(), 2)


class OpenMpi(EitherMpi, Case):
    mostly_waits = True
    mpi = "openmpi"

    def test_options_pass_through(self):
        job = self.mpigrind("--tool=none", "--mpiexec-args=-x 'B=two words'", "-np", 1, "-x", "A=1", "--map-by=slot",
                            "--mca", "btl", "self", "--tag-output", "sh", "-c", "echo $A $B $OMPI_MCA_btl")
        self.assertRegex(job.out, r"^\[\d+,0\]<stdout>: ?1 two words self\n")

    def test_spawned_processes_join_the_result(self):
        job = self.mpigrind("-np", 1, "--oversubscribe", self.job, "spawn", 2, "hello", "bug", 1, "spawn", 1, "bug", 0,
                            status=1)
        self.assertEqual(job.lines, hello_lines(2))
        self.assertEqual(self.findings(self.only_run()), [("InvalidRead", [2, 3])])
        self.assert_complete(self.only_run(), 4)

    def test_caches_come_from_the_topology_unless_given(self):
        cache = "HWLOC_SYNTHETIC=package:1 l3:1(size=1048576) l1d:64(size=16384) core:1 pu:1"
        self.mpigrind("--tool=cachegrind", "--I1=4096,2,32", "-np", 4, "-x", cache, "true")
        log = (self.only_run() / "records/rank-3.rec").read_bytes()
        self.assertRegex(log, rb"I1 4096,2,32.*D1 16384,8,64.*LL 262144,16,64")

    def test_host_binding_and_topology_are_recorded(self):
        import h5py
        cpu = max(os.sched_getaffinity(0))
        self.mpigrind("--tool=none", "-np", 1, "true", ":", "-np", 1, "taskset", "-c", cpu, "true")
        with h5py.File(self.only_run() / "run.h5") as file:
            self.assertEqual(file["ranks"]["binding"][1].decode(), str(cpu))
            self.assertEqual([host.decode() for host in file["ranks"]["host"]], [os.uname().nodename] * 2)
            self.assertIn(b'<object type="PU"', file["topology"][os.uname().nodename][:].tobytes())

    def test_progress_shows_on_a_terminal_and_ctrl_c_ends_the_job(self):
        pid, terminal = pty.fork()
        if not pid:
            os.chdir(self.folder)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            signal.alarm(LIMIT_SECONDS)
            os.execve(MPIGRIND, [MPIGRIND, "-np", "2", str(self.job), "bug", "1", "ready", "spin"], self.environment)
        self.addCleanup(os.close, terminal)
        seen = b""
        while not re.search(rb"\d:\d\d  2 ranks running, 1 finding so far on 1 rank", seen):
            seen += os.read(terminal, 4096)
        ranks = self.await_ranks(2)
        os.write(terminal, b"\3")
        rest = subprocess.run(["cat"], stdin=terminal, capture_output=True, timeout=LIMIT_SECONDS).stdout
        self.assertGreater(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 0)
        self.assertIn(b"Invalid read of size 4", rest)
        self.assert_ended(ranks)


class Mpich(EitherMpi, Case):
    mostly_waits = True
    mpi = "mpich"

    def test_a_variable_in_one_word_or_two(self):
        job = self.mpigrind("-q", "--tool=none", "--mpiexec=mpiexec.mpich", "-genv", "A=1", "-env", "B", "2=3",
                            "-np", 1, "printenv", "A", "B")
        self.assertEqual(job.out, "1\n2=3\n")
