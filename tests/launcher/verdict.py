"""Crosses each way of launching with each way of losing a part of the run. A planted error never gives status 0."""
import os
import shutil
import signal

from harness import MPIGRIND, QUICK_MPI, Case, job_program, require_namespaces

OVERRUN = "Invalid read of size 4"


def launches(mpi):
    """Each takes mpigrind's options and the program's words. The scripts hide the status of what they run."""
    mpiexec, job = f"mpiexec.{mpi}", job_program(mpi)
    hiding = ["sh", "-c", '"$@"; exit 0', "sh"]
    return {
        "mpigrind_first": lambda options, words: [MPIGRIND, *options, "-np", 2, job, *words],
        "launcher_first": lambda options, words: [mpiexec, "-n", 2, MPIGRIND, *options, job, *words],
        "one_rank_wrapped": lambda options, words: [mpiexec, "-n", 1, job, *words, ":", "-n", 1, MPIGRIND, *options,
                                                    job, *words],
        "a_directory_for_each_rank": lambda options, words: [
            mpiexec, "-n", 1, MPIGRIND, *options, "--out-dir=other", job, *words, ":",
            "-n", 1, MPIGRIND, *options, job, *words],
        "wrapper_in_each_rank": lambda options, words: [MPIGRIND, *options, "-np", 2, *hiding, job, *words],
        "launcher_in_a_script": lambda options, words: [MPIGRIND, *options, *hiding, mpiexec, "-n", 2, job, *words],
    }


def record_of(run, rank):
    return next(run.rglob(f"rank-{rank}.rec"))


def zero_the_record(run, pids):
    with record_of(run, 1).open("r+b") as record:
        record.write(bytes(os.fstat(record.fileno()).st_size))


def remove_the_directory(run, pids):
    # Under its own name, the ranks could add a file while it is being emptied.
    shutil.rmtree(run.rename(run.with_name("removed")), ignore_errors=True)


def replace_the_directory(run, pids):
    remove_the_directory(run, pids)
    run.write_text("")


# What happens to the run before rank 1 overruns its block, and whether the overrun must still be printed.
LOSSES = {
    "nothing_lost": (lambda run, pids: None, True),
    "directory_removed": (remove_the_directory, True),
    "directory_replaced_by_a_file": (replace_the_directory, True),
    "record_removed": (lambda run, pids: record_of(run, 1).unlink(), True),
    "record_zeroed": (zero_the_record, False),
    "rank_killed": (lambda run, pids: os.kill(pids[1], signal.SIGKILL), False),
}


class VerdictCase(Case):
    mostly_waits = True

    def setUp(self):
        super().setUp()
        self.environment.update(QUICK_MPI)

    def run_with_loss(self, command, lose):
        job = self.start(*command)
        lose(self.folder / "run", self.await_ranks(2))
        self.write("go", "")
        return job.wait()


class Matrix(VerdictCase):
    def check(self, mpi, launch, loss, is_quiet):
        lose, is_printed = LOSSES[loss]
        options = ["--out-dir=run", *["-q"] * is_quiet]
        job = self.run_with_loss(launches(mpi)[launch](options, ["ready", "await", "go", "bug", 1]), lose)
        self.assertNotEqual(job.status, 0, job.err)
        if is_printed:
            self.assertEqual(job.status, 1, job.err)
            self.assertIn(OVERRUN, job.err)
        if launch != "a_directory_for_each_rank":
            self.assertNotIn("no findings", job.err)


def add_matrix_tests():
    names = ["mpigrind_first", "launcher_first", "one_rank_wrapped", "a_directory_for_each_rank",
             "wrapper_in_each_rank", "launcher_in_a_script"]
    # Every launch and every loss meets both MPIs, and both with and without -q.
    for row, launch in enumerate(names):
        for column, loss in enumerate(LOSSES):
            how = ("openmpi" if (row + column) % 3 == 0 else "mpich", launch, loss, (row + column) % 2)
            setattr(Matrix, f"test_{launch}_with_{loss}", lambda self, how=how: self.check(*how))


add_matrix_tests()


class Losses(VerdictCase):
    """With no error, a loss gives 125 and is named in the last line."""

    def assert_lost(self, job, pattern):
        self.assertEqual(job.status, 125, job.err)
        self.assertRegex(job.err.splitlines()[-1], "^mpigrind: not fully checked: .*" + pattern)
        self.assertNotIn("no findings", job.err)

    def test_a_removed_directory(self):
        for launch in "mpigrind_first", "launcher_first":
            with self.subTest(launch):
                command = launches("mpich")[launch](["--out-dir=run", "-q"], ["ready", "await", "go"])
                self.assert_lost(self.run_with_loss(command, remove_the_directory), "run was removed")
                for name in "go", "ready.0", "ready.1":
                    (self.folder / name).unlink()

    def test_a_rank_whose_record_is_gone_even_with_errors_turned_off(self):
        script = f"mpiexec.mpich -n 3 {job_program('mpich')} bug 0; rm run/job-1/records/rank-1.rec"
        job = self.start(MPIGRIND, "--out-dir=run", "--error-exitcode=0", "sh", "-c", script).wait()
        self.assert_lost(job, "rank 1 of job 1 left no record")
        self.assertEqual(self.report("run")["losses"], ["rank 1 of job 1 left no record"])
        self.assertIn("Not fully checked: rank 1 of job 1", self.mpigrind("report", "run").out)
        self.assertIn('errors="1"', self.mpigrind("export", "run", "--format=junit").out)

    def test_a_job_that_never_starts_its_ranks(self):
        shutil.copy("/bin/true", self.folder / "mpirun")
        self.assert_lost(self.start(MPIGRIND, "-q", "sh", "-c", "./mpirun -n 2 true").wait(), "job 1 left no record")

    def test_a_wrapper_whose_program_ran_natively(self):
        wrapper = self.write("wrapper", '#!/bin/sh\n"$@"\nexit 0\n', 0o755)
        job = self.start(MPIGRIND, "--trace-children=no", "-np", 2, wrapper, job_program("mpich"), "bug", 1).wait()
        self.assert_lost(job, "only a wrapper was checked")

    def test_a_wrapper_that_never_reaches_its_program(self):
        self.write("wrapper.sh", "ls ./app 2>/dev/null && ./app\nexit 0\n")
        self.assert_lost(self.start(MPIGRIND, "-q", "-np", 2, "sh", "wrapper.sh").wait(), "wrapper.sh started no")

    def test_a_job_that_is_handed_to_another_host(self):
        shutil.copy("/bin/true", self.folder / "ssh")
        job = self.start(MPIGRIND, "sh", "-c", "./ssh node 'mpiexec -n 2 ./app'").wait()
        self.assert_lost(job, "ssh ran outside mpigrind")

    def test_a_program_that_outlives_its_script(self):
        job = self.start(MPIGRIND, "sh", "-c", f"{job_program('mpich')} ready await go &").wait()
        self.write("go", "")
        self.assert_lost(job, "was left running")
        self.assert_ended(self.await_ranks(1))

    def test_an_error_still_decides_when_no_inode_is_left(self):
        require_namespaces()
        (self.folder / "small").mkdir()
        script = ('mount -t tmpfs -o nr_inodes=40 none small; "$@" & until [ -s ready.1 ]; do sleep 0.1; done; n=0; '
                  'while true 2>/dev/null >small/$n; do n=$((n + 1)); done; touch go; wait $!')
        command = launches("mpich")["launcher_first"](["--out-dir=small/run"], ["ready", "await", "go", "bug", 1])
        job = self.run_command("unshare", "--mount", "bash", "-c", script, "bash", *command, status=1)
        self.assertIn(OVERRUN, job.err)


class NoLoss(VerdictCase):
    def test_ranks_that_the_user_left_unwrapped(self):
        job = self.run_command(*launches("mpich")["one_rank_wrapped"]([], []))
        self.assertIn("no findings on 1 of 2 ranks", job.err)

    def test_helper_programs_are_counted_and_cannot_fail_a_run(self):
        job = self.mpigrind("sh", "-c", "ls | sort >/dev/null; sleep 30 >/dev/null 2>&1 & echo $! >pid")
        os.kill(int((self.folder / "pid").read_text()), signal.SIGTERM)
        self.assertRegex(job.err, r"Left out: 3 runs of the distribution's helper programs \((?=.*ls)(?=.*sort)")

    def test_quiet_still_shows_that_a_check_was_off(self):
        job = self.run_command("mpiexec.mpich", "-n", 2, MPIGRIND, "-q", job_program("openmpi"))
        self.assertIn("the launcher belongs to another MPI", job.err)

    def test_a_run_directory_has_no_link_to_break_a_copy(self):
        self.mpigrind("--out-dir=run", "-np", 2, job_program("mpich"), "ready")
        self.assertEqual([path for path in (self.folder / "run").rglob("*") if path.is_symlink()], [])


class OtherUsers(VerdictCase):
    def plant(self, name, make):
        if os.geteuid():
            self.skipTest("giving a file to another user needs root")
        make(self.folder / name)
        os.chown(self.folder / name, 61002, 61002, follow_symlinks=False)

    def test_another_users_folder_or_link_is_refused_by_name_and_passed_over_by_default(self):
        self.plant("mpigrind.out.4711", lambda path: path.mkdir(0o777))
        self.plant("mpigrind.out.4711.1", lambda path: path.symlink_to("home"))
        for name in "mpigrind.out.4711", "mpigrind.out.4711.1", "mpigrind.out.4711.1/":
            self.assertIn("belongs to another user", self.mpigrind(f"--out-dir={name}", "true", status=125).err)
        self.mpigrind("true", SLURM_JOB_ID=4711)
        self.assertEqual([bool(list(run.iterdir())) for run in self.runs()], [False, False, True])

    def test_links_that_are_planted_during_the_run_are_not_followed(self):
        private = self.write("home/thesis", "precious")

        def plant_links(run, pids):
            for name in "run.h5", "records/summary-begun", "records/summary-done", "records/all-ended":
                self.plant(f"run/{name}", lambda path: path.symlink_to(private))
        command = launches("mpich")["mpigrind_first"](["--out-dir=run"], ["ready", "await", "go", "bug", 1])
        self.assertEqual(self.run_with_loss(command, plant_links).status, 1)
        self.assertEqual(private.read_text(), "precious")
        self.assertEqual(self.findings("run/run.h5"), [("InvalidRead", [1])])
