import assert from "node:assert/strict";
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
