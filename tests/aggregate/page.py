"""The HTML report in a real browser."""
import html
import json
import re
import shutil
import subprocess
import unittest

from samples import HOSTILE, LINES, AggregateCase

# Works the page as a reader would, and leaves what it saw in the title.
READER = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const click = (selector, text) => all(selector).find((element) => element.textContent === text).click();
const names = () => texts("#functions td:first-child");
const seen = {sections: texts("nav a"), finding: texts("summary")[0], marked: texts(".marked"), bySelf: names(),
              flames: texts(".flame"), canvases: all("canvas").map((canvas) => [canvas.width, canvas.height]),
              images: all("img").length};
click("#functions th button", "Inclusive");
seen.byInclusive = names();
click(".flame", "smooth");
seen.above = texts(".flame.above");
document.querySelector("#event").value = 2;
document.querySelector("#event").dispatchEvent(new Event("change"));
document.querySelector("#filter").value = "SMO";
document.querySelector("#filter").dispatchEvent(new Event("input"));
seen.misses = texts("#functions td").slice(0, 3);
const matrix = document.querySelector("#matrix canvas");
matrix.onmousemove({offsetX: 0, offsetY: 0, clientX: 0, clientY: 0});
seen.tip = texts("#tip")[0];
document.title = JSON.stringify(seen);
</script>"""


@unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
class Page(AggregateCase):
    def test_a_large_run_with_hostile_names_can_be_explored(self):
        self.save_sample(ranks=300, sender=HOSTILE)
        self.mpigrind("report", "run", "--html=page.html")
        page = self.folder / "page.html"
        self.assertNotRegex(page.read_text(), r"https?:|url\(")
        page.write_text(page.read_text() + READER)
        # No name resolves, so neither the page nor the browser itself can use a network.
        shown = subprocess.run(["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--dump-dom",
                                "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
                                f"--user-data-dir={self.folder}/browser", page.as_uri()],
                               capture_output=True, text=True, timeout=300, check=True).stdout
        seen = json.loads(html.unescape(re.search("<title>(.*)</title>", shown)[1]))
        self.assertEqual(seen["sections"], ["Findings", "Flame graph", "Functions", "Functions by rank",
                                            "Communication", "MPI calls", "Data structures", "Notes"])
        self.assertRegex(seen["finding"],
                         rf"InvalidReadcell \(sample.c:{LINES['read']}\).* ranks 0,2,4,.* and 126 more")
        self.assertIn("return grid[index];", seen["marked"][0])
        self.assertEqual((seen["bySelf"], seen["images"]), (["smooth", "solve", "main", HOSTILE], 0))
        self.assertEqual(seen["byInclusive"][:3], ["main", "solve", "smooth"])
        self.assertEqual(seen["flames"], ["all", "main", "solve", "smooth"])
        self.assertEqual(seen["above"], ["all", "main", "solve"])
        self.assertEqual(seen["misses"], ["smooth", "sample.c", "30,000"])
        self.assertEqual(seen["canvases"], [[100, 3], [100, 100]])
        self.assertEqual(seen["tip"], "From ranks 0-2 to ranks 0-2\n10 messages, 1,200 bytes")
