// Written by `houston-lsp init`, which also updates and removes it.
import { spawn } from "node:child_process";

const command: string[] = ["houston-lsp", "hook"];

interface Call {
  tool: string;
  sessionID: string;
  callID: string;
  args?: unknown;
}

interface Answer {
  hookSpecificOutput?: { additionalContext?: string };
  reason?: string;
}

interface Context {
  directory: string;
  client: { session: { promptAsync(request: object): Promise<unknown> } };
}

interface Hooks {
  "tool.execute.before"(call: Call, given: { args: unknown }): Promise<void>;
  "tool.execute.after"(call: Call, result: { output?: string; content?: object[] }): Promise<void>;
  "chat.message"(message: { sessionID: string; agent?: string }): Promise<void>;
  event(message: { event: { type: string; properties: { sessionID?: string; info?: { id: string; parentID?: string } } } }): Promise<void>;
}

const concernsUs = /^(read|edit|write|apply_patch|bash|houston-lsp_.*)$/;

/** Never rejects: a hook must not fail the call. */
function hook(event: object): Promise<Answer> {
  return new Promise((resolve) => {
    const child = spawn(command[0], command.slice(1), { stdio: ["pipe", "pipe", "ignore"], timeout: 90_000 });
    let printed = "";
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => (printed += chunk));
    child.on("error", (error: NodeJS.ErrnoException) => {
      // A teammate may not have the program.
      resolve(error.code === "ENOENT" ? {} : { hookSpecificOutput: { additionalContext: `[diagnostics: not checked: ${error.message}]` } });
    });
    child.on("close", () => {
      try {
        resolve(JSON.parse(printed) as Answer);
      } catch {
        resolve({});
      }
    });
    child.stdin.on("error", () => undefined);
    child.stdin.end(JSON.stringify(event));
  });
}

export const HoustonLsp = ({ directory, client }: Context): Promise<Hooks> => {
  const inputs = new Map<string, unknown>();
  const sentBack = new Set<string>();
  const agents = new Map<string, string | undefined>();
  // A subagent's session, and one that the person has interrupted, must not be started again.
  const subagents = new Set<string>();
  const interrupted = new Set<string>();
  const about = (name: string, call: Call): object => ({
    hook_event_name: name,
    session_id: call.sessionID,
    cwd: directory,
    tool_name: call.tool,
    tool_use_id: call.callID,
    tool_input: inputs.get(call.callID),
  });
  return Promise.resolve({
    async "tool.execute.before"(call, given) {
      if (concernsUs.test(call.tool)) {
        inputs.set(call.callID, given.args);
        await hook(about("PreToolUse", call));
      }
    },
    async "tool.execute.after"(call, result) {
      if (!inputs.has(call.callID)) {
        return;
      }
      const text = (await hook(about("PostToolUse", call))).hookSpecificOutput?.additionalContext;
      inputs.delete(call.callID);
      if (text && result.content) {
        result.content.push({ type: "text", text });
      } else if (text) {
        result.output = `${result.output ?? ""}\n\n${text}`;
      }
    },
    "chat.message"({ sessionID, agent }) {
      agents.set(sessionID, agent);
      interrupted.delete(sessionID);
      return Promise.resolve();
    },
    async event({ event }) {
      const { sessionID: id, info } = event.properties;
      if (event.type === "session.created" && info?.parentID) {
        subagents.add(info.id);
      } else if (event.type === "session.error" && id) {
        interrupted.add(id);
      }
      if (event.type !== "session.idle" || !id || subagents.has(id) || interrupted.has(id)) {
        return;
      }
      const { reason } = await hook({ hook_event_name: "Stop", session_id: id, cwd: directory, stop_hook_active: sentBack.delete(id) });
      if (reason) {
        sentBack.add(id);
        await client.session.promptAsync({ path: { id }, body: { agent: agents.get(id), parts: [{ type: "text", text: reason }] } }).catch(() => undefined);
      }
    },
  });
};
