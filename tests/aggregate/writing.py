"""Results appear whole or not at all, only where the user asked, and leave no draft behind."""
import contextlib
import os
import signal
import subprocess
import time
import unittest

from harness import MPIGRIND, output_of
from samples import AggregateCase

OTHER_USER = 61002
needs_root = unittest.skipUnless(os.geteuid() == 0, "only root can give a file to another user")


class Writing(AggregateCase):
    def setUp(self):
        super().setUp()
        self.save_sample()
        self.result = self.run_folder / "run.h5"

    def drafts(self):
        return list(self.run_folder.glob(".*"))


class Links(Writing):
    def setUp(self):
        super().setUp()
        self.private = self.folder / "thesis"
        self.private.write_text("precious")

    def test_a_link_in_the_results_place_is_replaced_and_not_followed(self):
        links = [lambda: os.symlink(self.private, self.result), lambda: os.link(self.private, self.result),
                 lambda: os.symlink(self.folder / "absent", self.result)]
        for command in (["report", "run"], ["merge", "run"], ["merge", "run", "-o", "run/run.h5"]):
            for make_link in links:
                make_link()
                self.mpigrind(*command)
                self.assertEqual(self.private.read_text(), "precious")
                self.assertEqual(sorted(os.listdir(self.folder)), ["home", "run", "thesis"])
                self.assertFalse(self.result.is_symlink())
                self.assertEqual(len(self.report(self.result)["ranks"]), 3)
                self.result.unlink()

    def test_nobody_else_can_write_the_result_under_any_umask(self):
        for mask, mode in [(0, 0o644), (0o077, 0o600)]:
            self.mpigrind("merge", "run", prepare=lambda: os.umask(mask))
            self.assertEqual(self.result.stat().st_mode & 0o777, mode)
            self.result.unlink()

    def test_the_users_own_links_name_a_directory_or_an_output(self):
        (self.folder / "latest").symlink_to("run")
        (self.folder / "out.csv").symlink_to("target.csv")
        self.mpigrind("export", "latest", "--format=csv", "-o", "out.csv")
        self.assertIn("smooth", (self.folder / "target.csv").read_text())
        self.assertTrue(self.result.exists())

    @needs_root
    def test_another_users_link_is_refused_as_an_output(self):
        link = self.folder / "out.h5"
        for target in (self.private, os.devnull):
            link.symlink_to(target)
            os.lchown(link, OTHER_USER, OTHER_USER)
            for command in (["merge", "run", "-o", link], ["export", "run", "--format=csv", "-o", link],
                            ["report", "run", f"--html={link}"]):
                self.assertIn("another user's link", self.refusal(*command))
            link.unlink()
        self.assertEqual(self.private.read_text(), "precious")

    @needs_root
    def test_another_users_directory_is_read_and_never_written(self):
        self.run_folder.chmod(0o777)
        os.chown(self.run_folder, OTHER_USER, OTHER_USER)
        self.assertIn("the directory is another user's", self.refusal("merge", "run"))
        self.assertIn("InvalidRead", self.output("report", "run", TMPDIR=str(self.folder)))
        self.assertEqual(os.listdir(self.run_folder), ["records"])
        self.assertEqual(sorted(os.listdir(self.folder)), ["home", "run", "thesis"])
        self.mpigrind("merge", "run", "-o", "mine.h5")


class Drafts(Writing):
    def start_stuck_merge(self):
        """It stops in the middle, where it tries to name a damaged record on a pipe that is full."""
        os.truncate(self.run_folder / "records/rank-1.rec", 700)
        reader, writer = os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, bytes(4096))
        os.set_blocking(writer, True)
        merge = subprocess.Popen([MPIGRIND, "merge", self.run_folder], stderr=writer)
        os.close(writer)
        self.addCleanup(merge.wait)
        self.addCleanup(merge.kill)
        while not any(draft.stat().st_size for draft in self.drafts()):
            self.assertIsNone(merge.poll())
            time.sleep(0.01)
        return merge

    def test_a_terminated_merge_removes_its_draft(self):
        merge = self.start_stuck_merge()
        merge.terminate()
        self.assertEqual((merge.wait(), os.listdir(self.run_folder)), (-signal.SIGTERM, ["records"]))

    def test_a_draft_stays_while_its_merge_lives_and_goes_once_it_is_killed(self):
        merge = self.start_stuck_merge()
        self.mpigrind("report", "run")
        merge.kill()
        merge.wait()
        self.assertEqual(len(self.drafts()), 1)
        self.mpigrind("report", "run")
        self.assertEqual(self.drafts(), [])

    def test_a_draft_from_another_host_goes_after_a_day(self):
        young, old = (self.run_folder / f".mpigrind-draft.{pid}.1.elsewhere" for pid in (4194303, 4194302))
        young.touch()
        old.touch()
        os.utime(old, (0, time.time() - 25 * 3600))
        self.mpigrind("report", "run")
        self.assertEqual(self.drafts(), [young])

    def test_a_draft_that_cannot_be_flushed_does_not_replace_the_result(self):
        source, library = self.folder / "failing.c", self.folder / "failing.so"
        source.write_text("#include <errno.h>\nint fsync(int descriptor) { errno = EIO; return -1; }\n")
        output_of("cc", "-shared", "-fPIC", source, "-o", library)
        self.mpigrind("merge", "run")
        before = self.result.stat().st_ino
        self.assertIn("Input/output error", self.refusal("merge", "run", LD_PRELOAD="./failing.so"))
        self.assertEqual((self.result.stat().st_ino, self.drafts()), (before, []))
