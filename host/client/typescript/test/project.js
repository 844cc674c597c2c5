import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, URL } from "node:url";

/** A copy of the demo's Go project, for the length of a test. */
export async function project(t) {
  const root = await mkdtemp(join(tmpdir(), "client-"));
  t.after(() => rm(root, { recursive: true }));
  await cp(fileURLToPath(new URL("../../../../testdata/demo", import.meta.url)), root, { recursive: true });
  const read = (path) => readFile(join(root, path), "utf8");
  const replace = async (path, old, replacement) => writeFile(join(root, path), (await read(path)).replace(old, replacement));
  return { root, read, replace };
}

export const rename = { path: "stock/stock.go", line: 4, symbol: "shelves", new_name: "bins" };
