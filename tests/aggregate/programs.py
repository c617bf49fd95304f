"""Small faulty programs, for the tests of what reports make of real findings."""
from harness import output_of
from samples import AggregateCase

LIBRARY = """#include <stdlib.h>
    static void descend(int depth, volatile int *cells, void **kept) {
        if (depth) descend(depth - 1, cells, kept);
        else { cells[4] = 1; *kept = malloc(24); *kept = 0; }
    }
    void deep(int depth, int *cells) { void *kept; descend(depth, cells, &kept); }
"""
CALLER = """#include <stdio.h>
    #include <stdlib.h>
    void deep(int depth, int *cells);
    int main(void) {
        int *cells = malloc(16);
        printf("%d %x\\n", cells[0], cells[1]);
        deep(30, cells);
        deep(5000, cells);
        free(cells);
    }
"""


class ProgramCase(AggregateCase):
    def compile(self, name, source, *flags, compiler="gcc", suffix=".c"):
        path = self.write(name.removesuffix(".so") + suffix, source)
        output_of(compiler, "-w", path, *flags, "-o", self.folder / name)

    def compile_with_library(self, *flags):
        self.compile("libdeep.so", LIBRARY, "-shared", "-fPIC", "-s")
        self.compile("app", CALLER, *flags, self.folder / "libdeep.so")

    def check(self, *words, run="run", status=1, **how):
        return self.mpigrind(f"--out-dir={run}", *words, status=status, **how).err

    def places(self, *words):
        return [(cause["kind"], cause["place"]["line"], cause["library"])
                for cause in self.report("run", *words)["causes"]]
