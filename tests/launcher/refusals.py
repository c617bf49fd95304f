"""What cannot work is refused in one line, before any rank starts and with nothing left behind."""
import os
import re
import struct
from pathlib import Path

from harness import BUILD, MPIGRIND, QUICK_MPI, RING, SOURCE, Case, job_program


class Refusals(Case):
    def refused(self, status, words, *arguments, **variables):
        job = self.mpigrind(*arguments, status=status, **variables)
        self.assertRegex(job.err, r"\Ampigrind: [^\n]*\n\Z")
        self.assertIn(words, job.err)
        self.assertEqual((job.out, self.runs()), ("", []))

    def test_mpigrind_under_itself(self):
        self.refused(125, "name it only once", "-np", 2, MPIGRIND, RING)

    def patched_program(self, offset, replacement):
        image = bytearray(RING.read_bytes())
        image[offset:offset + len(replacement)] = replacement
        return self.write("patched", bytes(image), 0o755)

    def test_missing_program(self):
        self.refused(127, "'./absent' is not found", "-np", 2, "./absent")
        self.refused(127, "'absent' is not found", "absent")
        self.refused(127, "'absent' is not found", "-np", 1, RING, ":", "-np", 1, "absent")
        self.refused(127, "'two?lines' is not found", "two\nlines")
        self.refused(127, "'report' is not found", "--", "report")

    def test_program_that_is_not_executable(self):
        self.refused(126, "not executable", "-np", 2, self.write("plain", RING.read_bytes()))
        self.refused(126, "is a directory", "-np", 2, self.folder)
        self.refused(126, "neither an ELF program nor a script", self.write("text", "hello\n", 0o755))

    def test_script_whose_interpreter_cannot_run(self):
        self.refused(127, "interpreter /absent/sh", self.write("script", "#! /absent/sh -e\n", 0o755))
        self.refused(126, "DOS line endings", self.write("script", "#!/bin/sh\r\n", 0o755))
        self.refused(126, "names no program", self.write("script", f"#!{self.folder}/script\n", 0o755))

    def test_foreign_or_damaged_binary(self):
        self.refused(126, "32-bit", "-np", 2, self.patched_program(4, b"\1"))
        self.refused(126, "big-endian", "-np", 2, self.patched_program(5, b"\2"))
        self.refused(126, "built for RISC-V", "-np", 2, self.patched_program(18, struct.pack("<H", 243)))
        self.refused(126, "not a program", self.patched_program(16, struct.pack("<H", 1)))
        for size in (4, 40, 100, 2000):
            self.refused(126, "cut short", self.write("cut", RING.read_bytes()[:size], 0o755))

    def test_runtime_of_another_architecture(self):
        self.refused(125, "--emulator: 'qemu' is not the full path", "--emulator=qemu -L /", RING)
        self.refused(125, "--runtime: '/absent' is not the full path", "--runtime=/absent", RING)
        self.refused(125, "not an ELF program", f"--runtime={self.write('text', 'hello', 0o755)}", RING)
        other = self.patched_program(18, struct.pack("<H", 243))
        self.refused(126, "runs programs for RISC-V", f"--runtime={other}", RING)

    def test_no_mpiexec(self):
        self.refused(125, "no mpiexec for Open MPI", "-np", 2, RING, PATH=self.folder)
        self.refused(125, "no mpiexec on PATH", "-np", 2, "/bin/true", PATH=self.folder)
        self.refused(125, "cannot find the launcher absent", "--mpiexec=absent", "-np", 2, RING)

    def test_only_another_mpis_mpiexec(self):
        (self.folder / "mpiexec").symlink_to(Path("/usr/bin/mpiexec.openmpi").resolve())
        self.refused(125, "no mpiexec for MPICH", "-np", 2, job_program("mpich"), PATH=self.folder)

    def test_bad_rank_count(self):
        for count in ("0", "-3", "two", "2.5", "", "99999999999999999999", RING):
            self.refused(125, "expected a number of ranks", "-np", count, RING)
        self.refused(125, "-np needs a value", "-np")

    def test_no_program(self):
        for arguments in ([], ["-np", 2], ["--"], ["-np", 1, RING, ":"], ["mpiexec"]):
            self.refused(125, "no program to run", *arguments)

    def test_bad_option(self):
        self.refused(125, "expected --tool=memcheck|callgrind|cachegrind|massif|none", "--tool=helgrind", RING)
        self.refused(125, "SIZE is a multiple of", "--D1=1000,3,64", RING)
        self.refused(125, "needs one line size", "--cacheuse=yes", "--D1=4096,2,32", "--LL=65536,2,64", "-np", 2, RING)
        self.refused(125, "unknown option --frobnicate; see mpigrind --help", "--frobnicate", RING)
        self.refused(125, "unknown option --first-pid", "--first-pid=1", RING)
        self.refused(125, "ranks are 0 to 1", "--ranks=2-3", "-np", 2, RING)
        self.refused(125, "quote is not closed", "--mpiexec-args=-x 'A", "-np", 2, RING)

    def test_mistyped_option_suggests_the_right_one(self):
        for typed, meant in [("--leak-chek=no", "--leak-check"), ("--track_origins=yes", "--track-origins"),
                             ("--outdir=x", "--out-dir"), ("-tool=none", "--tool"), ("--d1=1,1,1", "--D1"),
                             ("--cache=yes", "--cache-sim"), ("--tolo=none", "--tool")]:
            self.refused(125, f"did you mean {meant}?", typed, RING)
        self.refused(127, "did you mean mpigrind report?", "reprot", "run.h5")

    def test_valgrinds_options_that_cannot_be_obeyed(self):
        self.refused(125, "--simulate-wb=yes is Valgrind's alone: the cache model", "--simulate-wb=yes", RING)
        self.refused(125, "Valgrind's --fair-sched has no such value", "--fair-sched=maybe", RING)
        self.refused(125, "--log-fd=99: that descriptor is not open", "--log-fd=99", RING)
        self.refused(125, "needs an --error-exitcode", "--exit-on-first-error=yes", "--error-exitcode=0", RING)
        self.refused(125, "--tool=none makes no profile", "--tool=none", "--callgrind-out-file=x", RING)

    def test_bad_default_options_name_their_source(self):
        self.refused(125, "MPIGRIND_OPTS: --tool=x", RING, MPIGRIND_OPTS="-q --tool=x")
        self.write(".mpigrindrc", "# mine\n-q\n--num-callers=0\n")
        self.refused(125, ".mpigrindrc:3: --num-callers=0", RING)

    def test_unwritable_output(self):
        self.write("file", "")
        self.refused(125, "cannot write to file/run", "--out-dir=file/run", "-np", 2, RING)
        self.refused(125, "cannot write to file", "--out-dir=file", "-np", 2, RING)
        self.refused(125, "cannot write to /proc/run", "--out-dir=/proc/run", "-np", 2, RING)
        self.refused(125, "--log-file: cannot write to", "--log-file=absent/%p.log", "-np", 2, RING)

    def test_bad_files_and_patterns(self):
        self.refused(125, "--log-file", "--log-file=%z", RING)
        self.refused(125, "absent.supp", "--suppressions=absent.supp", "-np", 2, RING)
        self.write("bad.supp", "{\n name\n Memcheck\n fun:f\n}\n")
        self.refused(125, "bad.supp:3", "--suppressions=bad.supp", "-np", 2, RING)
        self.write("bad.ioctl", "nonsense\n")
        self.refused(125, "bad.ioctl:1", "--ioctl-file=bad.ioctl", "-np", 2, RING)

    def test_earlier_results_are_kept(self):
        for earlier in ("run.h5", "rank-3.log", "records/rank-0.rec"):
            run = self.folder / earlier.replace("/", "-")
            (run / earlier).parent.mkdir(parents=True)
            (run / earlier).write_text("earlier")
            self.refused(125, "holds an earlier run", f"--out-dir={run}", "-np", 2, RING)
            self.assertEqual([path.read_text() for path in run.rglob("*") if path.is_file()], ["earlier"])

    def test_np_inside_a_rank(self):
        self.refused(125, "already one of 4 ranks", "-np", 2, RING, OMPI_COMM_WORLD_RANK=0, OMPI_COMM_WORLD_SIZE=4)

    def test_root_gets_a_hint(self):
        unset = dict(OMPI_ALLOW_RUN_AS_ROOT=None, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=None)
        if os.geteuid() == 0:
            job = self.mpigrind("-np", 1, RING, status=1, **unset)
            self.assertIn("--allow-run-as-root", job.err.splitlines()[-1])
            self.assertEqual((job.out, self.runs()), ("", []))
        else:
            self.skip_part("only root is refused by mpiexec")
        self.assertIn("ring of 1", self.mpigrind("--tool=none", "-np", 1, "--allow-run-as-root", RING, **unset).out)


class Manual(Case):
    def test_the_manual_lists_the_options_of_help(self):
        def options(text, pattern):
            return sorted(set(re.findall(pattern, text, re.MULTILINE)))
        in_help = options(self.mpigrind("--help").out, r"^  (?:-\w, )?(--[\w-]+)")
        self.assertIn("--tool", in_help)
        self.assertEqual(options((SOURCE / "docs/options.md").read_text(), r"^\| (?:`-\w`, )?`(--[\w-]+)"), in_help)

    def test_the_readmes_commands_run_in_turn(self):
        commands = re.findall(r"^    (build/bin/mpigrind .*)", (SOURCE / "README.md").read_text(), re.MULTILINE)
        self.assertGreaterEqual(len(commands), 5)
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "app").symlink_to(job_program("openmpi"))
        self.write("job.sh", "#!/bin/sh\nmpiexec.openmpi -np 2 ./app\n", 0o755)
        # scripts/demo runs 16 ranks.
        self.run_command("sh", "-ec", "\n".join(commands).replace("-np 16", "-np 3"), **QUICK_MPI)
        self.assertIn("MPI_Barrier", (self.folder / "report.html").read_text())
        self.assertEqual(len(list(self.folder.glob("*/run.h5"))), len(commands) - 1)

    def test_completion_offers_options_values_and_commands(self):
        def offered(*words):
            script = ('source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _mpigrind; '
                      'printf "%s\\n" "${COMPREPLY[@]}"')
            return self.run_command("bash", "-c", script, "-", SOURCE / "launcher/completion.bash", MPIGRIND,
                                    *words).lines
        self.assertEqual(offered("--leak-r"), ["--leak-resolution="])
        self.assertEqual(offered("--tool", "=", "ca"), ["cachegrind", "callgrind"])
        self.assertIn("report", offered("repor"))
        self.assertEqual(offered("report", "--js"), ["--json"])
