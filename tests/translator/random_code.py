"""Seeded random machine code leaves the same registers, memory and faults under every tool as natively."""
from harness import BUILD, RUNTIME, SKIPPED, Case

ROUNDS = 84
TOOLS = (
    ["--tool=none"],
    ["--tool=callgrind"],
    ["--tool=cachegrind", "--branch-sim=yes"],
    ["--tool=memcheck"],
    ["--tool=memcheck", "--cache-sim=yes", "--track-origins=yes"],
)


class RandomCode(Case):
    builds = ["amd64"]

    def test_every_tool_leaves_what_the_processor_does(self):
        for seed, tool in enumerate(TOOLS, 1):
            command = [BUILD / "tests/translator/random_code", seed, ROUNDS]
            native = self.start(*command).wait()
            if native.status == SKIPPED:
                self.skipTest("this processor has no avx2")
            self.assertEqual(len({line.split()[1] for line in native.lines}), ROUNDS, native.err)
            differing = set(native.lines) - set(self.run_command(RUNTIME, *tool, "--", *command).lines)
            self.assertEqual(sorted(int(line.split()[0]) for line in differing), [], f"rounds of {tool}, seed {seed}")
