import assert from "node:assert/strict";
import { symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import test from "node:test";

import { HoustonAdapter } from "../dist/houston.js";
import { project, rename } from "./project.js";

const stock = "stock/stock.go";

test("Houston's loop, over two roots", async (t) => {
  const [first, second] = [await project(t), await project(t)];
  const roots = [first.root, second.root];
  const lsp = new HoustonAdapter({ settings: { checkTimeout: "2m", dependentsTimeout: "2m" } });
  t.after(() => lsp.stopAll());
  lsp.configure({ lspEnabled: true, lspServers: [{ id: "broken" }, null, { id: "fine", command: "none", extensions: ["zz"] }] });
  await lsp.refresh(roots);
  assert.ok(lsp.availableFor(roots) && lsp.covers("new.go", roots) && !lsp.covers("a.txt", roots));
  assert.deepEqual(lsp.statuses([first.root]).filter((server) => server.setting).map((server) => server.id), ["fine"]);
  assert.equal(lsp.blockedReason(), null);

  const edit = async (old, replacement) => {
    const captured = await lsp.captureBeforeWrite([{ rel: stock, abs: join(second.root, stock) }]);
    await second.replace(stock, old, replacement);
    return lsp.afterWrite(captured, roots);
  };
  assert.match(await edit("item string", "item string, count int"), new RegExp(`In ${second.root}:\n.*\norder/order.go:9`));
  assert.match(await edit(", count int", ""), /1 error fixed/);

  await lsp.noteRead(stock, roots);
  await first.replace(stock, "item string", "item int");
  assert.match(await lsp.noteShell(roots), /order\/order.go:9/);

  const tool = (await lsp.tools(roots)).find(({ schema }) => schema.name === "lsp_rename");
  const call = await tool.materialize({ ...rename, path: join(second.root, stock) }, roots);
  assert.ok(call.arguments.patch.includes(`*** Update File: ${join(second.root, stock)}`));
  await assert.rejects(tool.execute({ ...rename, symbol: "nothing" }, roots), /nothing/);

  lsp.killAll();
  assert.match(await edit("item string", "item int"), /order\/order.go:9/);
});

test("a program that can't start is told, and never thrown", async () => {
  const lsp = new HoustonAdapter({ program: "/no/such/houston-lsp" });
  assert.match(await lsp.afterWrite([{ path: "/a.go" }], ["/"]), /not checked/);
  lsp.configure({ lspEnabled: false });
  assert.equal(lsp.blockedReason(), "disabled");
});

/** An adapter on a copy of the demo, and a function that makes an edit as Houston's loop does. */
async function loop(t, settings = {}) {
  const made = await project(t);
  const lsp = new HoustonAdapter({ settings: { checkTimeout: "2m", dependentsTimeout: "2m", ...settings } });
  t.after(() => lsp.stopAll());
  const write = async (rel, change) => {
    const abs = join(made.root, rel);
    const captured = await lsp.captureBeforeWrite([{ rel, abs }]);
    await writeFile(abs, change(captured[0].before ?? ""));
    return lsp.afterWrite(captured, [made.root]);
  };
  const tool = async (name) => (await lsp.tools([made.root])).find(({ schema }) => schema.name === name);
  return { ...made, lsp, write, tool };
}

const wrong = '\nvar _ int = "text"\n';

test("a problem that moves is old, and a second copy is new", async (t) => {
  const { write } = await loop(t);
  assert.match(await write(stock, (text) => text + wrong), /1 new error/);
  assert.equal(await write(stock, (text) => text.replace("\n", "\n\n\n")), "");
  assert.match(await write(stock, (text) => text + wrong), /1 new error/);
});

test("a credential file is never checked or quoted, and a link does not lead out", async (t) => {
  const [{ root, write, tool }, outside] = [await loop(t), await project(t)];
  assert.doesNotMatch(await write(".env", () => "Reserve=made-up-secret\n"), /error|secret/);
  await symlink(join(outside.root, "order"), join(root, "linked"));
  const uses = await (await tool("lsp_references")).execute({ symbol: "Reserve" }, [root]);
  assert.match(uses, /order\/order.go:9/);
  assert.doesNotMatch(uses, /made-up-secret|linked/);
});

test("servers stay in step while checks are off", async (t) => {
  const { root, write, tool } = await loop(t, { diagnosticsOnSave: "off" });
  const definition = await tool("lsp_definition");
  await definition.execute({ symbol: "Reserve" }, [root]);
  assert.equal(await write(stock, (text) => text + wrong + "\nfunc Restock() {}\n"), "");
  assert.match(await definition.execute({ symbol: "Restock" }, [root]), /func Restock/);
});

test("a server that crashes releases each edit, with the cause", async (t) => {
  const { root, lsp, write } = await loop(t);
  await writeFile(join(root, "crash.sh"), "exit 3\n");
  lsp.configure({ lspServers: [{ id: "crashing", command: "sh", args: [join(root, "crash.sh")], extensions: ["zz"] }] });
  for (const text of ["one", "two", "three"]) {
    assert.match(await write("a.zz", () => text), /not checked.*status 3/);
  }
});

test("a rename's hunks tell identical lines apart, and leave CRLF to the reader", async (t) => {
  const { root, write, tool } = await loop(t);
  const twin = (name) => `func ${name}() int {\r\n\tcount := 1\r\n\treturn count\r\n}\r\n`;
  await write("stock/twins.go", () => `package stock\r\n\r\n${twin("First")}\r\n${twin("Second")}`);
  const call = await (await tool("lsp_rename")).materialize({ path: "stock/twins.go", line: 9, symbol: "count", new_name: "total" }, [root]);
  assert.match(call.arguments.patch, /\n func Second\(\) int \{\n-\tcount := 1\n-\treturn count\n\+\ttotal := 1\n/);
  assert.doesNotMatch(call.arguments.patch, /\r/);
});

test("a note on missing dependencies names three, and counts the rest", async (t) => {
  const { write } = await loop(t);
  const names = ["a", "b", "c", "d", "e"].map((name) => `example.com/absent/${name}`);
  const told = [
    await write("go.mod", (text) => text + names.map((name) => `require ${name} v1.0.0\n`).join("")),
    await write("stock/more.go", () => `package stock\n\n${names.map((name) => `import _ "${name}"\n`).join("")}`),
  ];
  assert.match(told.join(""), /absent\/a, \S+absent\/b, \S+absent\/c,? and 2 more/);
});
