"""Each entry of suppressions/default.supp is needed by its library, and hides nothing of the program's."""
import ctypes.util
import re
from pathlib import Path

from harness import SOURCE, Case, build, require

GUESTS = Path(__file__).resolve().parent / "guests"
ENTRIES = re.findall(r"(?m)^{\n +(.*)", (SOURCE / "suppressions/default.supp").read_text())
BOEHM = ["Boehm's collector tests a word that may be a pointer",
         "Boehm's collector follows a word that may be a pointer"]
GUILE = ["Guile marks an object that the collector has guessed at"]
LIBUNWIND = ["libunwind tests whether a page can be read"]
JVM = ["The JVM probes its stack", "The JVM faults on null", "The JVM guesses at a lock's owner",
       "The JVM's launcher drops a block", "The JVM drops a block as it starts",
       "The JVM drops a block as its compiler starts"]


class Defaults(Case):
    builds = ["amd64"]

    def guest(self, name, *libraries):
        files = [ctypes.util.find_library(library) for library in libraries]
        if not all(files):
            self.skipTest(f"not installed: {', '.join(libraries)}; scripts/test --all installs what tests need")
        return build(GUESTS / name, *(f"-l:{file}" for file in files))

    def assert_hidden_by(self, entries, *command):
        summary = self.mpigrind("--leak-check=no", *command).err
        used = re.findall(r"(?m)^ +[\d,]+  (.*?)\s+/\S*default.supp:\d+$", summary)
        self.assertEqual(sorted(used), sorted(entries))

    def test_every_entry_has_a_test(self):
        self.assertEqual(sorted(ENTRIES), sorted(BOEHM + GUILE + LIBUNWIND + JVM))

    def test_boehms_collector(self):
        program = self.guest("collected.c", "gc")
        self.assert_hidden_by(BOEHM, program)
        self.mpigrind("--out-dir=run", "--leak-check=no", program, "own", status=1)
        self.assertEqual([finding["stack"][0]["function"] for finding in self.report()["findings"]], ["main"])

    def test_guile(self):
        self.assert_hidden_by(BOEHM + GUILE, self.guest("scheme.c", "guile-3.0", "gc"))

    def test_libunwind(self):
        program = self.guest("unwound.c", "unwind")
        self.assert_hidden_by(LIBUNWIND, program)
        self.mpigrind("--out-dir=run", "--default-suppressions=no", program, status=1)
        self.assertEqual({kind for kind, _ in self.findings("run")}, {"SyscallParam"})

    def test_the_jvm(self):
        require("java")
        # The compiler is a module of the runtime, which has no javac command.
        self.run_command("java", "-m", "jdk.compiler/com.sun.tools.javac.Main", "-d", ".", GUESTS / "Contended.java")
        self.assert_hidden_by(JVM, "--leak-check=full", "java", "-cp", ".", "Contended")

    def test_other_generated_code_is_not_taken_for_the_jvms(self):
        self.mpigrind("--out-dir=run", build(GUESTS / "generated.c"), status=1)
        self.assertEqual(self.findings("run"), [("InvalidWrite", [0])])
