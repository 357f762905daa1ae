-- name: ended_sweeps
SELECT number FROM sweeps WHERE NOT running ORDER BY number;
-- name: sweep_for_history
SELECT created, spec, report FROM sweeps JOIN documents ON sweep = number
WHERE number = ? AND report IS NOT NULL;

-- name: count_sweep
INSERT INTO history_projects (name, sweeps, tests, newest) VALUES (?1, 1, 0, ?2)
ON CONFLICT (name) DO UPDATE SET sweeps = sweeps + 1, newest = max(newest, ?2);
-- name: count_tests
UPDATE history_projects SET tests = tests + ?2 WHERE number = ?1;
-- name: history_project
SELECT number, sweeps, tests, newest FROM history_projects WHERE name = ?;
-- name: history_projects
SELECT name, sweeps, tests, newest FROM history_projects ORDER BY newest DESC, name;

-- name: scheduled_since
SELECT 1 FROM sweeps
WHERE submitter GLOB 'schedule:*' AND project = ?1 AND created >= ?2 AND NOT running LIMIT 1;

-- name: add_history_arm
INSERT INTO history_arms (project, commit_id, counts, record) VALUES (?, ?, ?, ?);
-- name: first_arm_of_commit
SELECT min(number) FROM history_arms WHERE project = ? AND commit_id = ? AND counts;
-- name: history_arm
SELECT record FROM history_arms WHERE number = ?;

-- name: add_history_test
INSERT INTO history_tests (project, name) VALUES (?, ?);
-- name: history_test
SELECT number, standing FROM history_tests WHERE project = ? AND name = ?;
-- name: set_standing
UPDATE history_tests SET flakiness = ?2, newest = coalesce(nullif(?3, 0), newest), standing = ?4
WHERE number = ?1;
-- name: clear_standing
UPDATE history_tests SET flakiness = NULL, newest = NULL, standing = NULL WHERE number = ?;
-- name: troubled_tests
SELECT name FROM history_tests INDEXED BY history_ranking
WHERE project = ?1 AND flakiness IS NOT NULL AND name BETWEEN ?2 AND ?2 || char(1114111)
  AND name LIKE ?3 ESCAPE '\' AND newest >= ?4
ORDER BY flakiness DESC, name;
-- name: untroubled_tests
SELECT name FROM history_tests
WHERE project = ?1 AND name BETWEEN ?2 AND ?2 || char(1114111)
  AND name LIKE ?3 ESCAPE '\' AND flakiness IS NULL
ORDER BY name;

-- name: add_point
INSERT INTO history_points VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?);
-- name: recent_points
SELECT arm, origin, passes, failures, p50_seconds FROM history_points
WHERE test = ? AND counts = ? ORDER BY arm DESC LIMIT ?;
-- name: points
SELECT arm, passes, failures, skips, p50_seconds, min_seconds, verdict FROM history_points
WHERE test = ?1 AND counts = 0
UNION ALL
SELECT arm, passes, failures, skips, p50_seconds, min_seconds, verdict FROM history_points
WHERE test = ?1 AND counts = 1
ORDER BY arm DESC;
