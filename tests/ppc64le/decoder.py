"""The decoder against objdump: on every instruction in four libraries, and on a sweep of the whole opcode space."""
import functools
import glob
import os
import random
import re
import struct
import subprocess
import tempfile

from harness import BUILD, EMULATOR, Case, output_of

OBJDUMP = os.environ.get("MPIGRIND_TEST_OBJDUMP", "objdump")
SYSROOT = os.environ.get("MPIGRIND_TEST_SYSROOT", "")
DESCRIBE = [*EMULATOR, BUILD / "tests/ppc64le/describe_instructions"]
LIBRARIES = ["libc.so.6", "libm.so.6", "libstdc++.so.6", "libmpi.so.40"]
NO_GPR = 32
NEXT, JUMP, BRANCH, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, SYSCALL = range(8)

# Privileged, big-endian only, or hidden by HWCAP2.
REFUSED = re.compile(r"""h?rfid?|urfid|rfscv|rfebb|stop|msg\w+|m[tf]msrd?|mtsrd(in)?|mtsle|tlb\w+|slb\w+|rmieg|dcbi
    |\w+cix|ec[io]wx|icswx|pbt|copy|paste|cpabort|mfbhrbe|clrbhrb|bctarl?|(l|st)(mw|swi|swx)|attn
    |t(begin|end|check|sr|abort\w*|reclaim|rechkpt)""", re.X)
# The operands, by position, that name the first of two registers.
PAIRS = [(r"p?(l|st)q(arx|cx)?|p?(l|st)xvpx?|dctqpq|dcffixqq?", [0]), (r"(pm)?xvf64ger\w*|dctfixqq?|dxexq", [1]),
         (r"d(add|sub|mul|div|qua)q", [0, 1, 2]), (r"diexq|drrndq", [0, 2]), (r"drdpq|dsc[lr]iq", [0, 1]),
         (r"dquaiq|drint[xn]q|ddedpdq|denbcdq|dcmp[uo]q|dtstexq", [1, 2]), (r"dtstsfi?q", [2]), (r"dtstd[cg]q", [1])]
SIZES = [(r"dcbz", 128), (r"xvpx?$", 32), (r"(ve|xvr|xsi)bx|ibzx", 1), (r"(ve|xvr|xsi)hx|ihzx", 2),
         (r"(ve|xvr)wx|iw[az]?x|xvwsx|ssp|fs", 4), (r"xvrdx|xvdsx|xsd|fd", 8), (r"v|q", 16),
         (r"^p?(l|st)b", 1), (r"^p?(l|st)h", 2), (r"^p?(l|st)w", 4), (r"^p?(l|st)d", 8)]
NO_ACCESS = {"lvsl", "lvsr", "lxvkq"}


def objdump(*arguments):
    return output_of(OBJDUMP, *arguments)


def code_of(path):
    """Yields each word of a library's code."""
    with open(path, "rb") as file:
        for size, offset in re.findall(r"^ +\d+ \S+ +(\w+) +\w+ +\w+ +(\w+) .*\n.*CODE", objdump("-h", path), re.M):
            file.seek(int(offset, 16))
            yield from struct.unpack(f"<{int(size, 16) // 4}I", file.read(int(size, 16)))


def disassemble(words):
    """Yields an address, the bytes, the mnemonic and the operands of each distinct instruction among the words."""
    distinct = dict.fromkeys(struct.pack("<II", word, next(words, 0)) if word >> 26 == 1 else struct.pack("<I", word)
                             for word in words)
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"".join(distinct))
        file.flush()
        text = objdump("-Dz", "-bbinary", "-mpowerpc:common64", "-EL", "-Mpower10,raw", "--insn-width=8", file.name)
    for address, code, name, operands in re.findall(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t([a-z]\S*) *(\S*)", text, re.M):
        # Some versions give the matrix instructions the names of a later ISA.
        if "dm" in name[:4]:
            name = re.sub(r"^(pm)?dm(?=x)", r"\1", name).replace("dmsetaccz", "xxsetaccz")
        yield int(address, 16), bytes.fromhex(code), name, operands.split(",")


@functools.cache
def spellings(name):
    if name in ("b", "bc", "bclr", "bcctr"):
        return {name, name + "l", name + "a", name + "la"}
    own = {"xsrqpi": "x", "dst": "t", "dstst": "t", "dss": "all"}.get(name, "")
    return {name + suffix for suffix in ("", ".", "o", "o.", own)}


@functools.cache
def pairs_of(name):
    return next((places for pattern, places in PAIRS if re.fullmatch(pattern, name)), [])


@functools.cache
def register_in(operand, is_pair):
    found = re.search(r"(?:^|[(*])(r|f|vs|v|a|cr)(\d+)\b", operand)
    if not found:
        return 0, 0, int(operand in ("lt", "gt", "eq", "so"))
    kind, number = found[1], int(found[2])
    mask = 3 << (number & ~1) if is_pair else 1 << number
    return mask * (kind == "r"), {"f": mask, "vs": mask, "v": mask << 32, "a": 15 << 4 * number}.get(kind, 0), \
        mask * (kind == "cr")


def registers_in(name, operands):
    """The masks of the general registers, the VSRs and the condition register's fields."""
    gprs = vsrs = fields = 0
    for place, operand in enumerate(operands):
        gpr, vsr, field = register_in(operand, place in pairs_of(name))
        gprs, vsrs, fields = gprs | gpr, vsrs | vsr, fields | field
    return gprs, vsrs, fields


@functools.cache
def access_of(name):
    if not re.match(r"p?(l|st)|dcbz", name) or name in NO_ACCESS:
        return None
    return {"kind": 3 if name.endswith("at") else 1 if re.match("p?l", name) else 2,
            "size": next(size for pattern, size in SIZES if re.search(pattern, name)),
            "updates": int(name.endswith(("u", "ux"))), "displacement": 0, "index": NO_GPR}


def expected_branch(address, name, spelling, operands):
    is_long = name == "b"
    options = 20 if is_long else int(operands[0])
    links = spelling[len(name):].startswith("l")
    fields = 0 if options & 16 else registers_in(name, operands[1:2])[2]
    if name in ("bclr", "bcctr"):
        return {"flow": INDIRECT_CALL if links else RETURN if name == "bclr" else INDIRECT_JUMP, "fields": fields}
    target = int(operands[-1], 16)
    flow = CALL if links and target != address + 4 else JUMP if options & 20 == 20 else BRANCH
    return {"flow": flow, "target": target % 2**32, "fields": fields}


def expected_access(address, name, operands):
    if not access_of(name):
        return {"kind": 0}
    facts = dict(access_of(name))
    base, *rest = operands[name != "dcbz":]
    if displaced := re.fullmatch(r"(-?\d+)\((\w+)\)", base):
        base = displaced[2]
        facts["displacement"] = int(displaced[1]) + (address if rest == ["1"] else 0)
    elif not re.fullmatch(r"\w+(at|xvll?)", name):
        facts["index"] = int(rest[0][1:])
    return facts | {"base": NO_GPR if base in ("0", "r0") else int(base[1:])}


def implied_fields(name, spelling, operands):
    if name in ("mtcrf", "mtocrf", "mfocrf"):
        return int(f"{int(operands[name == 'mfocrf']):08b}"[::-1], 2)
    if name in ("mfcr", "sc", "scv"):
        return 0xff if name == "mfcr" else 1
    if not spelling.endswith("."):
        return 0
    return 0x40 if re.match("v|xv|bcd", name) else 2 if re.match("f|d(?!iv)|m[tf]fs", name) else 1


def expected(address, code, name, spelling, operands):
    facts = {"length": len(code), "flow": SYSCALL if name in ("sc", "scv") else NEXT}
    if name in ("b", "bc", "bclr", "bcctr"):
        return facts | expected_branch(address, name, spelling, operands)
    gprs, vsrs, fields = registers_in(name.rstrip("."), operands)
    gprs |= name.startswith("hash") and operands[1].endswith("(0)")
    if name in ("lwat", "ldat"):
        function, first = int(operands[2]), int(operands[0][1:])
        gprs |= (function < 24) << (first + 1) % 32 | (function == 16) << (first + 2) % 32
    facts |= {"gprs": gprs, "vsrs": vsrs, "fields": fields | implied_fields(name, spelling, operands)}
    if name == "mcrfs":  # its source is a field of FPSCR
        facts["fields"] = registers_in(name, operands[:1])[2]
    if name == "paddi":
        facts["displacement"] = int(operands[2]) + address * int(operands[3])
    if name == "addpcis":
        facts["displacement"] = address + 4 + int(operands[1]) * 65536
    return facts | expected_access(address, name.rstrip("."), operands)


def is_rightly_refused(code, spelling, operands):
    return (REFUSED.fullmatch(spelling.rstrip(".")) or (spelling in ("mfspr", "mtspr") and "815" in operands)
            or (spelling.startswith("bcctr") and not int(operands[0]) & 4)
            or (spelling in ("plq", "pstq") and code[6] & 0x20))  # an odd pair


def compare(title, instructions):
    """Returns how many mnemonics differ, and the names of the rows that agree."""
    records = b"".join(struct.pack("<Q8s", address, code) for address, code, _, _ in instructions)
    lines = subprocess.run(DESCRIBE, input=records, check=True, capture_output=True).stdout.decode().splitlines()
    assert len(lines) == len(instructions) > 10000, f"{title}: {len(lines)} answers for {len(instructions)}"
    keys = "length flow target gprs vsrs fields kind size displacement base index updates".split()
    wrong, agreed = {}, set()
    for (address, code, spelling, operands), line in zip(instructions, lines):
        name, *numbers = line.split()
        facts = dict(zip(keys, map(int, numbers)))
        if name == "invalid":
            problem = not is_rightly_refused(code, spelling, operands) and "refused"
        elif spelling not in spellings(name):
            problem = f"taken for {name}"
        else:
            facts["target"] %= 2**32
            problem = [f"{key} is {facts[key]}, not {value}"
                       for key, value in expected(address, code, name, spelling, operands).items()
                       if facts[key] != value]
        if problem:
            wrong.setdefault(spelling, f"{code.hex()} {spelling} {','.join(operands)}: {problem}")
        else:
            agreed.add(name)
    print(f"{title}: {len(instructions)} distinct instructions, {len(wrong)} mnemonics differ", *wrong.values(),
          sep="\n  ")
    return len(wrong), agreed


def sweep():
    """Code with every extended opcode, whose other fields are each zero, even or random."""
    generator = random.Random(1)

    def fields():
        return sum(generator.choice([0, generator.randrange(8) * 4, generator.randrange(32)]) << place
                   for place in (21, 16, 11))

    for prefix in (0x04000000, 0x04100000, 0x05000000, 0x06000000, 0x06100000, 0x07900000, 0x07000000):
        for _ in range(4000):
            is_matrix, has_displacement = prefix == 0x07900000, not prefix & 0x01000000
            primary = 59 if is_matrix else generator.randrange(64) if has_displacement else generator.randrange(32, 35)
            yield prefix | (generator.getrandbits(18) if has_displacement else 0)
            yield 0 if prefix == 0x07000000 else primary << 26 | fields() | generator.getrandbits(11) & ~is_matrix
    for primary in range(2, 64):
        is_extended = primary in (4, 19, 31, 59, 60, 63)
        for low in range(2048) if is_extended else [*range(4), *generator.sample(range(2048), 200)]:
            yield from (primary << 26 | registers | low for registers in (0, 8 << 21, 8 << 21 | 4 << 16, 12 << 11))
            yield from (primary << 26 | fields() | low for _ in range(2))
            if is_extended and low & 0x3f in (1, 2, 4, 8, 13, 14, 16, 44, 45, 46):  # RA may extend the opcode
                yield from (primary << 26 | 8 << 21 | extension << 16 | last << 11 | low
                            for extension in range(32) for last in (0, 2))
    for register in (1, 8, 9, 815):
        yield from (31 << 26 | 5 << 21 | register % 32 << 16 | register // 32 << 11 | xo << 1 for xo in (339, 467))
    yield from (31 << 26 | extension << 16 | 177 << 1 for extension in range(4))
    yield from (19 << 26 | options << 21 | 6 << 16 | xo << 1 | link
                for options in range(32) for xo in (16, 528) for link in (0, 1))
    yield from (31 << 26 | 1 << 20 | 1 << 12 + field | xo << 1 for field in range(8) for xo in (19, 144))


class Decoder(Case):
    builds = ["ppc64le", "cross"]

    def test_it_agrees_on_the_libraries(self):
        for library in LIBRARIES:
            paths = [path for folder in ("lib/*", "usr/lib/*", "usr/lib64", "usr/lib64/openmpi/lib")
                     for path in glob.glob(f"{SYSROOT}/{folder}/{library}")]
            with self.subTest(library):
                self.assertTrue(paths, "it is not installed")
                self.assertEqual(compare(library, list(disassemble(code_of(paths[0]))))[0], 0)

    def test_a_sweep_confirms_every_row(self):
        wrong, agreed = compare("sweep", list(disassemble(sweep())))
        self.assertEqual(wrong, 0)
        names = set(output_of(*DESCRIBE, "names").split())
        self.assertEqual(names - agreed - {"mftb"}, set())  # objdump leaves mftb to older processors
