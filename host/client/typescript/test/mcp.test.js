import assert from "node:assert/strict";
import { env } from "node:process";
import test from "node:test";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { project, rename } from "./project.js";

test("the official MCP client navigates, and approves a rename", async (t) => {
  const { root, read } = await project(t);
  const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
  const asked = [];
  client.setRequestHandler(ElicitRequestSchema, (request) => {
    asked.push(request.params.message);
    return { action: asked.length === 1 ? "decline" : "accept", content: { apply: true } };
  });
  await client.connect(new StdioClientTransport({ command: "houston-lsp", args: ["mcp", "--root", root], env }));
  t.after(() => client.close());
  const call = async (name, args) => (await client.callTool({ name, arguments: args }, undefined, { timeout: 120_000 })).content[0].text;

  assert.equal((await client.listTools()).tools.length, 11);
  assert.match(await call("lsp_definition", { path: "order/order.go", line: 9, symbol: "Reserve" }), /^stock\/stock.go:7:6/);
  assert.match(await call("lsp_check", { paths: ["order/order.go"] }), /could not compare/);

  assert.match(await call("lsp_rename", rename), /did not approve/);
  assert.match(await read("stock/stock.go"), /var shelves/);
  assert.match(await call("lsp_rename", rename), /Applied/);
  assert.match(await read("stock/stock.go"), /var bins/);
  assert.match(asked[1], /\+var bins/);
});
