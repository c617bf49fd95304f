"""Programs that use a GPU, against a library that stands in for CUDA's driver."""
from pathlib import Path

from harness import Case, build, line_of

GUESTS = Path(__file__).resolve().parent / "guests"


class Copies(Case):
    def run_copies(self, *arguments, status):
        driver = build(GUESTS / "driver.c", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1")
        (self.folder / "libcuda.so.1").symlink_to(driver)
        return self.mpigrind("--out-dir=run", "--track-fds=yes", build(GUESTS / "copies.c", driver), *arguments,
                             status=status, LD_LIBRARY_PATH=self.folder)

    def test_what_the_device_writes_is_defined_and_the_driver_has_no_findings(self):
        job = self.run_copies(status=0)
        self.assertEqual(job.out, "6\n")
        self.assertNotIn("ioctl", job.err)

    def test_bytes_outside_a_copy_stay_undefined_and_a_copy_past_a_block_is_found(self):
        self.run_copies("wrong", status=1)
        found = {next(frame["line"] for frame in finding["stack"] if frame["function"] == "main"): finding["kind"]
                 for finding in self.report()["findings"]}
        marks = {"beyond the copy": "UninitCondition", "between the rows": "UninitCondition",
                 "between the planes": "UninitCondition", "reads too much": "InvalidRead",
                 "writes too much": "InvalidWrite"}
        self.assertEqual(found, {line_of(GUESTS / "copies.c", mark): kind for mark, kind in marks.items()})
