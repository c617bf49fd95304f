"""System calls under memory checking."""
import re
from pathlib import Path

from harness import Case, build, line_of

GUESTS = Path(__file__).resolve().parent / "guests"


class SystemCalls(Case):
    def check(self, source, *options, status):
        """Returns the job, and the parameter and problem of each finding with its line in the source."""
        job = self.mpigrind("--out-dir=run", "--leak-check=no", *options, build(source), status=status)
        self.log = (self.folder / "run/rank-0.log").read_text()
        found = re.findall(rf"Syscall param (.*) byte\(s\)\n(?:.*\n)*?.*\({source.name}:(\d+)\)", self.log)
        self.assertIn(f" from {len(found)} contexts", self.log)
        return job, sorted((int(line), what) for what, line in found)

    def test_just_what_the_kernel_wrote_becomes_defined(self):
        job, _ = self.check(GUESTS / "outputs.c", status=0)
        for line in job.lines:
            if line.startswith("refused "):
                self.skip_part(f"this kernel {line}")
        self.assertEqual([line for line in job.lines if line.startswith("wrong")], [])
        self.assertGreater(sum(line.startswith("right") for line in job.lines), 45)

    def test_just_what_the_kernel_reads_is_checked(self):
        source = GUESTS / "inputs.c"
        wanted = [(number, mark[1]) for number, line in enumerate(source.read_text().splitlines(), 1)
                  if (mark := re.search(r"; +// (\S+\) (contains|points to) \w+)$", line))]
        job, found = self.check(source, status=1)
        if "no io_uring" in job.out:
            self.skip_part("this kernel refused io_uring")
            wanted = [(line, what) for line, what in wanted if "io_uring" not in what]
        self.assertEqual(found, wanted)

    def test_an_unknown_ioctl_is_noted_once(self):
        source = GUESTS / "driver.c"
        job, found = self.check(source, status=1)
        note = "unknown ioctl 0x30000001 (type 0x0, number 1, no size or direction) on /dev/null"
        self.assertEqual(self.log.count(note), 1)
        self.assertIn(f"{note}, from main (driver.c:{line_of(source, 'the unknown one')})", job.err)
        self.assertEqual([line for line, _ in found],
                         [line_of(source, f"// {mark}") for mark in ("status", "more", "beyond")])

    def test_a_file_describes_ioctls(self):
        source = GUESTS / "driver.c"
        self.write("gpu.ioctls", "0x30000001 name=OTHER device=/dev/zero reads=1\n"
                                 "0x30000001 name=INITIALIZE device=/dev/nu* reads=4\n"
                                 "0x541B writes=8 writes=*8:u32@16\n")
        _, found = self.check(source, "--ioctl-file=gpu.ioctls", status=1)
        self.assertNotIn("unknown ioctl", self.log)
        self.assertEqual(found, [(line_of(source, "the unknown one"), "ioctl(INITIALIZE) points to uninitialised"),
                                 (line_of(source, "// beyond"), "write(buf) points to uninitialised")])
