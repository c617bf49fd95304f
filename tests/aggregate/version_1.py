"""A run directory that the release with format version 1 made opens whole, with the figures that it reported.

The archive holds the program and its source, the run directory, and that release's `report --json`. The job was:
    mpigrind --out-dir=run --trace-children=yes --ranks=0,1 --checkpoint-interval=1 -np 3 ./ring
"""
import json

from samples import AggregateCase


def within(new, old):
    """What `new` has under the keys of `old`, since later versions may add keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: within(new.get(key), value) for key, value in old.items()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [within(*pair) for pair in zip(new, old)]
    return new


def portable(report):
    """What does not depend on the source's place, or on the system's libraries, which may have changed."""
    own = [function for function in report["functions"] if function["object"] == "ring"]
    findings = [{**finding, "excerpt": None, "excerpt_line": None,
                 "related": [related["stack"][1:] for related in finding["related"]]}
                for finding in report["findings"]]
    totals = [sum(function["self"]["Ir"][rank] for function in report["functions"]) for rank in (0, 1)]
    return {"ranks": report["ranks"], "messages": report["messages"], "own": own, "findings": findings, "Ir": totals}


class Version1(AggregateCase):
    def setUp(self):
        super().setUp()
        self.unpack_version_1()
        self.released = json.loads((self.folder / "srv/report.json").read_text())

    def test_its_result_opens_and_is_left_alone(self):
        before = (self.folder / "srv/run/run.h5").read_bytes()
        for run in ("srv/run/run.h5", "srv/run"):
            self.assertEqual(within(self.report(run), self.released), self.released)
        self.assertTrue((self.folder / "srv/run/run.h5").read_bytes() == before)
        self.assertIn("sum += grid[i];", self.output("report", "srv/run/run.h5"))
        self.assertEqual([(c["kind"], c["place"]["file"], c["known"])
                          for c in self.report("srv/run", "--baseline=srv/run/run.h5")["causes"]],
                         [("InvalidWrite", "ring.c", True), ("InvalidRead", "ring.c", True)])
        self.assertIn("main;smooth ", self.output("export", "srv/run/run.h5", "--format=folded"))

    def test_its_records_merge_again(self):
        merge = self.attempt("merge", "-q", "srv/run", "--sysroot=.", "-o", "again.h5")
        self.assertEqual((merge.status, merge.err), (0, ""))
        report, expected = self.report("again.h5"), portable(self.released)
        self.assertEqual(within(portable(report), expected), expected)
        self.assertEqual([(f["kind"], f["ranks"], f["count"]) for f in report["findings"]],
                         [("InvalidRead", [0, 1], 7), ("InvalidWrite", [0], 1)])
        self.assertEqual(self.function(report, "smooth")["calls"], [3, 4, None])
