"""Variables are found in a stripped program whose symbols and DWARF are in a separate file."""
from harness import SOURCE, Case, build, output_of


class SeparateDebugFiles(Case):
    builds = ["amd64"]

    def variables_found(self, program):
        run = f"run-{len(list(self.folder.glob('run-*')))}"
        self.mpigrind(f"--out-dir={run}", "--error-exitcode=0", program)
        return {finding["variable"] for finding in self.report(run)["findings"] if finding.get("variable")}

    def test_a_linked_debug_file_tells_as_much_as_the_program_did(self):
        for identity in ("-Wl,--build-id", "-Wl,--build-id=none"):
            program = build(SOURCE / "tests/cases/bugs/variable_overruns.c", "-fno-toplevel-reorder",
                            "-fno-stack-protector", "-fno-builtin", identity)
            debug, stripped = self.folder / "program.debug", self.folder / "stripped"
            output_of("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
            output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, stripped)
            self.assertEqual(self.variables_found(stripped), {"grid", "header", "label", "row", "weights"})
        debug.unlink()
        self.assertEqual(self.variables_found(stripped), set())
