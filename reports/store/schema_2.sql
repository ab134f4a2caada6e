ALTER TABLE findings RENAME TO findings_1;

CREATE TABLE campaigns (
  id TEXT PRIMARY KEY NOT NULL,
  started TEXT NOT NULL,
  version TEXT NOT NULL,
  options TEXT NOT NULL,
  seed TEXT NOT NULL,  -- It may not fit a signed integer.
  shard_index INTEGER NOT NULL,
  shard_count INTEGER NOT NULL,
  jobs INTEGER NOT NULL,
  milliseconds INTEGER NOT NULL,
  finished INTEGER NOT NULL,
  cases INTEGER NOT NULL,
  instructions INTEGER NOT NULL,
  instructions_reached INTEGER NOT NULL,
  rewrites INTEGER NOT NULL,
  inconclusive INTEGER NOT NULL,
  features INTEGER NOT NULL
) STRICT;

-- A campaign's totals over time.
CREATE TABLE samples (
  campaign TEXT NOT NULL REFERENCES campaigns,
  milliseconds INTEGER NOT NULL,
  cases INTEGER NOT NULL,
  instructions INTEGER NOT NULL,
  rules_fired INTEGER NOT NULL,
  features INTEGER NOT NULL,
  PRIMARY KEY (campaign, milliseconds)
) STRICT, WITHOUT ROWID;

CREATE TABLE rule_counts (
  campaign TEXT NOT NULL REFERENCES campaigns,
  rule TEXT NOT NULL,
  count INTEGER NOT NULL CHECK (count >= 0),
  PRIMARY KEY (campaign, rule)
) STRICT, WITHOUT ROWID;

CREATE TABLE inconclusive_counts (
  campaign TEXT NOT NULL REFERENCES campaigns,
  reason TEXT NOT NULL,
  count INTEGER NOT NULL CHECK (count >= 0),
  PRIMARY KEY (campaign, reason)
) STRICT, WITHOUT ROWID;

CREATE TABLE signatures (
  signature TEXT PRIMARY KEY NOT NULL,
  id TEXT NOT NULL,
  finding TEXT NOT NULL  -- The signature that it is counted under. Computed from duplicates.
) STRICT, WITHOUT ROWID;
CREATE INDEX signatures_by_id ON signatures (id);
CREATE INDEX signatures_by_finding ON signatures (finding);

CREATE TABLE duplicates (
  signature TEXT NOT NULL REFERENCES signatures,
  same_as TEXT NOT NULL REFERENCES signatures,
  PRIMARY KEY (signature, same_as)
) STRICT, WITHOUT ROWID;

-- What one run saw of one signature.
CREATE TABLE sightings (
  signature TEXT NOT NULL REFERENCES signatures,
  run TEXT NOT NULL,  -- A campaign's id, if the run was one.
  count INTEGER NOT NULL CHECK (count >= 0),
  first_seen TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  known INTEGER NOT NULL CHECK (known IN (0, 1)),
  fixed_count INTEGER,  -- The count when the finding last passed a replay.
  PRIMARY KEY (signature, run)
) STRICT, WITHOUT ROWID;

-- Each program that was the best of its signature when it was recorded. Long values come last,
-- so that a query of the others does not read them.
CREATE TABLE examples (
  key TEXT PRIMARY KEY NOT NULL,
  signature TEXT NOT NULL REFERENCES signatures,
  reduced INTEGER NOT NULL CHECK (reduced IN (0, 1)),
  fixed INTEGER NOT NULL CHECK (fixed IN (0, 1)),
  recorded TEXT NOT NULL,
  instructions INTEGER NOT NULL,
  culprit TEXT NOT NULL,
  origin TEXT NOT NULL,
  faults TEXT NOT NULL,
  disabled_rules TEXT NOT NULL,
  max_rewrites INTEGER,
  steps INTEGER,
  command TEXT,
  explanation TEXT NOT NULL,
  blamed_lines TEXT NOT NULL,
  program TEXT NOT NULL,
  optimized_blamed_lines TEXT NOT NULL,
  optimized_program TEXT NOT NULL,
  original_ending TEXT,
  original_exit_status INTEGER,
  original_output TEXT,
  optimized_ending TEXT,
  optimized_exit_status INTEGER,
  optimized_output TEXT,
  sanitizer_report TEXT
) STRICT;
CREATE INDEX examples_by_signature ON examples (signature, reduced);

-- Computed from the tables above, for each finding, whenever they change.
CREATE TABLE summaries (
  signature TEXT PRIMARY KEY NOT NULL,
  status TEXT NOT NULL,
  count INTEGER NOT NULL,
  first_seen TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  example TEXT NOT NULL,
  reduced_example TEXT
) STRICT, WITHOUT ROWID;

CREATE VIEW findings AS
SELECT id, f.signature AS signature, status, count,
  substr(first_seen, 1, 19) || 'Z' AS first_seen, substr(last_seen, 1, 19) || 'Z' AS last_seen,
  e.explanation, e.origin, e.program, e.instructions, e.faults, e.disabled_rules, e.max_rewrites,
  e.original_ending, e.original_exit_status, e.original_output,
  e.optimized_ending, e.optimized_exit_status, e.optimized_output,
  e.culprit, e.blamed_lines, e.optimized_program, e.optimized_blamed_lines,
  e.steps, e.command, e.sanitizer_report,
  r.program AS reduced_program, r.instructions AS reduced_instructions,
  example, reduced_example
FROM summaries AS f
JOIN signatures USING (signature)
JOIN examples AS e ON e.key = example
LEFT JOIN examples AS r ON r.key = reduced_example;

CREATE VIEW rule_totals AS SELECT rule, sum(count) AS count FROM rule_counts GROUP BY rule;

-- Version 1 did not tell runs apart. Each row gets a run that depends only on the row, so that two
-- copies of one old file still merge as one.
CREATE TEMPORARY VIEW old AS
SELECT *, 'v1 ' || first_seen || ' ' || coalesce(origin, '') AS run,
  replace(first_seen, 'Z', '.000000Z') AS first, replace(last_seen, 'Z', '.000000Z') AS last
FROM findings_1;

INSERT INTO signatures SELECT signature, id, signature FROM old;
INSERT INTO sightings SELECT signature, run, count, first, last, status = 'known', NULL FROM old;
INSERT INTO examples
SELECT run || ' ' || signature, signature, 0, 0, first, coalesce(instructions, 0), '',
  coalesce(origin, ''), coalesce(faults, ''), coalesce(disabled_rules, ''), max_rewrites, NULL,
  NULL, coalesce(explanation, ''), '', coalesce(program, ''), '', '',
  original_ending, original_exit_status, CAST(original_output AS TEXT),
  optimized_ending, optimized_exit_status, CAST(optimized_output AS TEXT), NULL
FROM old;
INSERT INTO summaries
SELECT signature, status, count, first, last, run || ' ' || signature, NULL FROM old;

DROP VIEW old;
DROP TABLE findings_1;
