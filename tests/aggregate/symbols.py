"""The symbolizer against binutils, for each way of writing debug information."""
import os
import re
import subprocess

from harness import BUILD, output_of, require
from records import Binary
from samples import AggregateCase

SYMBOLIZE = BUILD / "tests/aggregate/symbolize"
SOURCE = """
volatile int total;
static inline __attribute__((always_inline)) void inner(int n) { total += n; }
static inline __attribute__((always_inline)) void outer(int n)
{
    for (int i = 0; i < n; i++) {
        int twice = 2 * total;
        inner(twice);
    }
}
__attribute__((noinline)) void work(int n) { outer(n); }
int main(int argc, char **argv) { work(argc); return !argv; }
"""


class Symbols(AggregateCase):
    def build(self, name, source, compiler, *flags):
        require(compiler)
        (self.folder / name).write_text(source)
        subprocess.run([compiler, name, *flags, "-o", "program"], cwd=self.folder, check=True)
        return Binary(self.folder / "program")

    def ask(self, path, addresses, *build_id):
        """For each address: its variable, where its function is defined, and its frames."""
        lines = subprocess.run([SYMBOLIZE, path, *build_id], capture_output=True, text=True,
                               check=True, input="".join(f"{it:x}\n" for it in addresses)).stdout.splitlines()
        return [(variable, definition, [tuple(frame.split("|")) for frame in frames])
                for variable, definition, *frames in (line.split("\t") for line in lines)]

    def frames_of_work(self, binary):
        listing = output_of("objdump", "--disassemble=work", binary.path)
        addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]
        return addresses, [frames for _, _, frames in self.ask(binary.path, addresses)]

    def assert_inlined_frames(self, frames):
        file = str(self.folder / "a.c")
        self.assertIn([("inner", file, "3"), ("outer", file, "8"), ("work", file, "11")], frames)

    def test_gcc_agrees_with_addr2line(self):
        for flags in (["-gdwarf-4"], ["-gdwarf-5", "-gz"], ["-g", "-gz=zlib-gnu", "-no-pie"]):
            binary = self.build("a.c", SOURCE, "gcc", "-O1", *flags)
            addresses, frames = self.frames_of_work(binary)
            self.assert_inlined_frames(frames)
            expected = output_of("addr2line", "-fi", "-e", binary.path, *map(hex, addresses))
            self.assertEqual([frame for stack in frames for frame in stack], re.findall(r"(\w+)\n(.*):(\d+)", expected))

    def test_clang_split_dwarf_and_link_time_optimisation(self):
        for command in (["gcc", "-g", "-gsplit-dwarf"], ["gcc", "-g", "-flto"],
                        ["clang", "-gdwarf-5"], ["clang", "-gdwarf-4"]):
            with self.subTest(command):
                binary = self.build("a.c", SOURCE, *command, "-O1", "-rdynamic")
                self.assert_inlined_frames(self.frames_of_work(binary)[1])
                self.assertEqual(self.ask(binary.path, [binary.symbols["work"]])[0][1], f"{self.folder}/a.c:11")

    def test_sections_that_are_compressed_with_zstd(self):
        for compiler in ("gcc", "clang"):
            binary = self.build("a.c", SOURCE, compiler, "-O1", "-gdwarf-5")
            output_of("objcopy", "--compress-debug-sections=zstd", binary.path)
            self.assertIn("ZSTD", output_of("readelf", "--section-details", binary.path))
            self.assert_inlined_frames(self.frames_of_work(binary)[1])

    def test_a_unit_with_no_aranges_among_those_that_have_them(self):
        self.build("a.c", SOURCE, "clang", "-O1", "-g", "-c").path.rename(self.folder / "a.o")
        binary = self.build("b.c", "void other(void) {}", "gcc", "-g", "a.o")
        self.assertEqual([found[1] for found in self.ask(binary.path, map(binary.symbols.get, ["work", "other"]))],
                         [f"{self.folder}/a.c:11", f"{self.folder}/b.c:1"])

    def test_a_separate_debug_file_is_used_only_if_it_matches(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            binary = self.build("a.c", SOURCE, "gcc", "-O1", "-g", flag)
            addresses, frames = self.frames_of_work(binary)
            debug, stripped = self.folder / "a.debug", self.folder / "stripped"
            output_of("objcopy", "--only-keep-debug", "--compress-debug-sections", binary.path, debug)
            output_of("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary.path, stripped)
            self.assertEqual([found[2] for found in self.ask(stripped, addresses)], frames)
            os.replace(self.build("a.c", "\n" + SOURCE, "gcc", "-O2", "-g", flag).path, debug)
            self.assertEqual(self.ask(stripped, addresses[:1])[0][2], [("", "", "0")])

    def test_another_build_gives_nothing(self):
        binary = self.build("a.c", SOURCE, "gcc", "-g", "-Wl,--build-id")
        addresses = [binary.symbols["work"], binary.symbols["total"] + 3]
        work, total = self.ask(binary.path, addresses, binary.build_id.hex())
        self.assertEqual((work[2][0][0], total[0]), ("work", "total"))
        self.assertEqual(self.ask(binary.path, addresses, "00" * 20), [("", ":0", [("", "", "0")])] * 2)

    def names(self, binary, *symbols):
        return [found[2][-1][0] for found in self.ask(binary.path, [binary.symbols[symbol] for symbol in symbols])]

    def test_the_public_alias_wins(self):
        binary = self.build("a.c", """void __libc_take(void) {} void take(void) __attribute__((alias("__libc_take")));
            void PMPI_Go(void) {} void MPI_Go(void) __attribute__((weak, alias("PMPI_Go")));
            int main(void) {}""", "gcc")
        self.assertEqual(self.names(binary, "__libc_take", "PMPI_Go"), ["take", "MPI_Go"])
        libc = output_of("cc", "-print-file-name=libc.so.6").strip()
        listing = output_of("nm", "-D", libc)
        exported = {name: int(address, 16) for address, name in re.findall(r"(\w+) . (\w+)@@", listing)}
        names = ["malloc", "free", "rand_r", "write", "printf", "pthread_create"]
        self.assertEqual([found[2][-1][0] for found in self.ask(libc, [exported[name] for name in names])], names)
        for name in ("strlen", "memcmp", "strchr", "memcpy"):
            self.assertEqual(self.ask(libc, [exported[name]])[0][2], [(name, "", "0")])

    def test_a_ppc64le_file_has_one_function_at_both_entry_points(self):
        binary = self.build("a.c", SOURCE, "powerpc64le-linux-gnu-gcc", "-O1", "-g")
        start, file = binary.symbols["work"], str(self.folder / "a.c")
        self.assertRegex(output_of("readelf", "-sW", binary.path), r"<localentry>: 8\] +\d+ work")
        found = self.ask(binary.path, range(start, binary.symbols["main"] - 16, 4))
        self.assertEqual({frames[-1] for _, _, frames in found}, {("work", file, "11")})
        self.assertEqual(found[0][1], f"{file}:11")
        self.assert_inlined_frames([frames for _, _, frames in found])

    def test_cxx_names(self):
        binary = self.build("a.cpp", "namespace grid { void smooth(int) {} } int main() {}", "g++")
        self.assertEqual(self.names(binary, "_ZN4grid6smoothEi"), ["grid::smooth(int)"])

    def test_fortran_module_names(self):
        source = "module grid\ncontains\nsubroutine smooth\nend\nend module\nend\n"
        binary = self.build("a.f90", source, "gfortran", "-g")
        self.assertEqual(self.names(binary, "__grid_MOD_smooth"), ["grid::smooth"])
