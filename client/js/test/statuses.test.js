// What the client makes of each status, from servers that answer nothing else.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import * as http from "node:http";
import * as http2 from "node:http2";
import { test } from "node:test";
import { create, toBinary } from "@bufbuild/protobuf";
import * as tickwire from "tickwire";
import { PlayResponseSchema, Reason } from "tickwire/v1/simulation_service_pb";

const { connect, ...ERRORS } = tickwire;
const TABLES = JSON.parse(
  readFileSync(new URL("../../../proto/conformance.json", import.meta.url)),
);
const PORTS = {
  gRPC: { module: http2, scheme: "", type: "application/grpc" },
  web: { module: http, scheme: "http://", type: "application/grpc-web+proto" },
};

/** A client of a server whose every answer is `stub.answer(response)`. */
async function stubbed(t, { module, scheme }) {
  const stub = { requests: 0 };
  const server = module.createServer((request, response) => {
    stub.requests++;
    request.resume();
    stub.answer(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  stub.client = connect(`${scheme}127.0.0.1:${server.address().port}`);
  t.after(() => stub.client.close().then(() => server.close()));
  return stub;
}

function framed(bytes, flag = 0) {
  return Buffer.from([flag, 0, 0, 0, bytes.length, ...bytes]);
}

function isError(name, code, message) {
  return (error) => {
    assert.equal(error.constructor, ERRORS[name]);
    assert.deepEqual([error.name, error.code], [name, code]);
    assert.match(error.message, message);
    return true;
  };
}

for (const [name, port] of Object.entries(PORTS)) {
  test(`each status on the ${name} port gives the table's error`, async (t) => {
    const stub = await stubbed(t, port);
    for (const { code, reason = "", error } of TABLES.errors) {
      const status = { "grpc-status": code, "grpc-message": "a+b%20c", "tickwire-reason": reason };
      const trailers = Object.entries(status).map((field) => `${field.join(": ")}\r\n`);
      const inHeaders = (response) => response.writeHead(200, status).end();
      const inTrailers = (response) => {
        response.writeHead(200, { "content-type": port.type }).addTrailers(status);
        response.end(name === "web" ? framed(Buffer.from(trailers.join("")), 0x80) : "");
      };
      for (stub.answer of [inHeaders, inTrailers]) {
        await assert.rejects(stub.client.listSessions(), isError(error, code, /a\+b c/));
      }
    }
  });

  test(`each HTTP status on the ${name} port is mapped and shown at once`, async (t) => {
    const stub = await stubbed(t, port);
    for (const { http: status, code } of TABLES.httpStatuses) {
      stub.answer = (response) => response.writeHead(status).end("<html>no</html>");
      const { error } = TABLES.errors.find((row) => row.code === code);
      const expected = isError(error, code, new RegExp(`HTTP ${status}`));
      await assert.rejects(stub.client.listSessions(), expected);
      await assert.rejects(stub.client.createSession("CartPole-v1"), expected);
    }
    assert.equal(stub.requests, 2 * TABLES.httpStatuses.length);
  });

  test(`a status on the ${name} port may be malformed`, async (t) => {
    const stub = await stubbed(t, port);
    for (const [code, message, expected] of [
      [3, "100% \xff %ff caf%C3%A9", isError("InvalidRequest", 3, /^100% .* café$/)],
      ["three", "what", isError("TickwireError", 2, /what/)],
      [99, "what", isError("TickwireError", 2, /what/)],
    ]) {
      stub.answer = (response) =>
        response.writeHead(200, { "grpc-status": code, "grpc-message": message }).end();
      await assert.rejects(stub.client.listSessions(), expected);
    }
  });
}

test("each failure on a Play stream gives the table's error", async (t) => {
  const stub = await stubbed(t, PORTS.gRPC);
  for (const { code, reason, error } of TABLES.errors) {
    const value = { code, message: "why", reason: reason && Reason.SERVER_FULL };
    const reply = create(PlayResponseSchema, { tag: 1n, response: { case: "failure", value } });
    stub.answer = (response) =>
      response
        .writeHead(200, { "content-type": "application/grpc" })
        .write(framed(toBinary(PlayResponseSchema, reply)));
    await assert.rejects(stub.client.createSession("CartPole-v1"), isError(error, code, /why/));
  }
});

test("a reply that is compressed, malformed or not gRPC is an error that says so", async (t) => {
  const stub = await stubbed(t, PORTS.gRPC);
  for (const [type, body, expected] of [
    ["application/grpc", framed([], 1), isError("TickwireError", 13, /compressed/)],
    ["application/grpc", framed([0xff]), isError("TickwireError", 13, /cannot be read/)],
    ["text/html", "<html>", isError("TickwireError", 2, /text\/html, not gRPC/)],
  ]) {
    stub.answer = (response) => response.writeHead(200, { "content-type": type }).end(body);
    await assert.rejects(stub.client.listSessions(), expected);
    await assert.rejects(stub.client.createSession("CartPole-v1"), expected);
  }
});
