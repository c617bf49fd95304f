"""The instruction clock, against a model of random plans."""
import importlib.util
import json
import os
import random
import re
import sys
from collections import Counter

from between_ranks import without_mailboxes
from harness import BUILD, MPIGRIND, QUICK_MPI, SEED, SOURCE, Case, build, require

PROGRAM = SOURCE / "tests/mpi/guests/planned_steps.c"
RANKS = range(4)

# The ranks whose clocks a rank takes up.
NEEDS = {
    "Sendrecv": lambda rank, root: [(rank - 1) % 4],
    "Alltoallv": lambda rank, root: [(rank - 1) % 4],
    "Waitall": lambda rank, root: [(rank - 1) % 4, (rank + 1) % 4],
    "Allgather": lambda rank, root: [rank ^ 2],
    "Scan": lambda rank, root: range(rank),
    **dict.fromkeys(["Bcast", "Scatter"], lambda rank, root: [root]),
    **dict.fromkeys(["Gather", "Reduce"], lambda rank, root: RANKS if rank == root else []),
    **dict.fromkeys(["Barrier", "Allreduce", "Win_fence", "Comm_dup", "Ibarrier", "Iallreduce"],
                    lambda rank, root: RANKS),
}


def random_plan():
    dice = random.Random(SEED)
    kinds = dice.sample(list(NEEDS) * 3, 3 * len(NEEDS))
    return [(kind, dice.choice(RANKS), [dice.randrange(6) for _ in RANKS]) for kind in kinds] + \
        [("Barrier", 0, [0] * 4)]


def model(plan):
    """The critical path and the waits by function and rank, in units of work."""
    clocks, waits = [0] * 4, Counter()
    for kind, root, units in plan:
        entered = [clock + work for clock, work in zip(clocks, units)]
        is_overlapped = kind in ("Ibarrier", "Iallreduce")
        for rank in RANKS:
            own = entered[rank] + is_overlapped
            clocks[rank] = max([own] + [entered[other] for other in NEEDS[kind](rank, root)])
            waits["MPI_Wait" if is_overlapped else f"MPI_{kind}", rank] += clocks[rank] - own
    return max(clocks), +waits


def exact_figures(report):
    """All that is not wall time."""
    return (report["efficiency"], report["heap"], sorted(map(str, report["critical_path"])),
            sorted(str({**row, "wall_ns": None}) for row in report["waits"]))


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


class PlanCase(Case):
    def run_plan(self, plan, name, *options, mpi="openmpi", **how):
        require(f"mpicc.{mpi}")
        self.write("plan", "".join(f"{kind} {root} {' '.join(map(str, units))}\n" for kind, root, units in plan))
        self.job = self.mpigrind(f"--out-dir={name}", *options, "-np", 4,
                                 build(PROGRAM, "-O1", "-Wl,-z,now", compiler=f"mpicc.{mpi}"), "plan", **how)
        return self.report(name)


class RandomPlans(PlanCase):
    def assert_as_modelled(self, report, plan):
        [work] = [function for function in report["functions"] if function["name"] == "work"]
        unit = work["self"]["Ir"][0] / sum(units[0] + kind.startswith("I") for kind, _, units in plan)
        waits = Counter()
        for row in report["waits"]:
            waits.update({(row["function"], rank): row["instructions"][rank] for rank in RANKS})
        in_units = +Counter({key: round(instructions / unit) for key, instructions in waits.items()})
        path, modelled_waits = model(plan)
        self.assertEqual(in_units, modelled_waits)
        self.assertAlmostEqual(report["efficiency"]["critical_path"] / unit, path, delta=0.5)

    def test_near_far_and_crowded_ranks_give_the_models_figures_and_exactly_the_same(self):
        plan = random_plan()
        near = self.run_plan(plan, "near", "--tool=callgrind")
        self.assert_as_modelled(near, plan)
        far = self.run_plan(plan, "far", "--tool=callgrind", prepare=without_mailboxes)
        self.assertEqual(exact_figures(far), exact_figures(near))
        crowded = self.run_plan(plan, "crowded", "--tool=callgrind", "--bind-to", "none", prepare=on_one_core)
        self.assertEqual(len({rank["binding"] for rank in crowded["ranks"]}), 1)
        self.assertEqual(exact_figures(crowded), exact_figures(near))

    def test_memory_checking_under_mpich(self):
        plan = random_plan()
        self.assert_as_modelled(self.run_plan(plan, "run", mpi="mpich"), plan)


class Telling(PlanCase):
    def test_the_summary_names_the_late_rank_and_diff_gates_on_the_critical_path(self):
        report = self.run_plan([("Allreduce", 0, [10, 10, 50, 10])], "uneven", "--tool=callgrind")
        self.assertRegex(self.job.err, r"[Rr]anks 0-1,3 wait in MPI_Allreduce \(planned_steps.c:\d+\) for rank 2, "
                                       r"which spends 5.0 times\s+as\s+long\s+in\s+work")
        self.assertEqual([row["waited_for"] for row in report["waits"] if row["function"] == "MPI_Allreduce"],
                         [[2, 2, None, 2]])
        self.assertAlmostEqual(report["efficiency"]["load_balance"], 0.4, places=2)

        self.run_plan([("Allreduce", 0, [20, 20, 20, 20])], "even", "--tool=callgrind")
        self.mpigrind("diff", "even", "uneven", "--fail-above=1")
        job = self.mpigrind("diff", "even", "uneven", "--fail-above=140", "--event=critical-path", status=1)
        self.assertRegex(job.out, r"\+14\d\.\d\d% +Critical path(?s:.*)Failed: the critical path rose")
        self.mpigrind("diff", "even", "uneven", "--fail-above=151", "--event=critical-path")

    def test_a_job_with_an_unchecked_rank_has_no_critical_path(self):
        report = self.run_plan([("Barrier", 0, [1, 2, 3, 4])], "run", "--tool=callgrind", "--ranks=0-2")
        self.assertIsNone(report["efficiency"])
        job = self.mpigrind("diff", "run", "run", "--fail-above=1", "--event=critical-path", status=125)
        self.assertIn("has no critical path", job.err)


class MovingLoad(Case):
    def run_load(self, name, ranks, *options, steps, under=(), **how):
        require("mpicc.openmpi")
        program = build(SOURCE / "tests/mpi/guests/moving_load.c", "-O1", "-Wl,-z,now", compiler="mpicc.openmpi")
        self.job = self.run_command(*under, MPIGRIND, f"--out-dir={name}", *options, "-np", ranks, "--bind-to", "none",
                                    program, steps, 1, 4000, OMPI_MCA_mpi_yield_when_idle=1, **QUICK_MPI, **how)
        return self.report(name)

    def test_what_the_late_rank_ran_beyond_the_others_is_named_though_it_moves_at_every_step(self):
        report = self.run_load("run", 4, "--tool=callgrind", steps=100)
        self.assertRegex(self.job.err, r"ranks 0-3 wait in MPI_Allreduce \(moving_load.c:\d+\) for different ranks, "
                                       r"which\s+meanwhile\s+run\s+mostly\s+react")
        # At the barrier, one rank also waits for those that waited in the halo exchange.
        self.assertEqual({row["function"]: [(cause["function"], round(cause["share"], 1)) for cause in row["meanwhile"]]
                          for row in report["waits"]},
                         {"MPI_Allreduce": [("react", 1)], "MPI_Waitall": [("refine", 1)],
                          "MPI_Barrier": [("refine", 1)]})
        self.assertRegex(self.mpigrind("report", "run", "--rank=2").out, r"refine .*MPI_Waitall < exchange_halos")

    def test_a_record_with_hundreds_of_samples_and_slices_takes_few_writes(self):
        require("strace")
        self.run_load("run", 2, "--tool=callgrind", "--timeline=yes", steps=300,
                      under=["strace", "-f", "-y", "-e", "trace=write,writev", "-o", "writes"])
        self.assertIn((self.folder / "writes").read_text().count("rank-0.rec>"), range(1, 50))

    def test_a_core_for_each_rank_and_one_for_all_give_the_same_figures(self):
        idle = self.run_load("idle", 2, "--timeline=yes", steps=30)
        self.assertRegex(self.job.err, r"Efficiency on an ideal network: 9\d%(?s:.*)mostly\s+react")
        shared = self.run_load("busy", 2, "--timeline=yes", steps=30, prepare=on_one_core)
        self.assertEqual(exact_figures(shared), exact_figures(idle))
        self.assertTrue(idle["critical_path"])


class Timeline(PlanCase):
    def on_path(self, report, function):
        [row] = [row for row in report["critical_path"] if row["function"] == function]
        return row["instructions"]

    def test_the_critical_path_by_rank_and_its_exports(self):
        require("otf2-print")
        plan = [("Sendrecv", 0, [40, 10, 10, 10]), ("Reduce", 3, [10, 30, 10, 10]), ("Barrier", 0, [10, 10, 10, 50])]
        report = self.run_plan(plan, "run", "--tool=callgrind", "--timeline=yes")
        length = report["efficiency"]["critical_path"]
        self.assertEqual([round(120 * part / length) for part in self.on_path(report, "work")], [40, 30, 0, 50])
        self.assertEqual(self.on_path(self.report("run", "--rank=1"), "work"), self.on_path(report, "work")[1:2])
        self.assertRegex(self.job.err, r"critical path by function.*\n.*\n.* ranks 0-1,3 +work")

        events = json.loads(self.mpigrind("export", "run", "--format=perfetto").out)["traceEvents"]
        self.assertAlmostEqual(sum(event["dur"] for event in events if event["cat"] == "path"), length / 1000)
        self.assertIn((2, "MPI_Sendrecv for rank 0"), [(event["tid"], event["name"]) for event in events])
        self.assertEqual(Counter(event["ph"] for event in events if event["cat"] == "message"), {"s": 4, "f": 4})

        self.mpigrind("export", "run", "--format=otf2", "-o", "trace")
        printed = self.run_command("otf2-print", "-Werror", "trace/traces.otf2").out
        self.assertEqual(len(re.findall(r"^MPI_(SEND|RECV) .*Tag: 1, Length: 4", printed, re.M)), 8)
        self.assertRegex(printed, r'(?m)^ENTER +1 +\d+ +Region: "MPI_Sendrecv"')
        self.assertIn("exists", self.mpigrind("export", "run", "--format=otf2", "-o", "trace", status=125).err)

    def test_the_moving_imbalance_of_the_example_is_explained(self):
        job = self.mpigrind("--tool=callgrind", "-np", 3, BUILD / "examples/front", **QUICK_MPI)
        self.assertRegex(job.err, r"Load balance 100% .* serialisation [45]\d%")
        self.assertRegex(job.err, r"in MPI_Allreduce \(front.c:\d+\) for different ranks, "
                                  "which meanwhile run mostly burn")

    def test_the_manuals_examples_read_a_real_run(self):
        self.run_plan([("Sendrecv", 0, [1, 1, 1, 9])], "run", "--timeline=yes")
        examples = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/hdf5.md").read_text(), re.S)
        script = self.write("examples.py", "\n".join(['import os; os.chdir("run")', *examples]))
        printed = self.run_command(sys.executable, script).out
        for line in (r"main \(planned_steps.c:\d+\) \d+ for rank 3", r"MPI_Sendrecv waits from \d+ to \d+ for rank 3",
                     r"\d+ instructions in work", "4 bytes from rank 3", "slice 0 work", r"\[\(\d+, \d+\)"):
            self.assertRegex(printed, line)

    def test_past_its_bound_it_coarsens_and_says_so(self):
        require("mpicc.openmpi")
        source = self.write("turns.c", """#include <mpi.h>
            __attribute__((noinline)) void first(void) { for (int i = 0; i < 3000; i++) __asm__ volatile(""); }
            __attribute__((noinline)) void second(void) { for (int i = 0; i < 1000; i++) __asm__ volatile(""); }
            int main() {
                int rank, ball = 0;
                MPI_Init(0, 0);
                MPI_Comm_rank(MPI_COMM_WORLD, &rank);
                for (int turn = 0; turn < 40000; turn++)
                    if (turn % 2 == rank) {
                        (rank ? second : first)();
                        MPI_Send(&ball, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
                    } else {
                        MPI_Recv(&ball, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                    }
                return MPI_Finalize();
            }""")
        job = self.mpigrind("--out-dir=run", "--tool=callgrind", "--timeline=yes", "-np", 2,
                            build(source, "-O1", compiler="mpicc.openmpi"), OMPI_MCA_mpi_yield_when_idle=1, **QUICK_MPI)
        self.assertRegex(job.err, r"The timeline reached its bound, so it leaves out short waits")
        report = self.report()
        length = report["efficiency"]["critical_path"]
        self.assertAlmostEqual(sum(sum(row["instructions"]) for row in report["critical_path"]) / length, 1, places=3)
        self.assertAlmostEqual(self.on_path(report, "first")[0] / length, 0.75, delta=0.15)
        events = json.loads(self.mpigrind("export", "run", "--format=perfetto").out)["traceEvents"]
        self.assertLessEqual(max(Counter((event["tid"], event["cat"], event["ph"]) for event in events
                                         if event["cat"] != "path").values()), 16384)

    def test_a_wait_keeps_its_name_when_python_unloads_mpi(self):
        if not importlib.util.find_spec("mpi4py"):
            self.skipTest("mpi4py is not installed")
        self.mpigrind("--out-dir=run", "--leak-check=summary", "-np", 2, sys.executable, "-c",
                      "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()", **QUICK_MPI)
        self.assertIn("MPI_Barrier", {row["function"] for row in self.report()["waits"]})

    def test_time_in_system_calls_has_its_call_path(self):
        source = self.write("sleeper.c", """#include <unistd.h>
            void await_input(void) { usleep(300000); }
            int main() { await_input(); }""")
        job = self.mpigrind("--out-dir=run", "--tool=callgrind", build(source))
        [row] = [row for row in self.report()["blocked"] if "await_input (sleeper.c:2) < main" in row["call_path"]]
        self.assertGreaterEqual(row["wall_ns"][0], 300_000_000)
        self.assertRegex(job.err, r"% in system calls\n.*Most in system calls: \S*nanosleep")
        self.assertIn("has no timeline", self.mpigrind("export", "run", "--format=perfetto", status=125).err)
