import { type ChildProcess, execFile, spawn as start } from "node:child_process"
import { existsSync, realpathSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import type { ExtensionAPI, ExtensionContext, ExtensionUIContext } from "@mariozechner/pi-coding-agent"
import { gate, type Payload, setup, tell } from "./shim.ts"

interface Grant {
  surface: string
  pattern: string
  exact?: boolean
}

interface Offer {
  type: "offer" | "settled"
  id: string
  session: string
  agent?: string
  machine?: string
  cwd?: string
  tool: string
  input?: Record<string, unknown>
  accesses: { surface: string; value: string; pattern: string; grants?: Grant[] }[]
  person_only?: boolean
}

interface Answer {
  answer: string
  reason?: string
  grants?: Grant[]
}

// Programs that pi starts get this session as their parent, so the hook needs the
// environment from before that. It is kept on the process, which outlives a /reload
// and may also hold subagents' sessions beside the main one.
const holder = process as { authorityEnv?: NodeJS.ProcessEnv; authorityMain?: { id: string; hasUI: boolean } | undefined }
const env = (holder.authorityEnv ??= { ...process.env })

/** A session without a screen, in the process of one that a person is using, is its subagent. */
function parentOf(ctx: ExtensionContext): string | undefined {
  return holder.authorityMain?.hasUI && !ctx.hasUI ? holder.authorityMain.id : undefined
}

/** pi has no agent names. Subagent extensions give one in a session entry or a tag of the system prompt. */
function agentOf(ctx: ExtensionContext, projectTexts: string[]): unknown {
  const entry = ctx.sessionManager.getEntries().findLast((e) => e.type === "custom" && e.customType === "active_agent")
  const prompt = projectTexts.reduce((rest, text) => rest.replace(text, ""), ctx.getSystemPrompt())
  return (entry as { data?: { name?: unknown } } | undefined)?.data?.name ?? /<active_agent\s+name=["']([^"']+)/i.exec(prompt)?.[1]
}

/** Spells out what a terminal would obey or hide. */
function visible(text: string): string {
  return text.replace(/(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`)
}

function describe(ask: Offer, own: string): string {
  const who = ask.session === own ? "" : `Subagent ${ask.agent || ask.session} on ${ask.machine ?? "this machine"}: `
  const call = ask.tool === "bash" ? String(ask.input?.command) : JSON.stringify(ask.input ?? {}, null, 2)
  const why = ask.accesses.map((a) => `${a.surface} asks for ${a.value} (rule ${a.pattern})`)
  const grants = suggested(ask).map((g) => `A grant covers ${g.surface}: ${g.pattern}`)
  return visible([`${who}Allow ${ask.tool} in ${ask.cwd ?? "."}?`, "", call, "", ...why, ...grants].join("\n"))
}

function suggested(ask: Offer): Grant[] {
  return ask.person_only ? [] : ask.accesses.flatMap((a) => a.grants ?? [])
}

const scopes: Record<string, string> = {
  "Allow and grant for this session": "session",
  "Allow and grant for this session's whole tree": "tree",
  "Allow and grant for this project": "project",
}

/** Puts an ask to the person. No answer means that it is to be shown again. */
async function choose(ui: ExtensionUIContext, ask: Offer, own: string, signal: AbortSignal): Promise<Answer | undefined> {
  const granting = suggested(ask).length > 0 ? [...Object.keys(scopes), "Edit the pattern, then grant"] : []
  const shown = Date.now()
  const choice = await ui.select(describe(ask, own), ["Allow once", ...granting, "Deny", "Deny with a reason"], { signal })
  if (process.stdin.isTTY && Date.now() - shown < 400) return undefined // that key was meant for something else
  switch (choice) {
    case "Allow once":
      return { answer: "allow" }
    case "Deny with a reason":
      return { answer: "deny", reason: (await ui.input("What should the model be told?", "", { signal })) ?? "" }
    case "Edit the pattern, then grant":
      return editGrants(ui, suggested(ask), signal)
    default:
      return { answer: scopes[choice ?? ""] ?? "deny" }
  }
}

async function editGrants(ui: ExtensionUIContext, offered: Grant[], signal: AbortSignal): Promise<Answer | undefined> {
  const grants: Grant[] = []
  for (const grant of offered) {
    const pattern = await ui.input(visible(`Pattern on ${grant.surface}; leave it empty to keep ${grant.pattern}`), "", { signal })
    if (pattern === undefined) return undefined
    grants.push(pattern.trim() === "" || pattern === grant.pattern ? grant : { surface: grant.surface, pattern })
  }
  const answer = scopes[(await ui.select("Where does the grant hold?", Object.keys(scopes), { signal })) ?? ""]
  return answer ? { answer, grants } : undefined
}

/** The session's terminal, which holds the operator's key. Subagents' asks reach it too. */
class Terminal {
  private child: ChildProcess | undefined
  private readonly open = new Map<string, AbortController>()
  private queue: Promise<void> = Promise.resolve()

  /** Resolves once the terminal is attached, or has failed to. */
  async attach(ui: ExtensionUIContext, session: string): Promise<void> {
    if (this.child || !setup.authority || setup.observe) return
    const child = start(setup.authority, ["attend", "--json", `--session=${session}`], { env, stdio: ["pipe", "pipe", "pipe"] })
    this.child = child
    const ended = () => this.child === child && this.detach()
    child.on("error", ended).on("exit", ended).stdin.on("error", ended)
    createInterface({ input: child.stdout }).on("line", (line) => {
      try {
        this.receive(ui, session, JSON.parse(line) as Offer)
      } catch {
        // An unreadable offer stays open for another terminal, or times out.
      }
    })
    // Its first words on standard error say that it is attached, or why not.
    await new Promise((done) => {
      child.on("error", done).on("exit", done).stderr.on("data", done)
      setTimeout(done, 5_000).unref()
    })
  }

  detach(): void {
    this.child?.kill()
    this.child = undefined
    for (const dialog of this.open.values()) dialog.abort()
    this.open.clear()
  }

  private receive(ui: ExtensionUIContext, session: string, ask: Offer): void {
    if (ask.type === "settled") {
      this.open.get(ask.id)?.abort()
      this.open.delete(ask.id)
    }
    if (ask.type !== "offer" || this.open.has(ask.id)) return
    const dialog = new AbortController()
    this.open.set(ask.id, dialog)
    // One at a time: pi would let a second dialog replace the one being read.
    this.queue = this.queue.then(async () => {
      let answer: Answer | undefined
      while (!answer && !dialog.signal.aborted) answer = await choose(ui, ask, session, dialog.signal)
      if (!dialog.signal.aborted) this.child?.stdin?.write(`${JSON.stringify({ id: ask.id, ...answer })}\n`)
    }).catch(() => {})
  }
}

/** pi's own package, whose manual the model is told to read. */
function hostDirs(): string[] {
  try {
    const dir = join(realpathSync(process.argv[1] ?? ""), "..", "..")
    return dir.endsWith("pi-coding-agent") && existsSync(join(dir, "docs")) ? [dir] : []
  } catch {
    return []
  }
}

export default function (pi: ExtensionAPI): void {
  const terminal = new Terminal()
  const prompted = new Set<string>()
  const dirs = hostDirs()
  let projectTexts: string[] = [] // a model can write these, so they choose no agent
  let confirming: Promise<unknown> = Promise.resolve()
  const about = (name: string, ctx: ExtensionContext, rest: object = {}): Payload => ({
    hook_event_name: name,
    ...rest,
    ctx: { cwd: ctx.cwd, hasUI: ctx.hasUI, sessionId: ctx.sessionManager.getSessionId(), parent: parentOf(ctx), hostDirs: dirs },
  })
  const attend = (ctx: ExtensionContext) => ctx.hasUI && terminal.attach(ctx.ui, ctx.sessionManager.getSessionId())

  pi.on("session_start", async (_, ctx) => {
    await tell(about("session_start", ctx), { env })
    holder.authorityMain ??= { id: ctx.sessionManager.getSessionId(), hasUI: ctx.hasUI }
    if (!setup.observe) process.env.AUTHORITY_PARENT_SESSION = holder.authorityMain.id
    await attend(ctx)
  })
  pi.on("input", async ({ text, source }, ctx) => void (await tell(about("input", ctx, { text, source }), { env })))
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    projectTexts = systemPromptOptions?.contextFiles?.map((file) => file.content) ?? []
  })
  pi.on("agent_end", async (_, ctx) => void (await tell(about("agent_end", ctx), { env })))
  pi.on("session_shutdown", async ({ reason }, ctx) => {
    terminal.detach()
    await tell(about("session_shutdown", ctx, { reason }), { env })
    if (holder.authorityMain?.id === ctx.sessionManager.getSessionId()) holder.authorityMain = undefined
  })

  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    const call = about("tool_call", ctx, { toolName, toolCallId, input, agent: agentOf(ctx, projectTexts), canRewrite: true })
    const { decision, reason = "", command } = await gate(call, { env, signal: ctx.signal })
    void attend(ctx) // again, if it has ended with its authority
    if (decision === "deny") return { block: true, reason }
    if (command) Object.assign(input, { command })
    if (decision !== "ask") return undefined
    const question = visible(`${JSON.stringify(input, null, 2)}\n\n${reason}`)
    const allowed = confirming.then(() => ctx.ui.confirm(`Allow ${toolName}?`, question))
    confirming = allowed.catch(() => {})
    if (!(await allowed)) return { block: true, reason: "The user refused this call." }
    prompted.add(toolCallId)
    return undefined
  })
  pi.on("tool_result", async ({ toolCallId }, ctx) => {
    if (prompted.delete(toolCallId)) await tell(about("tool_result", ctx, { toolCallId }), { env })
  })
  if (setup.observe) return

  // First among the messages, the notice keeps the prompt's prefix the same for the whole window.
  pi.on("context", async ({ messages }, ctx) => {
    const notice = await tell(about("context", ctx), { env })
    return notice ? { messages: [{ role: "user", content: notice, timestamp: 0 }, ...messages] } : undefined
  })

  // Only typed text runs a command: no tool submits a prompt, and extensions' messages skip commands.
  pi.registerCommand("yolo", {
    description: "Authority: on [DURATION], off or status",
    handler: async (text, ctx) => {
      const words = (text.trim().toLowerCase() || "status").split(/\s+/)
      if (!/^(on( \w\S*)?|off|status)$/.test(words.join(" "))) return ctx.ui.notify("Use /yolo on [DURATION], /yolo off or /yolo status.", "error")
      const args = ["yolo", ...words, `--session=${ctx.sessionManager.getSessionId()}`]
      await new Promise<void>((done) => execFile(setup.authority || "authority", args, { env }, (error, out, err) => {
        ctx.ui.notify(`${out}${err}`.trim() || String(error), error ? "error" : "info")
        done()
      }))
    },
  })
}
