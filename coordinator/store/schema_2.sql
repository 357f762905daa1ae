-- History: what each finished sweep showed of each test. Retention leaves it alone.

CREATE TABLE history_projects (
  number INTEGER PRIMARY KEY,
  name TEXT NOT NULL UNIQUE,
  sweeps INTEGER NOT NULL,
  tests INTEGER NOT NULL,
  newest INTEGER NOT NULL  -- When its newest sweep began, in seconds since 1970.
);

-- In the order in which their sweeps ended, base before head.
CREATE TABLE history_arms (
  number INTEGER PRIMARY KEY,
  project INTEGER NOT NULL REFERENCES history_projects,
  commit_id TEXT NOT NULL,
  counts INTEGER NOT NULL,
  record BLOB NOT NULL  -- TestHistory.Point, without a test's numbers
);
CREATE INDEX history_commits ON history_arms (project, commit_id) WHERE counts;

-- The last three are null unless the test is flaky or broken. They are kept up to date, so
-- that a ranking reads no points.
CREATE TABLE history_tests (
  number INTEGER PRIMARY KEY,
  project INTEGER NOT NULL REFERENCES history_projects,
  name TEXT NOT NULL,
  flakiness REAL,
  newest INTEGER,
  standing BLOB,  -- Standing
  UNIQUE (project, name)
);
CREATE INDEX history_ranking ON history_tests (project, flakiness DESC, name, newest)
  WHERE flakiness IS NOT NULL;

CREATE TABLE history_points (
  test INTEGER NOT NULL,
  counts INTEGER NOT NULL,
  arm INTEGER NOT NULL,
  origin INTEGER NOT NULL,  -- The first arm that had the same commit, which orders commits.
  passes INTEGER NOT NULL,
  failures INTEGER NOT NULL,
  skips INTEGER NOT NULL,
  p50_seconds REAL NOT NULL,  -- These two mean nothing without passes.
  min_seconds REAL NOT NULL,
  verdict INTEGER NOT NULL,  -- Row.Verdict, or -1 for base
  PRIMARY KEY (test, counts, arm)
) WITHOUT ROWID;

-- Schedules.

CREATE TABLE schedules (
  name TEXT PRIMARY KEY,
  record BLOB NOT NULL  -- StoredSchedule
);

-- Apart from `schedules`, which is read every second.
CREATE TABLE schedule_memories (
  schedule TEXT PRIMARY KEY,
  record BLOB NOT NULL  -- ScheduleMemory
);

CREATE TABLE nights (
  schedule TEXT NOT NULL,
  number INTEGER NOT NULL,
  record BLOB NOT NULL,  -- Night
  PRIMARY KEY (schedule, number)
);
