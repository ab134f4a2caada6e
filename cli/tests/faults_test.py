"""Checks corpus/faults, which has a trigger and its expected signature for each seeded fault."""

import re
import unittest
from pathlib import Path

from cli_testing import CliTest

TRIGGER_DIRECTORY = Path(__file__).resolve().parents[2] / "corpus" / "faults"
TRIGGERS = sorted(TRIGGER_DIRECTORY.glob("*.hhas"))


def read_expected_signatures(trigger: Path) -> list[str]:
    return re.findall(r"^# expected-signature: (\S+)$", trigger.read_text(), re.MULTILINE)


class FaultTriggers(CliTest):
    def test_each_fault_has_one_trigger(self) -> None:
        fault_names = [line.split()[0] for line in self.hhfuzz("faults").stdout.splitlines()]
        self.assertNotEqual(fault_names, [])
        self.assertCountEqual(
            [path.name for path in TRIGGER_DIRECTORY.iterdir()],
            [f"{name}.hhas" for name in fault_names],
        )

    def test_each_trigger_gives_its_signature_with_its_fault(self) -> None:
        for trigger in TRIGGERS:
            with self.subTest(fault=trigger.stem):
                arguments = (f"--fault={trigger.stem}", f"--db={trigger.stem}.db", str(trigger))
                results = self.json("check", *arguments, status=1)["results"]
                signatures = [result["signature"] for result in results]
                self.assertEqual(signatures, read_expected_signatures(trigger))

    def test_each_trigger_agrees_without_its_fault(self) -> None:
        results = self.json("check", *map(str, TRIGGERS))["results"]
        verdicts = {Path(result["file"]).stem: result["verdict"] for result in results}
        self.assertEqual(verdicts, {trigger.stem: "agree" for trigger in TRIGGERS})


if __name__ == "__main__":
    unittest.main()
