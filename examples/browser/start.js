// Starts a Tickwire server and serves this example. Usage: node start.js [PORT]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream";
import { fileURLToPath } from "node:url";
import { context, stop } from "esbuild";

// The port is the same each time if it can be, since a saved model belongs to the page's origin.
const USUAL_PORTS = [8000, 8001, 8002, 8003, 8004, 8005, 8006, 8007, 8008, 8009, 0];
const here = fileURLToPath(new URL(".", import.meta.url));

// The page and its calls share one origin. So an open page still works after this program has
// started again with another server, and under any name for this machine.
const front = createServer(async (incoming, outgoing) => {
  const { url: path, method, headers } = incoming;
  const port = await (path.startsWith("/tickwire.v1.") ? webPort : filesPort);
  const passed = request({ host: "127.0.0.1", port, path, method, headers }, (reply) =>
    pipeline(reply, outgoing.writeHead(reply.statusCode, reply.headers), () => {}),
  );
  incoming.pipe(passed).on("error", () => outgoing.destroy());
});
const pagePort = await listen(process.argv[2] ? [Number(process.argv[2])] : USUAL_PORTS);
const [webPort, filesPort] = [startServer(), serveFiles()];
await Promise.all([webPort, filesPort]);
console.log(`open http://127.0.0.1:${pagePort}`);

async function listen([port, ...others]) {
  try {
    await once(front.listen(port, "127.0.0.1"), "listening");
    return front.address().port;
  } catch (error) {
    if (others.length) return listen(others);
    console.error(`cannot serve the page (${error.message}); give another port`);
    process.exit(1);
  }
}

async function serveFiles() {
  // esbuild does not always notice that this program has ended.
  process.on("exit", stop);
  const bundler = await context({
    absWorkingDir: here,
    entryPoints: ["page/main.js"],
    outfile: "page/bundle.js",
    bundle: true,
    format: "esm",
    write: false,
  });
  return (await bundler.serve({ servedir: "page", host: "127.0.0.1", port: 0 })).port;
}

async function startServer() {
  // The operator's TICKWIRE_* settings, such as a token, are for other servers.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("TICKWIRE_")),
  );
  env.PATH += delimiter + join(here, "../../.venv/bin");
  const flags = ["--port", "0", "--workers", "1", "--web-port", "0"];
  const server = spawn("tickwire", ["serve", ...flags], {
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  server.on("error", (error) => {
    console.error(`cannot run tickwire (${error.message}); run \`make browser\` in the checkout`);
    process.exit(1);
  });
  server.on("exit", (status) => process.exit(status ?? 1));
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => server.kill());

  for await (const line of createInterface(server.stdout)) {
    if (line.startsWith("web on ")) return new URL(line.slice("web on ".length)).port;
  }
  return new Promise(() => {}); // The server has failed and said why; its exit ends this too.
}
