"""Under emulation, nearly all of an MPI case's time goes on MPI_Init. This links the plain C cases of a folder that
want the same ranks into one program, which starts MPI once and calls each in turn. Each is held to its own comments.
"""
import json
import os
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

from harness import BUILD, SOURCE, Case

CASES = SOURCE / "tests/cases"
sys.path.append(str(CASES))
runner = SimpleNamespace(**runpy.run_path(str(CASES / "run")))

MAIN = """
#include <mpi.h>
int already_started(int *count, char ***words) { return MPI_SUCCESS; }
int not_yet_ending(void) { return MPI_Barrier(MPI_COMM_WORLD); }
int main(int count, char **words)
{
    int failed = MPI_Init(&count, &words);
    %s
    return MPI_Finalize() || failed;
}
"""


def can_join(source, ranks):
    text = source.read_text()
    return (runner.directives(text, "build")[0] in ("mpicc -O1 -g", "mpicc -O1 -g -lm") and
            runner.directives(text, "run") == [f"-np {ranks}"] and "PMPI_" not in text and
            "MPI_Init(" in text and "BUG:" not in text.split("MPI_Init(")[0] and
            all("['findings']" in line or "related(" in line for line in runner.directives(text, "EXPECT")))


def succeeded(result):
    status, output, errors = result
    assert status == 0, f"exit status {status}:\n{output}{errors}"
    return output


def build(machine, sources, folder):
    calls = ""
    for source in sources:
        entry = f"main_of_{source.stem}"
        calls += f"int {entry}(int, char **);\nfailed |= {entry}(count, words);\n"
        succeeded(runner.execute([machine.compiler("mpicc"), "-O1", "-g", "-c", source], folder))
        succeeded(runner.execute(["powerpc64le-linux-gnu-objcopy", f"--redefine-sym=main={entry}", "-G", entry,
                                  "--redefine-sym=MPI_Init=already_started",
                                  "--redefine-sym=MPI_Finalize=not_yet_ending", f"{source.stem}.o"], folder))
    Path(folder, "main.c").write_text(MAIN % calls)
    objects = [f"{source.stem}.o" for source in sources]
    succeeded(runner.execute(machine.build_command("mpicc", "main.c", [*objects, "-lm"]), folder))


def is_in(source, finding):
    return any(os.path.basename(frame.get("file") or "") == source.name for frame in finding["stack"])


def problems_in(kind, ranks, folder):
    sources = [source for source in sorted((CASES / kind).glob("*.c")) if can_join(source, ranks)]
    print("joined:", *(source.name for source in sources), flush=True)
    assert sources
    machine = runner.machines.UserMode(runner.ppc64le.UserMode(BUILD))
    build(machine, sources, folder)
    output = succeeded(machine.run_mpigrind(["--out-dir=run", "--error-exitcode=0", "-np", ranks], folder))
    if not any("BUG:" in source.read_text() for source in sources):
        assert sorted(output.splitlines()) == sorted(succeeded(machine.run_natively(ranks, folder)).splitlines())

    findings = json.loads(succeeded(runner.execute([runner.MPIGRIND, "report", "run", "--json"], folder)))["findings"]
    problems = [f"in no case: {finding}" for finding in findings if not any(is_in(s, finding) for s in sources)]
    for source in sources:
        try:
            runner.check_report(source, {"findings": [finding for finding in findings if is_in(source, finding)]})
        except runner.Failure as failure:
            problems.append(f"{source.name}: {failure}")
    return problems


class JoinedCase(Case):
    builds = ["cross"]
    ctest = {"COST": 100}


class Bugs(JoinedCase):
    def test_on_two_ranks(self):
        self.assertEqual(problems_in("mpi-bugs", "2", self.folder), [])


class Quiet(JoinedCase):
    def test_on_two_ranks(self):
        self.assertEqual(problems_in("mpi-quiet", "2", self.folder), [])

    def test_on_three_ranks(self):
        self.assertEqual(problems_in("mpi-quiet", "3", self.folder), [])
