"""The two MPI programs that tests of whole jobs run: examples/ring.c and tests/launcher/job.c."""
import unittest

from harness.settings import BUILD

RING = BUILD / "examples/ring"
# For tests that are not about MPI's transports: looking for networks and devices is most of a short job's time.
QUICK_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader,tcp", "OMPI_MCA_osc": "sm", "UCX_TLS": "self,sm",
             "HWLOC_PLUGINS_PATH": "/none"}


def job_program(mpi):
    """job.c, built with that MPI."""
    path = BUILD / f"tests/launcher/job.{mpi}"
    if not path.exists():
        raise unittest.SkipTest(f"{mpi} is not installed")
    return path


def hello_lines(size):
    return sorted(f"rank {rank} of {size}" for rank in range(size))
