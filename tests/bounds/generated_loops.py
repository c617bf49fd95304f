"""Generated loops over neighbouring arrays. The generator knows which of them leave their array: no other may be
reported, whatever the compiler makes of it, and a good share of those must be."""
import random
import re
from dataclasses import dataclass

from harness import BUILD, SEED, Case, build
from testbeds import ppc64le

KERNELS = 70
NAMES = ["a", "b", "c"]
COLUMNS = 4  # of an array that is walked row by row
SHAPES = ["plain", "plain", "plain", "call", "exits", "stride", "nest", "sometimes", "packing", "uncounted",
          "vectors", "cursor", "scan"]
NESTS = ["nest", "vectors", "cursor"]
# These pass from one array to the next, or seem about to, and are always correct.
TEMPTATIONS = ["guarded", "early", "joined", "switched", "table", "recursive"]


@dataclass
class Kernel:
    """Touches the elements scale * i + offset of one of three arrays, for i from first to last."""
    shape: str
    length: int
    array: str
    first: int
    last: int
    step: int
    scale: int
    offset: int
    storage: str
    is_faulty: bool
    writes: bool


def make_kernel(chance):
    is_faulty = chance.random() < 0.45
    shape = chance.choice(SHAPES + TEMPTATIONS * (0 if is_faulty else 2))
    length = chance.choice([4, 8, 16, 19, 32, 64])
    step, scale = chance.choice([1, 1, 1, 2, 3]), chance.choice([1, 1, 2])
    if shape in NESTS:
        length, step, scale = chance.choice([16, 32, 64]), 1, COLUMNS
    elif shape == "packing":
        step = scale = 1
    storage = chance.choice(["static", "static", "local", "caller"])
    # An offset of whole lengths folds to the start of another array.
    offset = scale * chance.choice([0, 0, 1, -1, length, -length, -2 * length])
    first = -offset // scale
    excess = chance.choice([1, 2] if shape in NESTS else [1, 4, 9])
    last = first + (length - 1) // (scale * step) * step + is_faulty * step * excess
    writes = chance.random() < 0.5 and (storage == "static" or not is_faulty)
    return Kernel(shape, length, chance.choice(NAMES), first, last, step, scale, offset, storage, is_faulty, writes)


def c_loop(chance, kernel, number, array, others):
    """`others` are two more arrays of the same length."""
    def touch(element):
        return f"{element} = i;" if kernel.writes else f"sum += {element};"

    def at(index):
        return touch(chance.choice([f"{array}[{index}]", f"*({array} + ({index}))"]))

    step, length, (near, far) = kernel.step, kernel.length, others
    index, scaled = f"{kernel.scale} * i + {kernel.offset}", f"scale * i + {kernel.offset}"
    is_plain = kernel.shape == "plain"
    counter = chance.choice(["int", "long"] + ["unsigned", "unsigned long"] * (is_plain and kernel.first > step))
    head = chance.choice([f"i = first; i <= last; i += {step}", f"i = first; i < last + 1; i += {step}",
                          f"i = first; i != last + {step}; i += {step}",
                          f"i = last; i >= first; i -= {step}"][:3 if kernel.is_faulty else 4])
    too_far = f"i = first; i <= last + 40; i += {step}"
    twice = "i = 0; i < both; i++"
    head, body = {
        "plain": (head, at(index)),
        "call": (head, f"{at(index)} get(i);"),
        "exits": (chance.choice([head, too_far]), f"if (sink == -7777) break; {at(index)} if (i == stop) break;"),
        "stride": (head, at(scaled)),
        "nest": (head, "for (int j = 0; j < scale; j++) " + at(chance.choice([index, scaled]) + " + j")),
        "vectors": (head, f"for (int j = 0; j < {COLUMNS}; j++) {{ {at(index + ' + j')} sink++; }}"),
        "cursor": (f"i = (cursor = {array}, first); i <= last; i++",
                   f"for (__typeof__(cursor) end = cursor + scale; cursor != end;) {touch('*cursor++')}"),
        "sometimes": (head, f"if (sink != -7777) {at(index)}"),
        "packing": (head, f"if (sink != -7777) {at('k++')}"),
        "uncounted": (f"i = first; get(i) <= last; i += {step}", at(index)),
        "scan": (f"i = first; ; i += {step}", chance.choice([
            f"{at(index)} if ((i ^ stop) * (i | 1) == 0) break;",
            f"if ((i ^ (stop + {step})) * (i | 1) == 0) break; {at(index)}",
            f"{at(index)} if (sum == 77) break; if ((i ^ stop) * (i | 1) == 0) break;"])),
        "guarded": (too_far, chance.choice([f"if (i <= stop) {at(index)}",
                                            f"{at(index)} if (i >= stop) last = first - 40;",
                                            f"{at(index)} if (i >= stop) i += 100;"])),
        "early": (f"i = first - {chance.choice([1, 2]) * step}; i <= last; i += {step}",
                  f"if (i >= start) {at(index)}"),
        "joined": (twice, chance.choice([
            f"if (i < {length}) {touch(f'{near}[i]')} else {touch(f'{far}[i - {length}]')}",
            f"sum = 3 * sum + (i < {length} ? {near}[i] : {far}[i - {length}]);",
            touch(f"*(i < {length} ? &{near}[i] : &{far}[i - {length}])")])),
        "switched": (twice, chance.choice([
            f"if (i == {length}) cursor = {far}; {touch('*cursor++')}",
            f"if (i == {length}) point(&cursor, {far}); {touch('*cursor++')}",
            f"if (i == {length}) point(&cursor, {far}), k = 0; {touch('cursor[k++]')}",
            f"if (i == {length}) *(__typeof__(&cursor))get((long)&cursor) = {far}; {touch('*cursor++')}"])),
        "table": (f"i = 0; i < both / {length}; i++",
                  f"__typeof__(cursor) row = i ? {far} : {near}; for (k = 0; k < both / 2; k++) {touch('row[k]')}"),
        "recursive": (f"i = 0; get(i) < {length}; i++",
                      f"{at('i')} if (depth++ < 2) kernel{number}(); depth--;"),
    }[kernel.shape]
    return f"static int depth; __typeof__(&*{array}) cursor = {near}; {counter} first = get({kernel.first}), " \
           f"last = get({kernel.last}), stop = get({kernel.last}), scale = get({kernel.scale}), " \
           f"start = get({kernel.first}), both = get({2 * length}), k = 0; for ({counter} {head}) {{ {body} }}"


def c_program(chance, kernels, has_variable_lengths):
    lines = ["#define APART __attribute__((noinline))", "#include <string.h>", "volatile long sink;",
             "__attribute__((weak)) long get(long value) { sink = value; return sink; }",
             "APART static void point(void *pointer, void *to) { memcpy((void *)get((long)pointer), &to, sizeof to); }",
             "APART static void show(void *data, long size) { memset(data, 0, size); sink = (long)data; }"]
    for number, kernel in enumerate(kernels):
        element = chance.choice(["int", "long", "double", "float", "short", "char"])
        length = f"get({kernel.length})" if has_variable_lengths and kernel.storage != "static" else kernel.length
        arrays = ", ".join(f"{name}{number}[{length}]" for name in NAMES)
        shown = " ".join(f"show({name}{number}, sizeof {name}{number});" for name in NAMES)
        array, setup = f"{kernel.array}{number}", f"{element} {arrays};"
        others = [f"{name}{number}" for name in chance.choice(["ab", "ba", "bc", "cb"])]
        lines.append(f"void kernel{number}(void);")
        if kernel.storage == "static":
            lines.append(f"{element} before{number}[256] = {{0}}, {arrays}, after{number}[256] = {{0}};")
            setup = ""
        is_apart = kernel.storage == "caller"
        loop = c_loop(chance, kernel, number, "p" if is_apart else array, "qr" if is_apart else others)
        body = f"{element} sum = 0; {loop} sink = sum == 1;"
        if is_apart:
            lines.append(f"APART void kernel{number}_({element} *p, {element} *q, {element} *r) {{ {body} }}")
            body = f"kernel{number}_({array}, {', '.join(others)}); sink++;"
        lines.append(f"APART void kernel{number}(void) {{ {setup}\n{shown} {body} }}")
    calls = " ".join(f"kernel{number}();" for number in range(len(kernels)))
    return "\n".join([*lines, f"int main(void) {{ {calls} return 0; }}", ""])


def fortran_loop(kernel, array, lower):
    def at(index, name=array):
        item = f"{name}({index} + ({lower}))"
        return f"{item} = i" if kernel.writes else f"total = total + {item}"

    index, length = f"{kernel.scale} * i + ({kernel.offset})", kernel.length
    head = f"do i = first, last, {kernel.step}"
    near, far = ("q", "r") if array == "p" else ("b", "c") if kernel.first % 2 else ("b", "a")
    return {
        "call": [head, at(index), "call pass(i)"],
        "exits": [head, "if (flag == -7777) exit", at(index)],
        "stride": [head, at(f"scale * i + ({kernel.offset})")],
        "nest": [head, "do k = 0, scale - 1", at(f"scale * i + k + ({kernel.offset})"), "end do"],
        "vectors": [head, f"do k = 0, {COLUMNS - 1}", at(f"{index} + k"), "sink = total", "end do"],
        "sometimes": [head, f"if (flag /= -7777) {at(index)}"],
        "packing": [head, "if (flag == -7777) cycle", at("k"), "k = k + 1"],
        "uncounted": ["i = first", "do while (i <= last)", at(index), f"i = i + {kernel.step}"],
        "guarded": [f"do i = first, last + 40, {kernel.step}", f"if (i <= last) {at(index)}"],
        "joined": [f"do i = 0, {2 * length} - flag", f"if (i < {length}) then", at("i", near), "else",
                   at(f"i - {length}", far), "end if"],
    }.get(kernel.shape, [head, at(index)]) + ["end do"]


def fortran_program(chance, kernels):
    lines = ["subroutine pass(i)", "integer(1) :: i", "integer(1), volatile :: copy", "copy = i", "end"]
    for number, kernel in enumerate(kernels):
        element, lower = chance.choice(["integer", "real", "real(8)"]), chance.choice([1, 1, 0, -3, kernel.length])
        shape = f"({lower}:{lower + kernel.length - 1})"
        arrays = f"{element}, volatile :: " + ", ".join(name + shape for name in NAMES)
        counters = [f"integer({chance.choice([4, 8])}) :: i, k, scale", "integer, volatile :: first, last, flag",
                    f"{element} :: total", f"{element}, volatile :: sink"]
        loop = [f"first = {kernel.first}; last = {kernel.last}; flag = {kernel.scale}; scale = flag; flag = 1",
                "total = 0; k = 0", *fortran_loop(kernel, "p" if kernel.storage == "caller" else kernel.array, lower),
                "sink = total"]
        if kernel.storage == "static":
            lines += [f"module data{number}", arrays, f"{element} :: after(256), z(256)", "end module"]
        if kernel.storage == "caller":
            extent = chance.choice(["*", ""])  # assumed size, or assumed shape with a stride in the descriptor
            lines += [f"module code{number}", "contains", f"subroutine kernel{number}_(p, q, r)",
                      f"{element} :: p({lower}:{extent}), q({lower}:*), r({lower}:*)", *counters, *loop,
                      "end subroutine", "end module"]
            counters, loop = [], [f"call kernel{number}_({kernel.array}, a, b)"]
        lines += [f"subroutine kernel{number}", *[f"use code{number}"] * (kernel.storage == "caller"),
                  f"use data{number}" if kernel.storage == "static" else arrays,
                  *counters, "a = 0; b = 0; c = 0", *loop, "end"]
    return "\n".join([*lines, *(f"call kernel{number}" for number in range(len(kernels))), "end", ""])


def generate(seed, compiler, flags, has_variable_lengths=False):
    """The kernels, the program's file name and text, and the flags that it needs."""
    chance = random.Random(f"{seed} {compiler} {flags}")
    kernels = [make_kernel(chance) for _ in range(KERNELS)]
    if compiler == "gfortran":
        return kernels, "loops.f90", fortran_program(chance, kernels), ["-fallow-argument-mismatch", "-fno-inline"]
    return kernels, "loops.c", c_program(chance, kernels, has_variable_lengths), []


def kernels_in(findings):
    return {int(number) for finding in findings for number in re.findall(r"kernel(\d+)", str(finding["stack"]))}


class Checking(Case):
    def check(self, compiler, flags, least_share, has_variable_lengths=False, testbed=None):
        kernels, name, text, needed = generate(SEED, compiler, flags, has_variable_lengths)
        source = self.folder / name
        source.write_text(text)
        module_folder = [f"-J{self.folder}"] if compiler == "gfortran" else []
        program = build(source, *module_folder, *needed, *flags.split(),
                        compiler=testbed.compiler(compiler) if testbed else compiler)
        self.mpigrind(*(testbed.options(has_ranks=False) if testbed else []), "--out-dir=run", "--error-exitcode=0",
                      "--undef-value-errors=no", program)
        reported = kernels_in(self.report("run")["findings"])
        faulty = {number for number, kernel in enumerate(kernels) if kernel.is_faulty}
        self.assertEqual(reported - faulty, set())
        self.assertGreaterEqual(len(reported), least_share * len(faulty))


class GeneratedLoops(Checking):
    builds = ["amd64"]

    def test_gcc_unoptimised(self):
        self.check("gcc", "-O0", 0.9)

    def test_gcc_optimised(self):
        self.check("gcc", "-O2 -fno-pie -no-pie", 0.5)

    def test_clang_unoptimised(self):
        self.check("clang", "-O0", 0.9)

    def test_clang_vectorised(self):
        self.check("clang", "-O2", 0.35)

    def test_gcc_variable_lengths(self):
        self.check("gcc", "-O0", 0.9, has_variable_lengths=True)

    def test_clang_variable_lengths(self):
        self.check("clang", "-O0", 0.9, has_variable_lengths=True)

    def test_fortran_unoptimised(self):
        self.check("gfortran", "-O0", 0.9)


class EmulatedLoops(Checking):
    builds = ["cross"]

    def test_gcc_unoptimised(self):
        self.check("gcc", "-O0", 0.9, testbed=ppc64le.UserMode(BUILD))

    def test_gcc_optimised(self):
        self.check("gcc", "-O2", 0.2, testbed=ppc64le.UserMode(BUILD))

    def test_fortran_unoptimised(self):
        self.check("gfortran", "-O0", 0.9, testbed=ppc64le.UserMode(BUILD))
