"""MismatchedFree stays on beside replacements of operator new and delete, and says where it cannot."""
from pathlib import Path

from harness import Case, build, line_of

GUESTS = Path(__file__).resolve().parent / "guests"
PROGRAM, REPLACEMENTS = GUESTS / "mismatches.cpp", GUESTS / "replacements.cpp"
EVERY_MISMATCH = ("wrong form", "wrong release", "wrong allocation")


def cxx(source, *flags):
    return build(source, *flags, compiler="g++")


class Operators(Case):
    def check(self, program, *arguments, found=EVERY_MISMATCH, note=None):
        summary = self.mpigrind("--out-dir=run", "--leak-check=no", program, *arguments, status=int(bool(found))).err
        lines = [(finding["kind"], next(frame["line"] for frame in finding["stack"] if frame["function"] == "main"))
                 for finding in self.report("run")["findings"]]
        self.assertEqual(sorted(lines), [("MismatchedFree", line_of(PROGRAM, text)) for text in found])
        if note:
            self.assertIn(note, summary)
        else:
            self.assertNotIn("MismatchedFree is off", summary)

    def test_replacements_that_forward_are_checked(self):
        self.check(cxx(PROGRAM, REPLACEMENTS), "wrong")

    def test_a_helper_and_a_header_do_not_hide_the_operator(self):
        self.check(cxx(PROGRAM, REPLACEMENTS, "-DHELPER"), "wrong", found=["wrong form"])

    def test_a_library_with_a_static_cxx_library_leaves_the_check_on(self):
        library = cxx(GUESTS / "hidden_operators.cpp", "-DLIBRARY", "-shared", "-fPIC", "-s", "-static-libstdc++")
        self.check(cxx(PROGRAM, "-Wl,--no-as-needed", library), "wrong")

    def test_a_loaded_replacement_that_is_not_used_leaves_the_check_on(self):
        self.check(cxx(PROGRAM), cxx(REPLACEMENTS, "-DPOOL", "-shared", "-fPIC", "-s"))

    def test_inlined_operators_turn_it_off_only_for_their_file(self):
        self.check(cxx(PROGRAM, cxx(REPLACEMENTS, "-O2", "-c")), "wrong", note="may be inlined")

    def test_operators_inlined_with_no_debug_information_are_no_mismatch(self):
        self.check(cxx(PROGRAM, cxx(REPLACEMENTS, "-O2", "-c", "-g0")), "wrong", note="may be inlined")

    def test_operators_inlined_at_link_time_are_no_mismatch(self):
        self.check(cxx(PROGRAM, REPLACEMENTS, "-O2", "-flto", "-fno-builtin", "-DHELPER"), found=[],
                   note="may be inlined")

    def test_a_pool_is_no_mismatch(self):
        self.check(cxx(PROGRAM, REPLACEMENTS, "-DPOOL"), found=[], note="do not pass each call on")
