// The shapes that Houston's loop calls, on top of the client.

import { readFile } from "node:fs/promises";
import { extname, join } from "node:path";

import type { CallOptions, Change, Health, HoustonLsp, Report, ServerEntry, ServerHealth, Settings, StartOptions, Tool, ToolResult } from "./client.js";
import { Supervisor } from "./supervisor.js";

export interface AdapterOptions extends StartOptions {
  /** Set this if you call `endTurn`. The project's own checks are off otherwise, since nothing would hear them. */
  endsTurns?: boolean;
  session?: string;
  /** Whether the sandbox for shell commands lacks Git Bash, as it may on Windows. */
  needsGitBash?: () => boolean;
}

export interface WriteTarget {
  rel: string;
  abs: string;
  deleted?: boolean;
}

export interface HoustonTool {
  kind: "read" | "write";
  schema: { name: string; description: string; parameters: Record<string, unknown> };
  summarize(args: Record<string, unknown>): string;
  execute(args: Record<string, unknown>, roots: string[], signal?: AbortSignal): Promise<string>;
  /** Of a write tool: the call of Houston's own `apply_patch` that carries out its plan. */
  materialize?(args: Record<string, unknown>, roots: string[], signal?: AbortSignal): Promise<{ name: string; arguments: { patch: string }; note: string }>;
}

export class HoustonAdapter {
  readonly #supervisor: Supervisor;
  readonly #options: AdapterOptions;
  #settings: Settings = {};

  // By root. The synchronous calls answer from these, and `refresh` fills them.
  readonly #health = new Map<string, Health>();
  readonly #examining = new Map<string, Promise<void>>();
  readonly #cursors = new Map<string, string>();

  constructor(options: AdapterOptions = {}) {
    this.#options = options;
    this.#supervisor = new Supervisor(options);
    this.configure({});
  }

  /** A malformed entry is dropped, and the others stand. */
  configure({ lspEnabled, lspServers }: { lspEnabled?: Settings["lspEnabled"]; lspServers?: unknown }): void {
    const entries = Array.isArray(lspServers) ? lspServers.filter(isEntry) : [];
    this.#settings = {
      projectChecks: this.#options.endsTurns ?? false,
      ...this.#options.settings,
      ...(lspEnabled === undefined ? {} : { lspEnabled }),
      lspServers: entries.filter((entry, i) => entries.findIndex((other) => other.id === entry.id) === i),
    };
    this.#supervisor.configure(this.#settings);
    this.#health.clear();
    this.#examining.clear();
  }

  /** Learns what the synchronous calls answer. They begin this by themselves, so await it only to have their first answers right. */
  async refresh(roots: string[]): Promise<void> {
    await Promise.all(roots.map((root) => this.#examine(root)));
  }

  #examine(root: string): Promise<void> {
    const examining =
      this.#examining.get(root) ??
      this.#quietly(async (client) => {
        const health = await client.doctor({ root });
        await this.#changesIn(client, root);
        if (this.#examining.get(root) === examining) {
          this.#health.set(root, health);
        }
      });
    this.#examining.set(root, examining);
    return examining;
  }

  #known(roots: string[]): Health[] {
    void this.refresh(roots);
    return roots.flatMap((root) => this.#health.get(root) ?? []);
  }

  statuses(roots: string[]): ServerHealth[] {
    return this.#known(roots).flatMap((health) => health.servers);
  }

  availableFor(roots: string[]): boolean {
    return this.#known(roots).some((health) => health.enabled && health.servers.some((server) => server.inUse && server.status === "found"));
  }

  covers(path: string, roots: string[]): boolean {
    const extension = extname(path).toLowerCase();
    return this.#known(roots).some((health) => health.files.some((kind) => kind.extension === extension && kind.checkedBy !== ""));
  }

  blockedReason(): "disabled" | "unsandboxed" | "needs-git-bash" | null {
    if (this.#settings.lspEnabled === false || this.#settings.lspEnabled === "never") {
      return "disabled";
    }
    if ([...this.#health.values()].every((health) => health.enabled)) {
      return null;
    }
    return this.#options.needsGitBash?.() ? "needs-git-bash" : "unsandboxed";
  }

  /** Keeps the old texts. Pass the result to `afterWrite`. */
  captureBeforeWrite(targets: WriteTarget[]): Promise<Change[]> {
    return Promise.all(
      targets.map(async ({ abs }) => {
        try {
          return { path: abs, before: await readFile(abs, "utf8") };
        } catch (error) {
          return (error as NodeJS.ErrnoException).code === "ENOENT" ? { path: abs, before: null } : { path: abs };
        }
      }),
    );
  }

  /** What to append to the tool's result. It never throws. */
  afterWrite(captured: Change[], roots: string[], signal?: AbortSignal): Promise<string> {
    return this.#tell(async (client) => {
      const report = await client.check(captured, this.#scope(roots, signal));
      await Promise.all(roots.map((root) => this.#changesIn(client, root))); // so that the next command is not blamed for these
      return report;
    });
  }

  /** What the last shell command broke, to append to its result. */
  noteShell(roots: string[]): Promise<string> {
    return this.#tell(async (client) => {
      const found = await Promise.all(roots.map((root) => this.#changesIn(client, root)));
      const changes = found.flatMap(({ paths }) => paths.map((path) => ({ path })));
      const importers = found.flatMap((files) => files.importers);
      const scope = this.#scope(roots);
      return changes.length + importers.length > 0 ? client.check(changes, { ...scope, importers }) : client.late(scope);
    });
  }

  /** What the turn has left broken, by the project's own checks too. */
  endTurn(roots: string[], signal?: AbortSignal): Promise<string> {
    return this.#tell((client) => client.outstanding(this.#scope(roots, signal)));
  }

  /** Warms a running server, and never starts one. */
  noteRead(path: string, roots: string[]): Promise<void> {
    return this.#quietly((client) => client.read(path, this.#scope(roots)));
  }

  /** For a write that is not checked. Servers follow the disk by themselves; this makes the new text the next edit's old one. */
  noteWrite(path: string, roots: string[]): Promise<void> {
    return this.noteRead(path, roots);
  }

  async tools(roots: string[]): Promise<HoustonTool[]> {
    const client = await this.#supervisor.client();
    const lists = await Promise.all(roots.map((root) => client.listTools({ root })));
    return (lists.find((list) => list.length > 0) ?? []).map((tool) => this.#tool(tool));
  }

  #tool({ name, description, inputSchema, readOnly }: Tool): HoustonTool {
    const call = async (args: Record<string, unknown>, roots: string[], signal?: AbortSignal): Promise<ToolResult> => {
      const result = await (await this.#supervisor.client()).callTool(name, args, this.#scope(roots, signal));
      if (result.isError) {
        throw new Error(result.text);
      }
      return result;
    };
    const tool: HoustonTool = {
      kind: readOnly ? "read" : "write",
      schema: { name, description, parameters: inputSchema },
      summarize: (args) => [name, args.symbol ?? args.query ?? args.path].filter((part) => typeof part === "string").join(" "),
      execute: async (args, roots, signal) => (await call(args, roots, signal)).text,
    };
    if (!readOnly) {
      tool.materialize = async (args, roots, signal) => {
        const { plan, text } = await call(args, roots, signal);
        if (!plan) {
          throw new Error(text);
        }
        if (!plan.patch) {
          throw new Error("refused, because a patch can't move a file that is not text; move the folder by hand");
        }
        return { name: "apply_patch", arguments: { patch: plan.patch }, note: text };
      };
    }
    return tool;
  }

  stopForRoot(root: string): Promise<void> {
    this.#health.delete(root);
    this.#examining.delete(root);
    return this.#quietly((client) => client.stopServers({ root }));
  }

  stopAll(): Promise<void> {
    return this.#supervisor.close();
  }

  killAll(): void {
    this.#supervisor.kill();
  }

  #scope([root, ...roots]: string[], signal?: AbortSignal): CallOptions {
    return { root, roots, signal, session: this.#options.session };
  }

  async #changesIn(client: HoustonLsp, root: string): Promise<{ paths: string[]; importers: string[] }> {
    const files = await client.changed(this.#cursors.get(root), this.#scope([root]));
    this.#cursors.set(root, files.cursor);
    const absolute = (paths: string[] = []): string[] => paths.map((path) => join(root, path));
    return { paths: absolute(files.paths), importers: absolute(files.importers) };
  }

  /** A failure is told too, since the model would take silence for a clean edit. */
  async #tell(ask: (client: HoustonLsp) => Promise<Report>): Promise<string> {
    if (this.blockedReason() === "disabled") {
      return "";
    }
    try {
      const { text, progress } = await ask(await this.#supervisor.client());
      return [text, progress].flatMap((part) => (part ? `\n\n${part}` : [])).join("");
    } catch (error) {
      return `\n\n[diagnostics: not checked: ${(error as Error).message.split("\n")[0]}]`;
    }
  }

  #quietly(work: (client: HoustonLsp) => Promise<void>): Promise<void> {
    return this.#supervisor
      .client()
      .then(work)
      .catch(() => undefined);
  }
}

function isEntry(value: unknown): value is ServerEntry {
  const { id, command, extensions, args = [], rootMarkers = [], env = {} } = (value ?? {}) as Record<string, unknown>;
  const isName = (name: unknown): boolean => typeof name === "string" && name.trim() !== "";
  const areStrings = (list: unknown): list is string[] => Array.isArray(list) && list.every((item) => typeof item === "string");
  const hasExtensions = areStrings(extensions) && extensions.length > 0 && extensions.every(isName);
  return isName(id) && isName(command) && hasExtensions && areStrings(args) && areStrings(rootMarkers) && areStrings(Object.values(env ?? {}));
}
