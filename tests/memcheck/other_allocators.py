"""The checked heap stands in for jemalloc, tcmalloc, mimalloc and TBB's allocator, with no option."""
from pathlib import Path

from harness import Case, build, line_of

GUESTS = Path(__file__).resolve().parent / "guests"
PROGRAM = GUESTS / "other_allocators.cpp"
BUGS = {"past its own": "InvalidWrite", "past an array": "InvalidRead", "// undefined": "UninitCondition",
        "// twice": "InvalidFree", "wrong form": "MismatchedFree", "wrong size": "MismatchedFree",
        "wrong release": "MismatchedFree", "// lost": "Leak_DefinitelyLost"}


def program(*flags):
    return build(PROGRAM, "-std=c++17", "-O0", "-w", "-fno-builtin", *flags, compiler="g++")


class OtherAllocators(Case):
    def check(self, executable, bugs=BUGS, **variables):
        summary = self.mpigrind("--out-dir=run", executable, status=1, **variables).err
        found = [(next((frame["line"] for frame in finding["stack"] if frame.get("function") == "main"), 0),
                  finding["kind"]) for finding in self.report("run")["findings"]]
        self.assertEqual(sorted(found), sorted((line_of(PROGRAM, text), kind) for text, kind in bugs.items()))
        self.assertNotIn("own malloc", summary)
        self.assert_complete(self.folder / "run", 1)
        return summary

    def test_jemalloc(self):
        self.assertNotIn("is off", self.check(program(), LD_PRELOAD="libjemalloc.so"))

    def test_tcmalloc(self):
        self.assertNotIn("is off", self.check(program(), LD_PRELOAD="libtcmalloc_minimal.so"))

    def test_mimalloc(self):
        self.assertNotIn("is off", self.check(program(), LD_PRELOAD="libmimalloc.so"))

    def test_tbb(self):
        self.assertNotIn("is off", self.check(program(), LD_PRELOAD="libtbbmalloc_proxy.so"))

    def test_tcmalloc_in_the_executable_cannot_tell_free_from_delete(self):
        bugs = {text: kind for text, kind in BUGS.items() if kind != "MismatchedFree"}
        self.assertIn("MismatchedFree is off", self.check(program("-l:libtcmalloc_minimal.a"), bugs))


class UnknownAllocators(Case):
    def leak(self, *options, flags=(), status):
        library = build(GUESTS / "own_allocator.c", "-shared", "-fPIC", *flags)
        program = build(GUESTS / "scenes.c", "-Wl,--no-as-needed", library)
        return self.mpigrind(*options, program, "leak", status=status).err

    def test_a_library_with_only_the_standard_names_is_replaced(self):
        self.assertNotIn("own malloc", self.leak("--out-dir=run", status=1))
        self.assertEqual(self.findings("run"), [("Leak_DefinitelyLost", [0])])

    def test_one_with_more_is_left_alone_until_the_user_names_it(self):
        self.assertIn("has its own malloc", self.leak(flags=["-DHAS_MORE"], status=0))
        self.leak("--out-dir=run", "--soname-synonyms=somalloc=NONE", flags=["-DHAS_MORE"], status=1)
        self.assertEqual(self.findings("run"), [("Leak_DefinitelyLost", [0])])

    def test_the_user_can_keep_every_allocator(self):
        self.assertIn("has its own malloc", self.leak("--soname-synonyms=somalloc=nouserintercepts", status=0))
