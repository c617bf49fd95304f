"""Pages that MPI may have registered with a device stay at their addresses, and are used again."""
import re
from pathlib import Path

from harness import Case, build

SOURCE = Path(__file__).resolve().parent / "guests/registered_pages.c"


class Exposure(Case):
    def play(self, scene, *options):
        return self.mpigrind(*options, build(SOURCE, compiler="mpicc"), scene).out

    def test_a_block_that_mpi_never_saw_loses_its_pages(self):
        self.assertIn("1 pages lost", self.play("unseen"))

    def test_buffers_of_every_kind_keep_their_pages(self):
        self.assertEqual(self.play("keep", "-np", "2"), "0 pages lost\n" * 2)

    def test_a_block_that_only_a_datatype_reaches_keeps_its_pages(self):
        self.assertEqual(self.play("datatype"), "0 pages lost\n")

    def test_a_block_that_is_only_an_argument_keeps_its_pages(self):
        self.assertEqual(self.play("attach", "--mpi-internals=yes", "--error-exitcode=0"), "0 pages lost\n")

    def test_buffers_of_ever_new_sizes_share_their_pages(self):
        # The 24 buffers add up to 18 times the largest.
        self.assertLess(int(re.search(r"peak: (\d+)", self.play("grow"))[1]), 4)
