"""usage: same_numbers.py WORKLOAD [PPC64LE_BUILD TOOL...]

A shortened run on 2 ranks prints the same numbers under every tool as natively. Its findings, if it has any, are
those in the workload's true-findings.txt. Given a cross build, it runs the sysroot's program under emulation, with
those tools.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import HERE, WORKLOADS

MPIGRIND = os.environ["MPIGRIND"]
SKIPPED = 77


def run(command, folder):
    result = subprocess.run(["timeout", "-k", "10", "900", *command], cwd=folder, stdin=subprocess.DEVNULL,
                            capture_output=True, text=True, errors="replace")
    if result.returncode:
        sys.exit(f"{' '.join(command)} exits {result.returncode}:\n{result.stderr[-3000:]}")
    return result.stdout


def functions_in(finding):
    return [(frame.get("function") or "?").split("(")[0] for frame in finding["stack"]]


def unexplained_findings(workload, report):
    """Each line of true-findings.txt is a kind of finding, and a function in its stack."""
    listing = HERE / workload.name / "true-findings.txt"
    lines = listing.read_text().splitlines() if listing.exists() else []
    known = [line.split() for line in lines if line and not line.startswith("#")]
    return [finding for finding in report["findings"]
            if not any(kind == finding["kind"] and function in functions_in(finding) for kind, function in known)]


def describe(finding):
    return f"{finding['kind']} in {' < '.join(functions_in(finding))}"


def check(workload, folder, testbed, tools):
    command = workload.stage(folder, short=True)
    emulator, options = [], ["--error-exitcode=0", "-np", "2"]
    if testbed:
        command[0] = str(testbed.sysroot / "usr/bin" / command[0])
        emulator, options = testbed.emulator, testbed.options(has_ranks=True) + options
    output = run(["mpiexec.openmpi", "--oversubscribe", "-np", "2", *emulator, *command], folder)
    native = workload.take_numbers(folder, output)
    for tool in tools:
        output = run([MPIGRIND, f"--tool={tool}", f"--out-dir={tool}", *options, *command], folder)
        numbers = workload.take_numbers(folder, output)
        assert numbers == native, f"--tool={tool} prints {numbers}, not {native}"
        report = json.loads(run([MPIGRIND, "report", tool, "--json"], folder))
        assert [rank["complete"] for rank in report["ranks"]] == [True, True], f"--tool={tool}: {report['ranks']}"
        unexplained = unexplained_findings(workload, report)
        assert not unexplained, f"--tool={tool} has new findings:\n" + "\n".join(map(describe, unexplained))


def main():
    workload = WORKLOADS[sys.argv[1]]
    testbed = None
    if sys.argv[2:]:
        import ppc64le
        testbed = ppc64le.UserMode(sys.argv[2])
        os.environ.update(ppc64le.ENVIRONMENT)
    elif not workload.is_installed():
        print(f"skipped: {workload.name} is not installed; scripts/test --all installs it")
        return SKIPPED
    with tempfile.TemporaryDirectory() as folder:
        check(workload, Path(folder), testbed, sys.argv[3:] or ["none", "callgrind", "cachegrind", "memcheck"])
    return 0


if __name__ == "__main__":
    sys.exit(main())
