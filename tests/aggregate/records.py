"""Writes rank records (common/formats/record.h), so that tests know exactly what a merge must give."""
import re
import struct
import zlib
from pathlib import Path

from harness import output_of

(PROCESS, PROPERTY, MODULE, NAME, FINDING, FINDING_COUNT, PROFILE, FUNCTIONS, EDGES, CONTEXTS, INSTRUCTIONS, DATA,
 MPI_CALLS, MPI_MESSAGES, MPI_SIZES, END, FAILURE, CHECKPOINT, FRAMES, CLOCK, WAIT, BLOCKED, HEAP, HEAP_STACK,
 TIMELINE_WAITS, TIMELINE_MESSAGES, TIMELINE_SLICE) = range(1, 28)
MAGIC = b"MPIGREC2"
HEAD_SIZE = 32
KINDS = re.findall(r'KIND\(\w+, "(\w+)"\)', (Path(__file__).parents[2] / "common/formats/finding_kind.h").read_text())
ROLES = ["allocated", "freed", "origin", "posted"]
START_NS = 4_000_000_000 * 10**9


class Binary:
    """An ELF file, as binutils sees it."""

    def __init__(self, path):
        self.path = Path(path)
        self.status = self.path.stat()
        found = re.search(r"Build ID: (\w+)", output_of("readelf", "-n", path))
        self.build_id = bytes.fromhex(found[1]) if found else b""
        symbols = [line.split() for line in output_of("nm", "--defined-only", path).splitlines()]
        self.symbols = {name: int(address, 16) for address, _, name in symbols}

    def marked(self, source, mark):
        """The last address of the line with that comment, and the line's number."""
        line = next(n for n, text in enumerate(Path(source).read_text().splitlines(), 1) if f"// {mark}" in text)
        rows = re.findall(r"^\S+ +(\d+) +(0x\w+)", output_of("readelf", "-W", "-wL", self.path), re.M)
        return max(int(address, 16) for number, address in rows if int(number) == line), line


def text(value):
    return (value if isinstance(value, bytes) else value.encode()) + b"\0"


def stack(frames, role=0):
    return struct.pack(f"<II{len(frames)}Q", role, len(frames), *frames)


def frame(kind, payload, position, start_ns):
    """A chunk's bytes, as common/formats/record_file.h describes them."""
    padded = bytes(payload) + bytes(-len(payload) % 8)
    head = struct.pack("<IIQQI", kind, len(payload), position, start_ns, zlib.crc32(padded))
    return head + struct.pack("<I", zlib.crc32(head)) + padded


def chunks(data):
    """Each one's type, and the offset and size of its payload."""
    offset = len(MAGIC)
    while offset < len(data):
        kind, size = struct.unpack_from("<II", data, offset)
        yield kind, offset + HEAD_SIZE, size
        offset += HEAD_SIZE + size + -size % 8


def resealed(data):
    """A record whose payloads were edited, with checksums that fit again."""
    return bytearray(MAGIC + b"".join(
        frame(kind, data[start:start + size], *struct.unpack_from("<QQ", data, start - HEAD_SIZE + 8))
        for kind, start, size in chunks(data)))


def as_version_1(data):
    """The same chunks with no checksums, so that any change to them reaches the readers of their payloads."""
    return bytearray(b"MPIGREC1" + b"".join(struct.pack("<II", kind, size) + data[start:start + size + -size % 8]
                                            for kind, start, size in chunks(data)))


class Record:
    def __init__(self, rank, world_size, events="Ir", tool="memcheck"):
        self.rank, self.world_size, self.bytes = rank, world_size, bytearray(MAGIC)
        self.start_segment(events, tool)

    def chunk(self, kind, payload):
        self.bytes += frame(kind, payload, len(self.bytes), self.start_ns)

    def rows(self, kind, *rows):
        self.chunk(kind, b"".join(struct.pack(f"<{len(row)}Q", *row) for row in rows))

    def start_segment(self, events="Ir", tool="memcheck", start_ns=START_NS):
        self.start_ns = start_ns
        self.chunk(PROCESS, struct.pack("<iiiiQ", self.rank, self.world_size, 1000 + self.rank, 1, start_ns))
        self.properties(host=f"node{self.rank // 2}", command="./sample", tool=tool, events=events)

    def properties(self, **values):
        for key, value in values.items():
            self.chunk(PROPERTY, text(key) + text(value))

    def module(self, number, binary, path=None):
        """Returns a function from a symbol or an address to its code_ref."""
        self.chunk(MODULE, struct.pack("<IIQQ32s", number, len(binary.build_id), binary.status.st_size,
                                       binary.status.st_mtime_ns, binary.build_id) + text(str(path or binary.path)))
        return lambda place: number << 48 | binary.symbols.get(place, place)

    def name(self, function, name, overrides=True):
        self.chunk(NAME, struct.pack("<QII", function, overrides, 0) + text(name))

    def frames(self, place, *frames):
        """Each frame is a function, a file and a line."""
        self.chunk(FRAMES, struct.pack(f"<QQ{len(frames)}I", place, len(frames), *(line for _, _, line in frames)) +
                   b"".join(text(function) + text(file) for function, file, _ in frames))

    def finding(self, number, kind, frames, headline, detail="", warning=False, leaked=(0, 0), **related):
        self.chunk(FINDING, struct.pack("<IHHIIQQ", number, KINDS.index(kind), warning, 1, len(related), *leaked) +
                   stack(frames) + b"".join(stack(it, ROLES.index(role)) for role, it in related.items()) +
                   text(headline) + text(detail))

    def profile(self, thread=0, phase=0, name=""):
        self.chunk(PROFILE, struct.pack("<II", thread, phase) + text(name))

    def failure(self, after_ns, frames, reason):
        self.chunk(FAILURE, struct.pack("<Q", START_NS + after_ns) + stack(frames) + text(reason))

    def end(self, status=0, signal=0, after_ns=10**9, complete=True):
        self.chunk(END, struct.pack("<iiIIQ", status, signal, complete and not signal, 0, START_NS + after_ns))
        return self

    def checkpoint(self, *functions, start_ns=START_NS):
        """A checkpoint of this record as it is now, with those rows of FUNCTIONS."""
        checkpoint = Record(self.rank, self.world_size)
        checkpoint.bytes, checkpoint.start_ns = bytearray(MAGIC), start_ns
        checkpoint.rows(CHECKPOINT, (start_ns, len(self.bytes)))
        checkpoint.profile()
        checkpoint.rows(FUNCTIONS, *functions)
        checkpoint.rows(CHECKPOINT, (start_ns, len(self.bytes)))
        return checkpoint

    def save(self, directory, suffix=".rec"):
        path = Path(directory) / f"records/rank-{self.rank}{suffix}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.bytes)
        return path
