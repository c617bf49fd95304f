"""What the launcher's tests share: a scratch folder, jobs with a time limit, and their reports."""
import io
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

MPIGRIND = os.environ["MPIGRIND"]
BUILD = Path(os.environ["MPIGRIND_BUILD"])
SOURCE = Path(__file__).resolve().parents[2]
RING = BUILD / "examples/ring"
LIMIT_SECONDS = 180
# For tests that are not about MPI's transports: looking for networks and devices is most of a short job's time.
QUICK_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_osc": "sm", "UCX_TLS": "self,sm",
             "HWLOC_PLUGINS_PATH": "/none"}


def job_program(mpi):
    """job.c, built with that MPI."""
    path = BUILD / f"tests/launcher/job.{mpi}"
    if not path.exists():
        raise unittest.SkipTest(f"{mpi} is not installed")
    return path


def wait_until(condition, what, pause=0.05):
    deadline = time.monotonic() + LIMIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)


def is_running(pid):
    try:
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


class Job:
    """A command in a session of its own."""

    def __init__(self, command, folder, environment, stdin):
        self.files = [tempfile.TemporaryFile("w+", errors="replace") for _ in range(3)]
        self.files[0].write(stdin)
        self.files[0].seek(0)
        self.process = subprocess.Popen([str(word) for word in command], cwd=folder, env=environment,
                                        stdin=self.files[0], stdout=self.files[1], stderr=self.files[2],
                                        start_new_session=True,
                                        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))

    def wait(self):
        self.status = self.process.wait(LIMIT_SECONDS)
        for file in self.files:
            file.seek(0)
        self.out, self.err = self.files[1].read(), self.files[2].read()
        self.lines = sorted(self.out.splitlines())
        return self

    def end(self):
        for ending in (signal.SIGTERM, signal.SIGKILL):
            if self.process.poll() is None:
                os.killpg(self.process.pid, ending)
                try:
                    self.process.wait(10)
                except subprocess.TimeoutExpired:
                    continue
        for file in self.files:
            file.close()


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        self.environment = {name: value for name, value in os.environ.items() if name != "MPIGRIND_OPTS"}
        self.environment["HOME"] = str(self.folder / "home")
        (self.folder / "home").mkdir()

    def start(self, *command, stdin="", **variables):
        """A variable given as None is unset."""
        environment = {name: str(value) for name, value in {**self.environment, **variables}.items()
                       if value is not None}
        job = Job(command, self.folder, environment, stdin)
        self.addCleanup(job.end)
        return job

    def run_command(self, *command, status=0, **how):
        """Runs it to its end. A status of None stands for any failure."""
        job = self.start(*command, **how).wait()
        self.assertTrue(job.status != 0 if status is None else job.status == status,
                        f"exit status {job.status}, not {status}:\n{job.out}{job.err}")
        return job

    def mpigrind(self, *arguments, **how):
        return self.run_command(MPIGRIND, *arguments, **how)

    def write(self, name, content, mode=0o644):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        return path

    def runs(self):
        return sorted(self.folder.glob("mpigrind.out.*"))

    def only_run(self):
        self.assertEqual(len(self.runs()), 1, self.runs())
        return self.runs()[0]

    def report(self, run):
        return json.loads(self.mpigrind("report", run, "--json").out)

    def findings(self, run):
        return sorted((finding["kind"], finding["ranks"]) for finding in self.report(run)["findings"])

    def assert_complete(self, run, ranks):
        self.assertEqual([rank["complete"] for rank in self.report(run / "run.h5")["ranks"]], [True] * ranks)

    def await_ranks(self, count, folder=None):
        """Waits for job.c's `ready`, and returns the ranks' pids."""
        files = [(folder or self.folder) / f"ready.{rank}" for rank in range(count)]
        wait_until(lambda: all(file.exists() and file.read_text() for file in files), "the ranks are ready")
        return [int(file.read_text()) for file in files]

    def assert_ended(self, pids):
        wait_until(lambda: not any(map(is_running, pids)), "the ranks have ended")


def hello_lines(size):
    return sorted(f"rank {rank} of {size}" for rank in range(size))


class SideBySide(unittest.TextTestRunner):
    """Gives each test a process, for those that mostly wait."""
    tests = []

    @classmethod
    def run_one(cls, index):
        stream = io.StringIO()
        result = unittest.TextTestRunner(stream, verbosity=2).run(cls.tests[index])
        text, has_passed = stream.getvalue(), result.wasSuccessful()
        return text.partition("\n")[0] if has_passed else text, has_passed, bool(result.skipped)

    def run(self, suite):
        def flatten(whole):
            return [whole] if isinstance(whole, unittest.TestCase) else sum(map(flatten, whole), [])
        SideBySide.tests = flatten(suite)
        result = unittest.TestResult()
        with multiprocessing.get_context("fork").Pool(3) as pool:
            outcomes = pool.imap(self.run_one, range(len(self.tests)))
            for test, (text, has_passed, is_skipped) in zip(self.tests, outcomes):
                print(text, flush=True)
                result.failures += [] if has_passed else [(test, text)]
                result.skipped += [(test, text)] if is_skipped else []
        return result


def main(runner=None):
    """Runs the tests named on the command line. Exits 77, for CTest, if none failed but some were skipped."""
    result = unittest.main(exit=False, verbosity=2, testRunner=runner).result
    sys.exit(1 if not result.wasSuccessful() else 77 if result.skipped else 0)
