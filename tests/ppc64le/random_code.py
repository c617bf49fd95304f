"""Seeded random machine code leaves the same registers and memory under every tool as natively. It also leaves the same
definedness whether inline probes decide when the precise step is needed, or it is taken before every instruction.
"""
import os
import subprocess

from harness import BUILD, EMULATOR, RUNTIME, SEED, Case

PROGRAM = BUILD / "tests/ppc64le/random_code"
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


def run(rounds, *prefix):
    """The signal, the digest of the values and that of their definedness, for each round."""
    return list(zip(*(line.split() for line in execute(*prefix, PROGRAM, given=rounds).decode().splitlines())))


def differing(first, second):
    return [index for index, pair in enumerate(zip(first, second, strict=True)) if pair[0] != pair[1]]


class RandomCode(Case):
    builds = ["ppc64le", "cross"]

    def test_every_tool_leaves_what_the_processor_does(self):
        rounds = execute(PROGRAM, str(SEED), str(ROUNDS))
        signals, values, _ = run(rounds)
        self.assertEqual(len(set(values)), ROUNDS)
        if signals.count("0") < ROUNDS // 2:
            self.skipTest("this processor has no power10")
        definedness = None
        for tool in TOOLS:
            got_signals, got_values, got_definedness = run(rounds, RUNTIME, *tool, "--")
            self.assertEqual(differing(signals, got_signals) + differing(values, got_values), [], f"rounds of {tool}")
            if "--tool=memcheck" in tool:
                definedness = definedness or got_definedness
                self.assertGreater(len(set(definedness)), ROUNDS // 2)
                self.assertEqual(differing(definedness, got_definedness), [], f"rounds of {tool}")
