"""Compares the 20 hottest functions of each shortened workload with Callgrind's counts, and fails on a difference that
docs/profiling.md does not explain. It takes a few minutes, so it is not among the tests. Run it with /usr/bin/python3.
"""
import argparse
import collections
import functools
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests" / "workloads"))
sys.dont_write_bytecode = True
from workloads import WORKLOADS  # noqa: E402

OPTIONS = ["--tool=callgrind", "--cache-sim=yes", "--I1=32768,8,64", "--D1=32768,8,64", "--LL=8388608,16,64"]
CALLGRIND_OPTIONS = ["--callgrind-out-file=callgrind.out", "--dump-instr=yes", "--compress-pos=no",
                     "--compress-strings=no", "--separate-recs=1", "--skip-direct-rec=no"]
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1", "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_ess_singleton_isolated": "1", "PYTHONHASHSEED": "0",
    # Valgrind hides AVX-512, so libraries must not choose it here.
    "OPENBLAS_CORETYPE": "Haswell", "NPY_DISABLE_CPU_FEATURES": "AVX512F AVX512CD AVX512_SKX",
    # Arrays that have mappings of their own fall in the same sets of D1 under both tools.
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD,-RTM:"
                      "glibc.malloc.mmap_threshold=2048:glibc.malloc.top_pad=0",
}
MANY_MISSES = 50000
# Python hashes objects by their addresses, so it does not run alike twice unless they are the same.
DRIFT = {"mpi4py-cg": 0.02}


def output_of(*command, folder=None, padding=0):
    environment = os.environ | ENVIRONMENT | {"PADDING": "x" * padding}
    return subprocess.run(command, cwd=folder, env=environment, check=True, timeout=1800, text=True,
                          stdin=subprocess.DEVNULL, capture_output=True).stdout


def stack_padding(arguments, folder):
    """How much more environment puts mpigrind's stack in the same sets of D1 as Valgrind's."""
    (folder / "stack.c").write_text('#include <stdio.h>\nint main(int n) { printf("%lu", (unsigned long)&n); }\n')
    output_of("gcc", "-w", "stack.c", "-o", "stack", folder=folder)
    theirs = output_of(arguments.valgrind, "--tool=callgrind", "--callgrind-out-file=/dev/null", folder / "stack")
    with tempfile.TemporaryDirectory() as scratch:
        ours = output_of(arguments.mpigrind, f"--out-dir={scratch}/run", *OPTIONS, folder / "stack")
    return (int(ours) - int(theirs)) % 4096


class Callgrind:
    """Its counts by function, where a function is (object, entry), and by instruction."""

    def __init__(self, path):
        self.instructions = collections.defaultdict(lambda: collections.defaultdict(collections.Counter))
        costs, entries, callee_file = collections.defaultdict(collections.Counter), {}, None
        lines = iter(path.read_text().splitlines())
        for line in lines:
            key, _, value = line.partition("=")
            if line.startswith("events:"):
                events = line.split()[1:]
            elif key == "ob":
                file = os.path.realpath(value)
            elif key == "fn":
                function = file, value
            elif key == "cob":
                callee_file = os.path.realpath(value)
            elif key == "cfn":
                callee, callee_file = (callee_file or file, value), None
            elif key == "calls":
                count, target = value.split()[:2]
                costs[callee]["calls"] += int(count)
                entries[callee] = min(int(target, 16), entries.get(callee, 1 << 64))
                next(lines)
            elif line.startswith("0x"):
                address, _, *numbers = line.split()
                cost = dict(zip(events, map(int, numbers)))
                costs[function].update(cost)
                self.instructions[file][int(address, 16)].update(cost)
        self.functions = {(function[0], entry): costs[function] for function, entry in entries.items()}

    def by_our_rules(self, file, entry):
        """The costs of the instructions in the function's bounds, with a `rep` instruction counted once."""
        instructions, total = self.instructions[file], collections.Counter()
        for start, end in parts_of(file, entry):
            listing = output_of("objdump", "-d", "--no-show-raw-insn", f"--start-address={start}",
                                f"--stop-address={end}", file)
            runs = 0
            for address, mnemonic in re.findall(r"^ *(\w+):\t(\w+)", listing, re.MULTILINE):
                cost = instructions[int(address, 16)].copy()
                runs = cost["Ir"] = runs if mnemonic == "rep" else cost["Ir"]
                total += cost
        total["calls"] = instructions[entry]["Ir"]
        return total


@functools.cache
def unwind_table(file):
    pairs = re.findall(r"pc=(\w+)\.\.(\w+)", output_of("readelf", "-wfN", file))
    return [(int(start, 16), int(end, 16)) for start, end in pairs]


def parts_of(file, entry):
    """A cold part comes next in the unwind table, and lies lower."""
    table = unwind_table(file)
    index = [start for start, _ in table].index(entry)
    return [part for part in table[index:index + 2] if part[0] <= entry]


def hottest(path):
    """The loader is left out: it has other libraries to search under each tool."""
    with h5py.File(path) as run:
        events = [name.decode() for name in run["events"]]
        own, calls, functions = run["self"][:, 0], run["calls"][:, 0], run["functions"][:]
    rows = [(row["name"].decode(), os.path.realpath(row["object"].decode()), int(row["offset"]),
             dict(zip(events, map(int, cost)), calls=int(count))) for row, cost, count in zip(functions, own, calls)]
    return sorted((row for row in rows if "/ld-" not in row[1]), key=lambda row: -row[3]["Ir"])[:20]


def judge(callgrind, file, entry, ours, drift):
    """Returns how calls and Ir agree, or None, and the costs that they were compared with."""
    def agrees(theirs, tolerance=0):
        return all(abs(ours[key] - theirs[key]) <= tolerance * theirs[key] for key in ("calls", "Ir"))

    theirs = callgrind.functions.get((file, entry), collections.Counter())
    if agrees(theirs):
        return "equal", theirs
    regrouped = callgrind.by_our_rules(file, entry)
    if agrees(regrouped):
        return "equal by our rules", regrouped
    if "/libc.so" in file and ours["calls"] < theirs["calls"]:
        return "also called by MPI", None
    return "drifts" if agrees(regrouped, drift) else None, regrouped


def compare(workload, arguments, folder, padding):
    """Prints a table, and returns how many functions differ."""
    folder.mkdir(exist_ok=True)
    command = workload.stage(folder, short=True)
    if not (folder / "callgrind.out").exists():
        output_of(arguments.valgrind, *OPTIONS, *CALLGRIND_OPTIONS, *command, folder=folder)
    callgrind = Callgrind(folder / "callgrind.out")
    with tempfile.TemporaryDirectory() as scratch:
        output_of(arguments.mpigrind, f"--out-dir={scratch}/run", *OPTIONS, *command, folder=folder, padding=padding)
        functions = hottest(f"{scratch}/run/run.h5")
    print(f"\n{workload.name:44} {'Calls':>9} {'Ir':>11} {'D1 misses':>10} {'':>7} Calls and Ir")
    failures, drift = 0, DRIFT.get(workload.name, 0)
    for name, file, entry, ours in functions:
        verdict, theirs = judge(callgrind, file, entry, ours, drift)
        misses = ours["D1mr"] + ours["D1mw"]
        excess = misses / max(theirs["D1mr"] + theirs["D1mw"], 1) - 1 if theirs and misses >= MANY_MISSES else None
        failures += not verdict or abs(excess or 0) > 0.02 + (drift if verdict == "drifts" else 0)
        verdict = verdict or f"DIFFER from {theirs['calls']} and {theirs['Ir']}"
        print(f"{name[-44:] if '+0x' in name else name[:44]:44} {ours['calls']:9} {ours['Ir']:11} {misses:10} "
              f"{'' if excess is None else f'{excess:+.1%}':>7} {verdict}", flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inputs, and for Callgrind's outputs, which are used again")
    parser.add_argument("--workloads", default=",".join(WORKLOADS))
    parser.add_argument("--mpigrind", default=str(ROOT / "build/bin/mpigrind"))
    parser.add_argument("--valgrind", default="valgrind")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    padding = stack_padding(arguments, folder)
    failures = sum(compare(WORKLOADS[name], arguments, folder / name, padding)
                   for name in arguments.workloads.split(","))
    sys.exit(f"{failures} functions differ" if failures else 0)


if __name__ == "__main__":
    main()
