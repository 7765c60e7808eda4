// Written by `tracer-guard install`. It passes the host's events to tracer-guard, and does nothing where that is missing.
import { spawn } from "node:child_process";

/** @type {{ program: string, commands: Record<string, string> }} */
export const settings = JSON.parse("@SETTINGS@");

/**
 * @param {"start" | "before" | "after" | "stop"} event
 * @param {{ cwd: string } & Record<string, unknown>} payload
 * @returns {Promise<{ denial?: string, context?: string, goOn?: string, message?: string }>}
 */
export async function ask(event, payload) {
  try {
    const child = spawn("sh", ["-c", settings.commands[event]], { cwd: payload.cwd, stdio: ["pipe", "pipe", "ignore"] });
    child.on("error", () => {});
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(payload));
    let printed = "";
    for await (const text of child.stdout.setEncoding("utf8")) printed += text;
    const { hookSpecificOutput: inner, reason, systemMessage } = JSON.parse(printed || "{}");
    return { denial: inner?.permissionDecisionReason, context: inner?.additionalContext, goOn: reason, message: systemMessage };
  } catch {
    // The git hooks are still behind this one.
    return {};
  }
}
