-- Set by `findings reopen`: the fix that this row records no longer makes its finding a regression.
ALTER TABLE sightings ADD COLUMN reopened INTEGER NOT NULL DEFAULT 0 CHECK (reopened IN (0, 1));

ALTER TABLE examples ADD COLUMN build TEXT NOT NULL DEFAULT '';
ALTER TABLE examples ADD COLUMN timeout_milliseconds INTEGER;
ALTER TABLE examples ADD COLUMN symptom TEXT NOT NULL DEFAULT '';
ALTER TABLE examples ADD COLUMN mode TEXT NOT NULL DEFAULT '';
ALTER TABLE examples ADD COLUMN partly_reduced INTEGER NOT NULL DEFAULT 0 CHECK (partly_reduced IN (0, 1));
CREATE INDEX reduced_examples_by_culprit ON examples (culprit, symptom, signature) WHERE reduced = 1;
CREATE INDEX reduced_examples_by_symptom ON examples (symptom, culprit, signature) WHERE reduced = 1;

-- Crashes and timeouts that did not repeat.
CREATE TABLE flaky_counts (
  campaign TEXT NOT NULL REFERENCES campaigns,
  signature TEXT NOT NULL,
  count INTEGER NOT NULL CHECK (count >= 0),
  PRIMARY KEY (campaign, signature)
) STRICT, WITHOUT ROWID;

-- Version 2 did not record the build. A worker exits with status 1 only after a sanitizer's report.
UPDATE examples SET build = 'address,undefined'
WHERE signature GLOB 'sanitizer:*' OR signature GLOB 'crash:*:exit-1';

-- Version 2 gave all signatures of a group one status. Each keeps only what it has evidence for.
--
-- A replay checked only the examples of the group's first signature, yet marked all of them fixed.
UPDATE sightings SET fixed_count = NULL
WHERE signature IN (SELECT signature FROM signatures WHERE finding != signature);
UPDATE examples SET fixed = 0
WHERE signature IN (SELECT signature FROM signatures WHERE finding != signature);

-- A campaign recorded a signature as known if any other of its group was listed. The mark is its
-- own only if each of those was first seen later, or was recorded as unlisted by the same campaign.
CREATE TEMPORARY TABLE inherited AS
SELECT own.signature, own.run
FROM sightings AS own
JOIN signatures AS member USING (signature)
JOIN signatures AS other ON other.finding = member.finding AND other.signature != member.signature
WHERE own.known AND own.run IN (SELECT id FROM campaigns)
  AND EXISTS (SELECT 1 FROM sightings WHERE signature = other.signature AND first_seen <= own.last_seen)
  AND NOT EXISTS (SELECT 1 FROM sightings WHERE signature = other.signature AND run = own.run AND NOT known);
UPDATE sightings SET known = 0 WHERE (signature, run) IN inherited;
DROP TABLE inherited;

DROP VIEW findings;
CREATE VIEW findings AS
SELECT id, f.signature AS signature, status, count,
  substr(first_seen, 1, 19) || 'Z' AS first_seen, substr(last_seen, 1, 19) || 'Z' AS last_seen,
  e.explanation, e.origin, e.program, e.instructions, e.faults, e.disabled_rules, e.max_rewrites,
  e.original_ending, e.original_exit_status, e.original_output,
  e.optimized_ending, e.optimized_exit_status, e.optimized_output,
  e.culprit, e.blamed_lines, e.optimized_program, e.optimized_blamed_lines,
  e.steps, e.command, e.sanitizer_report,
  r.program AS reduced_program, r.instructions AS reduced_instructions,
  example, reduced_example,
  e.build, e.timeout_milliseconds, finding AS group_signature
FROM summaries AS f
JOIN signatures USING (signature)
JOIN examples AS e ON e.key = example
LEFT JOIN examples AS r ON r.key = reduced_example;
