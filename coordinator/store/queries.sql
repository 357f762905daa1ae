-- name: configure_new
PRAGMA auto_vacuum = INCREMENTAL;
-- name: configure
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA journal_size_limit = 16777216;

-- name: begin
BEGIN IMMEDIATE;
-- name: begin_reading
BEGIN;
-- name: commit
COMMIT;
-- name: rollback
ROLLBACK;
-- name: version
PRAGMA user_version;
-- name: backup
VACUUM INTO ?;
-- name: size
SELECT (page_count - freelist_count) * page_size
FROM pragma_page_count, pragma_freelist_count, pragma_page_size;
-- name: shrink
PRAGMA incremental_vacuum(4096);

-- name: add_sweep
INSERT INTO sweeps (id, project, submitter, key, created, summary)
VALUES (?, ?, ?, nullif(?, ''), ?, ?);
-- name: add_spec
INSERT INTO documents (sweep, spec) VALUES (?, ?);
-- name: sweep_by_id
SELECT number, submitter, running, summary FROM sweeps WHERE id = ?;
-- name: sweep_by_key
SELECT id FROM sweeps WHERE submitter = ? AND project = ? AND key = ?;
-- name: running_sweeps
SELECT id FROM sweeps WHERE running ORDER BY number;
-- name: newest_sweeps
SELECT id, project, summary FROM sweeps ORDER BY number DESC;
-- name: end_sweep
UPDATE sweeps SET running = 0, summary = ?2, key = iif(?3, key, NULL) WHERE number = ?1;

-- name: spec
SELECT spec FROM documents WHERE sweep = ?;
-- name: listing
SELECT listing FROM documents WHERE sweep = ? AND listing IS NOT NULL;
-- name: report
SELECT report FROM documents WHERE sweep = ? AND report IS NOT NULL;
-- name: set_listing
UPDATE documents SET listing = ?2 WHERE sweep = ?1;
-- name: set_report
UPDATE documents SET report = ?2 WHERE sweep = ?1;

-- name: set_participant
INSERT OR REPLACE INTO participants VALUES (?, ?, ?, ?);
-- name: participants
SELECT agent, record FROM participants WHERE sweep = ? ORDER BY number;

-- name: add_run
INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
-- name: runs
SELECT purpose, round, test, agent, attempt, fork_hazard, record FROM runs WHERE sweep = ?;
-- name: add_output
INSERT OR IGNORE INTO outputs VALUES (?, ?, ?);
-- name: output
SELECT text FROM outputs WHERE sweep = ? AND fingerprint = ?;

-- name: set_cost
INSERT OR REPLACE INTO costs VALUES (?, ?, ?);
-- name: cost
SELECT seconds FROM costs WHERE project = ? AND test = ?;

-- name: oldest_with_runs
SELECT number, created FROM sweeps WHERE has_runs AND NOT running ORDER BY number LIMIT 1;
-- name: drop_some_runs
DELETE FROM runs WHERE sweep = ?1 AND (purpose, round, test, arm) IN
  (SELECT purpose, round, test, arm FROM runs WHERE sweep = ?1 LIMIT 20000);
-- name: drop_some_outputs
DELETE FROM outputs WHERE rowid IN (SELECT rowid FROM outputs WHERE sweep = ? LIMIT 200);
-- name: mark_dropped
UPDATE sweeps SET has_runs = 0 WHERE number = ?;

-- name: set_token
INSERT INTO tokens VALUES (?1, ?2) ON CONFLICT (hash) DO UPDATE SET record = ?2;
-- name: drop_token
DELETE FROM tokens WHERE hash = ?;
-- name: token
SELECT record FROM tokens WHERE hash = ?;
-- name: tokens
SELECT hash, record FROM tokens ORDER BY rowid;
