"""A rank's log, record and XML: their layout, their names, and who gets them across fork and exec."""
import re
import shutil
import signal
import socket
from pathlib import Path
from xml.etree import ElementTree

from harness import Case, build, line_of, require

SOURCE = Path(__file__).resolve().parent / "guests/actor.c"


def at(text):
    return f"(actor.c:{line_of(SOURCE, text)})"


class LogCase(Case):
    def act(self, *words, status=1):
        """Words that start with a dash are options."""
        options = [word for word in words if word.startswith("-")]
        acts = [word for word in words if not word.startswith("-")]
        return self.mpigrind("--out-dir=run", *options, build(SOURCE), *acts, status=status)

    def log(self, name="run/rank-0.log"):
        return (self.folder / name).read_text()

    def names(self, pattern):
        return sorted(path.name for path in self.folder.glob(pattern))

    def counts(self):
        return sorted((finding["kind"], finding["count"]) for finding in self.report("run")["findings"])


class Layout(LogCase):
    def test_a_finding_is_laid_out_as_memcheck_does_and_shown_once(self):
        self.act("overrun")
        self.assertRegex(self.log(), r"\A(==\d+== .*\n)+\Z")
        text = re.sub(r"0x[0-9A-Fa-f]+", "ADDRESS", re.sub(r"==\d+== ", "", self.log()))
        self.assertIn(f"\nInvalid read of size 4\n   at ADDRESS: past_end {at('block[10]')}\n"
                      f"   by ADDRESS: overrun {at('sink = past_end')}\n   by ADDRESS: main {at('(void *)3')}\n"
                      " Address ADDRESS is 0 bytes after a block of size 40 alloc'd\n   at ADDRESS: malloc (", text)
        self.assertTrue(text.endswith("\nERROR SUMMARY: 3 errors from 1 contexts (suppressed: 0 from 0)\n"), text)
        self.assertEqual(self.counts(), [("InvalidRead", 3)])

    def test_threads_count_exactly(self):
        self.act("threads")
        self.assertRegex(self.log(), r"Thread [2-5]:\n==\d+== Invalid read")
        self.assertEqual(self.counts(), [("InvalidRead", 4000)])

    def test_recursion_does_not_multiply_a_finding(self):
        self.act("tree")
        self.assertIn("1024 errors from 4 contexts", self.log())

    def test_quiet_leaves_a_clean_log_empty(self):
        self.act("-q", status=0)
        self.assertEqual(self.log(), "")

    def test_a_stripped_frame_has_its_object_and_offset(self):
        program = build(SOURCE, "-s")
        self.mpigrind("--out-dir=run", program, "overrun", status=1)
        self.assertRegex(self.log(), r"at 0x\w+: actor\+0x[0-9a-f]+ \(in /.*/actor\)")
        self.assertNotIn("???", self.log())
        self.assertRegex(self.log(), rf"build these with -g.*\n(.*\n)*==\d+==    {program}\n")

    def test_client_requests_count_print_and_turn_findings_off(self):
        self.act("overrun", "off", "free-twice", "on", "count")
        self.assertRegex(self.log(), r"\n\*\*\d+\*\* 3 errors so far\n")
        self.assertEqual(self.counts(), [("InvalidRead", 3)])

    def test_xml_follows_the_protocol(self):
        self.act("--xml=yes", "--gen-suppressions=all", "overrun", "exec", "<&\x01é", "free-twice", "leak")
        root = ElementTree.parse(self.folder / "run/rank-0.xml").getroot()
        self.assertEqual((root.tag, root.findtext("protocolversion")), ("valgrindoutput", "4"))
        self.assertIn("<&?é", [argument.text for argument in root.findall("args/argv/arg")])
        self.assertEqual([state.text for state in root.findall("status/state")], ["RUNNING", "FINISHED"])
        errors = root.findall("error")
        self.assertEqual([(error.findtext("unique"), error.findtext("kind")) for error in errors],
                         [("0x0", "InvalidRead"), ("0x1", "InvalidFree"), ("0x2", "Leak_DefinitelyLost")])
        self.assertEqual([child.tag for child in errors[1]], ["unique", "tid", "kind", "what", "stack", "auxwhat",
                                                              "stack", "auxwhat", "stack", "suppression"])
        self.assertEqual([errors[0].findtext(f"stack/frame/{tag}") for tag in ("fn", "dir", "file", "line")],
                         ["past_end", str(SOURCE.parent), "actor.c", str(line_of(SOURCE, "block[10]"))])
        self.assertEqual(errors[2].findtext("xwhat/leakedbytes"), "24")


class Endings(LogCase):
    def test_a_crash_is_described(self):
        self.act("--xml=yes", "crash", status=None)
        self.assertRegex(self.log(), r"default action of signal 11 \(SIGSEGV\)\n"
                                     r".*Access not within mapped region at address 0x8\n.*: crash .*\n.*: main ")
        self.assertEqual(ElementTree.parse(self.folder / "run/rank-0.xml").findtext("fatal_signal/signo"), "11")
        self.assertFalse(self.report("run")["ranks"][0]["complete"])

    def test_a_crash_has_its_line_without_a_call_stack(self):
        self.act("--tool=none", "crash", status=None)
        self.assertIn(f": crash {at('(volatile int *)8')}", self.log())

    def test_a_stack_overflow_is_named(self):
        self.act("--tool=callgrind", "recurse", status=None)
        self.assertIn("Thread 1 has probably overflowed its stack", self.log())

    def test_a_killed_rank_leaves_its_findings(self):
        self.act("overrun", "kill", status=None)
        self.assertIn("Invalid read of size 4", self.log())
        self.assertEqual(self.counts(), [("InvalidRead", 2)])

    def test_a_full_log_is_reported_and_shown_on_stderr(self):
        job = self.act("--log-file=/dev/full", "overrun")
        self.assertIn("cannot write the log /dev/full: No space left on device", job.err)
        self.assertIn("ERROR SUMMARY: 3 errors", job.err)
        self.assertEqual(self.counts(), [("InvalidRead", 3)])

    def test_a_file_size_limit_does_not_kill_the_program(self):
        job = self.start("sh", "-c", '"$MPIGRIND" --out-dir=run "$0" limit overrun 2>&1 | cat', build(SOURCE)).wait()
        self.assertIn("File too large", job.out)
        self.assertIn("ERROR SUMMARY: 3 errors", job.out)
        self.assertNotIn(signal.SIGXFSZ.name, job.out)

    def test_a_record_catches_up_when_there_is_room_again(self):
        job = self.act("tear", "overrun", "room", "free-twice")
        self.assertIn("cannot write the record", job.err)
        self.assertEqual(self.counts(), [("InvalidFree", 1), ("InvalidRead", 3)])

    def test_a_record_that_was_full_at_an_exec_stays_readable(self):
        self.act("overrun", "tear", "leak", "threads", "exec", "room", "free-twice")
        self.assertEqual([kind for kind, _ in self.counts()], ["InvalidFree", "InvalidRead"])


class Suppressions(LogCase):
    def test_generated_entries_silence_the_next_run_and_are_listed(self):
        acts = ["chdir", "exec", "overrun", "free-twice", "leak"]
        self.act("--gen-suppressions=all", *acts)
        entries = re.findall(r"^\{\n.*?^\}\n", self.log(), re.MULTILINE | re.DOTALL)
        self.assertEqual([entry.split()[2] for entry in entries], ["Memcheck:Addr4", "Memcheck:Free", "Memcheck:Leak"])
        self.write("all.supp", "".join(entries).replace("\n", "\r\n"))
        shutil.rmtree(self.folder / "run")
        self.act("--suppressions=all.supp", *acts, status=0)
        self.assertRegex(self.log(), r"used_suppression: +3 <insert_a_suppression_name_here> \S*all.supp:2\n")
        self.assertIn("suppressed: 24 bytes in 1 blocks", self.log())
        self.assertIn("0 errors from 0 contexts (suppressed: 5 from 3)", self.log())

    def test_entries_that_valgrind_generates_work(self):
        require("valgrind")
        acts = ["overrun", "threads", "free-twice", "leak"]
        job = self.run_command("valgrind", "--gen-suppressions=all", "--leak-check=full", build(SOURCE), *acts)
        self.write("all.supp", re.sub(r"^==.*\n", "", job.err, flags=re.MULTILINE))
        self.act("--suppressions=all.supp", *acts, status=0)
        self.assertIn("(suppressed: 4005 from 4)", self.log())


class Processes(LogCase):
    def test_an_exec_carries_on_in_the_same_files(self):
        self.act("--log-file=my.log", "overrun", "chdir", "exec", "free-twice")
        self.assertEqual(self.log("my.log").count("ERROR SUMMARY"), 1)
        self.assertIn("ERROR SUMMARY: 4 errors from 2 contexts", self.log("my.log"))
        self.assertEqual(self.counts(), [("InvalidFree", 1), ("InvalidRead", 3)])

    def test_an_exec_that_is_not_followed_ends_the_log(self):
        self.act("--trace-children=no", "overrun", "exec", "free-twice", status=None)
        self.assertIn("ERROR SUMMARY: 3 errors from 1 contexts", self.log())

    def test_a_childs_findings_count_and_only_such_a_child_has_a_log(self):
        self.act("fork", "end", "fork", "overrun", "exec", "free-twice", "end")
        self.assertEqual(self.counts(), [("InvalidFree", 1), ("InvalidRead", 3)])
        self.assertEqual(len(self.names("run/*.log")), 2)
        self.assertEqual(len(set(re.findall(r"==\d+==", self.log()))), 1)

    def test_a_child_answers_only_for_its_own_leaks(self):
        self.act("leak", "fork", "end", "fork", "leak", "end")
        self.assertEqual([(finding["kind"], finding["leaked_blocks"]) for finding in self.report("run")["findings"]],
                         [("Leak_DefinitelyLost", 2)])
        self.assertEqual(len(self.names("run/*.log")), 2)

    def test_trace_children_gives_each_process_its_log(self):
        self.act("--trace-children=yes", "overrun", "fork", "exec", "free-twice", "end")
        child, first = sorted(self.names("run/*.log"), key=len, reverse=True)
        self.assertIn("3 errors from 1 contexts", self.log(f"run/{first}"))
        self.assertRegex(self.log(f"run/{child}"), rf"=={child.split('.')[1]}== ERROR SUMMARY: 1 errors from 1 ")


class Ranks(LogCase):
    def launch(self, script, *options, ranks=2):
        """Runs a shell script on each rank, with the MPI program as $0."""
        program = build(SOURCE, "-DWITH_MPI", compiler="mpicc")
        self.mpigrind("--out-dir=run", *options, "-np", ranks, "sh", "-c", script, program, status=1)

    def assert_logs_of_mpi_program(self, pattern, count):
        logs = [path.read_text() for path in self.folder.glob(pattern)]
        self.assertEqual([log.count("ERROR SUMMARY") for log in logs], [1] * count)
        for log in logs:
            self.assertIn("ERROR SUMMARY: 3 errors from 1 contexts", log)

    def test_the_process_that_calls_mpi_init_takes_over_the_rank(self):
        self.launch('"$0" free-twice; "$0" overrun mpi; exec "$0" free-twice')
        self.assert_logs_of_mpi_program("run/rank-?.log", 2)
        self.assertEqual(self.findings("run"), [("InvalidFree", [0, 1]), ("InvalidRead", [0, 1])])
        self.assert_complete(self.folder / "run", 2)

    def test_a_crash_before_mpi_init_is_kept_under_a_wrapper(self):
        self.launch('"$0" crash mpi; true')
        self.assertEqual(self.findings("run"), [("InvalidWrite", [0, 1])])
        self.assertRegex(self.log("run/rank-1.log"), r"signal 11(?s:.*)crash \(actor.c")

    def test_a_log_named_by_pid_has_the_pid_of_the_mpi_program(self):
        self.launch('cd /; "$0" overrun mpi; true', "--log-file=%h.%p.%q{JOB_NAME}.log")
        self.assert_logs_of_mpi_program("*.log", 2)
        for name in self.names("*.log"):
            pid = re.match(r"==(\d+)==", self.log(name))[1]
            self.assertEqual(name, f"{socket.gethostname()}.{pid}.job.log")

    def test_names_that_collide_get_the_rank(self):
        self.write("same.log.0", "an earlier run")
        self.launch('exec "$0" overrun mpi', "--log-file=same.log", "--xml=yes", "--xml-file=%h.xml")
        self.assertEqual(self.names("same.log*"), ["same.log", "same.log.0", "same.log.1"])
        self.assertEqual(self.log("same.log"), self.log("same.log.0") + self.log("same.log.1"))
        self.assertNotIn("earlier", self.log("same.log.0"))
        self.assertEqual(len([ElementTree.parse(path) for path in self.folder.glob("*.xml*")]), 2)

    def test_trace_children_keeps_the_wrapper_beside_the_rank(self):
        self.launch('"$0" overrun mpi; exec "$0" free-twice', "--trace-children=yes")
        self.assert_logs_of_mpi_program("run/rank-?.log", 2)
        wrappers = [path.read_text() for path in self.folder.glob("run/rank-?.*.log")]
        self.assertEqual(["Command: sh -c" in log and "Invalid free" in log for log in wrappers], [True, True])

    def setUp(self):
        super().setUp()
        self.environment["JOB_NAME"] = "job"
