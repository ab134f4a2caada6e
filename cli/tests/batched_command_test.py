"""External optimizers that take directories or a rewrite limit, and the signatures of their bugs."""

import signal
import sys
import unittest
from typing import Any

from cli_testing import CliTest, listing, wait_until

# usage: tool.py IN OUT LIMIT. The file "rules" has a name, a line and its replacement on each line.
TOOL = """
import os, pathlib, sys
source, target, limit = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
rules = {old: (name, new) for name, old, new in
         (line.split(",") for line in open("rules").read().splitlines())}
print(file=open("invocations", "a"))
pairs = [(path, target / path.name) for path in sorted(source.iterdir())] if source.is_dir() else [(source, target)]
count = 0
for path, output in pairs:
    lines = path.read_text("latin-1").splitlines()
    for index, line in enumerate(lines):
        name, new = rules.get(line.strip(), ("", ""))
        if new == "abort":
            print(f"tool: /src/{name}.cc:{index}: int run(): Assertion `ok' failed.", file=sys.stderr, flush=True)
            os.abort()
        if name and count < limit:
            count += 1
            print(f"BISECT: running pass ({count}) {name} on main", file=sys.stderr)
            lines[index] = new
    output.write_text("\\n".join(lines), "latin-1")
"""
BATCHED = f"--optimizer={sys.executable} -S tool.py {{in_dir}} {{out_dir}} 999999"
SUM = listing("Nop", "Int 40", "Int 2", "Add", "Nop", "Print", "RetC")
PRODUCT = listing("Int 6", "Int 7", "Mul", "Print", "RetC")


class BatchedCommandTest(CliTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("tool.py", TOOL)

    def set_rules(self, *rules: str) -> None:
        self.write("rules", "\n".join(rules))
        self.write("invocations", "")

    def count_invocations(self) -> int:
        return len((self.directory / "invocations").read_text())

    def check(self, optimizer: str, *programs: str) -> list[Any]:
        files = [self.write(f"{index}.hhas", program) for index, program in enumerate(programs)]
        return [result["signature"] for result in self.json("check", optimizer, *files, status=1)["results"]]

    def test_a_campaign_takes_one_invocation_for_many_programs(self) -> None:
        self.set_rules()
        self.assertEqual(self.json("fuzz", BATCHED, "--seed=1", "--cases=200", "-j1")["cases"], 200)
        self.assertEqual(self.count_invocations(), 2)  # With the trial on a trivial program.

    def test_two_bugs_are_two_findings_and_are_fixed_apart(self) -> None:
        self.set_rules("add,Add,Sub", "multiply,Mul,Pow")
        self.check(BATCHED, SUM, PRODUCT)
        self.set_rules("multiply,Mul,Pow")
        self.hhfuzz("fuzz", BATCHED, "--cases=0", "--no-reduce", status=1)
        self.assertEqual(
            self.get_statuses(), {"optimizer:rewrite:Add-to-Sub": "fixed", "optimizer:rewrite:Mul-to-Pow": "new"}
        )

    def test_each_assertion_is_a_finding_and_the_rest_of_its_batch_is_checked(self) -> None:
        self.set_rules("sum,Add,abort", "product,Mul,abort", "negate,Int 5,Int -5")
        passing, miscompiled = (listing(f"Int {number}", "Print", "RetC") for number in (4, 5))
        self.assertEqual(
            self.check(BATCHED, passing, SUM, PRODUCT, miscompiled),
            [None, "optimizer:crash:SIGABRT:sum.cc:ok", "optimizer:crash:SIGABRT:product.cc:ok",
             "optimizer:rewrite:Int"],
        )

    def test_the_limit_is_bisected_to_the_tools_own_rewrite(self) -> None:
        self.set_rules("keep-nop,Nop,Nop", "weaken-add,Add,Sub")
        for paths in ("{in} {out}", "{in_dir} {out_dir}"):
            optimizer = f"--optimizer={sys.executable} -S tool.py {paths} {{limit}}"
            self.assertEqual(self.check(optimizer, SUM, PRODUCT), ["optimizer:rewrite:weaken-add", None])
        shown = self.hhfuzz("findings", "show", "optimizer:rewrite:weaken-add").stdout
        self.assertIn("passes with {limit} 1 and fails with 2", shown)

    def test_a_later_campaign_resumes_a_reduction(self) -> None:
        self.set_rules("add,Add,Sub")
        self.check(BATCHED, listing(*["Int 1", "Print", "PopC"] * 9, "Int 40", "Int 2", "Add", "Print", "RetC"))
        self.hhfuzz("reduce", "optimizer:rewrite:Add-to-Sub", BATCHED, "--time=1ns")
        self.assertEqual(self.rows("hhfuzz.db", "reduced_instructions"), [(32,)])
        self.hhfuzz("fuzz", BATCHED, "--cases=0", status=1)
        self.assertEqual(self.rows("hhfuzz.db", "reduced_instructions"), [(5,)])
        self.set_rules("add,Add,Sub")
        self.hhfuzz("fuzz", BATCHED, "--cases=0", status=1)
        self.assertEqual(self.count_invocations(), 2)  # The trial, and the replay.

    def test_an_interrupt_keeps_what_its_batch_has_confirmed(self) -> None:
        self.set_rules("add,Add,Sub", "same,Same,NSame")
        # After the trial, the batch and one confirmation, the tool stalls.
        stalling = f"{BATCHED}; [ $(wc -c < invocations) -le 3 ] || {{ touch stalled; sleep 1000; }}"
        campaign = self.start("fuzz", stalling, "--seed=1", "--cases=200", "-j1", "--timeout=10m")
        wait_until((self.directory / "stalled").exists)
        campaign.send_signal(signal.SIGINT)
        self.assertEqual(len(self.finish(campaign, status=1)["findings"]), 1)

    def test_directories_do_not_mix_with_files(self) -> None:
        refused = self.hhfuzz("fuzz", "--optimizer=cp {in_dir}/* {out}", status=2)
        self.assertIn("needs {out_dir}", refused.stderr)


if __name__ == "__main__":
    unittest.main()
