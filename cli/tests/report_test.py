"""Reports in every format, and the page in a real browser."""

import base64
import contextlib
import re
import shlex
import sqlite3
import unittest
from typing import Any, ClassVar
from xml.etree import ElementTree

from browser_testing import BACKSPACE, ENTER, Browser
from cli_testing import FAULT, TRIGGER, CliTest, wait_until

HOSTILE = (
    b"</script><img id=injected src=x onerror=alert(1)>]]>&amp;\"'\0\xff\x1b[2J"
    b"\n````````\n# injected | `{{findings}}` <!--\r```\xef\xbf\xbf end"
)
VISIBLE = r"""</script><img id=injected src=x onerror=alert(1)>]]>&amp;"'\x00\xff\x1b[2J"""
STATUSES = {"claim:type:Add": "known", "check:fuel": "fixed", "rule:fold:output": "regressed"}


class ReportCase(CliTest):
    def execute_sql(self, *statements: str, **parameters: object) -> None:
        with contextlib.closing(
            sqlite3.connect(self.directory / "hhfuzz.db")
        ) as connection, connection:
            for statement in statements:
                connection.execute(statement, parameters)

    def store_one_finding(self) -> Any:
        (found,) = self.json("findings", "import", TRIGGER, FAULT, status=1)["results"]
        # Reducing it meets others.
        for table in ("summaries", "signatures"):
            self.execute_sql(f"DELETE FROM {table} WHERE signature != :kept", kept=found["signature"])
        return found

    def store_every_status(self) -> Any:
        """Returns the new finding, whose examples the others share."""
        self.hhfuzz("fuzz", "--seed=7", "--cases=40", "--jobs=1")
        found = self.store_one_finding()
        for number, (signature, status) in enumerate(STATUSES.items()):
            self.execute_sql(
                "INSERT INTO signatures VALUES (:signature, :id, :signature)",
                "INSERT INTO summaries SELECT :signature, :status, 1000, first_seen, last_seen, "
                "example, reduced_example FROM summaries LIMIT 1",
                signature=signature,
                status=status,
                id=f"{number:08}",
            )
        return found

    def store_hostile_text(self) -> None:
        self.hhfuzz("fuzz", "--seed=1", "--cases=10", "--jobs=1")
        self.store_one_finding()
        columns = {
            "examples": "culprit origin faults command explanation program optimized_program "
            "original_output optimized_ending sanitizer_report",
            "signatures": "signature id finding",
            "summaries": "signature first_seen",
            "campaigns": "version options",
        }
        for table, names in columns.items():
            updates = (f"UPDATE {table} SET {name} = CAST(:text AS TEXT)" for name in names.split())
            self.execute_sql(*updates, text=HOSTILE)
        self.execute_sql(
            "INSERT INTO rule_counts SELECT id, CAST(:text AS TEXT), 0 FROM campaigns", text=HOSTILE
        )

    def report(self, *args: str) -> str:
        self.hhfuzz("report", *args, "-o", "report.out")
        return (self.directory / "report.out").read_bytes().decode()

    def assert_reproduces(self, command: str, signature: str) -> None:
        (result,) = self.json(*shlex.split(command)[1:], status=1)["results"]
        self.assertEqual(result["signature"], signature)


class TextFormatsTest(ReportCase):
    def test_markdown_holds_all_that_a_bug_report_needs(self) -> None:
        found = self.store_every_status()
        text = self.report("--commit=abc123", "--finding", found["id"])
        for part in (
            "1 new finding",
            "`abc123`",
            "--seed 7",
            "```diff",
            "# <- blamed",
            "Never fired",
        ):
            self.assertIn(part, text)
        self.write(f"{found['id']}.hhas", re.findall(r"```hhas\n(.*?)```", text, re.DOTALL)[0])
        commands = re.findall(r"^hhfuzz repro .*", text, re.MULTILINE)
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.assert_reproduces(command, found["signature"])

    def test_junit_fails_only_what_needs_attention(self) -> None:
        found = self.store_every_status()
        self.hhfuzz("report", "-o", "junit.xml")
        (suite,) = ElementTree.parse(self.directory / "junit.xml").getroot()
        self.assertEqual(
            [suite.get(name) for name in ("tests", "failures", "skipped")], ["5", "2", "1"]
        )
        failures = {case.get("name"): case.findtext("failure") for case in suite.iter("testcase")}
        self.assertEqual(
            {name for name in failures if failures[name]}, {found["signature"], "rule:fold:output"}
        )
        self.assertIn(".function", failures[found["signature"]] or "")

    def test_json_has_campaigns_and_findings_in_order(self) -> None:
        self.store_every_status()
        report = self.json("report", "--details=1")
        self.assertEqual(
            [f["status"] for f in report["findings"]], ["regressed", "new", "known", "fixed"]
        )
        self.assertEqual(["program" in f for f in report["findings"]], [True, False, False, False])
        (campaign,) = report["campaigns"]
        self.assertEqual((campaign["seed"], campaign["timeline"][-1]["cases"]), (7, 40))
        self.assertEqual(report["rules"].keys(), {rule["name"] for rule in self.json("rules")})
        self.assertEqual(
            report["rules_never_fired"], [r for r, n in report["rules"].items() if n == 0]
        )
        self.assertEqual(len(self.json("report", "--status=new", "--status=fixed")["findings"]), 2)

    def test_each_listing_says_how_to_reproduce_it(self) -> None:
        found = self.store_one_finding()
        self.hhfuzz("report", "--listings=out/listings")
        (listing,) = (self.directory / "out" / "listings").iterdir()
        self.write(listing.name, listing.read_text())
        self.assert_reproduces(listing.read_text().splitlines()[-1][2:], found["signature"])

    def test_any_bytes_stay_text(self) -> None:
        self.store_hostile_text()
        failure = ElementTree.fromstring(self.report("--format=junit")).findtext(".//failure")
        self.assertIn(VISIBLE, failure or "")

        (finding,) = self.json("report")["findings"]
        self.assertEqual(finding["explanation"], HOSTILE.decode(errors="replace"))
        self.assertEqual(base64.b64decode(finding["original"]["output_base64"]), HOSTILE)

        markdown = self.report("--format=markdown")
        self.assertIn(VISIBLE, markdown)
        self.assertNotRegex(markdown, r"[\0-\x09\x0b-\x1f]")
        unfenced = re.sub(r"(?ms)^(`{3,})\w*\n.*?^ {0,3}\1`* *$", "", markdown)
        self.assertNotIn("injected", re.sub(r"`[^`|\n]*`", "", unfenced))

    def test_bad_usage_is_refused(self) -> None:
        self.assertIn("hhfuzz.db", self.hhfuzz("report", status=2).stderr)
        self.store_one_finding()
        for flag, cause in (
            ("--format=pdf", "html|json|junit|markdown"),
            ("--status=old", "regressed|new"),
            ("--finding=nothing", "no finding matches"),
            ("--output=no/directory.html", "no/directory.html: cannot write"),
            ("--output=./hhfuzz.db", "would replace the store"),
            ("--listings=hhfuzz.db", "cannot create the directory"),
        ):
            self.assertIn(cause, self.hhfuzz("report", flag, status=2).stderr)


class PageTest(ReportCase):
    browser: ClassVar[Browser]

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.console(), [])

    def open(self, **how: Any) -> None:
        self.hhfuzz("report", "--format=html", "-o", "report.html")
        self.browser.open(self.directory / "report.html", **how)

    def assert_shown(self, *statuses: str) -> None:
        self.assertEqual(self.browser.visible(".finding .status"), list(statuses))
        self.assertEqual(self.browser.visible("output"), [f"{len(statuses)} of 4 shown"])

    def test_filtering(self) -> None:
        self.store_every_status()
        self.open()
        browser = self.browser
        self.assert_shown("regressed", "new", "known", "fixed")
        browser.type("[type=search]", "ADD claim:" + ENTER)
        self.assert_shown("known")
        browser.type("[type=search]", "?")
        self.assert_shown()
        browser.type("[type=search]", BACKSPACE * 11)
        browser.click("[value=regressed]")
        self.assert_shown("new", "known", "fixed")
        browser.click("[name=expand]")
        self.assertEqual(len(browser.visible(".body")), 3)
        browser.click("[name=expand]")
        self.assertEqual(browser.visible(".body"), [])
        browser.click("option[value=check]")
        self.assert_shown("fixed")

    def test_from_a_link_to_a_reproduction(self) -> None:
        found = self.store_every_status()
        self.open(fragment=f"#{found['id']}")
        browser = self.browser
        reduced = self.json("findings", "show", found["id"])["reduced"]
        listings = browser.visible(":target .listing", "textContent")
        self.assertEqual(listings, [reduced["program"], reduced["optimized_program"]])
        left, right = (
            browser.evaluate(
                f"document.querySelectorAll(':target .listing')[{i}].getBoundingClientRect()"
            )
            for i in (0, 1)
        )
        self.assertEqual(left["top"], right["top"])
        lines = reduced["program"].splitlines(keepends=True)
        marked = browser.visible(":target .listings > :first-child mark", "textContent")
        self.assertEqual(marked, [lines[number - 1] for number in reduced["blamed_lines"]])
        self.assertTrue(marked and browser.visible(":target .diff del"))

        browser.devtools(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self.directory)
        )
        browser.click(":target [download]")
        wait_until((self.directory / f"{found['id']}.hhas").exists)
        commands = browser.visible(":target .command code")
        self.assertEqual(len(commands), 2)
        for command in commands:
            self.assert_reproduces(command, found["signature"])

        browser.devtools(
            "Browser.grantPermissions",
            permissions=["clipboardReadWrite", "clipboardSanitizedWrite"],
        )
        browser.click(":target .command button")
        wait_until(lambda: browser.evaluate("navigator.clipboard.readText()"))
        self.assertEqual(browser.evaluate("navigator.clipboard.readText()"), commands[0])

    def test_plots_and_rules_in_the_dark_on_a_narrow_screen(self) -> None:
        self.store_every_status()
        self.open()
        browser = self.browser
        background = "getComputedStyle(document.body).backgroundColor"
        light = browser.evaluate(background)
        self.open(width=360, scheme="dark")
        self.assertNotEqual(browser.evaluate(background), light)
        self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), 360)
        self.assertEqual(
            browser.visible("figcaption")[:2], ["Programs per second", "Coverage: rules fired"]
        )
        self.assertEqual(
            browser.visible("#never-fired code"), self.json("report")["rules_never_fired"]
        )

    def test_any_bytes_stay_text(self) -> None:
        self.store_hostile_text()
        self.open(width=360)
        browser = self.browser
        self.assertEqual(browser.evaluate("document.querySelectorAll('img, script').length"), 1)
        for part in (".signature", ".explanation", ".listing", ".diff", ".plain", "#never-fired"):
            self.assertIn(VISIBLE, browser.visible(part)[0])
        self.assertEqual(browser.visible("output"), ["1 of 1 shown"])

    def test_a_store_with_no_findings(self) -> None:
        self.hhfuzz("fuzz", "--seed=1", "--cases=10", "--jobs=1")
        self.open()
        self.assertEqual(self.browser.visible("h1.passing"), ["No findings"])


if __name__ == "__main__":
    unittest.main()
