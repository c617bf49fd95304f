"""What every Python test shares. A test is a method of a subclass of `Case`, in any tests/PART/FILE.py: see
docs/testing.md."""
from harness.building import build, line_of
from harness.case import Case, require, require_namespaces
from harness.jobs import Job, is_running, output_of, wait_until
from harness.mpi_jobs import QUICK_MPI, RING, hello_lines, job_program
from harness.settings import BUILD, CONDA, EMULATOR, LIMIT_SECONDS, MPIGRIND, RUNTIME, SEED, SKIPPED, SOURCE

__all__ = ["BUILD", "CONDA", "EMULATOR", "LIMIT_SECONDS", "MPIGRIND", "QUICK_MPI", "RING", "RUNTIME", "SEED",
           "SKIPPED", "SOURCE", "Case", "Job", "build", "hello_lines", "is_running", "job_program", "line_of",
           "output_of", "require", "require_namespaces", "wait_until"]
