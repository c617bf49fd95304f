"""Names and lines outlast a rebuild of the binaries, during the run or before the merge."""
import shutil
from pathlib import Path

from harness import Case, build, line_of

SOURCE = Path(__file__).resolve().parent / "guests/rebuilt.c"
PLACES = {("InvalidWrite", "early", line_of(SOURCE, "// before")),
          ("InvalidWrite", "late", line_of(SOURCE, "// after")),
          ("Leak_DefinitelyLost", "plugin_leak", line_of(SOURCE, "// leaked"))}


class Rebuilds(Case):
    def run_around(self, command, *flags):
        for name, kind in [("program", ()), ("plugin", ("-DPLUGIN", "-shared", "-fPIC"))]:
            shutil.copy(build(SOURCE, *kind, *flags), self.folder / name)
            shutil.copy(build(SOURCE, *kind, *flags, "-O2"), self.folder / f"new-{name}")
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        return self.mpigrind("--out-dir=run", "--leak-check=full", "./program", "./plugin", command, status=1)

    def places(self, report):
        own = [(finding["kind"], next(frame for frame in finding["stack"] if frame["object"] in ("program", "plugin")))
               for finding in report["findings"]]
        return {(kind, frame["function"], frame["line"]) for kind, frame in own}

    def test_binaries_that_are_replaced_or_removed_during_the_run_keep_every_name(self):
        replace = "mv new-program program; mv new-plugin plugin"
        for command, *flags in [(replace,), (replace, "-Wl,--build-id=none"), ("rm program plugin",)]:
            with self.subTest(command=command, flags=flags):
                summary = self.run_around(command, *flags).err
                report = self.report("run/run.h5")
                self.assertEqual(self.places(report), PLACES)
                for _, _, line in PLACES:
                    self.assertIn(f"rebuilt.c:{line}", summary)
                    self.assertIn(f"rebuilt.c:{line}", (self.folder / "run/rank-0.log").read_text())
                self.assertIn("only_profiled", [function["name"] for function in report["functions"]])
                copies = (self.folder / "run/records/binaries").iterdir()
                self.assertEqual([copy.stat().st_mode & 0o077 for copy in copies], [0, 0])

    def test_findings_keep_their_names_when_the_rebuild_comes_before_the_merge(self):
        self.run_around("true")
        self.assertFalse((self.folder / "run/records/binaries").exists())
        (self.folder / "run/run.h5").unlink()
        (self.folder / "new-program").rename(self.folder / "program")
        (self.folder / "plugin").unlink()
        self.assertEqual(self.places(self.report("run")), PLACES)
