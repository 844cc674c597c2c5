// The results of `houston-lsp serve`, as docs/protocol.md describes them.

export interface Change {
  path: string;
  /** The old text, or null for a new file. Left out: the session's last read or check, else git's HEAD. */
  before?: string | null;
}

export interface Location {
  path: string;
  line: number;
  column: number;
}

export interface Problem extends Location {
  severity: "error" | "warning";
  code: string;
  source: string;
  message: string;
  /** The source line. */
  excerpt?: string;
  /** An earlier edit introduced it, and it was found after that edit's report. */
  late?: boolean;
}

export interface Report {
  status: "problems" | "unchecked" | "clean" | "skipped";
  /** Append this to the edit's tool result. It is empty when there is nothing to say. */
  text: string;
  complete: boolean;
  notices: string[];
  problems: Problem[];
  errors: number;
  warnings: number;
  unchecked: string[];
  /** How many files that may be affected have no verdict yet. */
  unreached: number;
  /** Files that may be affected, and that nothing here can check. */
  uncovered: { path: string; reason: string }[];
  /** The project's own checks that the edits concern. */
  checks: { id: string; command: string; state: "passed" | "failed" | "pending" | "unavailable"; reason?: string }[];
  /** With `explain`: why each file was checked. */
  explained?: { path: string; reason: string }[];
  reason?: string;
  /** Of the errors that the session has been told of, how many this edit cured, and how many stand. */
  fixed: number;
  remaining: number;
  /** Errors of the session that were hidden, and are not `fixed`. */
  silenced: { path: string; line: number; how: string }[];
  /** Those two numbers in one line, if this edit cured any. It is not in `text`. */
  progress?: string;
}

export interface ChangedFiles {
  paths: string[];
  cursor: string;
  /** False if the cursor was missing or unknown. */
  complete: boolean;
  importers?: string[];
}

export interface Server {
  project: string;
  id: string;
  name: string;
  root: string;
  state: string;
  idleSeconds: number;
  owed: number;
}

export interface Tool {
  name: string;
  description: string;
  inputSchema: Record<string, unknown>;
  readOnly: boolean;
}

export interface Plan {
  id: string;
  /** One apply_patch envelope. */
  patch: string;
  diff: string;
  files: { path: string; decision: "allow" | "ask" }[];
  /** What the rename would introduce. Show its text beside the diff. */
  check: Report;
}

export interface ToolResult {
  text: string;
  isError: boolean;
  kind?: string;
  complete: boolean;
  locations: Location[];
  notices: string[];
  plan?: Plan;
}

export interface Written {
  id: string;
  files: string[];
}

export interface ServerHealth {
  id: string;
  status: "found" | "absent" | "broken";
  inUse: boolean;
  name?: string;
  path?: string;
  version?: string;
  root?: string;
  coverage?: string;
  driver: string;
  setting: boolean;
  shadows: string[];
  searched: string[];
  missing: string[];
  problem?: string;
  fix?: string;
}

export interface Health {
  root: string;
  enabled: boolean;
  sandbox: { backend: string; confines: boolean; details: string[] };
  drivers: { path: string; languages: string[]; problem?: string }[];
  servers: ServerHealth[];
  checkers: ServerHealth[];
  files: { extension: string; count: number; checkedBy: string }[];
  faults: { subject: string; severity: "error" | "warning"; problem: string; fix: string }[];
}

export interface ServerEntry {
  id: string;
  command: string;
  extensions: string[];
  args?: string[];
  languageId?: string;
  rootMarkers?: string[];
  initializationOptions?: unknown;
  settings?: unknown;
  env?: Record<string, string>;
}

/** By language id: diagnostic codes to ignore, and options for its driver. */
export type Languages = Record<string, { ignore?: (string | number)[]; [option: string]: unknown }>;

export interface Settings {
  lspEnabled?: "auto" | "always" | "never" | boolean;
  diagnosticsOnSave?: "server" | "server-or-checker" | "server-and-checker" | "off" | boolean;
  lspServers?: ServerEntry[];
  languages?: Languages;
  /** By a glob on the root. */
  projects?: Record<string, { languages?: Languages }>;
  onStop?: "continue" | "notify";
  applyPatch?: { deny?: string[]; ask?: string[]; allow?: string[] };
  checkTimeout?: string;
  dependentsTimeout?: string;
  idleTimeout?: string;
  maxServers?: number;
  memoryLimit?: string;
  projectChecks?: boolean;
  sandboxRead?: string[];
  pluginDirs?: string[];
  sandboxCommand?: string[];
}
