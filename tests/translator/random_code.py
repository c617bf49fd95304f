"""Seeded random machine code leaves the same registers, memory and faults under every tool as natively."""
import os
import subprocess
import sys

RUNTIME = os.path.join(os.environ["MPIGRIND_BUILD"], "lib/mpigrind/runtime")
ROUNDS = 84
TOOLS = (
    ["--tool=none"],
    ["--tool=callgrind"],
    ["--tool=cachegrind", "--branch-sim=yes"],
    ["--tool=memcheck"],
    ["--tool=memcheck", "--cache-sim=yes", "--track-origins=yes"],
)

for seed, tool in enumerate(TOOLS, 1):
    command = [sys.argv[1], str(seed), str(ROUNDS)]
    native = subprocess.run(command, capture_output=True, text=True, timeout=100)
    if native.returncode == 77:
        print("skipped: this processor has no AVX2")
        sys.exit(77)
    expected = native.stdout.splitlines()
    assert len({line.split()[1] for line in expected}) == ROUNDS, native
    translated = subprocess.run([RUNTIME, *tool, "--", *command], capture_output=True, text=True, timeout=200)
    assert translated.returncode == 0, (tool, translated.stderr[-500:])
    differing = set(expected) - set(translated.stdout.splitlines())
    assert not differing, f"{tool}, seed {seed}: rounds {sorted(int(line.split()[0]) for line in differing)} differ"
