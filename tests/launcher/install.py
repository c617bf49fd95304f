"""An installation works wherever it is moved, and `doctor` explains one that does not."""
import shutil
from pathlib import Path

from harness import BUILD, MPIGRIND, RING, SOURCE, Case, job_program


class Install(Case):
    def install(self):
        self.run_command("cmake", "--install", BUILD, "--prefix", self.folder / "prefix")
        return (self.folder / "prefix").rename(self.folder / "moved here")

    def check_main_job(self, command):
        job = self.run_command(command, "-np", 2, job_program("openmpi"), "bug", 1, status=1)
        self.assertIn("read_past_block", job.err)
        self.assertIn("MPI_Barrier", [function["name"] for function in self.report(self.only_run())["functions"]])

    def test_a_moved_installation_runs_through_a_link(self):
        prefix = self.install()
        (self.folder / "link").symlink_to(prefix / "bin/mpigrind")
        self.check_main_job(self.folder / "link")
        self.assertIn(str(prefix / "bin/mpigrind"), self.run_command("./link", "-v", "-np", 1, "true").err)
        self.assertIn(r"\fB\-\-out\-dir=DIR", (prefix / "share/man/man1/mpigrind.1").read_text())
        self.assertTrue((prefix / "include/mpigrind.h").exists())
        self.assertTrue((prefix / "share/bash-completion/completions/mpigrind").exists())

    def test_the_debian_package(self):
        self.run_command("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "package",
                         "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=gzip")
        package, = self.folder.glob("package/mpigrind_*.deb")
        self.assertIn("libhwloc", self.run_command("dpkg-deb", "--field", package, "Depends").out)
        self.run_command("dpkg-deb", "--extract", package, "root")
        self.check_main_job(self.folder / "root/usr/bin/mpigrind")

    def test_the_cmake_package_adds_tests_that_can_be_repeated(self):
        job = job_program("openmpi")
        self.write("CMakeLists.txt", f"""
            cmake_minimum_required(VERSION 3.21)
            project(user NONE)
            enable_testing()
            find_package(mpigrind 0.1 REQUIRED)
            add_executable(job IMPORTED)
            set_target_properties(job PROPERTIES IMPORTED_LOCATION "{job}")
            mpigrind_add_test(NAME clean OPTIONS -q COMMAND true)
            mpigrind_add_test(NAME buggy RANKS 2 COMMAND job bug 1)
            mpigrind_add_test(NAME excused RANKS 2 BASELINE known COMMAND job bug 1)""")
        self.run_command("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={self.install()}")
        self.run_command("ctest", "--test-dir", "build", "-R", "clean", "--repeat", "until-fail:2", "--no-tests=error")
        self.run_command("ctest", "--test-dir", "build", "-R", "buggy", status=None)
        self.assertEqual(self.findings("build/mpigrind/buggy"), [("InvalidRead", [1])])
        self.mpigrind("export", "build/mpigrind/buggy", "--format=baseline", "-o", "known")
        self.run_command("ctest", "--test-dir", "build", "-R", "excused", "--no-tests=error")


class Doctor(Case):
    def test_a_sound_setup_has_no_problem(self):
        job = self.mpigrind("doctor", RING)
        self.assertRegex(job.out, "(?s)has line information.*it uses Open MPI.*wrappers for Open MPI")

    def test_it_says_how_to_get_on_path_and_that_there_is_no_mpiexec(self):
        job = self.mpigrind("doctor", PATH=self.folder, status=1)
        folder = Path(MPIGRIND).parent
        self.assertRegex(job.out, f'(?s)not on PATH.*export PATH="{folder}.*PROBLEM +there is no mpiexec')

    def test_it_notices_the_wrong_mpi(self):
        (self.folder / "mpiexec").symlink_to(shutil.which("mpiexec.openmpi"))
        job = self.mpigrind("doctor", job_program("mpich"), PATH=self.folder, status=1)
        self.assertRegex(job.out, "(?s)no mpiexec for MPICH.*belongs to Open MPI")

    def test_it_notices_missing_symbols_and_libraries(self):
        self.run_command("strip", "--strip-debug", RING, "-o", "no-lines")
        self.run_command("strip", RING, "-o", "no-names")
        self.assertIn("has no line information", self.mpigrind("doctor", "./no-lines").out)
        self.assertIn("is stripped", self.mpigrind("doctor", "./no-names").out)
        self.write("broken", RING.read_bytes().replace(b"libmpi.so", b"libabs.so"), 0o755)
        self.assertIn("needs libabs.so", self.mpigrind("doctor", "./broken", status=1).out)
        self.assertIn("not executable", self.mpigrind("doctor", SOURCE / "CMakeLists.txt", status=1).out)

    def test_it_notices_limits(self):
        # Always the ordinary build's command: the address sanitizer cannot start under this limit.
        job = self.run_command("sh", "-c", 'ulimit -v 4000000; exec "$0" doctor', BUILD / "bin/mpigrind")
        self.assertIn("ulimit -v unlimited", job.out)

    def test_it_notices_missing_parts(self):
        (self.folder / "bin").mkdir()
        command = shutil.copy(MPIGRIND, self.folder / "bin")
        job = self.run_command(command, "doctor", RING, status=1)
        self.assertRegex(job.out, "(?s)runtime' is not found.*Open MPI needs wrappers")
        self.assertIn("installation is incomplete", self.run_command(command, RING, status=125).err)
