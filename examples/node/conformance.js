// Prints a line for each call of the conformance cases, and then of the matches.
// Usage: node conformance.js ADDRESS conformance.json [full | newest | delta]
import { readFileSync } from "node:fs";
import { connect } from "tickwire";
import { playCases, playMatches } from "./cases.js";

const [address, path, wire] = process.argv.slice(2);
const client = connect(address);
try {
  const { cases, matches } = JSON.parse(readFileSync(path));
  console.log((await playCases(client, cases, wire)).join("\n"));
  console.log((await playMatches(client, matches, wire)).join("\n"));
} finally {
  await client.close();
}
