// Loads the unmodified pi-permission-system into a stand-in pi host. Commands are
// only ever passed to its permission gates; nothing here runs them.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";

const modules = path.join(import.meta.dirname, "node_modules");
const src = path.join(modules, "@gotgenes/pi-permission-system/src");
for (const k of Object.keys(process.env)) if (k.startsWith("PI_")) delete process.env[k];

// The bundle sits under node_modules, as an installed copy would.
const bundle = path.join(modules, "upstream-bundle/src/index.mjs");
buildSync({
  stdin: { resolveDir: src, loader: "ts", contents: `export { default as extension } from "./index";` },
  alias: { "#src": src }, bundle: true, format: "esm", platform: "node", outfile: bundle, logLevel: "error",
  external: ["@earendil-works/*", "zod", "web-tree-sitter", "tree-sitter-bash"],
});
const up = await import(pathToFileURL(bundle));

// A throw-away home with a global policy, and a project with one source file.
export function sandbox(policy) {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "upstream-")));
  const cwd = `${home}/project`, agentDir = `${home}/.pi/agent`;
  const files = { [`${agentDir}/extensions/pi-permission-system/config.json`]: policy, [`${cwd}/src/main.go`]: "", [`${cwd}/out/.keep`]: "" };
  for (const [file, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
  process.env.HOME = home;
  process.env.PI_CODING_AGENT_DIR = agentDir;
  process.chdir(cwd);
  return { cwd, agentDir, remove() { process.chdir(os.tmpdir()); fs.rmSync(home, { recursive: true }); } };
}

// One pi session. choose(options) plays the user; the default approves once.
export async function host(box, { tools, agent, id = "main", hasUI = true, sessionDir, choose = (o) => o[0] }) {
  const on = {};
  up.extension({
    on: (name, fn) => (on[name] = fn),
    registerCommand() {}, setActiveTools() {},
    events: { emit() {}, on: () => () => {} },
    getAllTools: () => tools.map((name) => ({ name })),
    getActiveTools: () => tools,
  });
  const entries = agent ? [{ type: "custom", customType: "active_agent", data: { name: agent } }] : [];
  const ctx = {
    cwd: box.cwd, hasUI, mode: "rpc",
    ui: { notify() {}, setStatus() {}, input: async () => "", select: async (_, options) => choose(options) },
    sessionManager: { getEntries: () => entries, getSessionId: () => id, getSessionDir: () => sessionDir ?? `${box.agentDir}/sessions` },
  };
  await on.session_start({ reason: "startup" }, ctx);
  await on.before_agent_start({ systemPrompt: "" }, ctx);
  return {
    call: (toolName, input) => on.tool_call({ toolName, toolCallId: "1", input }, ctx),
    close: () => on.session_shutdown(),
  };
}
