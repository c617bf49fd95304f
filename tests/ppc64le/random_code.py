"""Seeded random machine code leaves the same registers and memory under every tool as natively. It also leaves the same
definedness whether inline probes decide when the precise step is needed, or it is taken before every instruction.

Usage: random_code.py PROGRAM [EMULATOR...]
"""
import os
import subprocess
import sys

PROGRAM, *EMULATOR = sys.argv[1:]
RUNTIME = os.path.join(os.environ["MPIGRIND_BUILD"], "lib/mpigrind/runtime")
ROUNDS = 24
TOOLS = (
    ["--tool=cachegrind", "--branch-sim=yes"],
    ["--tool=memcheck"],
    ["--tool=memcheck", "--cache-sim=yes", "--track-origins=yes"],
    ["--tool=memcheck", "--track-origins=all"],
)


def execute(*command, given=None):
    result = subprocess.run([*EMULATOR, *command], input=given, capture_output=True, timeout=300,
                            env={"QEMU_CPU": "power10", **os.environ})
    assert result.returncode == 0, (command, result.stderr[-1000:])
    return result.stdout


def run(*prefix):
    """The signal, the digest of the values and that of their definedness, for each round."""
    return list(zip(*(line.split() for line in execute(*prefix, PROGRAM, given=rounds).decode().splitlines())))


def differing(first, second):
    return [index for index, pair in enumerate(zip(first, second, strict=True)) if pair[0] != pair[1]]


rounds = execute(PROGRAM, os.environ.get("MPIGRIND_TEST_SEED", "1"), str(ROUNDS))
signals, values, _ = run()
assert len(set(values)) == ROUNDS
if signals.count("0") < ROUNDS // 2:
    print("skipped: this processor lacks too many of POWER10's instructions")
    sys.exit(77)
definedness = None
for tool in TOOLS:
    got_signals, got_values, got_definedness = run(RUNTIME, *tool, "--")
    assert got_signals == signals and got_values == values, f"{tool}: rounds {differing(values, got_values)} differ"
    if "--tool=memcheck" in tool:
        definedness = definedness or got_definedness
        assert len(set(definedness)) > ROUNDS // 2
        assert got_definedness == definedness, f"{tool}: rounds {differing(definedness, got_definedness)} differ"
