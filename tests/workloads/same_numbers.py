"""A shortened run of each workload on 2 ranks prints the same numbers under every tool as natively. Memory checking
finds everything in the workload's true-findings.txt, and nothing else."""
from harness import BUILD, Case
from testbeds import ppc64le
from workloads import HERE, WORKLOADS

SECONDS = 900


def functions_in(finding):
    return [(frame.get("function") or "?").split("(")[0] for frame in finding["stack"]]


def describe(finding):
    return f"{finding['kind']} in {' < '.join(functions_in(finding))}"


def true_findings(workload):
    """Each line of true-findings.txt is a kind of finding, and a function in its stack."""
    listing = HERE / workload.name / "true-findings.txt"
    lines = listing.read_text().splitlines() if listing.exists() else []
    return [line.split() for line in lines if line and not line.startswith("#")]


def matches(known, finding):
    kind, function = known
    return kind == finding["kind"] and function in functions_in(finding)


class WorkloadCase(Case):
    ctest = {"PROCESSORS": 2, "COST": 100, "LABELS": "extra"}

    def check(self, name):
        workload = WORKLOADS[name]
        if not workload.is_installed():
            self.skipTest(f"{name} is not installed; scripts/test --all installs it")
        self.compare(workload, workload.stage(self.folder, short=True), ["none", "callgrind", "cachegrind", "memcheck"])

    def compare(self, workload, command, tools, emulator=(), options=()):
        job = self.run_command("mpiexec.openmpi", "--oversubscribe", "-np", 2, *emulator, *command, seconds=SECONDS)
        native = workload.take_numbers(self.folder, job.out)
        for tool in tools:
            job = self.mpigrind(f"--tool={tool}", f"--out-dir={tool}", "--error-exitcode=0", *options, "-np", 2,
                                *command, seconds=SECONDS)
            self.assertEqual(workload.take_numbers(self.folder, job.out), native, tool)
            report = self.report(tool)
            self.assertEqual([rank["complete"] for rank in report["ranks"]], [True, True], tool)
            self.assert_findings(report["findings"], true_findings(workload) if tool == "memcheck" else [])

    def assert_findings(self, found, known):
        new = [describe(finding) for finding in found if not any(matches(line, finding) for line in known)]
        missed = [" ".join(line) for line in known if not any(matches(line, finding) for finding in found)]
        self.assertEqual({"new": new, "missed": missed}, {"new": [], "missed": []})


class Lammps(WorkloadCase):
    def test_with_whatever_hwloc_loads_in_a_users_job(self):
        self.environment["HWLOC_PLUGINS_BLACKLIST"] = ""
        self.check("lammps-lj")


class Gromacs(WorkloadCase):
    def test_water(self):
        self.check("gromacs-water")


class Espresso(WorkloadCase):
    def test_silicon(self):
        self.check("espresso-si")


class Mpi4py(WorkloadCase):
    def test_conjugate_gradients(self):
        self.check("mpi4py-cg")


class EmulatedCase(WorkloadCase):
    builds = ["cross"]

    def check_lammps(self, *tools):
        testbed, workload = ppc64le.UserMode(BUILD), WORKLOADS["lammps-lj"]
        self.environment.update(ppc64le.ENVIRONMENT)
        program, *arguments = workload.stage(self.folder, short=True)
        self.compare(workload, [testbed.sysroot / "usr/bin" / program, *arguments], tools, testbed.emulator,
                     testbed.options(has_ranks=True))


class EmulatedLammps(EmulatedCase):
    ctest = {"COST": 100}

    def test_memory_checking(self):
        self.check_lammps("memcheck")


class EmulatedLammpsOtherTools(EmulatedCase):
    ctest = {"COST": 100, "LABELS": "long"}

    def test_the_other_tools(self):
        self.check_lammps("none", "callgrind", "cachegrind")
