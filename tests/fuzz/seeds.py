"""The inputs that each fuzz target starts from: those in seeds/, and binary ones that are made here."""
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "aggregate"))
import harness  # noqa: E402

TARGETS = ["options", "suppressions", "ioctl_file", "record", "callgrind", "memcheck_xml", "reports", "loader",
           "symbolizer", "gdb_packets"]
LIBRARY = """
char zeros[5000], text[] = "data";
static inline __attribute__((always_inline)) int twice(int n) { return 2 * zeros[n]; }
int work(int n) { return twice(n) + text[n]; }
void _start(void) { zeros[0] = work(1); }
"""


def make_elf_files(folder):
    small = ["-O1", "-g", "-nostdlib", "-fPIC", "-Wl,--build-id,-z,noseparate-code,-z,norelro"]
    kinds = {"library": ["-shared", "-Wl,-soname,library.so", "-gz"], "program": ["-pie"], "fixed": ["-static"]}
    for name, flags in kinds.items():
        subprocess.run(["cc", "-xc", "-", *small, *flags, "-o", folder / name], input=LIBRARY, text=True, check=True)
    return [folder / name for name in kinds]


def make_seeds(folder):
    """The files for each target."""
    seeds = {target: sorted((HERE / "seeds" / target).glob("*")) for target in TARGETS}
    record = harness.sample_record(0, 2)
    record.properties(context_cap="9", suppressions_used="3\tname\tfile:2")
    record.frames(0x1234, ("inner", "/src/inner.h", 3), ("outer", "", 0))
    record.failure(5, [0x1234], "SIGSEGV at address 0x0")
    seeds["record"].append(record.end().save(folder))
    record.bytes = harness.records.as_version_1(record.bytes)
    seeds["record"].append(record.save(folder, ".1.rec"))
    seeds["reports"] += seeds["record"] + seeds["callgrind"] + seeds["memcheck_xml"]
    for path in make_elf_files(folder):
        seeds["loader"].append(path)
        seeds["symbolizer"].append(path)
    return seeds
