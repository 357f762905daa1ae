-- name: schedules
SELECT record FROM schedules ORDER BY name;
-- name: schedule
SELECT record FROM schedules WHERE name = ?;
-- name: set_schedule
INSERT OR REPLACE INTO schedules VALUES (?, ?);
-- name: drop_schedule
DELETE FROM schedules WHERE name = ?;

-- name: memory
SELECT record FROM schedule_memories WHERE schedule = ?;
-- name: set_memory
INSERT OR REPLACE INTO schedule_memories VALUES (?, ?);
-- name: drop_memory
DELETE FROM schedule_memories WHERE schedule = ?;

-- name: nights
SELECT record FROM nights WHERE schedule = ? AND number <= ? ORDER BY number DESC LIMIT ?;
-- name: set_night
INSERT OR REPLACE INTO nights VALUES (?, ?, ?);
-- name: drop_nights
DELETE FROM nights WHERE schedule = ? AND number <= ?;
