"""The blocks of jemalloc's arenas, mimalloc's heaps and TBB's pools are checked, while the real library serves them."""
import re
from pathlib import Path

from harness import Case, build

PROGRAM = Path(__file__).resolve().parent / "guests/explicit_heaps.cpp"
MARKED = {(number, *found.groups(""))
          for number, line in enumerate(PROGRAM.read_text().splitlines(), 1)
          if (found := re.search(r"// ((?:Invalid|Uninit|Leak_)\w+)(?:: (.*))?$", line))}


class ExplicitHeaps(Case):
    def check(self, *flags):
        program = build(PROGRAM, "-std=c++17", "-O0", "-w", "-fno-builtin", "-pthread", *flags, compiler="g++")
        self.mpigrind(program)
        self.mpigrind("--out-dir=run", program, "wrongly", status=1)
        found = set()
        for finding in self.report("run")["findings"]:
            line = next(frame["line"] for frame in finding["stack"] if "use_wrongly" in frame.get("function", ""))
            place = re.search(r"is (\d+ bytes .*'d)", finding.get("detail", ""))
            found.add((line, finding["kind"], place[1] if place else ""))
        self.assertEqual(found, MARKED)

    def test_jemalloc(self):
        self.check("-DJEMALLOC", "-ljemalloc")

    def test_jemalloc_in_the_executable(self):
        self.check("-DJEMALLOC", "-l:libjemalloc_pic.a")

    def test_mimalloc(self):
        self.check("-DMIMALLOC", "-lmimalloc")

    def test_tbb(self):
        self.check("-ltbbmalloc", "-ltbb")
