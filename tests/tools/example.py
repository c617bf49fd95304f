"""The example tool counts exactly, alone and beside the others, and leaves their results as they are."""
import re
from pathlib import Path

from harness import BUILD, EMULATOR, Case, build
from testbeds import ppc64le

SOURCE = Path(__file__).resolve().parent / "guests/rounds.c"
TESTBED = ppc64le.UserMode(BUILD) if EMULATOR else None
TALLY = re.compile(r"example: thread 2 ran (\d+) instructions, made (\d+) calls \((\d+) indirect\), "
                   r"and got (\d+) heap blocks of (\d+) bytes")


class Example(Case):
    builds = ["amd64", "ppc64le", "cross"]
    runs = 0

    def play(self, rounds, *options, status=0):
        self.runs += 1
        program = build(SOURCE, "-Wl,-z,now", compiler=TESTBED.compiler("gcc") if TESTBED else "gcc")
        return self.mpigrind(*(TESTBED.options(False) if TESTBED else []), f"--out-dir=run{self.runs}", *options,
                             program, rounds, status=status)

    def tally(self, rounds, *options):
        self.play(rounds, "--extra-tool=example", *options)
        log = (self.folder / f"run{self.runs}/rank-0.log").read_text()
        return [int(number) for number in TALLY.search(log).groups()]

    def test_it_counts_each_round_under_any_tool(self):
        for options in (["--tool=none"], ["--tool=memcheck"], ["--tool=callgrind", "--instr-atstart=no"]):
            with self.subTest(options):
                few, many = self.tally(100, *options), self.tally(1100, *options)
                instructions, *counts = (more - fewer for more, fewer in zip(many, few))
                self.assertEqual(counts[1:], [1000, 1000, 24000])
                self.assertGreaterEqual(counts[0], 3000)
                self.assertTrue(instructions > 20000 and instructions % 1000 == 0, instructions)

    def test_the_profile_is_the_same_beside_it(self):
        def profile(*options):
            self.play(500, *options)
            return {row["name"]: (row["calls"], row["inclusive"]["Ir"], row["self"].get("Dr"), row["self"].get("Bi"))
                    for row in self.report(f"run{self.runs}")["functions"] if row["name"] in ("work", "one_round")}

        for options in ([], ["--cache-sim=yes", "--branch-sim=yes"]):
            alone = profile(*options)
            self.assertEqual(alone["one_round"][0], [500])
            self.assertEqual(profile("--extra-tool=example", *options), alone)

    def test_it_runs_only_when_it_is_named(self):
        self.play(1)
        self.assertNotIn("example:", (self.folder / "run1/rank-0.log").read_text())
        self.assertIn("no tool named 'exampel'", self.play(1, "--extra-tool=exampel", status=125).err)
