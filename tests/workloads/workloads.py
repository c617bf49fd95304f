"""Real applications: how to prepare each, run it in full or shortened, and pick out the numbers it computes."""
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
GMX = "gmx -quiet -nobackup"


@dataclass
class Workload:
    name: str
    command: str
    needs: list  # commands that succeed where it is installed
    numbers: str  # matches the lines of results
    numbers_file: str = ""  # where they are, if not on stdout
    prepare: list = field(default_factory=list)
    short_arguments: str = ""
    short_edits: list = field(default_factory=list)  # (file, old, new)

    def is_installed(self):
        return all(subprocess.run(need, shell=True, capture_output=True).returncode == 0 for need in self.needs)

    def stage(self, folder, short=False):
        """Puts the inputs in the folder, and returns the command that each rank runs there."""
        if (HERE / self.name).is_dir():
            shutil.copytree(HERE / self.name, folder, dirs_exist_ok=True)
        for name, old, new in self.short_edits if short else []:
            text = (folder / name).read_text()
            assert old in text, f"{name} has no {old!r}"
            (folder / name).write_text(text.replace(old, new))
        for step in self.prepare:
            subprocess.run(step.split(), cwd=folder, check=True, capture_output=True)
        return self.command.split() + (self.short_arguments.split() if short else [])

    def take_numbers(self, folder, output):
        """The results of the run that has just ended. A file of them is removed, so no later run can pass on it."""
        if self.numbers_file:
            output = (folder / self.numbers_file).read_text()
            (folder / self.numbers_file).unlink()
        lines = re.findall(self.numbers, output, re.MULTILINE)
        if not lines:
            raise ValueError(f"{self.name} printed no results")
        return lines


WORKLOADS = {workload.name: workload for workload in [
    Workload("lammps-lj", "lmp -in in.lj -log none", ["command -v lmp"],
             r"^ +\d+(?: +[-+.e\d]+){5} *$",
             short_arguments="-var steps 20", short_edits=[("in.lj", "0 ${length} 0 16 0 16", "0 8 0 8 0 8")]),
    Workload("gromacs-water", "gmx_mpi -quiet -nobackup mdrun -s water.tpr -ntomp 1 -notunepme -dlb no -reprod "
             "-noconfout", ["command -v gmx", "command -v gmx_mpi"],
             r"^(?: +-?\d\.\d{5}e[-+]\d\d)+$", numbers_file="md.log",
             prepare=[f"{GMX} solvate -box 3.72412 -p water.top -o water.gro",
                      f"{GMX} grompp -f water.mdp -c water.gro -p water.top -o water.tpr"],
             short_arguments="-nsteps 4"),
    Workload("espresso-si", "pw.x -in si.in", ["command -v pw.x", "ls /usr/share/espresso/pseudo/Si.pz-vbc.UPF"],
             r"^.*(?:total energy +=|scf accuracy|highest occupied| contribution +=).*$",
             short_edits=[("si.in", "ecutwfc = 36", "ecutwfc = 12"), ("si.in", "6 6 6", "2 2 2"),
                          ("si.in", "1.0d-9", "1.0d-5")]),
    Workload("mpi4py-cg", "/usr/bin/python3 cg.py", ["/usr/bin/python3 -c 'import mpi4py, numpy'"],
             r"^solution norm .*$", short_arguments="10"),
]}

# Programs of many small functions. They take too long, and too much room, for anything but the benchmark.
FOAM = "env WM_PROJECT_DIR=/usr/share/openfoam"
LARGE_WORKLOADS = {workload.name: workload for workload in [
    Workload("cp2k-water", "cp2k.psmp -i w.inp", ["command -v cp2k.psmp"], r"^ ENERGY\| Total .* -\d+\.\d{9}"),
    Workload("meep-waveguide", "/usr/bin/python3 g.py", ["/usr/bin/python3 -c 'import matplotlib, meep'"],
             r"^RESULT .*$"),
    Workload("openfoam-cavity", f"{FOAM} icoFoam -parallel", ["command -v icoFoam"], r"^.*Solving for .*$",
             prepare=[f"{FOAM} blockMesh", f"{FOAM} decomposePar"]),
]}
