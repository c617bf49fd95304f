"""The profiler end to end: phases, threads, the call trace, and Callgrind's own counts."""
import collections
import re

from harness import BUILD, SEED, Case, require

SAMPLE = BUILD / "tests/profile/sample"
WANDER = BUILD / "tests/profile/wander"
ACCESSES = BUILD / "tests/profile/accesses"
GEOMETRY = ["--I1=32768,8,64", "--D1=32768,8,64", "--LL=262144,8,64"]


class Profiled(Case):
    def profile(self, part, *options):
        self.run_folder = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        self.job = self.mpigrind("-q", f"--out-dir={self.run_folder}", "--tool=callgrind", *options, SAMPLE, part)
        return self.report(self.run_folder)

    def own_functions(self, report):
        return {function["name"]: function for function in report["functions"] if function["file"] == "sample.c"}

    def kernel_calls(self, report, *keys):
        return {tuple(part[key] for key in keys): part["calls"][0]
                for part in report["parts"] if part["function"] == "kernel"}

    def assert_lines_add_up(self, report):
        """The kernel is the line that is marked, and a return."""
        kernel = self.own_functions(report)["kernel"]
        listing = self.mpigrind("report", self.run_folder, "--annotate=sample.c", "--threshold=0").out
        line = re.search(r"^ *([\d,]+) .*the kernel's line", listing, re.MULTILINE)
        self.assertEqual(int(line[1].replace(",", "")), kernel["self"]["Ir"][0] - kernel["calls"][0])


class Measuring(Profiled):
    def test_requests_zero_and_dump_every_thread(self):
        for options in [], ["--cache-sim=yes"], ["--tool=memcheck"]:
            report = self.profile("phases", *options)
            calls = self.kernel_calls(report, "phase", "phase_name")
            self.assertEqual([calls[key] for key in sorted(calls)], [15, 20, 30])
            self.assertEqual(sorted(calls)[:2], [(0, "set-up"), (1, "CALLGRIND_DUMP_STATS")])
            self.assert_lines_add_up(report)

    def test_functions_end_phases(self):
        report = self.profile("steps", "--dump-after=step")
        self.assertEqual(self.kernel_calls(report, "phase", "phase_name"),
                         {(0, "after step"): 101, (1, "after step"): 202, (2, "after step"): 303})
        self.assert_lines_add_up(report)
        report = self.profile("steps", "--dump-before=st?p")
        self.assertEqual(self.kernel_calls(report, "phase"), {(0,): 100, (1,): 201, (2,): 302, (3,): 3})

    def test_zero_before_keeps_only_the_last_call(self):
        report = self.profile("steps", "--zero-before=step")
        self.assertEqual(self.own_functions(report)["kernel"]["calls"], [3])
        self.assert_lines_add_up(report)

    def test_a_name_that_matches_nothing_is_pointed_out(self):
        self.profile("steps", "--toggle-collect=step", "--dump-after=stepp")
        report = self.mpigrind("report", self.run_folder).out
        self.assertIn("--dump-after=stepp names no function", report)
        self.assertNotIn("--toggle-collect=step names", report)

    def test_collection_can_be_toggled_often(self):
        for start, calls in ("yes", 1000), ("no", 3500):
            report = self.profile("toggles", f"--collect-atstart={start}")
            self.assertEqual(self.own_functions(report)["kernel"]["calls"], [calls])
            self.assert_lines_add_up(report)

    def test_threads_can_be_kept_apart(self):
        report = self.profile("steps", "--separate-threads=yes")
        self.assertEqual(self.kernel_calls(report, "thread"), {(1,): 6, (2,): 100, (3,): 200, (4,): 300})

    def test_two_runs_count_alike(self):
        first, second = (self.profile("kernels", "--cacheuse=yes", "--branch-sim=yes") for _ in range(2))
        self.assertEqual(self.own_functions(first), self.own_functions(second))

    def test_compiled_routines_count_as_the_plain_replay_does(self):
        """Predicting branches keeps the simulator from compiling."""
        compiled, plain = (self.profile("kernels", "--cache-sim=yes", f"--branch-sim={value}", *GEOMETRY)
                           for value in ("no", "yes"))
        for name, function in self.own_functions(compiled).items():
            self.assertLessEqual(function["self"].items(), self.own_functions(plain)[name]["self"].items(), name)

    def test_a_trace_shows_only_the_arguments_that_it_knows(self):
        self.profile("arguments", "--trace-calls=summed")
        lines = re.findall(r"^==\d+== ( *[<>] .*)", (self.run_folder / "rank-0.log").read_text(), re.MULTILINE)
        self.assertEqual(lines, ["> summed(start=1099511627776, pair=?, end=?)",
                                 f"  > scaled(factor=-3, weight=?, flag=200, place={self.job.out.strip()})",
                                 "    > kernel()", "    < kernel", "  < scaled", "< summed"])


def read_callgrind(path):
    """Calls and self costs by function, from a file with no compression."""
    calls, costs = collections.Counter(), collections.defaultdict(collections.Counter)
    lines = iter(path.read_text().splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if line.startswith("positions:"):
            positions = len(line.split()) - 1
        elif line.startswith("events:"):
            events = line.split()[1:]
        elif key == "fn":
            function = value
        elif key == "cfn":
            callee = value
        elif key == "calls":
            calls[callee] += int(value.split()[0])
            next(lines)
        elif line[:1].isdigit():
            costs[function].update(dict(zip(events, map(int, line.split()[positions:]))))
    return calls, costs


class Shortcuts(Case):
    def counts(self, seed, *options):
        folder = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        self.mpigrind("-q", f"--out-dir={folder}", "--tool=callgrind", *options, WANDER, str(seed))
        report = self.report(folder)
        return {function["name"]: (function["calls"], function["self"]["Ir"], function["inclusive"]["Ir"])
                for function in report["functions"] if function["file"] == "wander.c"}

    def test_calls_count_the_same_at_once_and_by_the_trace_whatever_the_cap(self):
        """Predicting branches sends every event through the trace."""
        for seed in 1, 2:
            traced = self.counts(seed, "--branch-sim=yes")
            self.assertLessEqual({"handler", "coroutine", "spawns", "throws"}, set(traced))
            self.assertGreaterEqual(traced["wander"][0][0], 30000)
            for options in [], ["--max-contexts=20"], ["--max-contexts=500"]:
                self.assertEqual(self.counts(seed, *options), traced, options)


class InlineProbes(Case):
    """Predicting branches makes the cache simulator replay the trace, which unit tests hold to a plain model."""
    EVENTS = "Ir", "Dr", "Dw", "I1mr", "D1mr", "D1mw", "ILmr", "DLmr", "DLmw"

    def counts(self, seed, *options):
        folder = self.folder / f"run{len(list(self.folder.glob('run*')))}"
        self.mpigrind("-q", f"--out-dir={folder}", "--cache-sim=yes", *options, ACCESSES, str(seed))
        report = self.report(folder)
        counts = {(function["name"], kind): [function[kind][event] for event in self.EVENTS]
                  for function in report["functions"] if function["file"] == "accesses.c"
                  for kind in ("self", "inclusive")}
        counts.update({(data["name"], data["line"]): [data["events"][event] for event in self.EVENTS]
                       for data in report["data"] if "accesses" in data["file"] + data["object"]})
        events, place = [], ("",)
        for line in self.mpigrind("export", folder, "--format=cachegrind").out.splitlines():
            if line.startswith("events:"):
                events = line.split()[1:]
            elif line.startswith(("fl=", "fn=")):
                place = (line,) if line.startswith("fl=") else (place[0], line)
            elif line[:1].isdigit() and place[0].endswith("accesses.c"):
                number, *costs = line.split()
                counts[place, number] = [cost for event, cost in zip(events, costs) if event in self.EVENTS]
        return counts

    def assert_same_as_replay(self, seed, *options):
        replayed = self.counts(seed, "--branch-sim=yes", *options)
        self.assertGreater(replayed["triad", "self"][self.EVENTS.index("D1mr")][0], 10000)
        self.assertGreater(len(replayed), 60)
        inline = self.counts(seed, "--branch-sim=no", *options)
        self.assertEqual([(key, inline.get(key), replayed.get(key)) for key in inline | replayed
                          if inline.get(key) != replayed.get(key)], [])

    def test_functions_lines_and_data_count_as_in_a_replay(self):
        self.assert_same_as_replay(SEED, "--tool=callgrind", *GEOMETRY)

    def test_so_they_do_with_odd_ways_and_few_sets(self):
        self.assert_same_as_replay(SEED + 1, "--tool=callgrind", "--I1=2048,2,64", "--D1=3072,12,64",
                                   "--LL=360448,11,64")

    def test_so_they_do_with_a_second_level(self):
        for policy in "inclusive", "exclusive":
            self.assert_same_as_replay(SEED + 3, "--tool=callgrind", "--I1=2048,2,64", "--D1=8192,4,64",
                                       "--L2=32768,4,64", f"--L2-policy={policy}", "--LL=98304,8,64")

    def test_so_they_do_beside_memory_checking(self):
        self.assert_same_as_replay(SEED + 2, "--check-variables=no", "--leak-check=no", *GEOMETRY)


class Callgrind(Profiled):
    def test_counts_equal_callgrind_s(self):
        require("valgrind")
        options = ["--cacheuse=yes", "--branch-sim=yes", *GEOMETRY]
        self.run_command("valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=theirs", "--compress-pos=no",
                         "--compress-strings=no", "--separate-recs=1", "--skip-direct-rec=no", *options, SAMPLE,
                         "kernels")
        calls, costs = read_callgrind(self.folder / "theirs")
        ours = self.own_functions(self.profile("kernels", *options))
        for name in "transpose", "scatter", "compare", "fibonacci":
            self.assertEqual(ours[name]["calls"], [calls[name]], name)
            for event in "Ir", "Dr", "Dw", "Bc":
                self.assertEqual(ours[name]["self"][event], [costs[name][event]], (name, event))
        for name, event in [("transpose", "D1mr"), ("transpose", "D1mw"), ("transpose", "DLmr"), ("scatter", "D1mw"),
                            ("transpose", "SpLoss1"), ("scatter", "SpLoss1"), ("scatter", "AcCost1")]:
            self.assertAlmostEqual(ours[name]["self"][event][0] / costs[name][event], 1, delta=0.02, msg=(name, event))
