import { ask, settings } from "./bridge.mjs";
/** @param {{ client: any, directory: string }} host */
export const TracerGuard = async ({ client, directory }) => {
  /** @type {Map<string, string>} A subagent's session, and the one that started it. */
  const parents = new Map();
  /** @type {Map<string, ReturnType<typeof ask>>} */
  const starts = new Map();
  /** @type {Set<string>} */
  const sentBack = new Set();
  /** @type {Set<string>} */
  const aborted = new Set();
  /** @param {string} id */
  const who = (id) => ({ cwd: directory, session_id: parents.get(id) ?? id, agent_id: parents.has(id) ? id : undefined });
  /** @param {string} id */
  const start = (id) => {
    const started = starts.get(id) ?? ask("start", who(id));
    starts.set(id, started);
    return started;
  };
  /** @param {string} id */
  const stop = async (id) => {
    const { goOn, message } = await ask("stop", { ...who(id), stop_hook_active: sentBack.delete(id) });
    if (message) await client.tui.showToast({ body: { message, variant: "warning" } });
    if (!goOn) return;
    sentBack.add(id);
    await client.session.prompt({ path: { id }, body: { parts: [{ type: "text", text: goOn }] } });
  };
  return {
    /** @param {any} config */
    config: async (config) => {
      config.mcp = { "tracer-guard": { type: "local", command: [settings.program, "mcp"] }, ...config.mcp };
    },
    /** @type {(input: { sessionID?: string }, output: { system: string[] }) => Promise<void>} */
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const { context } = sessionID ? await start(sessionID) : {};
      if (context) output.system.push(context);
    },
    /** @type {(input: { tool: string, sessionID: string }, output: { args: unknown }) => Promise<void>} */
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      await start(sessionID);
      const { denial } = await ask("before", { ...who(sessionID), tool_name: tool, tool_input: args });
      if (denial) throw new Error(denial);
    },
    /** @type {(input: { tool: string, sessionID: string, args: unknown }, output: { output: string }) => Promise<void>} */
    "tool.execute.after": async ({ tool, sessionID, args }, output) => {
      const { context } = await ask("after", { ...who(sessionID), tool_name: tool, tool_input: args });
      if (context) output.output += `\n\n${context}`;
    },
    /** @param {{ event: { type: string, properties: any } }} input */
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID;
      if (type === "session.created" && properties.info.parentID) {
        parents.set(properties.info.id, parents.get(properties.info.parentID) ?? properties.info.parentID);
      } else if (type === "session.error" && properties.error?.name === "MessageAbortedError") {
        aborted.add(id);
      } else if (type === "session.idle" && !parents.has(id) && !aborted.delete(id)) {
        await stop(id);
      }
    },
  };
};
