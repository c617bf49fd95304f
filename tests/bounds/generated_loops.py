"""Generated loops over neighbouring arrays. The generator knows which of them leave their array: no other may be
reported, whatever the compiler makes of it, and a good share of those must be."""
import random
import re
from dataclasses import dataclass

from harness import SEED, Case, build

KERNELS = 60
NAMES = ["a", "b", "c"]


@dataclass
class Kernel:
    """Touches the elements scale * i + offset of one of three arrays, for i from first to last."""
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
    length = chance.choice([4, 8, 16, 19, 32, 64])
    step, scale = chance.choice([1, 1, 1, 2, 3]), chance.choice([1, 1, 2])
    storage, is_faulty = chance.choice(["static", "static", "local", "caller"]), chance.random() < 0.35
    # An offset of whole lengths folds to the start of another array.
    offset = scale * chance.choice([0, 0, 1, -1, length, -length, -2 * length])
    first = -offset // scale
    last = first + (length - 1) // (scale * step) * step + is_faulty * step * chance.choice([1, 4, 9])
    writes = chance.random() < 0.5 and (storage == "static" or not is_faulty)
    return Kernel(length, chance.choice(NAMES), first, last, step, scale, offset, storage, is_faulty, writes)


def c_loop(chance, kernel, array):
    counter = chance.choice(["int", "long"] + ["unsigned", "unsigned long"] * (kernel.first > kernel.step))
    index = f"{kernel.scale} * i + {kernel.offset}"
    element = chance.choice([f"{array}[{index}]", f"*({array} + ({index}))"])
    head = chance.choice([f"i = first; i <= last; i += {kernel.step}", f"i = first; i < last + 1; i += {kernel.step}",
                          f"i = first; i != last + {kernel.step}; i += {kernel.step}",
                          f"i = last; i >= first; i -= {kernel.step}"][:3 if kernel.is_faulty else 4])
    body = f"{element} = i;" if kernel.writes else f"sum += {element};"
    if not kernel.is_faulty and chance.random() < 0.4:
        # The loop's own bounds reach too far, but something else keeps the access inside.
        head = f"i = first; i <= last + 40; i += {kernel.step}"
        body = chance.choice([f"if (i <= stop) {body}", f"{body} if (i >= stop) break;",
                              f"{body} if (i >= stop) last = first - 40;", f"{body} if (i >= stop) i += 100;"])
        counter = "long"
    return f"{counter} first = get({kernel.first}), last = get({kernel.last}), stop = get({kernel.last}); " \
           f"for ({counter} {head}) {{ {body} }}"


def c_program(chance, kernels):
    lines = ["#define APART __attribute__((noinline))", "#include <string.h>", "volatile long sink;",
             "APART static long get(long value) { sink = value; return sink; }",
             "APART static void show(void *data, long size) { memset(data, 0, size); sink = (long)data; }"]
    for number, kernel in enumerate(kernels):
        element = chance.choice(["int", "long", "double", "float", "short", "char"])
        arrays = ", ".join(f"{name}{number}[{kernel.length}]" for name in NAMES)
        shown = " ".join(f"show({name}{number}, sizeof {name}{number});" for name in NAMES)
        array, setup = f"{kernel.array}{number}", f"{element} {arrays};"
        if kernel.storage == "static":
            lines.append(f"{element} before{number}[256] = {{0}}, {arrays}, after{number}[256] = {{0}};")
            setup = ""
        loop = c_loop(chance, kernel, "p" if kernel.storage == "caller" else array)
        body = f"{element} sum = 0; {loop} sink = sum == 1;"
        if kernel.storage == "caller":
            lines.append(f"APART void kernel{number}_({element} *p) {{ {body} }}")
            body = f"kernel{number}_({array}); sink++;"
        lines.append(f"APART void kernel{number}(void) {{ {setup} {shown} {body} }}")
    calls = " ".join(f"kernel{number}();" for number in range(len(kernels)))
    return "\n".join([*lines, f"int main(void) {{ {calls} return 0; }}", ""])


def fortran_program(chance, kernels):
    lines = []
    for number, kernel in enumerate(kernels):
        element, lower = chance.choice(["integer", "real", "real(8)"]), chance.choice([1, 1, 0, -3, kernel.length])
        shape = f"({lower}:{lower + kernel.length - 1})"
        arrays = f"{element}, volatile :: " + ", ".join(name + shape for name in NAMES)
        array = "p" if kernel.storage == "caller" else kernel.array
        item = f"{array}({kernel.scale} * i + ({kernel.offset + lower}))"
        counters = [f"integer({chance.choice([4, 8])}) :: i", "integer, volatile :: first, last",
                    f"{element} :: total", f"{element}, volatile :: sink"]
        loop = [f"first = {kernel.first}; last = {kernel.last}; total = 0", f"do i = first, last, {kernel.step}",
                f"{item} = i" if kernel.writes else f"total = total + {item}", "end do", "sink = total"]
        if kernel.storage == "static":
            lines += [f"module data{number}", arrays, f"{element} :: after(256), z(256)", "end module"]
        if kernel.storage == "caller":
            lines += [f"subroutine kernel{number}_(p)", f"{element} :: p({lower}:*)", *counters, *loop, "end"]
            counters, loop = [], [f"call kernel{number}_({kernel.array})"]
        lines += [f"subroutine kernel{number}", f"use data{number}" if kernel.storage == "static" else arrays,
                  *counters, "a = 0; b = 0; c = 0", *loop, "end"]
    return "\n".join([*lines, *(f"call kernel{number}" for number in range(len(kernels))), "end", ""])


class GeneratedLoops(Case):
    builds = ["amd64"]

    def check(self, name, write, compiler, flags, least_share):
        chance = random.Random(f"{SEED} {compiler} {flags}")
        kernels = [make_kernel(chance) for _ in range(KERNELS)]
        source = self.folder / name
        source.write_text(write(chance, kernels))
        module_folder = [f"-J{self.folder}"] if compiler == "gfortran" else []
        program = build(source, *module_folder, *flags.split(), compiler=compiler)
        self.mpigrind("--out-dir=run", "--error-exitcode=0", "--undef-value-errors=no", program)
        reported = {int(number) for finding in self.report("run")["findings"]
                    for number in re.findall(r"kernel(\d+)", str(finding["stack"]))}
        faulty = {number for number, kernel in enumerate(kernels) if kernel.is_faulty}
        self.assertEqual(reported - faulty, set())
        self.assertGreaterEqual(len(reported), least_share * len(faulty))

    def test_gcc_unoptimised(self):
        self.check("loops.c", c_program, "gcc", "-O0", 0.6)

    def test_gcc_optimised(self):
        self.check("loops.c", c_program, "gcc", "-O2 -fno-pie -no-pie", 0.2)

    def test_clang_unoptimised(self):
        self.check("loops.c", c_program, "clang", "-O0", 0.6)

    def test_fortran_unoptimised(self):
        self.check("loops.f90", fortran_program, "gfortran", "-O0", 0.6)
