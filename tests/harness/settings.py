"""Which build is tested, and the environment that every test starts from. CTest sets the variables read here."""
import os
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MPIGRIND_BUILD", SOURCE / "build")).resolve()
MPIGRIND = os.environ.get("MPIGRIND", str(BUILD / "bin/mpigrind"))
RUNTIME = str(BUILD / "lib/mpigrind/runtime")
# What scripts/conda-packages unpacks.
CACHES = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
CONDA = Path(os.environ.get("MPIGRIND_CONDA", CACHES / "mpigrind/conda")).resolve()
# The words before a program of a cross build. There are none in a build for this machine.
EMULATOR = [word for word in [os.environ.get("MPIGRIND_TEST_EMULATOR")] if word]
SEED = int(os.environ.get("MPIGRIND_TEST_SEED", "1"))
LIMIT_SECONDS = 900 if EMULATOR else 180
# The exit status of a test of which nothing failed, but some part did not run.
SKIPPED = 77

# Tests run side by side, so no rank is bound to a core, and waiting ones yield. Looking for OpenCL devices would load
# LLVM into every rank, and treble the time of a small job.
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                  OMPI_MCA_hwloc_base_binding_policy="none", OMPI_MCA_mpi_yield_when_idle="1",
                  HWLOC_PLUGINS_BLACKLIST="hwloc_opencl", PYTHONDONTWRITEBYTECODE="1")
