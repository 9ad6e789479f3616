import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http2";
import { test } from "node:test";
import { inspect } from "node:util";
import { connect, InvalidRequest } from "tickwire";
import { parseAddress } from "../dist/grpc-address.js";
import { GrpcConnection } from "../dist/grpc-connection.js";
import { PORTS } from "./servers.js";

test("a program that never closes its session still exits", () => {
  const program = `
    import { connect } from "tickwire";
    const session = await connect(process.argv[1]).createSession("CartPole-v1");
    console.log((await session.reset()).info.first);`;
  const flags = ["--input-type=module", "-e", program, PORTS.gRPC];
  const options = { cwd: new URL(".", import.meta.url), encoding: "utf8", timeout: 30_000 };
  assert.equal(execFileSync(process.execPath, flags, options), "[ true ]\n");
});

test("a malformed address or timeout is refused", () => {
  for (const address of [
    "localhost",
    "127.0.0.1:99999",
    "grpc://127.0.0.1:1",
    "dns://127.0.0.1/a:1",
    "unix:",
    "",
  ]) {
    assert.throws(() => connect(address), InvalidRequest);
  }
  assert.throws(() => connect(PORTS.gRPC, { timeout: 0 }), /timeout=0/);
  assert.throws(() => connect(PORTS.web, { tls: true }), /https/);
});

test("addresses are read as gRPC's naming document has them", async () => {
  for (const [address, socket] of Object.entries({
    "[::1]:7": { host: "::1", port: 7 },
    "dns:7": { host: "dns", port: 7 },
    "dns:sim:7": { host: "sim", port: 7 },
    "dns:///sim": { host: "sim", port: 443 },
    "dns:///[::1]:7": { host: "::1", port: 7 },
    "unix:a/b": { path: "a/b" },
    "unix:/a/b": { path: "/a/b" },
    "unix:///a/b": { path: "/a/b" },
  })) {
    assert.deepEqual(parseAddress(address).socket, socket);
  }
  const client = connect(` dns:///${PORTS.gRPC}\n`);
  assert.ok((await client.listEnvironments("CartPole-v1")).has("CartPole-v1"));
  await client.close();
});

test("no error or printout shows a secret", async () => {
  const shown = [];
  for (const address of Object.values(PORTS)) {
    for (const refused of [
      () => connect(address, { token: "open-sesame\nand more" }),
      () => connect(address, { token: "open-sesame\u2019" }),
      () => connect(address.replace("127.", "me:open-sesame@127.")),
    ]) {
      assert.throws(refused, (error) => shown.push(error) && error instanceof InvalidRequest);
    }
    const client = connect(address, { token: "open-sesame" });
    const session = await client.createSession("CartPole-v1");
    shown.push(client, session, JSON.stringify(client), await session.step([0]).catch((e) => e));
    await client.close();
  }
  assert.doesNotMatch(inspect(shown, { depth: null, showHidden: true }), /sesame/);
});

test("messages arrive whole however the stream is cut into chunks", async (t) => {
  const bytes = Buffer.from([0, 0, 0, 0, 2, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 9]);
  const server = createServer(async (request, response) => {
    const size = Number(request.url.slice(1));
    response.setHeader("content-type", "application/grpc");
    response.addTrailers({ "grpc-status": "3", "grpc-message": "100%25 %C3%A9" });
    for (let start = 0; start < bytes.length; start += size) {
      await new Promise((resolve) => response.write(bytes.subarray(start, start + size), resolve));
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const connection = new GrpcConnection({
    address: parseAddress(`127.0.0.1:${server.address().port}`),
  });
  t.after(() => {
    connection.close();
    server.close();
  });
  for (let size = 1; size <= bytes.length; size++) {
    const messages = [];
    const status = await new Promise((resolve) =>
      connection.open(`/${size}`, (message) => messages.push([...message]), resolve),
    );
    assert.deepEqual(messages, [[7, 8], [], [9]]);
    assert.deepEqual([status.code, status.message], [3, "100% é"]);
  }
});
