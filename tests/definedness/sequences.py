"""Runs seeded random instruction sequences over partly undefined data, and compares the definedness that each leaves
behind between three ways of following it: the translator's inline shortcuts, the step with --track-origins=yes, and the
step before every instruction with --track-origins=all. rules_test.c checks the step itself against the processor.
"""
import random
from pathlib import Path

from harness import SEED, Case

SEQUENCES, LENGTH, SIZE = 100, 24, 256
GPRS = [("al", "ax", "eax", "rax"), ("cl", "cx", "ecx", "rcx"), ("dl", "dx", "edx", "rdx"), ("sil", "si", "esi", "rsi")]
GPRS += [(f"r{n}b", f"r{n}w", f"r{n}d", f"r{n}") for n in (8, 11)]

# b, w, d, q: a general register of that size; x, y, z: a vector; k: a mask; m: memory; n: a count; i: a constant.
TEMPLATES = {
    "sse2": """mov {q},{m}; mov {m},{q}; mov {d},{m}; mov {m},{d}; mov {w},{m}; mov {m},{w}; mov {b},{m}; mov {m},{b};
        mov ah,{m}; mov {m},ch; mov dh,al; movzx eax,dh; mov {q},{q}; mov {d},{d}; mov {w},{w}; mov {b},{b};
        mov {d},{i}; mov {b},7; movzx {d},{b}; movzx {w},{b}; movzx {d},word ptr {m}; movsx {d},{b}; movsx {q},{w};
        movsxd {q},{d}; movsx {q},byte ptr {m}; movsx {w},{b}; cdqe; shl {q},{n}; shr {q},{n}; sar {q},{n}; shl {d},{n};
        shr {d},{n}; sar {d},{n}; shr {w},3; and {q},{i}; and {d},{i}; and {d},0x80ff00ff; or {q},{q}; xor {d},{d};
        not {q}; add {d},{m}; add {m},{q}; inc {d}; lea {q},[{q}+{q}*2]; cmp {b},{b}|setb {b};
        test {d},{d}|cmovz {q},{q}; shr {q},{n}|setz {b}; and {d},{i}|sets {b}; push {q}|pop {q};
        push qword ptr {m}|pop {q}; xchg {q},{q}; mul {d}; movups {x},{m}; movups {m},{x}; movaps {x},{x};
        movsd {x},{m}; movsd {m},{x}; movsd {x},{x}; movss {x},{m}; movss {x},{x}; movss {m},{x}; movq {x},{q};
        movq {q},{x}; movd {d},{x}; movd {x},{d}; movq {x},{x}; movhps {m},{x}; movlps {x},{m}; pxor xmm1,xmm1;
        addss {x},{x}; mulsd {x},{m}; punpcklbw {x},{x}; pmovmskb {d},{x}""",
    "avx2": """vmovups {y},{m}; vmovups {m},{y}; vmovups {x},{m}; vmovaps {y},{y}; vmovaps {x},{x}; vmovsd {x},{m};
        vmovq {x},{q}; vaddsd {x},{x},{x}; vaddss xmm2,xmm2,{x}; vpand {y},{y},{m}; vpxor xmm2,xmm1,xmm1; vzeroupper""",
    "avx512bw": """vmovups {z},{m}; vmovups {m},{z}; vmovups zmm17,{m}; vmovups {z},zmm17; vmovups ymm17,{y};
        vmovups xmm17,{m}; kmovw {k},{d}; kmovq {k},{m}; kmovd {m},{k}; kmovq {q},{k}; vpaddb {z},{z},{z}""",
}

MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include <valgrind/memcheck.h>
extern void (*const sequences[])(unsigned char *);
int main(void)
{
    for (int i = 0; i < SEQUENCES; i++) {
        unsigned char data[2 * SIZE + 512], bits[sizeof data];
        for (int j = 0; j < sizeof data; j++) {
            data[j] = random();
            int kind = j % 4 && random() % 4 ? -1 : random() % 40;
            bits[j] = kind < 0 ? bits[j - 1] : kind == 0 && i % 2 ? random() : kind < 12 ? 0xff : 0;
        }
        if (VALGRIND_SET_VBITS(data, bits, sizeof data) != 1) return 2;
        sequences[i](data);
        if (VALGRIND_GET_VBITS(data, bits, sizeof data) != 1) return 2;
        for (int j = 0; j < sizeof data; j++) printf("%02x", bits[j]);
        puts("");
    }
}
"""


def fill(template, rng):
    def operand(kind):
        if kind in "bwdq":
            return rng.choice(GPRS)["bwdq".index(kind)]
        return {"m": f"[rdi+{rng.randrange(SIZE - 64)}]", "n": str(rng.randrange(64)), "k": f"k{rng.randrange(2)}",
                "i": str(rng.choice([0xff, -256, 0xff0f00, 1]))}.get(kind, f"{kind}mm{rng.randrange(4)}")
    first, *rest = template.split("{")
    return first + "".join(operand(part[0]) + part[2:] for part in rest).replace("|", "; ")


def sequence(templates, features, rng):
    vector, move = ("z", "vmovups") if "avx512bw" in features else ("y", "vmovups") if "avx2" in features else (
        "x", "movups")
    places = [("mov", names[3], SIZE + 8 * i) for i, names in enumerate(GPRS)]
    places += [(move, f"{vector}mm{i}", SIZE + 64 * (i + 1)) for i in range(4)]
    if "avx512bw" in features:
        places += [(move, "zmm17", SIZE + 320), ("kmovq", "k0", SIZE + 384), ("kmovq", "k1", SIZE + 392)]
    return ([f"{how} {register},[rdi+{offset}]" for how, register, offset in places] +
            [fill(rng.choice(templates).strip(), rng) for _ in range(LENGTH)] +
            [f"{how} [rdi+{offset}],{register}" for how, register, offset in places] + ["ret"])


def assembly(sequences):
    lines = [".intel_syntax noprefix", '.section .note.GNU-stack,"",@progbits']
    lines += [".data", ".globl sequences", "sequences:"]
    lines += [f".quad sequence{i}" for i in range(SEQUENCES)] + [".text"]
    for i, instructions in enumerate(sequences):
        lines += [f"sequence{i}:"] + instructions
    return "\n".join(lines) + "\n"


class SequenceCase(Case):
    builds = ["amd64"]

    def compare(self, *features):
        if missing := set(features) - set(Path("/proc/cpuinfo").read_text().split()):
            self.skipTest(f"this processor has no {', '.join(sorted(missing))}")
        templates = [text for feature in features for text in TEMPLATES[feature].split(";")]
        rng = random.Random(SEED)
        sequences = [sequence(templates, features, rng) for _ in range(SEQUENCES)]
        self.run_command("cc", "-O1", f"-DSEQUENCES={SEQUENCES}", f"-DSIZE={SIZE}", self.write("main.c", MAIN),
                         self.write("sequences.s", assembly(sequences)))
        results = [self.mpigrind("-q", f"--track-origins={origins}", "./a.out").out.split()
                   for origins in ("no", "yes", "all")]
        self.assertEqual(len(set(results[0])), SEQUENCES)
        for instructions, *outcomes in zip(sequences, *results, strict=True):
            self.assertEqual(len(set(outcomes)), 1, "\n".join(["the ways disagree after:"] + instructions + outcomes))


class UpToAvx2(SequenceCase):
    def test_the_three_ways_agree(self):
        self.compare("sse2", "avx2")


class WithAvx512(SequenceCase):
    def test_the_three_ways_agree(self):
        self.compare("sse2", "avx2", "avx512bw")
