import assert from "node:assert/strict";
import test from "node:test";

import { HoustonLsp } from "../dist/client.js";
import { project, rename } from "./project.js";

test("a whole turn", async (t) => {
  const { root, read, replace } = await project(t);
  const lsp = await HoustonLsp.start({ root, settings: { lspEnabled: true, checkTimeout: "2m" } });
  t.after(() => lsp.close());
  const turn = { session: "turn" };
  assert.equal((await lsp.listTools()).length, 10);

  const original = await read("stock/stock.go");
  await lsp.read("stock/stock.go", turn);
  await replace("stock/stock.go", "item string", "item string, count int");
  const report = await lsp.check([{ path: "stock/stock.go" }], turn);
  assert.deepEqual(report.problems.map((p) => [p.path, p.line]), [["order/order.go", 9]]);
  assert.equal((await lsp.outstanding(turn)).errors, 1);

  await replace("stock/stock.go", ", count int", "");
  assert.equal((await lsp.check([{ path: "stock/stock.go" }], turn)).text, "");
  assert.equal((await lsp.outstanding(turn)).status, "clean");

  const { plan } = await lsp.callTool("lsp_rename", rename, turn);
  assert.deepEqual(plan.files, [{ path: "stock/stock.go", decision: "ask" }]);
  assert.equal(await read("stock/stock.go"), original);
  await lsp.apply(plan.id);
  assert.equal(await read("stock/stock.go"), original.replace("var shelves", "var bins").replaceAll("shelves[", "bins["));
  await lsp.revert(plan.id);
  assert.equal(await read("stock/stock.go"), original);

  await assert.rejects(lsp.revert(plan.id), { kind: "stale" });
  const abort = new AbortController();
  const cancelled = lsp.doctor({ signal: abort.signal });
  abort.abort();
  await assert.rejects(cancelled, { kind: "cancelled" });
  assert.equal((await lsp.doctor()).servers.find((s) => s.id === "go").status, "found");

  await lsp.close();
  await assert.rejects(lsp.listTools(), { kind: "exited" });
});

test("a start that fails says why", async () => {
  await assert.rejects(HoustonLsp.start({ root: "/no/such/folder" }), /project root/);
  await assert.rejects(HoustonLsp.start({ settings: { maxServers: 0 } }), { kind: "invalid_settings" });
  await assert.rejects(HoustonLsp.start({ program: "/no/such/program" }), { code: "ENOENT" });
});
