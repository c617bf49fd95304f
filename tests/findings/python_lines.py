"""Python's functions and lines in the stacks of findings."""
import sys

from harness import Case

SCRIPT = """import ctypes
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p


class Gr\u00f6\u00dfe:
    def fill(self, block):
        for _ in range(2):
            ctypes.memset(
                block, 0, 9)
""" + "\n" * 200 + """        ctypes.memset(block, 0, 9)


Gr\u00f6\u00dfe().fill(libc.malloc(8))
"""


class PythonLines(Case):
    builds = ["amd64"]

    def test_each_faulty_line_is_a_cause(self):
        if not (3, 11) <= sys.version_info[:2] <= (3, 14):
            self.skipTest("the frames of this Python cannot be read")
        job = self.mpigrind("--out-dir=run", "--leak-check=no", sys.executable, "-S", self.write("grid.py", SCRIPT),
                            status=1)
        method = "Gr\u00f6\u00dfe.fill"
        self.assertEqual([(cause["kind"], cause["place"]["function"], cause["place"]["line"], cause["count"])
                          for cause in self.report()["causes"]],
                         [("InvalidWrite", method, 9, 2), ("InvalidWrite", method, 211, 1)])
        self.assertRegex(job.err, r"by <module> \(grid.py:214\)\n +> +9 \| +ctypes.memset\(")
        self.assertRegex(job.err, r"frames in libffi.*\n +by Gr")
        self.assertIn(".fill (grid.py:211)", (self.folder / "run/rank-0.log").read_text())
