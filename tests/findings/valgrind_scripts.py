"""Valgrind's options, and the files that scripts for Valgrind read."""
import re
import resource
import shutil
from pathlib import Path
from xml.etree import ElementTree

from harness import MPIGRIND, QUICK_MPI, Case, build, line_of, require

GUESTS = Path(__file__).resolve().parent / "guests"


def actor():
    return build(GUESTS / "actor.c")


class ScriptCase(Case):
    def setUp(self):
        super().setUp()
        self.environment.update(QUICK_MPI)

    def check(self, *words, status=1, **how):
        """Returns the job, with `log` added. It replaces the results of the last."""
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        job = self.mpigrind("--out-dir=run", *words, status=status, **how)
        log = self.folder / "run/rank-0.log"
        job.log = re.sub(r"(?m)^==\d+== ", "", log.read_text()) if log.exists() else None
        return job

    def kinds(self):
        return [kind for kind, _ in self.findings("run")]

    def text(self, name):
        return (self.folder / name).read_text()


class Findings(ScriptCase):
    def optional(self, act, *options, **how):
        return self.check(*options, build(GUESTS / "optional.cpp", compiler="g++"), act, **how)

    def test_undefined_values_can_be_left_out_and_bad_addresses_remain(self):
        self.optional("undefined")
        self.assertLessEqual({"ClientCheck", "SyscallParam", "UninitCondition"}, set(self.kinds()))
        self.optional("undefined", "--undef-value-errors=no")
        self.assertEqual([finding["headline"] for finding in self.report()["findings"]],
                         ["Syscall param write(buf) points to unaddressable byte(s)"])

    def test_partial_loads_can_be_errors(self):
        self.optional("partial", status=0)
        self.assertIn("Invalid read of size 8", self.optional("partial", "--partial-loads-ok=no").log)

    def test_ranges_can_be_ignored(self):
        self.optional("fixed", "--ignore-ranges=0x10-0x20,0x18000000000-0x1800000000f")
        self.assertEqual([finding["stack"][0]["line"] for finding in self.report()["findings"]],
                         [line_of(GUESTS / "optional.cpp", "past the range")])
        self.optional("dead", "--ignore-range-below-sp=8192-2000")
        self.optional("dead", "--workaround-gcc296-bugs=yes", status=0)

    def test_the_first_error_can_end_the_program(self):
        for act in ("endless", "print"):
            job = self.optional(act, "--exit-on-first-error=yes", "--error-exitcode=7", status=7)
            self.assertEqual((job.out, self.kinds()), ("", ["InvalidRead"]))

    def test_the_first_error_ends_a_whole_job(self):
        program = build(GUESTS / "actor.c", "-DWITH_MPI", compiler="mpicc")
        job = self.check("--exit-on-first-error=yes", "--error-exitcode=7", "-np", 1, program, "init", "overrun",
                         "free-twice", ":", "-np", 1, program, "init", "barrier", status=7)
        self.assertEqual(self.findings("run"), [("InvalidRead", [0])])
        self.assertNotIn("not fully checked", job.err)

    def test_the_first_stack_can_be_larger(self):
        def small_stack():
            resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, resource.getrlimit(resource.RLIMIT_STACK)[1]))
        self.optional("stack", status=None, prepare=small_stack)
        self.optional("stack", "--main-stacksize=33554432", status=0, prepare=small_stack)

    def test_names_can_stay_mangled(self):
        self.assertIn(": _ZN4grid6smoothEPi (optional.cpp:", self.optional("mangled", "--demangle=no").log)

    def test_inherited_descriptors_count_only_with_all_and_open_ones_not_with_bad(self):
        program = build(GUESTS.parents[1] / "cases/bugs/descriptors.c")
        self.check("--tool=none", "--track-fds=yes", actor(), status=0)
        self.assertIn("<inherited from parent>", self.check("--track-fds=all", actor()).log)
        self.assertEqual(set(self.kinds()), {"FdNotClosed"})
        log = self.check("--tool=none", "--track-fds=bad", "--gen-suppressions=all", program).log
        self.assertEqual(set(self.kinds()), {"FdBadClose", "FdBadUse"})
        self.assertIn("CoreError:FdBadClose", log)
        self.write("fd.supp", "".join(re.findall(r"(?ms)^{$.*?^}\n", log)))
        self.check("--track-fds=bad", "--suppressions=fd.supp", program, status=0)


class Logs(ScriptCase):
    def test_markers_and_the_list_of_errors(self):
        log = self.check("-q", "-s", "--error-markers=BEGIN,END", actor(), "overrun").log
        self.assertRegex(log, r"\ABEGIN\nInvalid read of size 4\n( .*\n)+END\n3 errors in context 1 of 1:\nInvalid")
        self.assertIn("ERROR SUMMARY: 3 errors from 1 contexts", log)

    def test_time_stamps(self):
        self.assertRegex(self.check("--time-stamp=yes", actor(), "count", status=0).log,
                         r"\A((==|\*\*)00:00:0\d:\d\d\.\d{3} \d+(==|\*\*) .*\n)+\Z")

    def test_the_shape_of_stacks(self):
        log = self.check("--read-inline-info=no", "--show-below-main=yes", "--fullpath-after=/tests/", actor(),
                         "overrun").log
        line = line_of(GUESTS / "actor.c", "block[10]")
        self.assertRegex(log, rf"at 0x\w+: overrun \(findings/guests/actor.c:{line}\)\n.*: main .*\n.*: __libc_start")

    def test_debug_information_in_another_folder(self):
        program = self.folder / "app"
        debug = self.folder / f"symbols{self.folder}/app.debug"
        debug.parent.mkdir(parents=True)
        self.run_command("objcopy", "--only-keep-debug", actor(), debug)
        self.run_command("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", actor(), program)
        self.assertNotIn("actor.c", self.check(program, "overrun").log)
        job = self.check("--extra-debuginfo-path=symbols", program, "overrun")
        self.assertIn("actor.c", job.log)
        self.assertNotIn("No debug information in app", job.err)

    def test_children_can_be_silenced_or_skipped(self):
        self.check("--child-silent-after-fork=yes", actor(), "fork", "overrun", "end", "free-twice")
        self.assertEqual(self.kinds(), ["InvalidFree"])
        for option in ("--trace-children-skip=none,/*/act?r", "--trace-children-skip-by-arg=over*"):
            self.check(option, actor(), "free-twice", "fork", "exec", "overrun", "end")
            self.assertEqual(self.kinds(), ["InvalidFree"])

    def test_logs_and_xml_go_to_descriptors(self):
        self.assertIn("Invalid read", self.check("--log-fd=1", actor(), "overrun").out)
        self.run_command("sh", "-c", '"$@" 8>all.xml 9>all.log', "-", MPIGRIND, "--log-fd=9", "--xml=yes",
                         "--xml-fd=8", "--xml-user-comment=a<b", "-np", 2, actor(), "overrun", status=1)
        self.assertEqual(self.text("all.log").count("Invalid read"), 2)
        root = ElementTree.parse(self.folder / "all.xml")
        self.assertEqual((root.findtext("error/kind"), root.findtext("usercomment")), ("InvalidRead", "a<b"))

    def test_a_log_with_one_name_has_the_findings_of_every_process(self):
        self.write("one.log", "from an earlier run")
        self.check("--log-file=one.log", "sh", "-c", '"$0" overrun; "$0" fork free-twice end', actor())
        log = self.text("one.log")
        self.assertEqual([log.count(text) for text in ("Invalid read", "Invalid free", "earlier")], [1, 1, 0])

    def test_ctest_counts_the_defects_of_all_ranks_and_none_for_a_correct_job(self):
        require("cmake", "ctest")
        program = build(GUESTS / "actor.c", "-DWITH_MPI", compiler="mpicc")
        self.write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.21)
            project(t NONE)
            include(CTest)
            add_test(NAME wrong COMMAND {shutil.which("mpiexec")} -n 2 {program} mpi overrun)
            add_test(NAME right COMMAND {shutil.which("mpiexec")} -n 2 {program} mpi)""")
        self.run_command("cmake", ".", f"-DMEMORYCHECK_COMMAND={MPIGRIND}", "-DMEMORYCHECK_TYPE=Valgrind")
        job = self.run_command("ctest", "-T", "memcheck", status=None)
        self.assertEqual(re.findall(r"#\d: (\w+) .*Defects: (\d+)", job.out), [("wrong", "2")])
        self.assertNotIn("Cannot find", job.out + job.err)


class Profiles(ScriptCase):
    def test_each_name_gets_the_ranks_that_gave_it(self):
        self.check("--tool=cachegrind", "--callgrind-out-file=calls.%q{OMPI_COMM_WORLD_RANK}",
                   "--cachegrind-out-file=lines", "-np", 1, actor(), ":", "-np", 1, actor(), "tree", status=0)
        totals = [int(re.search(r"summary: (\d+)", self.text(name))[1]) for name in ("calls.0", "calls.1", "lines")]
        self.assertLess(totals[0], totals[1])
        self.assertEqual(totals[0] + totals[1], totals[2])
        self.assertEqual(sum(map(int, re.findall(r"(?m)^\d+ (\d+)", self.text("lines")))), totals[2])
        require("cg_annotate")
        self.assertIn("actor.c:walk_tree", self.run_command("cg_annotate", "lines").out)


class Sources(ScriptCase):
    def test_every_option_in_valgrinds_help_is_known(self):
        require("valgrind")
        names = set()
        for tool in ("memcheck", "callgrind", "cachegrind"):
            names |= set(re.findall(r"(?m)^ {4}(--[\w-]+)=", self.run_command("valgrind", f"--tool={tool}",
                                                                              "--help-debug").out))
        self.assertGreater(len(names), 100)
        job = self.mpigrind("./absent", status=None, VALGRIND_OPTS=" ".join(f"{name}=" for name in sorted(names)))
        self.assertEqual(re.findall(r"unknown option (\S+);", job.err), [])

    def test_what_was_set_for_valgrind_counts_first_and_stops_nothing(self):
        self.write(".valgrindrc", "--memcheck:error-exitcode=4\n--callgrind:error-exitcode=5\n--tool=helgrind\n")
        words = dict(VALGRIND_OPTS="--error-exitcode=3 --error-markers=IN,OUT --history-level=none --fair-sched=try")
        job = self.check(actor(), "overrun", status=4, **words)
        self.assertIn("\nIN\nInvalid read", job.log)
        self.assertEqual(re.findall(r"ignoring (.*);", job.err), ["VALGRIND_OPTS: unknown option --history-level"])
        self.check(actor(), "overrun", status=6, MPIGRIND_OPTS="--error-exitcode=6", **words)
        self.check("--command-line-only=yes", actor(), "overrun", **words)

    def test_an_option_with_no_effect_says_so(self):
        job = self.check("--tool=callgrind", "--dump-instr=yes", "--simulate-cache=yes", "--separate-callers3=f",
                         actor(), status=0)
        self.assertEqual(re.findall(r"(\S+) has no effect", job.err), ["--dump-instr=yes"])
        self.assertIn("D1mr", self.report()["events"])

    def test_an_unknown_type_of_suppression_skips_only_its_entry(self):
        self.write("new.supp", "{\n new\n Memcheck:Future\n extra\n fun:f\n}\n{\n old\n Memcheck:Addr4\n fun:*\n}\n")
        job = self.check("--suppressions=new.supp", actor(), "overrun", status=0)
        self.assertIn("new.supp:3: the entry 'new' is skipped", job.err)
        self.assertRegex(job.err, r"Suppressions used:\n +3  old")


class Sanitizers(ScriptCase):
    builds = ["amd64"]

    def test_a_sanitizers_build_is_refused_by_name(self):
        source = self.write("empty.c", "int main(void) { return 0; }")
        for flags, name in [(["-fsanitize=address"], "AddressSanitizer"), (["-fsanitize=thread"], "ThreadSanitizer"),
                            (["-fsanitize=leak", "-static-liblsan"], "LeakSanitizer"),
                            (["-fsanitize=address", "-static-libasan", "-s"], "AddressSanitizer")]:
            program = build(source, *flags)
            self.assertRegex(self.check(program, status=125).err, rf"\Ampigrind: .*{name}.*\n\Z")
            self.assertRegex(self.mpigrind("doctor", program, status=1).out, f"PROBLEM .*{name}")
        job = self.check("sh", "-c", '"$0" || true', build(source, "-fsanitize=address"), status=125)
        self.assertRegex(job.err.splitlines()[-1], "not fully checked: .*AddressSanitizer")
        self.check(build(source, "-fsanitize=undefined"), status=0)
