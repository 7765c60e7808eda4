import { ask } from "./bridge.mjs";
/** @param {{ on: (name: string, handler: (event: any, context: any) => Promise<unknown>) => void }} amp */
export default function (amp) {
  /** @type {Set<string>} */
  const started = new Set();
  /** @type {Set<string>} */
  const sentBack = new Set();
  /** @param {any} event */
  const about = (event) => ({ cwd: process.cwd(), session_id: event.thread?.id, tool_name: event.tool, tool_input: event.input });
  amp.on("agent.start", async (event) => {
    if (started.has(event.thread?.id)) return {};
    started.add(event.thread?.id);
    const { context } = await ask("start", about(event));
    return context ? { message: { content: context } } : {};
  });
  amp.on("tool.call", async (event) => {
    const { denial } = await ask("before", about(event));
    return denial ? { action: "reject-and-continue", message: denial } : { action: "allow" };
  });
  amp.on("tool.result", async (event) => {
    const { context } = await ask("after", about(event));
    if (!context || event.status !== "done") return undefined;
    const output = typeof event.output === "string" ? event.output : JSON.stringify(event.output);
    return { status: "done", output: `${output}\n\n${context}` };
  });
  amp.on("agent.end", async (event, host) => {
    if (event.status === "cancelled") return undefined;
    const { goOn, message } = await ask("stop", { ...about(event), stop_hook_active: sentBack.delete(event.thread?.id) });
    if (message) await host.ui.notify(message);
    if (!goOn) return undefined;
    sentBack.add(event.thread?.id);
    return { action: "continue", userMessage: goOn };
  });
}
