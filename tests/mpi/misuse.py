"""Mistakes that may end the job, which a case cannot hold: each must be the one finding, at its line."""
import importlib.util
import sys

from harness import MPIGRIND, SOURCE, Case, build, line_of, require, wait_until

IN_C, IN_FORTRAN = SOURCE / "tests/mpi/fatal_calls.c", SOURCE / "tests/mpi/fatal_calls.f90"
# The ranks that each needs, its kind, and a pattern for its words.
MISTAKES = {
    "bad_rank": (2, "MpiInvalidArgument", "'dest' of MPI_Send is 2, but the ranks are 0 to 1.*MPI_ERR_RANK"),
    "bad_tag": (1, "MpiInvalidArgument", "'recvtag' of MPI_Sendrecv is -9.*MPI_ERR_TAG"),
    "null_buffer": (1, "MpiInvalidArgument", "'buffer' of MPI_Bcast is NULL"),
    "null_result": (1, "MpiInvalidArgument", "'size' of MPI_Comm_size is NULL.*MPI_ERR_ARG"),
    "uncommitted_type": (1, "MpiInvalidArgument", "'datatype' of MPI_Bcast .* not been committed.*MPI_ERR_TYPE"),
    "unsuitable_op": (1, "MpiInvalidArgument", "'op' of MPI_Allreduce.*MPI_ERR_OP"),
    "bad_count_beside_ignored": (2, "MpiInvalidArgument", "'sendcount' of MPI_Gather is -1.*MPI_ERR_COUNT"),
    "negative_block": (1, "MpiInvalidArgument", "blocklengths' of MPI_Type_indexed is negative at index 1"),
    "freed_member_type": (1, "MpiInvalidArgument", "types' of MPI_Type_create_struct has a freed datatype at index 1"),
    "null_member_type": (1, "MpiInvalidArgument", "types' of MPI_Type_create_struct has a null datatype at index 0"),
    "null_window_base": (2, "MpiInvalidArgument", "'base' of MPI_Win_create is NULL"),
    "truncated_request": (2, "MpiTypeMismatch",
                          "sent 3 x MPI_INT with MPI_Send.*MPI_Irecv has room for 2 x MPI_INT.*MPI_ERR_TRUNCATE"),
    "truncated_broadcast": (2, "MpiCollectiveMismatch", "calls MPI_Bcast with 2 x MPI_INT.*with 4 x MPI_INT"),
    "put_past_window": (2, "MpiBufferOverrun", "covers bytes 4 to 11, and the window of rank 1 has 8.*made on rank 1"),
    "raised_error": (1, "MpiCallFailed", "MPI_Comm_call_errhandler.*MPI_ERR_COUNT"),
    "early_call": (1, "MpiLifecycle", "MPI_Comm_rank was called before MPI_Init"),
    "second_init": (1, "MpiLifecycle", "only once"),
    "late_call": (1, "MpiLifecycle", "MPI_Barrier was called after MPI_Finalize"),
    "no_finalize": (1, "MpiLifecycle", "never called MPI_Finalize"),
    "put_after_last_fence": (2, "MpiRmaEpoch", "MPI_Put is outside any access epoch"),
    "false_assertion": (2, "MpiRmaEpoch", "MPI_MODE_NOPRECEDE"),
    "unlock_of_other_rank": (2, "MpiRmaEpoch", "has not locked"),
    "no_closing_fence": (2, "MpiRmaEpoch", "before a fence has completed"),
    "bottom_to_bad_rank": (1, "MpiInvalidArgument", "'dest' of MPI_Send is 5"),
    "completed_request": (1, "MpiInvalidArgument", "'request' of MPI_Wait is a handle that has been completed"),
    "started_twice": (1, "MpiInvalidArgument", "MPI_Start of a request that is still active"),
    "no_room_to_pack": (1, "MpiInvalidArgument", "'outsize' of MPI_Pack leaves room for 8 bytes, but the data has 16"),
    "library_aborts": (1, "MpiCallFailed", "MPI_Free_mem failed.*SIGABRT"),
    "bitwise_accumulate": (1, "MpiInvalidArgument", "'op' of MPI_Accumulate does not suit this datatype"),
    "offset_in_dynamic_window": (1, "MpiBufferOverrun", "the displacement is an address"),
    "freed_attached_buffer": (2, "MpiBufferOverrun", "Attached buffer of MPI_Bsend reaches unaddressable"),
    "attached_twice": (1, "MpiBufferOverlap", "MPI_Win_attach overlaps memory that is attached"),
    "never_attached": (1, "MpiInvalidArgument", "'base' of MPI_Win_detach is not the start"),
    "request_in_fence": (1, "MpiRmaEpoch", "MPI_Rput is in an active epoch"),
    "post_that_checks": (2, "MpiRmaEpoch", "MPI_Win_post lacks MPI_MODE_NOCHECK, which .* of rank 1 asserts"),
    "late_post": (2, "MpiRmaEpoch", "MPI_Win_post comes after the matching MPI_Win_start of rank 1"),
    "renounced_lock": (1, "MpiRmaEpoch", "MPI_Win_lock was called on a window that has the hint no_locks"),
}


class Mistakes(Case):
    def start_mistake(self, program, mpi, mistake, ranks, **variables):
        return self.start(MPIGRIND, f"--out-dir={mpi}-{mistake}", f"--mpiexec=mpiexec.{mpi}", "--leak-check=no", "-np",
                          ranks, program, mistake, **variables)

    def assert_named(self, source, program, mpi, mistake, ranks, kind, words, **variables):
        run = f"{mpi}-{mistake}"
        job = self.start_mistake(program, mpi, mistake, ranks, **variables).wait(60)
        self.assertNotEqual(job.status, 0)
        marker = f"{'//' if source == IN_C else '!'} {mistake}"
        places = {(finding["kind"], next(frame["line"] for frame in finding["stack"]
                                         if frame.get("file", "").endswith(source.name)))
                  for finding in self.report(run)["findings"]}
        self.assertEqual(places, {(kind, line_of(source, marker))}, job.err)
        logs = " ".join(log.read_text() for log in (self.folder / run).glob("rank-*.log"))
        self.assertRegex(logs.replace("\n", " "), words)

    def check_c(self, mpi, mistakes):
        require(f"mpicc.{mpi}")
        program = build(IN_C, compiler=f"mpicc.{mpi}")
        for mistake in mistakes:
            with self.subTest(mistake):
                self.assert_named(IN_C, program, mpi, mistake, *MISTAKES[mistake])

    def check_fortran(self, mpi):
        require(f"mpif90.{mpi}")
        program = build(IN_FORTRAN, compiler=f"mpif90.{mpi}")
        self.assert_named(IN_FORTRAN, program, mpi, "bad_root", 1, "MpiInvalidArgument", "'root' of MPI_Bcast is 5")
        self.assert_named(IN_FORTRAN, program, mpi, "late_call", *MISTAKES["late_call"])

    def test_c_under_open_mpi(self):
        # It starts more slowly, so it gets one of each way in which a library can end the job.
        self.check_c("openmpi", ["bad_rank", "truncated_request", "raised_error", "early_call", "late_call",
                                 "put_after_last_fence"])

    def test_a_window_that_cannot_be_made_blames_no_argument(self):
        require("mpicc.openmpi")
        # That component makes only shared windows.
        self.assert_named(IN_C, build(IN_C, compiler="mpicc.openmpi"), "openmpi", "unmade_window", 1, "MpiCallFailed",
                          "MPI_Win_create failed.*MPI_ERR_WIN", OMPI_MCA_osc="sm")

    def test_a_buffered_send_needs_room_even_if_it_is_sent_at_once(self):
        require("mpicc.openmpi")
        self.assert_named(IN_C, build(IN_C, compiler="mpicc.openmpi"), "openmpi", "no_attached_buffer", 2,
                          "MpiBufferOverrun", "MPI_Bsend does not fit the attached buffer")

    def test_a_call_that_hangs_is_reported_while_it_does(self):
        require("mpicc.openmpi")
        self.start_mistake(build(IN_C, compiler="mpicc.openmpi"), "openmpi", "locked_twice", 1)
        log = self.folder / "openmpi-locked_twice/rank-0.log"
        wait_until(lambda: log.exists() and "locked already" in log.read_text(), "the finding")

    def test_a_start_that_waits_for_an_unchecked_post_is_reported(self):
        require("mpicc.mpich")
        self.start_mistake(build(IN_C, compiler="mpicc.mpich"), "mpich", "start_that_checks", 2)
        log = self.folder / "mpich-start_that_checks/rank-1.log"
        wait_until(lambda: log.exists() and "MPI_Win_start lacks MPI_MODE_NOCHECK" in log.read_text(), "the finding")

    def test_c_under_mpich(self):
        self.check_c("mpich", MISTAKES)

    def test_fortran_under_open_mpi(self):
        self.check_fortran("openmpi")

    def test_fortran_under_mpich(self):
        self.check_fortran("mpich")

    def test_mpi4py_has_a_finding_only_for_the_error_that_is_fatal(self):
        if not importlib.util.find_spec("mpi4py"):
            self.skipTest("mpi4py is not installed")
        self.write("program.py", """if True:
            from mpi4py import MPI
            try:
                MPI.COMM_WORLD.Send(b"x", 7)
            except MPI.Exception:
                MPI.COMM_WORLD.Set_errhandler(MPI.ERRORS_ARE_FATAL)
                MPI.COMM_WORLD.Ssend(b"x", 8)\n""")
        self.mpigrind("--out-dir=run", "--leak-check=no", "-np", 1, sys.executable, "program.py", status=None)
        self.assertEqual(self.findings("run"), [("MpiInvalidArgument", [0])])
        self.assertIn("'dest' of MPI_Ssend is 8", (self.folder / "run/rank-0.log").read_text())
