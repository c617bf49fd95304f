"""The run, and its names and lines, outlast binaries that are rebuilt, removed or reloaded."""
import shutil
from pathlib import Path

from harness import Case, build, line_of

SOURCE = Path(__file__).resolve().parent / "guests/rebuilt.c"
GENERATED = SOURCE.with_name("generated.c")
OVERWRITTEN = SOURCE.with_name("overwritten.c")
PLACES = {("InvalidWrite", "early", line_of(SOURCE, "// before")),
          ("InvalidWrite", "late", line_of(SOURCE, "// after")),
          ("Leak_DefinitelyLost", "plugin_leak", line_of(SOURCE, "// leaked"))}


class Rebuilds(Case):
    def run_around(self, command, *flags, status=1):
        for name, kind in [("program", ()), ("plugin", ("-DPLUGIN", "-shared", "-fPIC"))]:
            shutil.copy(build(SOURCE, *kind, *flags), self.folder / name)
            shutil.copy(build(SOURCE, *kind, *flags, "-O2"), self.folder / f"new-{name}")
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        return self.mpigrind("--out-dir=run", "--leak-check=full", "./program", "./plugin", command, status=status)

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

    def test_a_new_build_that_is_copied_over_the_program_does_it_no_harm(self):
        self.run_around("cp new-program program")
        self.assertEqual((self.folder / "program").read_bytes(), (self.folder / "new-program").read_bytes())
        self.assertEqual(self.places(self.report("run/run.h5")), PLACES)

    def test_a_job_that_natively_outlives_a_copy_over_its_library_still_does(self):
        library = build(OVERWRITTEN, "-DLIBRARY", "-shared", "-fPIC")
        for state, command in [("unloaded", "cp /bin/true library"), ("unloaded", ": >library"),
                               ("loaded", "cp /bin/true library"), ("loaded", ": >library")]:
            with self.subTest(state=state, command=command):
                shutil.copy(library, self.folder / "library")
                run = self.folder / f"run-{state}-{len(command)}"
                job = self.mpigrind(f"--out-dir={run}", build(OVERWRITTEN), "./library", state, command, status=1)
                self.assertEqual(job.out, "done\n")
                self.assert_complete(run, 1)
                errors = [finding for finding in self.report(run)["findings"] if finding["severity"] == "error"]
                self.assertEqual(sorted(finding["kind"] for finding in errors), ["InvalidRead", "InvalidWrite"])
                names = [frame["function"] for finding in errors for related in finding["related"]
                         for frame in related["stack"] if frame["object"] == "library"]
                self.assertRegex(" ".join(names), r"^first library\+0x\w+$")

    def test_a_library_that_is_overwritten_is_named_as_the_cause_of_the_crash(self):
        library = self.folder / "library.so"
        shutil.copy(build(SOURCE, "-DPLUGIN", "-shared", "-fPIC"), library)
        source = self.write("main.c", "int main(int n, char **v) { plugin_leak(); truncate(v[1], 0); plugin_leak(); }")
        job = self.mpigrind(build(source, library, "-Wl,-z,now"), library, status=None)
        self.assertIn("overwritten", job.err)


class GeneratedCode(Case):
    def run_plugin(self, how, rounds, *options):
        shutil.copy(build(GENERATED, "-DPLUGIN", "-shared", "-fPIC"), self.folder / "plugin")
        run = f"{how}-{rounds}"
        self.mpigrind(f"--out-dir={run}", *options, build(GENERATED), "./plugin", how, rounds, status=1)
        return self.folder / run

    def test_code_from_a_file_with_no_name_left_has_functions_and_lines(self):
        line = line_of(GENERATED, "// overrun")
        for how in ("removed-after", "removed-before", "in-memory"):
            with self.subTest(how):
                run = self.run_plugin(how, 1, "--trace-calls=kernel")
                self.assertIn(f"kernel (generated.c:{line})", (run / "rank-0.log").read_text())
                [frame] = [finding["stack"][0] for finding in self.report(run)["findings"]]
                self.assertEqual((frame["function"], frame["line"]), ("kernel", line))
                self.assertRegex(frame["object"], "plugin$")
                self.assertRegex(self.mpigrind("report", run, "--annotate=generated.c").out, r"\d.*// overrun")
                self.assertIn("index=4", (run / "rank-0.log").read_text())

    def test_a_plug_in_that_is_loaded_again_and_again_adds_nothing_to_the_record(self):
        few, many = (self.run_plugin("kept", rounds) for rounds in (3, 300))
        sizes = [(run / "records/rank-0.rec").stat().st_size for run in (few, many)]
        self.assertLess(sizes[1], sizes[0] + 3000)  # the heap profile has more samples in a longer run
        report = self.report(many, "--top=0")
        self.assertEqual([finding["count"] for finding in report["findings"]], [300])
        self.assertEqual([function["calls"] for function in report["functions"] if function["name"] == "kernel"],
                         [[300]])
