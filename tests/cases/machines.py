"""Where a case is built and run: on this machine, or on ppc64le under one of the two kinds of emulation."""
import os
import platform
import re
import subprocess
from pathlib import Path

from harness import MPIGRIND, Job
from testbeds import ppc64le

HERE = Path(__file__).resolve().parent
LIMIT_SECONDS = int(os.environ.get("CASE_SECONDS", "120"))
EMULATED_LIMIT_SECONDS = 5 * LIMIT_SECONDS
# Build lines are written for amd64. This is what their options become on ppc64le.
POWER_FLAGS = {"-march=haswell": ["-mcpu=power{}"], "-mcmodel=medium": ["-mcmodel=large"], "-mcx16": []}


class Failure(Exception):
    pass


def execute(command, folder, seconds=LIMIT_SECONDS):
    job = Job(command, folder)
    try:
        job.wait(seconds)
    except subprocess.TimeoutExpired:
        raise Failure(f"no end after {seconds} s") from None
    finally:
        job.end()
    return job.status, job.out, job.err


class ThisMachine:
    def __init__(self, mpi):
        self.suffix = f".{mpi}" if mpi else ""
        self.architecture = {"x86_64": "amd64"}.get(platform.machine(), platform.machine())
        self.set_features(Path("/proc/cpuinfo").read_text())

    def set_features(self, description):
        self.generation = max(map(int, re.findall(r"POWER(\d+)", description)), default=0)
        self.features = {"kernel", *description.split(), *(f"power{n}" for n in range(8, self.generation + 1))}

    def compiler(self, name):
        return name + self.suffix if name.startswith("mpi") else name

    def build_command(self, compiler, source, flags):
        if self.architecture == "ppc64le":
            flags = [word.format(self.generation) for flag in flags for word in POWER_FLAGS.get(flag, [flag])]
        return [self.compiler(compiler), str(source), f"-I{HERE / 'include' / self.architecture}", *flags, "-o", "case"]

    def run_natively(self, ranks, folder):
        return execute([*([f"mpiexec{self.suffix}", "-np", ranks] if ranks else []), "./case"], folder)

    def run_mpigrind(self, options, folder):
        return execute([MPIGRIND, *options, "./case"], folder)


class Emulated(ThisMachine):
    def __init__(self, testbed):
        super().__init__("openmpi")
        self.testbed, self.architecture = testbed, "ppc64le"
        self.set_features(testbed.cpu.upper())

    def compiler(self, name):
        return self.testbed.compiler(name)


class UserMode(Emulated):
    def __init__(self, testbed):
        super().__init__(testbed)
        self.features.remove("kernel")
        os.environ.update(ppc64le.ENVIRONMENT)

    def run_natively(self, ranks, folder):
        launch = ["mpiexec.openmpi", "-np", ranks] if ranks else []
        return execute([*launch, *self.testbed.emulator, "./case"], folder, EMULATED_LIMIT_SECONDS)

    def run_mpigrind(self, options, folder):
        options = [*self.testbed.options("-np" in options), *options]
        return execute([MPIGRIND, *options, "./case"], folder, EMULATED_LIMIT_SECONDS)


class System(Emulated):
    def run_natively(self, ranks, folder):
        launch = ["mpiexec.openmpi", "-np", ranks] if ranks else []
        return self.testbed.execute([*launch, "./case"], folder, EMULATED_LIMIT_SECONDS)

    def run_mpigrind(self, options, folder):
        command = [self.testbed.build / "bin/mpigrind", *options, "./case"]
        return self.testbed.execute(command, folder, EMULATED_LIMIT_SECONDS)
