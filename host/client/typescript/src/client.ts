import { spawn, type ChildProcessWithoutNullStreams } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import { PassThrough } from "node:stream";
import { CancellationTokenSource, createMessageConnection, ResponseError, type MessageConnection } from "vscode-jsonrpc/node.js";

import type { Change, ChangedFiles, Health, Report, Server, Settings, Tool, ToolResult, Written } from "./protocol.js";

export type * from "./protocol.js";

export interface StartOptions {
  /** The path of houston-lsp. By default it is that of this platform's package, or else on PATH. */
  program?: string;
  /** The project of calls that name none. */
  root?: string;
  /** Settings to use in place of the user's settings file. */
  settings?: Settings;
  env?: NodeJS.ProcessEnv;
}

export interface CallOptions {
  root?: string;
  /** More project folders. A path in one of them comes back absolute. */
  roots?: string[];
  /** A name for the conversation. */
  session?: string;
  signal?: AbortSignal;
}

export interface ReportOptions extends CallOptions {
  /** Report what is known after this time. The work goes on. */
  timeoutMs?: number;
}

export interface CheckOptions extends ReportOptions {
  /** Those that `changed` gave. */
  importers?: string[];
  /** A git revision that supplies the old texts. */
  since?: string;
  /** The session did not make the changes. */
  outside?: boolean;
  projectChecks?: boolean;
  explain?: boolean;
}

/** A call that failed. Its kind is one from docs/protocol.md, or "exited" if the process is gone. */
export class HoustonLspError extends Error {
  constructor(
    readonly kind: string,
    message: string,
  ) {
    super(message);
  }
}

function installedProgram(): string {
  const name = process.platform === "win32" ? "houston-lsp.exe" : "houston-lsp";
  try {
    const path = createRequire(import.meta.url).resolve(`houston-lsp-${process.platform}-${process.arch}/${name}`);
    return path.replace(/\.asar(?=[\\/])/, ".asar.unpacked"); // where Electron keeps programs
  } catch {
    return name;
  }
}

/** One `houston-lsp serve` process. Calls may overlap. */
export class HoustonLsp {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #connection: MessageConnection;
  readonly #exited: Promise<void>;
  #lastWords = "";

  static async start(options: StartOptions = {}): Promise<HoustonLsp> {
    const args = ["serve", ...(options.root ? ["--root", options.root] : []), ...(options.settings ? ["--config", devNull] : [])];
    const child = spawn(options.program ?? installedProgram(), args, { env: options.env });
    await once(child, "spawn");
    const client = new HoustonLsp(child);
    try {
      // Either call also proves that the process has started well.
      await (options.settings ? client.updateSettings(options.settings) : client.#call("servers/list", {}));
    } catch (error) {
      await client.close();
      throw error;
    }
    return client;
  }

  private constructor(child: ChildProcessWithoutNullStreams) {
    this.#child = child;
    child.stderr.on("data", (chunk: Buffer) => (this.#lastWords = (this.#lastWords + chunk.toString()).slice(-2000)));
    // A write that fails would be an unhandled rejection inside vscode-jsonrpc; the exit tells the story instead.
    child.stdin.on("error", () => undefined);
    const input = new PassThrough();
    input.on("data", (chunk: Buffer) => child.stdin.write(chunk));
    this.#connection = createMessageConnection(child.stdout, input);
    this.#connection.listen();
    this.#exited = once(child, "close").then(() => this.#connection.dispose());
  }

  /** The tools to offer the agent; none unless the project uses a language whose server is installed. */
  async listTools(options?: CallOptions): Promise<Tool[]> {
    return (await this.#call<{ tools: Tool[] }>("tools/list", {}, options)).tools;
  }

  callTool(name: string, args: Record<string, unknown>, options?: CallOptions): Promise<ToolResult> {
    return this.#call("tools/call", { name, arguments: args }, options);
  }

  /** Call this when the agent has read a file. */
  async read(path: string, options?: CallOptions): Promise<void> {
    await this.#call("files/read", { path }, options);
  }

  /** Call this after the agent has written files. */
  check(changes: Change[], options?: CheckOptions): Promise<Report> {
    return this.#call("edits/check", { changes }, options);
  }

  /** The files that anyone has changed since an earlier answer. Ask before a shell command, and again after it. */
  changed(cursor?: string, options?: CallOptions): Promise<ChangedFiles> {
    return this.#call("files/changed", { cursor }, options);
  }

  /** All the problems that some files and folders have now. */
  diagnostics(paths: string[], options?: ReportOptions): Promise<Report> {
    return this.#call("files/diagnostics", { paths }, options);
  }

  async servers(): Promise<Server[]> {
    return (await this.#call<{ servers: Server[] }>("servers/list", {})).servers;
  }

  /** Starts a file's server in the background. */
  async warm(path: string, options?: CallOptions): Promise<void> {
    await this.#call("servers/warm", { path }, options);
  }

  /** Stops the servers of a root. */
  async stopServers(options?: CallOptions): Promise<void> {
    await this.#call("servers/stop", {}, options);
  }

  /** What has been found for earlier edits since the last report. Call this after any tool that edits nothing. */
  late(options?: ReportOptions): Promise<Report> {
    return this.#call("edits/late", {}, options);
  }

  /** What the session's edits introduced and is still there. It first finishes every check that is owed. */
  outstanding(options?: ReportOptions): Promise<Report> {
    return this.#call("edits/outstanding", {}, options);
  }

  /** Calling this is the approval of a rename's plan. */
  apply(id: string, options?: CallOptions): Promise<Written> {
    return this.#call("patch/apply", { id }, options);
  }

  revert(id: string, options?: CallOptions): Promise<Written> {
    return this.#call("patch/revert", { id }, options);
  }

  doctor(options?: CallOptions): Promise<Health> {
    return this.#call("doctor", {}, options);
  }

  /** Replaces all the settings. */
  async updateSettings(settings: Settings): Promise<void> {
    await this.#call("settings/update", { settings });
  }

  /** Settles when the process has ended, for whatever reason. */
  get exited(): Promise<void> {
    return this.#exited;
  }

  /** Ends the process at once. Its servers end with it. */
  kill(): void {
    this.#child.kill("SIGKILL");
  }

  /** Stops the process and its servers. */
  close(): Promise<void> {
    this.#child.stdin.end();
    return this.#exited;
  }

  async #call<Result>(method: string, params: object, { signal, ...scope }: CallOptions = {}): Promise<Result> {
    if (signal?.aborted) {
      throw new HoustonLspError("cancelled", "the call was cancelled");
    }
    const source = new CancellationTokenSource();
    const cancel = (): void => source.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      return await this.#connection.sendRequest<Result>(method, { ...scope, ...params }, source.token);
    } catch (error) {
      const kind: unknown = error instanceof ResponseError ? error.data?.kind : undefined;
      if (typeof kind === "string") {
        throw new HoustonLspError(kind, (error as Error).message);
      }
      throw new HoustonLspError("exited", this.#lastWords.trim() || "houston-lsp has exited");
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }
}
