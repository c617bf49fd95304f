"""MPI libraries that the build had no compiler for: their wrappers are built on first use."""
import shutil
import unittest
from pathlib import Path

from harness import CONDA, QUICK_MPI, Case, line_of, require

GUESTS = Path(__file__).resolve().parent / "guests"
NEWER_CALLS = GUESTS / "newer_calls.c"
MPICH = CONDA / "mpich"


class Mpich5(Case):
    builds = ["amd64"]
    ctest = {"PROCESSORS": 2, "LABELS": "extra"}

    def setUp(self):
        super().setUp()
        if not MPICH.exists():
            raise unittest.SkipTest("not installed: MPICH 5; scripts/test --all installs it, with micromamba")
        self.environment.update(QUICK_MPI, XDG_CACHE_HOME=str(self.folder / "cache"))

    def compile(self, compiler, source, name):
        self.run_command(MPICH / "bin" / compiler, "-g", "-O1", "-w", source, f"-Wl,-rpath,{MPICH}/lib", "-o", name,
                         MPICH_CC="gcc")

    def cache(self):
        return [(file.name, file.stat().st_ino) for file in self.folder.glob("cache/*/*")]

    def assert_newer_calls_are_checked(self):
        job = self.mpigrind("--out-dir=run", "-np", 2, "./program", status=1)
        self.assertEqual([(finding["kind"], finding["ranks"], finding["stack"][0]["line"])
                          for finding in self.report()["findings"]],
                         [("MpiPendingAccess", [0, 1], line_of(NEWER_CALLS, "// too early"))])
        self.assertNotIn("wrappers", job.err)
        logs = "".join(log.read_text() for log in self.folder.glob("run/rank-*.log"))
        self.assertEqual(logs.count("Built wrappers"), 1)

    def test_the_standard_abi(self):
        self.compile("mpicc_abi", NEWER_CALLS, "program")
        self.assertIn("mpicc_abi", self.mpigrind("doctor", "./program").out)
        self.assert_newer_calls_are_checked()

    def test_functions_that_the_familys_wrappers_lack_and_spawning_by_path(self):
        self.compile("mpicc", NEWER_CALLS, "program")
        self.assert_newer_calls_are_checked()
        [built] = self.cache()

        self.compile("mpicc", GUESTS / "spawn_by_path.c", "parent")
        (self.folder / "elsewhere").mkdir()
        shutil.copy(self.folder / "parent", self.folder / "elsewhere/child")
        self.mpigrind("--out-dir=spawned", "-np", 1, "./parent", self.folder / "elsewhere", "child", status=1)
        self.assertEqual(self.findings("spawned"), [("InvalidWrite", [1, 2])])
        self.assertEqual(self.cache(), [built])


class StandIns(Case):
    def link(self, name, *exports):
        functions = "".join(f"int {function}(void) {{ return 0; }}" for function in ("PMPI_Comm_size", *exports))
        self.run_command("cc", "-shared", "-fPIC", f"-Wl,-soname,{name}", self.write("stub.c", functions), "-o", name)
        self.run_command("cc", "-w", self.write("main.c", "int main(void) { return PMPI_Init(); }"), f"./{name}",
                         f"-Wl,-rpath,{self.folder}", "-o", "program")

    def test_the_standard_abi_is_not_taken_for_mpichs_nor_built_with_its_compiler(self):
        self.link("libmpi_abi.so.1", "PMPI_Init", "MPIR_Dup_fn")
        job = self.mpigrind("./program", status=125)
        self.assertRegex(job.err, "libmpi_abi.so.1 will not be checked.*no working mpicc")
        self.assertIn("needs wrappers", self.mpigrind("doctor", "./program", status=1).out)

    def test_a_cache_that_others_can_write_to_is_not_used(self):
        self.link("libother.so", "PMPI_Init")
        shared = self.folder / "home/.cache/mpigrind-wrappers"
        shared.mkdir(parents=True)
        shared.chmod(0o777)
        self.mpigrind("./program", status=125, XDG_CACHE_HOME=None, TMPDIR=self.folder)
        self.assertEqual(list(shared.iterdir()), [])
        self.assertEqual(len(list(self.folder.glob("mpigrind-wrappers-*/*.log"))), 1)

    def test_crays_libraries_are_of_mpichs_family(self):
        require("mpiexec.mpich")
        for name in ("libmpi_cray.so.12", "libmpi_gnu_123.so.12", "libmpich_intel.so.3"):
            self.link(name, "PMPI_Init")
            self.assertIn(f"it uses MPICH, {self.folder / name}", self.mpigrind("doctor", "./program").out)
