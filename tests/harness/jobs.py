"""Running commands, and waiting for things, always with a time limit."""
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness.settings import LIMIT_SECONDS


def output_of(*command):
    """What a short command prints. It must succeed."""
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=True,
                          timeout=LIMIT_SECONDS).stdout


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
    """A command in a session of its own. After `wait` it has `status`, `out`, `err`, and the sorted `lines` of `out`.

    `stdin` is the text that it reads, and `stdout` a file to use in place of `out`. `prepare` is called in the new
    process, before the command starts. `errors` says how to decode output that is not UTF-8, as for `open`.
    """

    def __init__(self, command, folder, environment=None, stdin="", stdout=None, prepare=None, errors="replace"):
        def prepare_process():
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            if prepare:
                prepare()

        self.files = [tempfile.TemporaryFile("w+", encoding="utf-8", errors=errors) for _ in range(3)]
        self.files[0].write(stdin)
        self.files[0].seek(0)
        self.process = subprocess.Popen([str(word) for word in command], cwd=folder, env=environment,
                                        stdin=self.files[0], stdout=stdout or self.files[1], stderr=self.files[2],
                                        start_new_session=True, preexec_fn=prepare_process)

    def wait(self, seconds=LIMIT_SECONDS):
        self.status = self.process.wait(seconds)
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
