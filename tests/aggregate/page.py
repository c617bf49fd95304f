"""The HTML report in a real browser, worked with the mouse and the keyboard as a reader would."""
import shutil
import unittest

import records
from harness import BUILD, QUICK_MPI
from records import Record
from samples import HOSTILE, LINES, MARKS, SAMPLE, AggregateCase, sample_record

try:
    from selenium import webdriver
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.support.select import Select
except ImportError:
    webdriver = None


@unittest.skipUnless(webdriver and shutil.which("chromedriver"), "Chromium, its driver or Selenium is not installed")
class Page(AggregateCase):
    ctest = {"LABELS": "extra"}

    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        # No name resolves, so neither the page nor the browser itself can use a network.
        for word in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
                     "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"):
            options.add_argument(word)
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, width=1300):
        self.mpigrind("report", "run", "--html=page.html")
        self.page = self.folder / "page.html"
        self.browser.set_window_size(width, 900)
        self.browser.get(self.page.as_uri())
        self.addCleanup(lambda: self.assertEqual(self.browser.get_log("browser"), []))

    def script(self, text, *arguments):
        return self.browser.execute_script(text, *arguments)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        return self.script("return [...document.querySelectorAll(arguments[0])].map(it => it.textContent)", selector)

    def click(self, selector, text):
        self.browser.find_elements("css selector", selector)[self.texts(selector).index(text)].click()

    def choose(self, key, value):
        Select(self.one(f"[data-key={key}]")).select_by_value(value)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()
        return self.browser.switch_to.active_element

    def kinds(self):
        return self.texts("#findings td:nth-child(4)")

    def save_findings(self):
        for rank in range(3):
            record = sample_record(rank, 3, sender=HOSTILE)
            at = record.module(9, SAMPLE)
            record.finding(2, "Leak_PossiblyLost", [at(MARKS["allocate"][0])], HOSTILE, warning=True, leaked=(8, 1))
            if rank:
                record.finding(3, ["InvalidFree", "InvalidWrite"][rank - 1], [at(MARKS["run"][0])], "Invalid")
            record.end().save(self.run_folder)

    def test_findings_are_filtered_and_the_view_survives_reloading_and_back(self):
        self.save_findings()
        self.open()
        self.assertNotRegex(self.page.read_text(), r"https?:|url\(")
        self.assertIn("3 errors and 1 warning", self.one("#findings .hint").text)
        self.choose("severity", "error")
        self.one("[data-key=rank]").send_keys("2")
        self.assertEqual(self.kinds(), ["InvalidWrite", "InvalidRead"])
        self.click("#findings td a", f"cell (sample.c:{LINES['read']}), inlined")
        self.choose("kind", "InvalidRead")
        self.browser.refresh()
        self.assertEqual(self.kinds(), ["InvalidRead"])
        self.assertIn("return grid[index];", self.one(".marked").text)
        self.browser.back()
        self.assertEqual((self.kinds(), self.one("[data-key=kind]").get_property("value")),
                         (["InvalidWrite", "InvalidRead"], ""))
        self.browser.get(self.page.as_uri() + "#find=ONERROR")
        self.assertEqual((self.kinds(), self.texts("summary b"), self.texts("img")),
                         (["Leak_PossiblyLost"], [HOSTILE], []))

    def test_a_function_shows_its_source_and_neighbours_for_the_chosen_event(self):
        self.save_findings()
        self.open()
        self.assertEqual(self.texts("#functions td:first-child"), ["smooth", "solve", "main", HOSTILE])
        self.assertEqual(self.texts("#functions td:nth-child(11)"), ["2", "-", "-", "-"])
        self.click("#functions td a", "smooth")
        self.assertRegex(self.one("#function .source").text, rf"6,000 {LINES['read']} +return grid\[index\];")
        self.assertEqual((self.texts(".callers td"), self.texts(".flame.chosen")),
                         (["solve", "18", "6,000"], ["smooth"]))
        self.click(".callers a", "solve")
        self.assertEqual(self.texts(".callees td:first-child"), ["smooth"])
        self.one("[data-key=search]").send_keys("SMO")
        self.assertEqual(self.texts(".flame.found"), ["smooth"])
        self.click(".flame", "smooth")
        self.choose("event", "D1mr")
        self.browser.refresh()
        self.assertEqual(self.texts(".flame.above"), ["all", "main", "solve"])
        self.assertEqual(self.texts("#functions td")[:3], ["smooth", "sample.c", "300"])
        self.browser.back()
        self.assertEqual((self.one("#event").get_property("value"), self.texts("#functions th")[2]), ("Ir", "Self Ir"))

    def test_the_keyboard_reaches_everything_on_a_narrow_screen(self):
        self.save_findings()
        self.open(width=700)
        self.one("[data-key=search]").click()
        self.assertEqual(self.press(Keys.TAB, Keys.DOWN, Keys.DOWN, Keys.ENTER).text, "solve")
        self.assertEqual(self.texts(".flame.above"), ["all", "main"])
        self.assertEqual(self.press(Keys.TAB).tag_name, "a")
        self.one("[data-key=filter]").click()
        self.assertEqual(self.press(*[Keys.TAB] * 5, Keys.ENTER).text, "Inclusive")
        self.assertEqual(self.texts("#functions td:first-child")[:3], ["main", "solve", "smooth"])
        self.one("#matrix .cells").send_keys(Keys.RIGHT)
        self.assertEqual(self.one("#matrix .readout").text, "From rank 0 to rank 1: 5 messages, 400 bytes")
        self.assertIn("Collectives", self.one("#matrix .hint").text)

        self.click("nav a", "Functions")
        self.script("document.querySelector('#functions .scrolls').scrollLeft = 1000")
        header, title, name = (self.script("return arguments[0].getBoundingClientRect()", self.one(selector))
                               for selector in ("header", "#functions h2", "#functions td"))
        self.assertGreaterEqual(title["top"], header["bottom"])
        self.assertGreaterEqual(name["left"], title["left"])
        self.assertTrue(self.script("return document.documentElement.scrollWidth <= innerWidth"))

    def test_one_rank_with_no_findings(self):
        record = Record(0, 1)
        record.profile()
        record.rows(records.FUNCTIONS, (record.module(1, SAMPLE)("main"), 1, 5, 5))
        record.end().save(self.run_folder)
        self.open()
        self.assertEqual(self.texts("nav a"), ["Findings", "Functions", "Notes"])
        self.assertEqual(self.one("#findings .body").text, "Findings: none")
        self.click("#functions td a", "main")
        self.assertIn("No callers.", self.one("#function").text)

    def test_ten_thousand_ranks_of_which_one_crashed(self):
        for rank in range(10000):
            record = Record(rank, 10000)
            record.profile()
            # A tiny function is the most uneven by ratio.
            record.rows(records.FUNCTIONS, (0x10, 1, 1000 + rank, 1000 + rank), (0x20, 1, *[4 * (rank == 7)] * 2))
            if rank % 2:
                record.finding(1, "InvalidRead", [0x10], "Invalid read of size 8")
            if rank == 9001:
                record.failure(5, [0x10], "SIGSEGV at address 0x0")
            record.end(signal=11 * (rank == 9001)).save(self.run_folder)
        self.open()
        self.assertLess(self.page.stat().st_size, 200_000)
        self.assertIn("Rank 9001 failed first: SIGSEGV", self.one("#overview").text)
        self.assertEqual(self.texts("#findings td")[:6:5], ["0x10", "1,3,5,7 and 4,996 more"])
        self.one("[data-key=rank]").send_keys("9998")
        self.assertEqual(self.kinds(), [])
        self.press("-9999")
        self.assertEqual(self.kinds(), ["InvalidRead"])
        self.click("#functions th button", "Imbalance")
        self.assertEqual(self.texts("#functions td:first-child"), ["0x10", "0x20"])
        self.one("#heat .cells").send_keys(Keys.END)
        self.assertIn("ranks 9954-9999: at most 10,999 Ir", self.one("#heat .readout").text)

    def test_the_timeline_zooms_and_names_a_wait_and_the_heap_is_drawn(self):
        self.mpigrind("--out-dir=run", "--timeline=yes", "-np", 2, BUILD / "examples/front", **QUICK_MPI)
        self.open()
        self.assertIn("burn", self.texts("#timeline .links span"))
        self.assertRegex(self.one("#heap").text, r"rank 0: [\d.]+kB")
        canvas = self.one("#timeline canvas")
        self.script("arguments[0].scrollIntoView({block: 'center'})", canvas)

        def tip_in_second_lane():
            from_centre = 170 - canvas.size["width"] // 2
            ActionChains(self.browser).move_to_element_with_offset(canvas, from_centre, 4).perform()
            return self.one("#tip").text
        self.assertRegex(tip_in_second_lane(), "Rank 1 waits in MPI_Allreduce for rank 0")
        for button in "Zoom in", "Zoom in", "Later", "Later", "Later":
            self.click("#timeline button", button)
        self.assertRegex(self.browser.current_url, r"#times=\d+-\d+$")
        self.assertRegex(tip_in_second_lane(), "Rank 1 runs mostly")
