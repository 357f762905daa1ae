-- Columns of type BLOB hold the protocol buffers that their comments name.

CREATE TABLE sweeps (
  number INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  project TEXT NOT NULL,
  submitter TEXT NOT NULL,
  key TEXT,
  created INTEGER NOT NULL,  -- Seconds since 1970.
  running INTEGER NOT NULL DEFAULT 1,
  has_runs INTEGER NOT NULL DEFAULT 1,  -- Zero once retention has removed them.
  summary BLOB NOT NULL,  -- Summary
  UNIQUE (submitter, project, key)
);
CREATE INDEX sweeps_running ON sweeps (number) WHERE running;
CREATE INDEX sweeps_with_runs ON sweeps (number) WHERE has_runs;

-- Apart from `sweeps`, so that listing sweeps reads little.
CREATE TABLE documents (
  sweep INTEGER PRIMARY KEY REFERENCES sweeps,
  spec BLOB NOT NULL,  -- SweepSpec, with its arms and without environment values
  listing BLOB,        -- Listing; runs name its tests by their place in it
  report BLOB          -- Report, once the sweep has ended
);

CREATE TABLE participants (
  sweep INTEGER NOT NULL REFERENCES sweeps,
  number INTEGER NOT NULL,
  agent INTEGER NOT NULL,
  record BLOB NOT NULL,  -- Participant
  PRIMARY KEY (sweep, number)
);

-- The key is what counts each run exactly once.
CREATE TABLE runs (
  sweep INTEGER NOT NULL,
  purpose INTEGER NOT NULL,
  round INTEGER NOT NULL,
  test INTEGER NOT NULL,
  arm INTEGER NOT NULL,
  agent INTEGER NOT NULL,  -- participants.number
  attempt INTEGER NOT NULL,
  outcome INTEGER NOT NULL,
  wall_seconds REAL NOT NULL,
  fork_hazard TEXT NOT NULL,
  record BLOB NOT NULL,  -- Run, with its seed, mode and predecessors, and no output text
  PRIMARY KEY (sweep, purpose, round, test, arm)
) WITHOUT ROWID;

CREATE TABLE outputs (
  sweep INTEGER NOT NULL,
  fingerprint INTEGER NOT NULL,
  text BLOB NOT NULL,
  PRIMARY KEY (sweep, fingerprint)
);

-- What a round of a test last cost a slot. The empty name is a round's start-up.
CREATE TABLE costs (
  project TEXT NOT NULL,
  test TEXT NOT NULL,
  seconds REAL NOT NULL,
  PRIMARY KEY (project, test)
) WITHOUT ROWID;

CREATE TABLE tokens (
  hash BLOB PRIMARY KEY,  -- SHA-256 of the secret
  record BLOB NOT NULL    -- Token
);
