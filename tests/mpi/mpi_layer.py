"""What the cases cannot say of the MPI layer: other libraries, other transports, mpi4py, and the words of findings."""
import importlib.util
import sys
from pathlib import Path

from harness import BUILD, SOURCE, Case, require

CASES = SOURCE / "tests/cases"
BUILD_WRAPPERS = BUILD / "lib/mpigrind/source/mpi-wrappers/build-wrappers"


class MpiCase(Case):
    def compile(self, *sources, mpi="openmpi"):
        require(f"mpicc.{mpi}")
        self.run_command(f"mpicc.{mpi}", "-g", "-O1", *sources, "-o", "program")

    def log(self, rank):
        return (self.only_run() / f"rank-{rank}.log").read_text()


class Libraries(MpiCase):
    def test_a_function_with_no_row_fails_the_check(self):
        table = (SOURCE / "mpi-wrappers/functions.txt").read_text().replace("Barrier*", "Barrier")
        job = self.run_command(BUILD_WRAPPERS, "--check", "--table", self.write("table", table), "mpicc", status=1)
        self.assertIn("MPI_Ibarrier", job.err)

    def test_a_library_of_no_known_family_runs_unwrapped_and_says_so(self):
        self.write("stub.c", "int PMPI_Init(void) { return 0; } int PMPI_Comm_size(int *n) { *n = 7; return 0; }")
        self.write("main.c", "int PMPI_Init(void), PMPI_Comm_size(int *);"
                             "int main(void) { int n; PMPI_Init(); PMPI_Comm_size(&n); return n != 7; }")
        self.run_command("cc", "-shared", "-fPIC", "stub.c", "-o", "libstub.so")
        self.run_command("cc", "main.c", self.folder / "libstub.so", "-o", "program")
        job = self.mpigrind("./program", status=125)
        self.assertRegex(job.err, r"libstub.so will not be checked.*build-wrappers")

    def test_wrappers_built_for_a_library_come_before_those_of_its_family(self):
        self.compile(CASES / "mpi-bugs/uninit_send.c")
        built = Path(self.run_command(BUILD_WRAPPERS, "mpicc.openmpi", self.folder / "own").out.strip())
        self.mpigrind("--out-dir=good", "--mpi-uninit-sends=all", "-np", 2, "./program", status=1,
                      MPIGRIND_WRAPPERS=built.parent)
        self.assertEqual(self.findings("good"), [("MpiUninitSend", [0])])

        built.write_text("no shared object")
        job = self.mpigrind("-np", 2, "./program", status=125, MPIGRIND_WRAPPERS=built.parent)
        self.assertIn(f"{built} cannot be loaded", job.err)

    def run_linked_in(self, *archive, status):
        self.compile(CASES / "mpi-bugs/pending_irecv_read.c", "-Wl,--as-needed", *archive, "-l:libhwloc.so.15",
                     "-l:libucp.so.0", "-l:libucs.so.0", "-lm", mpi="mpich")
        return self.mpigrind("--mpiexec=mpiexec.mpich", "-np", 2, "./program", status=status)

    def test_a_library_that_is_linked_in_whole_is_wrapped(self):
        self.run_linked_in("-Wl,--whole-archive", "-l:libmpich.a", "-Wl,--no-whole-archive", status=1)
        self.assertEqual(self.findings(self.only_run()), [("MpiPendingAccess", [1])])

    def test_a_library_that_is_linked_in_partly_is_quiet_and_says_what_to_do(self):
        self.assertIn("--whole-archive", self.run_linked_in("-l:libmpich.a", status=125).err)


class Tcp(MpiCase):
    def assert_quiet(self, mpi, *more_sources, **variables):
        for case in ["p2p_sizes", "rma_active"]:
            self.compile(CASES / f"mpi-quiet/{case}.c", *more_sources, mpi=mpi)
            self.assertEqual(self.mpigrind(f"--out-dir={case}", "-np", 2, "./program", **variables).out, "ok\n")
            self.assertEqual(self.findings(case), [])

    def test_open_mpi(self):
        self.assert_quiet("openmpi", OMPI_MCA_pml="ob1", OMPI_MCA_btl="tcp,self", OMPI_MCA_btl_tcp_if_include="lo",
                          OMPI_MCA_osc="pt2pt")

    def test_mpich(self):
        # Over TCP, MPICH 4.0 hangs in MPI_Finalize natively too.
        ending = self.write("ending.c", "#include <mpi.h>\n"
                                        "int MPI_Finalize(void) { return MPI_Barrier(MPI_COMM_WORLD); }")
        known = self.write("ending.supp", "{\n no_finalize\n mpigrind:MpiLifecycle\n fun:MPI_Init\n}\n")
        self.assert_quiet("mpich", ending, UCX_TLS="tcp,self", UCX_NET_DEVICES="lo", MPIR_CVAR_NOLOCAL=1,
                          MPIGRIND_OPTS=f"--suppressions={known}")


class Findings(MpiCase):
    def test_an_undefined_send_names_its_first_bad_element(self):
        self.compile(CASES / "mpi-bugs/uninit_send.c")
        self.mpigrind("--mpi-uninit-sends=all", "-np", 2, "./program", status=1)
        self.assertIn("The first bad element is number 7 of 8 (from 0), at byte offset 56", self.log(0))

    def test_in_a_derived_type_it_names_the_field(self):
        self.compile(self.write("fields.c", """#include <mpi.h>
            #include <stdlib.h>
            int main(void) {
                struct { int id; double mass, charge; } *particle = malloc(sizeof *particle);
                particle->id = particle->mass = 1;
                MPI_Init(NULL, NULL);
                MPI_Datatype type, fields[] = {MPI_INT, MPI_DOUBLE};
                MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, fields, &type);
                MPI_Type_commit(&type);
                MPI_Sendrecv_replace(particle, 1, type, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
                MPI_Finalize();
            }"""))
        self.mpigrind("--mpi-uninit-sends=all", "-np", 1, "./program", status=1)
        self.assertIn("The first bad field is the MPI_DOUBLE at bytes 16 to 23 of the buffer\n", self.log(0))

    def test_lost_memory_from_mpi_alloc_mem_is_a_leak(self):
        self.compile(self.write("lose.c", """#include <mpi.h>
            void *volatile block;
            int main(void) { MPI_Init(0, 0); MPI_Alloc_mem(100, MPI_INFO_NULL, (void *)&block); block = 0;
                             return MPI_Finalize(); }"""))
        self.mpigrind("-np", 1, "./program", status=1)
        self.assertEqual(self.findings(self.only_run()), [("Leak_DefinitelyLost", [0])])

    def test_a_deadlock_names_peers_tags_and_the_cycle_under_a_profiler_too(self):
        self.compile(CASES / "mpi-bugs/deadlock_mixed.c")
        self.mpigrind("--tool=callgrind", "--deadlock-timeout=1", "-np", 3, "./program", status=124)
        self.assertIn("Deadlock in MPI_Finalize", self.log(2))
        self.assertIn("rank 0 waits for rank 1 in MPI_Wait for MPI_Irecv from rank 1, tag 7", self.log(2))
        self.assertIn("rank 1 waits for rank 0 in MPI_Barrier", self.log(2))
        self.assertEqual([*self.only_run().glob("records/deadlock-0/[!r]*")], [])

    def test_mpi4py_gives_the_findings_and_counts_of_c(self):
        if not importlib.util.find_spec("mpi4py"):
            self.skipTest("mpi4py is not installed")
        self.write("program.py", """if True:
            from mpi4py import MPI
            world, data = MPI.COMM_WORLD, bytearray(100)
            if world.rank == 0:
                request = world.Isend(data, 1)
                data[5] = 1
                request.Wait()
            else:
                world.Recv(data, 0)\n""")
        self.mpigrind("--leak-check=no", "-np", 2, sys.executable, "program.py", status=1)
        report = self.report(self.only_run())
        self.assertEqual(self.findings(self.only_run()), [("MpiPendingAccess", [0])])
        self.assertEqual([f["calls"] for f in report["functions"] if f["name"] == "MPI_Isend"], [[1, 0]])
        self.assertEqual(report["messages"], [{"from": 0, "to": 1, "count": 1, "bytes": 100}])


class Memory(MpiCase):
    def test_it_stays_flat_over_millions_of_calls(self):
        self.compile(SOURCE / "tests/mpi/many_calls.c")
        self.assertLess(int(self.mpigrind("--freelist-vol=100000", "-np", 1, "./program").out), 1024)
