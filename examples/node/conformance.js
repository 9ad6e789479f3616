// Prints a line for each call of the conformance cases.
// Usage: node conformance.js ADDRESS conformance.json [full | newest | delta]
import { readFileSync } from "node:fs";
import { connect } from "tickwire";
import { playCases } from "./cases.js";

const [address, path, wire] = process.argv.slice(2);
const client = connect(address);
try {
  console.log((await playCases(client, JSON.parse(readFileSync(path)).cases, wire)).join("\n"));
} finally {
  await client.close();
}
