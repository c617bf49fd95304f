"""The inputs that each fuzz target starts from: those in seeds/, and binary ones that are made here."""
import struct
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parent / "aggregate")]
import records  # noqa: E402
import samples  # noqa: E402
from harness import BUILD  # noqa: E402

TARGETS = (BUILD / "tests/fuzz/targets").read_text().split()
LIBRARY = """
char zeros[5000], text[] = "data";
static inline __attribute__((always_inline)) int twice(int n) { return 2 * zeros[n]; }
int work(int n) { return twice(n) + text[n]; }
void _start(void) { zeros[0] = work(1); }
"""
VARIABLES = {"c": """
struct pair { int x, y; } pairs[3]; double grid[2][3];
int work(int n, float *heap) { static short seen[4]; long row[5]; { char tag[40]; tag[n] = 1; row[n] = tag[1]; }
                               return row[1] + seen[n] + heap[n]; }
int vary(int n) { int table[n][2];
                  return table[0][1] = n; }
""", "f95": """
subroutine work(given, n)
real(8) :: given(:, :), field(0:3, -1:2), first(4), second(2)
real, pointer :: heap(:)
common /shared/ first, second
field(n, n) = given(n, n) + first(n) + heap(n)
end
"""}


def make_variable_files(folder):
    """Their DWARF is not compressed, so that mutations reach it."""
    small = ["-g", "-nostdlib", "-shared", "-fPIC", "-ffree-form", "-w", "-Wl,-z,noseparate-code,-z,norelro"]
    for language, text in VARIABLES.items():
        subprocess.run(["gfortran", "-x", language, "-", *small, "-o", folder / f"variables-{language}"], input=text,
                       text=True, check=True, stderr=subprocess.DEVNULL)
    return [folder / f"variables-{language}" for language in VARIABLES]


def make_elf_files(folder):
    small = ["-O1", "-g", "-nostdlib", "-fPIC", "-Wl,--build-id,-z,noseparate-code,-z,norelro"]
    kinds = {"library": ["-shared", "-Wl,-soname,library.so", "-gz"], "fixed": ["-static"],
             "program": ["-pie", "-Wl,--compress-debug-sections=zstd"]}
    for name, flags in kinds.items():
        subprocess.run(["cc", "-xc", "-", *small, *flags, "-o", folder / name], input=LIBRARY, text=True, check=True)
    return [folder / name for name in kinds]


def make_statement(folder):
    """Rank 0 of 2 waits for a receive, a send and a collective. The target adds the checksum."""
    def counted(*items):
        return struct.pack("<Q", len(items)) + b"".join(items)
    waits = [struct.pack("<IHHQiiQIiqIIQ40s", 0, kind, 1, 7, 1, 0, 1, 5, 0, 8, 0, 1, 2, b"MPI_X") for kind in (1, 3, 5)]
    path = folder / "statement"
    path.write_bytes(struct.pack("<ii32x", 0, 2) + counted(struct.pack("40s160s", b"MPI_Waitany", b"main")) +
                     counted(*waits) + counted(struct.pack("<ii", 0, 2)) + counted(struct.pack("<Qii", 7, 1, 0)) +
                     counted(struct.pack("<iHHQQ", 1, 7, 1, 1, 9)) + counted(struct.pack("<QQQ128x", 7, 1, 0)))
    return path


def add_time_and_heap(record):
    stack = records.stack([0x7000, 0x1234])
    record.rows(records.CLOCK, (600, 1000, 5000))
    record.chunk(records.WAIT, struct.pack("<5Q", 0x7000, 400, 90, 1, 400) + stack)
    record.chunk(records.BLOCKED, struct.pack("<2Q", 2, 3000) + stack)
    record.rows(records.HEAP, (64, 3, 2, 3, 16, 64, *[0] * 126))
    record.chunk(records.HEAP_STACK, struct.pack("<4Q", 64, 80, 2, 1) + stack)
    record.rows(records.TIMELINE_WAITS, (0x7000, 100, 500, 0))
    record.rows(records.TIMELINE_MESSAGES, (500, 500, 0, 8, 1))
    record.rows(records.TIMELINE_SLICE, (0, 1000, 600, 0x1234, 550))


def make_seeds(folder):
    """The files for each target."""
    seeds = {target: sorted((HERE / "seeds" / target).glob("*")) for target in TARGETS}
    record = samples.sample_record(0, 2)
    record.properties(context_cap="9", suppressions_used="3\tname\tfile:2")
    record.frames(0x1234, ("inner", "/src/inner.h", 3), ("outer", "", 0))
    record.failure(5, [0x1234], "SIGSEGV at address 0x0")
    seeds["record"].append(record.end().save(folder))
    record.bytes = records.as_version_1(record.bytes)
    seeds["record"].append(record.save(folder, ".1.rec"))
    alone = samples.sample_record(0, 1)  # only a whole job has a timeline
    add_time_and_heap(alone)
    seeds["record"].append(alone.end().save(folder, ".2.rec"))
    seeds["reports"] += seeds["record"] + seeds["callgrind"] + seeds["memcheck_xml"]
    seeds["statements"].append(make_statement(folder))
    (folder / "runs").write_bytes(bytes([8, 0x11, 0xff, 1, 0x10, 0x12, 0x85, 1, 0x21, 0x0b, 0x0f, 7]))
    seeds["runs"].append(folder / "runs")
    seeds["variables"] += make_variable_files(folder)
    for path in make_elf_files(folder):
        seeds["loader"].append(path)
        seeds["symbolizer"].append(path)
    return seeds
