"""The instruction clock, against a model of random plans."""
import random
from collections import Counter

from between_ranks import without_mailboxes
from harness import SEED, SOURCE, Case, build, require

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
    return report["efficiency"], sorted((row["function"], row["call_path"], row["instructions"], str(row["waited_for"]))
                                        for row in report["waits"])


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

    def test_near_and_far_ranks_give_the_models_figures_and_exactly_the_same(self):
        plan = random_plan()
        near = self.run_plan(plan, "near", "--tool=callgrind")
        self.assert_as_modelled(near, plan)
        far = self.run_plan(plan, "far", "--tool=callgrind", prepare=without_mailboxes)
        self.assertEqual(exact_figures(far), exact_figures(near))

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
