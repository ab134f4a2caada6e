"""Campaigns, their corpus and their store."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import unittest
from pathlib import Path
from typing import Any

from cli_testing import (
    ENDLESS,
    ENDLESS_STEPS,
    FAULT,
    HELLO,
    HHFUZZ,
    REGRESSIONS,
    TIMEOUT_SECONDS,
    TRIGGER,
    CliTest,
    wait_for_busy_worker,
    listing,
    wait_until,
)

CLEAN = ("fuzz", "--seed=1")
FAULTY = ("fuzz", "--seed=5", FAULT, "--fault=incdec-keeps-old-local-type")
ONLY_REPLAY = ("fuzz", "--cases=0")
SEEDS = REGRESSIONS.with_name("seeds")


def without_times(report: Any) -> Any:
    del report["seconds"]
    for finding in report["findings"]:
        del finding["first_seen_seconds"]
    return report


class CampaignTest(CliTest):
    def files(self, directory: str) -> dict[Path, bytes]:
        root = self.directory / directory
        return {f.relative_to(root): f.read_bytes() for f in root.rglob("*") if f.is_file()}

    def stored(self, *keys: str, database: str = "hhfuzz.db") -> list[tuple[Any, ...]]:
        findings = self.json("findings", "list", f"--db={database}")
        return sorted(tuple(finding[key] for key in keys) for finding in findings)


class Search(CampaignTest):
    def test_no_fault_gives_no_finding(self) -> None:
        report = self.json(*CLEAN, "--cases=2000")
        self.assertEqual((report["cases"], report["findings"]), (2000, []))
        self.assertGreater(report["instructions"], 150 * 2000)
        self.assertLess(0.5, report["instructions_reached"] / report["instructions"])
        self.assertLess(report["inconclusive"], 100)
        self.assertLess(100, report["mutants"])
        self.assertEqual(self.json("findings", "list"), [])

    def test_it_says_what_it_never_reached(self) -> None:
        report = self.json(*CLEAN, "--cases=200", "--disable=fold-arithmetic")
        idle = [rule for rule, count in report["rules"].items() if count == 0]
        self.assertEqual(report["rules_never_fired"], idle)
        self.assertIn("fold-arithmetic", idle)
        self.assertIn("NativeImpl", report["opcodes_never_run"])
        self.assertNotIn("RetC", report["opcodes_never_run"])

    def test_a_campaign_that_decides_nothing_is_inconclusive(self) -> None:
        report = self.json(*CLEAN, "--cases=3", "--steps=1", status=3)
        self.assertEqual(report["inconclusive_reasons"], {"step-budget": 3})

    def test_the_number_of_jobs_changes_nothing(self) -> None:
        for limit in ("--cases=3000", "--stop-on-finding"):
            outcomes = []
            for jobs in (1, 3):
                name = f"{jobs}{limit}"
                flags = (limit, f"-j{jobs}", f"--db={name}.db", f"--corpus=c{name}")
                report = without_times(self.json(*FAULTY, *flags, status=1))
                shown = [
                    self.hhfuzz("findings", "show", found["id"], "--program", flags[2]).stdout
                    for found in report["findings"]
                ]
                outcomes.append((report, shown, self.files(f"c{name}")))
            self.assertEqual(outcomes[0], outcomes[1])

    def test_four_shards_merge_into_the_whole_campaign(self) -> None:
        self.hhfuzz(*CLEAN, "--cases=50", "--corpus=seeds")
        campaign = (*FAULTY, "--cases=2001", "--without=feedback", "--seeds=seeds", "--no-reduce")
        self.hhfuzz(*CLEAN, "--cases=0", "--db=merged.db")
        whole = self.json(*campaign, "--db=whole.db", status=1)
        shards = [
            self.json(*campaign, f"--shard={i}/4", f"--db={i}.db", status=1) for i in range(4)
        ]
        for key in ("cases", "mutants", "instructions", "rewrites", "inconclusive"):
            self.assertEqual(sum(shard[key] for shard in shards), whole[key], key)
        self.hhfuzz("findings", "merge", *(f"{i}.db" for i in range(4)), "--db=merged.db")
        keys = ("id", "signature", "count", "instructions")
        self.assertEqual(
            self.stored(*keys, database="merged.db"), self.stored(*keys, database="whole.db")
        )

    def test_a_worker_that_is_killed_once_is_flaky_and_costs_one_case(self) -> None:
        for number, kind in ((signal.SIGKILL, "crash"), (signal.SIGSTOP, "hang")):
            database = f"--db={kind}.db"
            flags = ("--timeout=1s", "--time=1h", "--without=feedback", "--stop-on-finding")
            process = self.start("fuzz", "--seed=1", "-j1", *flags, database)
            os.kill(wait_for_busy_worker(process), number)
            wait_until(lambda: self.json("report", database)["campaigns"][0]["flaky"])
            # As Ctrl-C does, to the whole group.
            os.killpg(process.pid, signal.SIGINT)
            report = self.finish(process, 0)
            (flaky,) = report["flaky"]
            self.assertRegex(flaky["signature"], f"^{kind}:")
            self.assertGreater(report["cases"], int(flaky["origin"].split()[-1]) + 1)
            self.assertEqual(report["findings"], [])

    def test_a_hang_that_repeats_is_stored_with_its_program_and_limit(self) -> None:
        flags = ("--cases=0", ENDLESS_STEPS, "--timeout=0.3s", "--no-reduce")
        seeds = "--seeds=" + self.write("endless.hhas", ENDLESS)
        (found,) = self.json(*CLEAN, *flags, seeds, status=1)["findings"]
        stored = self.json("findings", "show", found["id"])
        self.assertEqual((stored["signature"], stored["timeout_seconds"]), ("hang:original-run", 0.3))
        self.assertIn("Jmp", stored["program"])
        self.hhfuzz("repro", found["id"], status=1)

    def test_an_external_optimizer_is_fuzzed_in_its_dialect(self) -> None:
        copy = "--optimizer=cp {in} {out}"
        report = self.json(*CLEAN, "--cases=40", "--to=4.165", "--without=feedback", copy)
        self.assertEqual((report["cases"], report["rules_never_fired"]), (40, None))
        self.assertNotIn("no-4.165-form", report["inconclusive_reasons"])
        self.assertNotIn("hhas-dialect", self.hhfuzz("gen", "--seed=1", "--to=4.165").stdout)

        breaker = "--optimizer=sed 's/^ *Not$/CastBool/' {in} > {out}"
        self.hhfuzz(*CLEAN, "--stop-on-finding", "--no-reduce", breaker, status=1)
        self.assertIn("--optimizer", self.hhfuzz(*ONLY_REPLAY).stderr)
        self.assertEqual(self.stored("status"), [("new",)])

    def test_only_a_terminal_gets_a_live_line(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        process = self.start("fuzz", "--seed=1", "-j1", stderr=terminal)
        os.close(terminal)
        shown = b""
        while shown.count(b"instr/s") < 2:
            shown += os.read(screen, 4096)
        process.terminate()
        self.finish(process, 0)
        self.assertEqual(shown.count(b"\n"), 1)
        self.assertNotIn("\x1b", self.hhfuzz("fuzz", "--seed=1", "--time=300ms").stderr)


class Corpus(CampaignTest):
    def test_without_feedback_nothing_is_kept(self) -> None:
        report = self.json(*CLEAN, "--cases=1000", "--without=feedback", "--corpus=c")
        self.assertEqual((report["mutants"], report["corpus"]["kept"]), (0, 0))
        self.assertEqual(self.files("c"), {})

    def test_a_saved_corpus_gives_its_coverage_back(self) -> None:
        first = self.json(*CLEAN, "--cases=600", "--corpus=c")["corpus"]
        saved = self.files("c")
        self.assertEqual((first["kept"], first["saved"]), (len(saved), len(saved)))
        again = self.json(*CLEAN, "--cases=0", "--corpus=c")["corpus"]
        self.assertEqual((again["loaded"], again["skipped"]), (len(saved), 0))
        self.assertEqual(again["features"], first["features"])
        self.assertEqual(self.files("c"), saved)

    def test_a_failing_program_is_never_saved(self) -> None:
        self.hhfuzz(*FAULTY, "--cases=1500", "--corpus=c", "--no-reduce", status=1)
        self.hhfuzz(*FAULTY, "--cases=0", "--corpus=c", "--db=other.db")

    def test_a_directory_of_tests_is_read_and_left_as_it_was(self) -> None:
        (self.directory / "c/deep/.hidden").mkdir(parents=True)
        calls = listing("NullUninit", "NullUninit", 'FCallFuncD <> 0 1 "" "" - "" "f"', "RetC")
        for name, text in {
            "deep/main.hhas": calls,
            "deep/main.hhas.with": "unit.hhas\n",
            "deep/main.hhas.expect": "",
            "deep/unit.hhas": "# hhas-dialect: 2024\n.function f() {\nInt 1\nRetC\n}\n",
            "deep/.hidden/ignored.hhas": "nonsense",
            "options.hhas": HELLO,
            "options.hhas.opts": "-vEval.NoSuchOption=1\n",
            "endless.hhas": ENDLESS,
            "damaged.hhas": HELLO[:-9],
            "README.md": "Not a program.",
            "da39a3ee": "the choices that an engine saved",
        }.items():
            self.write(f"c/{name}", text)
        before = self.files("c")
        report = self.json(*CLEAN, "--cases=200", "--corpus=c")
        self.assertEqual((report["corpus"]["loaded"], report["corpus"]["skipped"]), (2, 4))
        self.assertLessEqual(before.items(), self.files("c").items())
        notes = self.hhfuzz(*ONLY_REPLAY, "--corpus=c").stderr
        for note in ("endless.hhas: inconclusive: step-budget", "damaged.hhas:", "NoSuchOption"):
            self.assertIn(note, notes)

    def test_the_users_programs_are_mutated_even_without_feedback(self) -> None:
        self.write("hello.hhas", HELLO)
        report = self.json(*CLEAN, "--cases=1000", "--seeds=hello.hhas", "--without=feedback")
        self.assertGreater(report["mutants"], 500)

    def test_a_failing_file_is_a_finding(self) -> None:
        (found,) = self.json(*ONLY_REPLAY, FAULT, f"--seeds={TRIGGER}", status=1)["findings"]
        self.assertEqual(self.json("findings", "show", found["id"])["origin"], TRIGGER)

    def test_bad_places_are_refused(self) -> None:
        self.assertIn("nowhere", self.hhfuzz(*CLEAN, "--seeds=nowhere", status=2).stderr)
        self.write("plain", "")
        self.assertIn("plain", self.hhfuzz(*CLEAN, "--corpus=plain", status=2).stderr)

    def test_our_seeds_pass_and_fire_every_rule(self) -> None:
        report = self.json(*ONLY_REPLAY, f"--seeds={SEEDS}")
        self.assertEqual(report["corpus"]["skipped"], 0)
        idle = set(report["rules_never_fired"]) - {"dead-switch-case"}
        self.assertEqual(idle, set(), "see corpus/seeds in docs/campaigns.md")
        # That rule gets only the switches that fold-switch has left.
        unfolded = self.json(*ONLY_REPLAY, f"--seeds={SEEDS}", "--disable=fold-switch")
        self.assertNotIn("dead-switch-case", unfolded["rules_never_fired"])

    def test_distilling_keeps_the_coverage(self) -> None:
        whole = self.json(*CLEAN, "--cases=600", "--corpus=c")["corpus"]
        for out, flags in (("binary", ()), ("text", ("--listings",))):
            kept = self.json("distill", "c", "-o", out, *flags)["kept"]
            self.assertEqual(len(self.files(out)), kept)
            self.assertLess(kept, whole["kept"])
            small = self.json(*ONLY_REPLAY, f"--seeds={out}")["corpus"]
            self.assertEqual(small["features"], whole["features"])
        shutil.copy(TRIGGER, self.directory / "text")
        self.assertEqual(self.json("distill", "text", "-o", "out", FAULT, status=1)["skipped"], 0)


class Focus(CampaignTest):
    def test_the_rule_fires_more_often(self) -> None:
        campaign = (*CLEAN, "--cases=3000")
        usual = self.json(*campaign)["rules"]
        _, rule = min((count, name) for name, count in usual.items() if count >= 20)
        focus = self.json(*campaign, f"--focus={rule}")["focus"]
        self.assertGreater(focus["fired"], 10 * usual[rule])
        self.assertLess(0, focus["ran"])

    def test_a_rewrite_that_never_ran_is_inconclusive(self) -> None:
        idle = HELLO.replace("main()", "idle()").replace('["__EntryPoint"("""v:0:{}""")] ', "")
        self.write("idle.hhas", listing("Int 0", "RetC") + idle)
        self.write("busy.hhas", HELLO)
        focus = (*ONLY_REPLAY, "--focus=fold-arithmetic")
        counts = self.json(*focus, "--seeds=idle.hhas", status=3)["focus"]
        self.assertEqual((counts["fired"], counts["ran"]), (1, 0))
        self.assertEqual(self.json(*focus, "--seeds=busy.hhas")["focus"]["ran"], 1)

    def test_the_rule_must_exist_and_be_on(self) -> None:
        self.assertIn("no-such", self.hhfuzz(*CLEAN, "--focus=no-such", status=2).stderr)
        self.hhfuzz(*CLEAN, "--focus=dead-store", "--disable=dead-store", status=2)


class Findings(CampaignTest):
    def test_a_finding_is_reduced_and_reproduces(self) -> None:
        (found,) = self.json(*FAULTY, "--stop-on-finding", status=1)["findings"]
        self.assertLess(found["reduced_instructions"], 30)
        self.assertIn(found["culprit"], found["signature"])
        program = self.hhfuzz("findings", "show", found["id"], "--program").stdout
        self.hhfuzz("check", "-", *FAULTY[2:], "--expect", found["signature"], stdin=program)

    def test_a_generated_case_is_printed_by_its_origin(self) -> None:
        flags = ("--stop-on-finding", "--without=feedback", "--no-reduce")
        (found,) = self.json(*FAULTY, *flags, status=1)["findings"]
        stored = self.json("findings", "show", found["id"])
        self.assertEqual(self.hhfuzz(*stored["origin"].split()).stdout, stored["program"])

    def test_known_findings_neither_stop_nor_fail_a_campaign(self) -> None:
        findings = self.json(*FAULTY, "--cases=2000", status=1)["findings"]
        known = self.write("known.txt", "".join(f"{f['signature']}  # Filed.\n" for f in findings))
        report = self.json(*FAULTY, "--cases=2000", "--stop-on-finding", "--known", known)
        self.assertEqual(report["cases"], 2000)
        self.assertEqual(set(self.stored("status")), {("known",)})

    def test_a_frequent_rule_is_mostly_off_but_not_in_a_finding(self) -> None:
        campaign = (*FAULTY, "--cases=8000", "--no-reduce")
        counts = []
        for flags in ((), ("--without=feedback", "--db=plain.db")):
            findings = self.json(*campaign, *flags, status=1)["findings"]
            counts.append(sum(f["count"] for f in findings if f["culprit"] == "unused-read"))
        self.assertLess(counts[0], counts[1] * 2 / 3)
        for (signature,) in self.stored("signature"):
            self.assertEqual(self.json("findings", "show", signature)["disabled_rules"], [])

    def test_stored_findings_are_replayed_first(self) -> None:
        self.hhfuzz("check", TRIGGER, FAULT, status=1)
        (found,) = self.json(*ONLY_REPLAY, FAULT, status=1)["findings"]
        self.assertEqual((found["status"], found["replayed"]), ("new", True))
        self.assertEqual(self.stored("status", "count"), [("new", 1)])
        known = ("--known", self.write("known.txt", found["id"]))
        self.hhfuzz(*ONLY_REPLAY, FAULT, *known)
        self.assertEqual(self.stored("status"), [("known",)])

        # Without the fault, the optimizer has been fixed.
        self.assertEqual(len(self.json(*ONLY_REPLAY)["fixed"]), 1)
        self.assertEqual(self.stored("status"), [("fixed",)])
        self.assertEqual(self.json(*ONLY_REPLAY)["fixed"], [])
        self.assertIn("take it off the list", self.hhfuzz(*ONLY_REPLAY, *known).stdout)

        (found,) = self.json(*ONLY_REPLAY, FAULT, status=1)["findings"]
        self.assertEqual(found["status"], "regressed")
        self.assertEqual(self.stored("status"), [("regressed",)])

    def test_a_finding_that_cannot_be_stored_is_printed(self) -> None:
        self.hhfuzz(*ONLY_REPLAY)
        room = (self.directory / "hhfuzz.db").stat().st_size + 8192
        bulky = Path(TRIGGER).read_text() + f'.function f() {{\nString "{"x" * room}"\nRetC\n}}\n'
        done = subprocess.run(
            [HHFUZZ, *CLEAN, FAULT, "--seeds", self.write("bulky.hhas", bulky)],
            cwd=self.directory,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
            # SIGXFSZ stays ignored, so a write past the limit fails as on a full disk.
            restore_signals=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        )
        self.assertEqual(done.returncode, 2, done.stderr)
        for part in ("could not be stored", "rule:unused-read:", "x" * room, "--- original run"):
            self.assertTrue(part in done.stdout, part[:50])
        self.assertEqual(self.stored("id"), [])

    def test_switching_an_oracle_or_a_rule_off_fixes_nothing(self) -> None:
        self.hhfuzz(*FAULTY, "--cases=1000", "--no-reduce", status=1)
        flags = ("--without=claims", "--max-rewrites=0", "--no-reduce")
        self.assertEqual(self.json(*FAULTY, "--cases=0", *flags, status=1)["fixed"], [])


if __name__ == "__main__":
    unittest.main()
