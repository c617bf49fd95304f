"""The channel between ranks: undefined bits that travel, and what happens where they cannot."""
import importlib.util
import re
import resource
import sys

from harness import MPIGRIND, QUICK_MPI, SEED, SOURCE, Case, build, line_of, require

SITUATIONS, TRAFFIC = SOURCE / "tests/mpi/between_ranks.c", SOURCE / "tests/mpi/random_traffic.c"


def without_mailboxes():
    """Under a limit on the size of files, ranks talk by packets as if each had a host of its own."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 40, 1 << 40))


class RandomTraffic(Case):
    def check(self, mpi, ranks, distance, *options):
        require(f"mpicc.{mpi}")
        job = self.mpigrind("-q", *options, "-np", ranks, build(TRAFFIC, "-O1", compiler=f"mpicc.{mpi}"), SEED, 90,
                            distance, prepare=without_mailboxes if distance == "far" else None)
        self.assertEqual(len(re.findall(r"^[1-9]\d* undefined ints arrived", job.out, re.M)), ranks, job.out)

    def test_near_ranks_under_open_mpi(self):
        self.check("openmpi", 3, "near")

    def test_near_ranks_under_mpich_with_origins(self):
        self.check("mpich", 2, "near", "--track-origins=yes")

    def test_far_ranks_under_mpich(self):
        self.check("mpich", 2, "far")


class FarWindows(Case):
    def check_case(self, name, status):
        require("mpicc.mpich")
        source = SOURCE / "tests/cases/mpi-bugs" / name
        self.mpigrind("--out-dir=run", "-np", 2, build(source, "-O1", compiler="mpicc.mpich"), status=status,
                      prepare=without_mailboxes)
        found = {(finding["kind"], frame["line"]) for finding in self.report("run")["findings"]
                 for frame in finding["stack"][1:2]}
        marked = {(bug[1], number) for number, text in enumerate(source.read_text().splitlines(), 1)
                  if (bug := re.search(r"// BUG: (\w+)", text))}
        self.assertEqual(found, marked)

    def test_a_far_target_judges_reach_and_assertions(self):
        self.check_case("window_targets.c", status=1)

    def test_a_far_target_tells_its_own_stores_from_puts(self):
        self.check_case("false_nostore.c", status=0)


class SituationCase(Case):
    def run_situation(self, name, ranks, *options, status, mpi="openmpi", **how):
        require(f"mpicc.{mpi}")
        return self.mpigrind("--out-dir=run", "--leak-check=no", "--deadlock-timeout=1", *options, "-np", ranks,
                             build(SITUATIONS, compiler=f"mpicc.{mpi}"), name, status=status, **QUICK_MPI, **how)

    def places(self):
        return sorted((finding["kind"], finding["ranks"], line_in(finding["stack"]))
                      for finding in self.report()["findings"])


def line_in(stack):
    return next(frame["line"] for frame in stack if frame.get("file", "").endswith(SITUATIONS.name))


def line(marker):
    return line_of(SITUATIONS, f"// {marker}")


class Travel(SituationCase):
    def test_a_use_names_the_last_send_and_the_allocation_on_the_first_rank(self):
        job = self.run_situation("relay", 3, "--track-origins=yes", status=1)
        self.assertEqual(self.places(), [("UninitCondition", [2], line("the use"))])
        [finding] = self.report()["findings"]
        self.assertEqual([(it["what"], it["rank"], line_in(it["stack"])) for it in finding["related"]],
                         [("sent", 1, line("the relay")), ("origin", 0, line_of(SITUATIONS, "malloc("))])
        self.assertIn("The value was sent (rank 1):", job.err)
        self.assertIn("created by a heap allocation on rank 0", (self.folder / "run/rank-2.log").read_text())

    def test_data_for_an_unchecked_rank_is_reported_where_it_leaves(self):
        job = self.run_situation("relay", 3, "--ranks=0,1", status=1)
        self.assertEqual(self.places(), [("MpiUninitSend", [1], line("the relay"))])
        self.assertIn("Some ranks are unchecked", job.err)

    def test_threads_with_tags_of_their_own_have_no_finding(self):
        self.run_situation("threads_apart", 2, status=0)

    def test_threads_that_race_for_one_tag_never_get_the_wrong_state(self):
        self.run_situation("threads_racing", 2, "--error-exitcode=0", status=0)
        self.assertIn(self.places(), ([], [("MpiUninitSend", [0], line("the stream"))]))

    def test_a_receiver_that_has_lost_step_leaves_the_finding_to_the_sender(self):
        self.run_situation("lost_step", 2, status=1, mpi="mpich", prepare=without_mailboxes)
        self.assertEqual(self.places(), [("MpiUninitSend", [0], line("out of step"))])

    def test_a_message_that_an_attribute_receives_in_mpi_finalize_is_matched(self):
        self.run_situation("receive_in_finalize", 2, status=0, mpi="mpich")

    def test_mpi4py(self):
        if not importlib.util.find_spec("mpi4py"):
            self.skipTest("mpi4py is not installed")
        self.write("program.py", """if True:
            from mpi4py import MPI
            world, data = MPI.COMM_WORLD, MPI.Alloc_mem(8)
            world.Bcast(data)
            if world.rank == 1:
                print(data[3] > 9)
            MPI.Free_mem(data)
            if world.rank == 0:
                world.Send([bytearray(8), MPI.DOUBLE], 1)
            else:
                world.Recv([bytearray(8), MPI.INT], 0)\n""")
        self.mpigrind("--out-dir=run", "--leak-check=no", "-np", 2, sys.executable, "program.py", status=1, **QUICK_MPI)
        found = {(finding["kind"].startswith("Uninit"), related["what"], related["rank"])
                 for finding in self.report()["findings"] for related in finding["related"]}
        self.assertEqual(found, {(True, "sent", 0), (False, "peer", 0)})


class Hangs(SituationCase):
    mostly_waits = True

    def test_a_mismatch_is_named_while_far_ranks_hang_in_it(self):
        job = self.start(MPIGRIND, "--out-dir=run", "--deadlock-timeout=1", "-np", 2,
                         build(SITUATIONS, compiler="mpicc.openmpi"), "other_function", prepare=without_mailboxes,
                         **QUICK_MPI).wait()
        self.assertIn("MpiCollectiveMismatch", {kind for kind, _ in self.findings("run")}, job.err)
        self.assertRegex(job.err, r"disagree on the function(?s:.*)calls MPI_Allreduce with 1 x MPI_INT, MPI_SUM")

    def test_synchronous_sends_expose_crossed_sends(self):
        job = self.run_situation("crossed_sends", 2, "--mpi-sync-sends=yes", status=124)
        self.assertEqual(job.out, "swapped twice: 1\n" * 2)
        self.assertIn(("MpiDeadlock", [0, 1], line("crossed")), self.places())

    def test_synchronous_collectives_expose_a_root_that_does_not_wait(self):
        self.run_situation("hasty_root", 2, "--mpi-sync-sends=yes", status=124)
        self.assertEqual(self.findings("run"), [("MpiDeadlock", [0]), ("MpiDeadlock", [1])])
