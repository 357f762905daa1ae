// Writes a TestCases message of proto/runners.proto, as JSON, to the file that reprise named.
"use strict";
const fs = require("fs");

// Taken at once, so that a runner that a test starts cannot write there too.
const file = process.env.REPRISE_REPORT;
delete process.env.REPRISE_REPORT;

// Half a surrogate pair is not valid in a protocol buffer.
const wellFormed = (key, value) =>
  typeof value === "string" ? Buffer.from(value).toString() : value;

exports.write = (cases) => fs.writeFileSync(file, JSON.stringify({ cases }, wellFormed));
