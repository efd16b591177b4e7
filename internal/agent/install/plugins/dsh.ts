import type { Context } from "@deepseek-ai/cordis"
import type { Agent } from "@deepseek-ai/dsh-agent"
import type {} from "@deepseek-ai/dsh-system-prompt"
import type {} from "@deepseek-ai/dsh-tools"
import type {} from "@deepseek-ai/dsh-user-approval"
import { gate, type Payload, setup, tell } from "./shim.ts"

export const name = "authority"

export function apply(ctx: Context): void {
  const live = new Set<Agent>()
  const prompted = new Set<string>()
  const unsandboxed = new Set<string>()
  const key = (call: { agent?: Agent; callId?: string }): string => `${call.agent?.session.header.id} ${call.callId}`
  const about = (event: string, agent: Agent | undefined, rest: object = {}): Payload => ({
    hook_event_name: event,
    ...rest,
    session: { cwd: process.cwd(), ...agent?.session.header },
  })

  // First in line, because a listener that does not call next() skips all after it.
  ctx.on("tools/pre-execute", async (exec, next) => {
    const hasUI = ctx.get("apiProxy") !== undefined // what puts approval requests to a person
    const call = { name: exec.name, callId: exec.callId, arguments: exec.arguments, hasUI }
    const { decision, reason = "", sandbox } = await gate(about("tools/pre-execute", exec.agent, call), { signal: exec.signal })
    if (decision === "deny") return { kind: "deny", reason }
    const others = await next()
    if (sandbox) unsandboxed.add(key(exec))
    if (decision !== "ask" || others.kind === "deny") return others
    prompted.add(key(exec))
    return { kind: "ask", reason }
  }, { prepend: true })

  ctx.on("approval/request", async (request, next) => {
    if (request.reason?.startsWith("escalate sandbox") && unsandboxed.delete(key(request))) return "allowed-once"
    const outcome = await next()
    if (outcome === "allowed-once" && prompted.delete(key(request))) {
      void tell(about("tools/result", request.agent, { callId: request.callId }))
    }
    return outcome
  }, { prepend: true })
  ctx.on("tools/result", (exec) => {
    prompted.delete(key(exec))
    unsandboxed.delete(key(exec))
  })

  ctx.on("system-prompt/assemble", async (_, { agent }, next) => {
    const assembly = await next()
    const text = agent && !setup.observe && (await tell(about("system-prompt/assemble", agent)))
    return text ? { ...assembly, contexts: [...assembly.contexts, { name, text }] } : assembly
  })

  const close = (agent: Agent) => live.delete(agent) && tell(about("agent/disposed", agent))
  ctx.on("agent/session-start", ({ agent }) => {
    live.add(agent)
    void tell(about("agent/session-start", agent))
  })
  ctx.on("agent/inbox/inserted", ({ agent, message }) => {
    if (message.source.kind === "user") void tell(about("agent/inbox/inserted", agent, { parts: message.content.filter((part) => part.type === "text") }))
  })
  ctx.on("agent/status", ({ agent, status }) => {
    if (status === "idle") void tell(about("agent/status", agent, { status }))
  })
  ctx.on("agent/disposed", ({ agent }) => void close(agent))
  ctx.effect(() => async () => void (await Promise.all([...live].reverse().map(close))))
}
