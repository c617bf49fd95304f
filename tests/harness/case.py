"""The base of every class of tests: a scratch folder, commands with a time limit, and their reports."""
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness.jobs import Job, is_running, wait_until
from harness.settings import LIMIT_SECONDS, MPIGRIND


def require(*commands):
    """Skips the test unless they are all installed."""
    if missing := [command for command in commands if not shutil.which(command)]:
        raise unittest.SkipTest(f"not installed: {', '.join(missing)}; scripts/test --all installs what tests need")


def require_namespaces():
    require("unshare")
    if subprocess.run(["unshare", "--net", "--uts", "--mount", "true"], capture_output=True).returncode:
        raise unittest.SkipTest("making namespaces needs root")


class Case(unittest.TestCase):
    """A subclass may also set `builds` and `ctest`, which discovery.py reads."""
    mostly_waits = False  # then its tests run side by side, each in a process of its own
    folder_prefix = None
    decoding_errors = "replace"
    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix=self.folder_prefix)
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()
        self.environment = {name: value for name, value in os.environ.items()
                            if name not in ("MPIGRIND_OPTS", "VALGRIND_OPTS")}
        self.environment["HOME"] = str(self.folder / "home")
        (self.folder / "home").mkdir()

    def skip_part(self, reason):
        """Goes on with the test, which then counts as skipped unless it fails."""
        with self.subTest():
            self.skipTest(reason)

    def start(self, *command, stdin="", stdout=None, prepare=None, **variables):
        """Returns a Job. An environment variable given as None is unset."""
        environment = {name: str(value) for name, value in {**self.environment, **variables}.items()
                       if value is not None}
        job = Job(command, self.folder, environment, stdin, stdout, prepare, self.decoding_errors)
        self.addCleanup(job.end)
        return job

    def run_command(self, *command, status=0, seconds=LIMIT_SECONDS, **how):
        """Runs it to its end. A status of None stands for any failure."""
        job = self.start(*command, **how).wait(seconds)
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

    def report(self, run="run", *options):
        return json.loads(self.mpigrind("report", run, "--json", *options).out)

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
