"""The tarball runs wherever it is unpacked, with nothing but RHEL 8's glibc. scripts/test-tarball runs these tests."""
import re
import shutil
import tempfile
from pathlib import Path

from harness import CONDA, QUICK_MPI, SOURCE, Case, job_program, line_of, output_of, require, require_namespaces

RHEL8 = CONDA / "rhel8"
SYSROOT = RHEL8 / "x86_64-conda-linux-gnu/sysroot"
OVERRUN = Path(__file__).resolve().parent / "threaded_overrun.c"


class Tarball(Case):
    builds = ["portable"]

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        [tarball] = (SOURCE / "build-portable").glob("mpigrind-*.tar.gz")
        output_of("tar", "-xf", tarball, "-C", scratch.name)
        [cls.prefix] = Path(scratch.name).resolve().iterdir()

    def test_nothing_needs_a_later_glibc_or_a_folder_of_this_machine(self):
        files = [file for file in self.prefix.rglob("*") if file.is_file() and file.read_bytes()[:4] == b"\x7fELF"
                 and not file.name.startswith("wrappers-")]  # the runtime links those itself, by name alone
        versions = re.findall(r"Name: GLIBC_2\.(\d+)", output_of("readelf", "--version-info", *files))
        self.assertLessEqual(max(map(int, versions)), 28)
        self.assertNotRegex(output_of("readelf", "--dynamic", *files), r"path: \[(.*:)?[^$]")

    def test_it_checks_a_program_where_there_is_only_glibc(self):
        require_namespaces()
        root = self.folder / "root"
        for name in ("lib64", "proc", "dev", "tmp", "moved here"):
            (root / name).mkdir(parents=True)
        self.run_command(RHEL8 / "bin/x86_64-conda-linux-gnu-gcc", "-g", "-pthread", OVERRUN, "-o", root / "program")
        mounts = ('mount --bind "$1/lib64" lib64 && mount --bind "$2" "moved here" && mount --rbind /proc proc &&'
                  "mount --rbind /dev dev")
        script = f'cd root && {mounts} && shift 2 && exec chroot . "$@"'
        job = self.run_command("unshare", "--mount", "sh", "-c", script, "sh", SYSROOT, self.prefix,
                               "/moved here/bin/mpigrind", "--out-dir=run", "/program", status=1)
        self.assertIn(f"threaded_overrun.c:{line_of(OVERRUN, '// overrun')}", job.err)
        self.assertEqual(self.findings(root / "run/run.h5"), [("InvalidWrite", [0])])

    def test_the_module_file_serves_an_mpi_job_from_a_sites_tree(self):
        require("modulecmd", "otf2-print")
        [module] = self.prefix.glob("share/modulefiles/mpigrind/*")
        (self.folder / "site/mpigrind").mkdir(parents=True)
        (self.folder / "site/mpigrind" / module.name).symlink_to(module)
        # The site's own libraries must not take the place of those that it carries.
        (self.folder / "libraries").mkdir()
        self.write("libraries/libdw.so.1", "no library")
        job = self.run_command("bash", "-c", 'eval "$("$0" bash load mpigrind)" && type -p mpigrind && mpigrind "$@"',
                               shutil.which("modulecmd"), "--out-dir=run", "--timeline=yes", "-np", 2,
                               job_program("openmpi"), "bug", 1, status=1, MODULEPATH=self.folder / "site",
                               LD_LIBRARY_PATH=self.folder / "libraries", **QUICK_MPI)
        self.assertEqual(job.lines, [str(self.prefix / "bin/mpigrind")])
        self.assertEqual(self.findings("run/run.h5"), [("InvalidRead", [1])])
        self.run_command(self.prefix / "bin/mpigrind", "export", "run", "--format=otf2", "-o", "trace")
        self.assertIn("ENTER", self.run_command("otf2-print", "-Werror", "trace/traces.otf2").out)
