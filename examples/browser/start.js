// Starts a Tickwire server and serves this example. Usage: node start.js [PORT]
import { spawn } from "node:child_process";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { context } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
let webUrl;

const bundler = await context({
  absWorkingDir: here,
  entryPoints: ["page/main.js"],
  outfile: "page/bundle.js",
  bundle: true,
  format: "esm",
  plugins: [
    {
      name: "server address",
      setup: (build) =>
        build.onLoad({ filter: /page.address\.js$/ }, async () => ({
          contents: `export default ${JSON.stringify(await webUrl)}`,
        })),
    },
  ],
  write: false,
});
// The port is the same each time if it can be, since a saved model belongs to the page's origin.
const { port } = await bundler.serve({
  servedir: "page",
  host: "127.0.0.1",
  port: process.argv[2] === undefined ? undefined : Number(process.argv[2]),
});
const origin = `http://127.0.0.1:${port}`;
webUrl = startServer(origin);
await webUrl;
console.log(`open ${origin}`);

async function startServer(origin) {
  // The operator's TICKWIRE_* settings, such as a token, are for other servers.
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith("TICKWIRE_")),
  );
  env.PATH += delimiter + join(here, "../../.venv/bin");
  const flags = ["--port", "0", "--workers", "1", "--web-port", "0", "--web-origin", origin];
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
    if (line.startsWith("web on ")) return line.slice("web on ".length);
  }
  return new Promise(() => {}); // The server has failed and said why; its exit ends this too.
}
