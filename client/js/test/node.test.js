import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http2";
import { test } from "node:test";
import { connect, InvalidRequest } from "tickwire";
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
  for (const address of ["localhost", "127.0.0.1:99999", "grpc://127.0.0.1:1", ""]) {
    assert.throws(() => connect(address), InvalidRequest);
  }
  assert.throws(() => connect(PORTS.gRPC, { timeout: 0 }), /timeout=0/);
  assert.throws(() => connect(PORTS.web, { tls: true }), /https/);
});

test("messages arrive whole however the stream is cut into chunks", async (t) => {
  const bytes = Buffer.from([0, 0, 0, 0, 2, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 9]);
  const server = createServer(async (request, response) => {
    const size = Number(request.url.slice(1));
    response.addTrailers({ "grpc-status": "3", "grpc-message": "100%25 %C3%A9" });
    for (let start = 0; start < bytes.length; start += size) {
      await new Promise((resolve) => response.write(bytes.subarray(start, start + size), resolve));
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const connection = new GrpcConnection({ address: `127.0.0.1:${server.address().port}` });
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
    assert.deepEqual(status, { code: 3, message: "100% é" });
  }
});
