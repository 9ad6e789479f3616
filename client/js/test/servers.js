// tests/languages/test_js_client.py starts a real server and runs these files against it.
import { once } from "node:events";
import { createConnection, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export const PORTS = { gRPC: process.env.GRPC_ADDRESS, web: process.env.WEB_URL };
if (!PORTS.gRPC || !PORTS.web) throw new Error("run this with: pytest tests/languages");

/** Waits until `condition` holds. */
export async function eventually(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(20)) {
    if (Date.now() > deadline) throw new Error("the condition never came to hold");
  }
}

/**
 * A TCP relay to `address` that can lose the next request or reply, or every reply. `mute` cuts
 * its connections without a word to the client, and `divert` sends later ones to another port.
 */
export async function faultyRelay(address) {
  const [, scheme, host, port] = address.match(/^(http:\/\/)?(.+):(\d+)$/);
  const sockets = new Set();
  const relay = { lose: undefined, cuts: 0, cut, close, mute, divert };
  const muted = new Set();
  let diversion;

  function cut() {
    relay.cuts++;
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  }
  function mute() {
    for (const socket of sockets) muted.add(socket);
    for (const socket of sockets) if (socket.remotePort === Number(port)) socket.destroy();
  }
  function divert(otherPort) {
    diversion = otherPort;
  }
  function close() {
    server.close();
    cut();
  }
  function forward(from, to, kind) {
    sockets.add(from);
    from.setNoDelay().on("error", () => {});
    from.on("close", () => muted.has(from) || to.destroy());
    from.on("data", (bytes) => {
      if (muted.has(from) || (relay.lose === "every reply" && kind === "reply")) return;
      if (relay.lose !== kind) return void to.write(bytes);
      relay.lose = undefined;
      cut();
    });
  }

  const server = createServer((near) => {
    const far = createConnection(diversion ?? port, host);
    forward(near, far, "request");
    forward(far, near, "reply");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  relay.address = `${scheme ?? ""}127.0.0.1:${server.address().port}`;
  return relay;
}
