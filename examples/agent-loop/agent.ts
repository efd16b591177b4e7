// An agent loop under Authority. Each line of standard input stands for a tool call
// by the model, and each line printed for the result that the model is given:
//
//   echo '{"tool":"bash","input":{"command":"git status"}}' | node agent.ts
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

type Input = Record<string, string>;
type Call = { tool: string; input: Input };

// The tools have the names and arguments that the policy knows.
const tools = new Map<string, (input: Input) => string>([
  ["read", ({ path = "" }) => readFileSync(path, "utf8")],
  ["bash", ({ command = "" }) => spawnSync("bash", ["-c", command], { encoding: "utf8" }).output.join("")],
]);

const session = `agent-${randomUUID()}`;

// Returns why a call must not run, or null. Anything but a clear allow is a refusal.
function refusal({ tool, input }: Call): string | null {
  // The model gives only the tool and its input: other keys, such as "root", sway the judgement.
  const shim = spawnSync("agent-shim", ["ask"], { input: JSON.stringify({ session, tool, input }), encoding: "utf8" });
  try {
    const decision: { result?: string; reason?: string } = JSON.parse(shim.stdout);
    return shim.status === 0 && decision.result === "allow" ? null : decision.reason || "Not allowed.";
  } catch (error) {
    return `Authority could not be asked: ${shim.error ?? error}`;
  }
}

function run(line: string): { output: string } | { error: string } {
  try {
    const call: Call = JSON.parse(line);
    const tool = tools.get(call.tool);
    if (!tool) return { error: `There is no tool ${call.tool}.` };
    const error = refusal(call);
    return error === null ? { output: tool(call.input) } : { error };
  } catch (error) {
    return { error: String(error) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(run(line)));
}
