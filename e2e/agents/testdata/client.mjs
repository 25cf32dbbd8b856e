// Uses Belay through the official TypeScript client, in an old and the newest
// revision of the protocol: node client.mjs PACKAGE_DIR (URL TOKEN | COMMAND ARGS…)
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const [dir, where, ...rest] = process.argv.slice(2);
const require = createRequire(dir + "/");
const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

for (const mode of ["legacy", { pin: "2026-07-28" }]) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  await client.connect(
    where.startsWith("http")
      ? new StreamableHTTPClientTransport(new URL(where), { requestInit: { headers: { Authorization: "Bearer " + rest[0] } } })
      : new StdioClientTransport({ command: where, args: rest, env: process.env }),
  );
  assert.match(client.getInstructions(), /Start with open/);
  const { tools } = await client.listTools();
  assert.ok(tools.some((tool) => tool.name === "file_read"));
  const read = await client.callTool({ name: "file_read", arguments: { path: process.env.NOTE } });
  assert.match(read.content[0].text, /^ok .*marmot/s);
  const wrong = await client.callTool({ name: "file_read", arguments: { pth: "x" } });
  assert.ok(wrong.isError);
  console.log(client.getNegotiatedProtocolVersion());
  await client.close();
}
