import type { Plugin } from "@opencode-ai/plugin"
import { gate, setup, tell } from "./shim.ts"

interface SessionInfo {
  id: string
  parentID?: string | undefined
  agent?: string | undefined
}

/** The plugin package's types do not have this event yet. */
interface PermissionAsked {
  type: "permission.asked"
  properties: { id: string; sessionID: string; permission: string; tool?: { callID: string } }
}

export const Authority: Plugin = async ({ client, directory }) => {
  const sessions = new Map<string, SessionInfo>()
  const allowed = new Set<string>()
  // OpenCode does not tell this hook of an interruption, and would still run a call that is
  // allowed after one. A session that goes idle withdraws its open asks.
  const turns = new Map<string, AbortController>()
  const hasUI = !process.argv.slice(2).includes("run")
  let mcpServers: string[] | undefined

  const remember = ({ id, parentID, agent }: SessionInfo): SessionInfo => {
    sessions.set(id, { id, parentID, agent })
    return { id, parentID, agent }
  }
  // A resumed session was created before this plugin was there to hear of it.
  const lookUp = async (id: string): Promise<SessionInfo> =>
    sessions.get(id) ?? remember((await client.session.get({ path: { id } }).catch(() => undefined))?.data ?? { id })
  const report = (name: string, info: SessionInfo) => tell({ hook_event_name: name, directory, sessionID: info.id, info })

  return {
    config: async (config) => {
      mcpServers = Object.keys(config.mcp ?? {})
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      allowed.delete(`${sessionID} ${callID}`)
      const turn = turns.get(sessionID) ?? new AbortController()
      turns.set(sessionID, turn)
      const info = await lookUp(sessionID)
      const hint = setTimeout(() => {
        const message = `${tool} waits for your answer: run \`authority attend\` in another terminal.`
        if (hasUI && !setup.observe) client.tui.showToast({ body: { title: "Authority", message, variant: "warning", duration: 15_000 } }).catch(() => {})
      }, 2_000)
      const call = { hook_event_name: "tool.execute.before", directory, tool, sessionID, callID, args, info, hasUI, mcpServers, canRewrite: true }
      const { decision, reason, command } = await gate(call, { signal: turn.signal })
      clearTimeout(hint)
      if (command) args.command = command
      if (decision === "allow") allowed.add(`${sessionID} ${callID}`)
      else if (decision) throw new Error(reason)
    },
    "tool.execute.after": async ({ sessionID, callID }) => {
      allowed.delete(`${sessionID} ${callID}`)
    },

    "chat.message": async ({ sessionID }, { parts }) => {
      const texts = parts.filter((part) => part.type === "text")
      await tell({ hook_event_name: "chat.message", directory, sessionID, info: await lookUp(sessionID), parts: texts })
    },

    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const notice = sessionID && !setup.observe && (await report("experimental.chat.system.transform", await lookUp(sessionID)))
      if (notice) system.push(notice)
    },

    event: async (input) => {
      const event = input.event as typeof input.event | PermissionAsked
      switch (event.type) {
        case "session.created":
          await report(event.type, remember(event.properties.info))
          break
        case "session.idle":
          turns.get(event.properties.sessionID)?.abort()
          turns.delete(event.properties.sessionID)
          await report(event.type, sessions.get(event.properties.sessionID) ?? { id: event.properties.sessionID })
          break
        case "session.deleted":
          sessions.delete(event.properties.info.id)
          await report(event.type, { id: event.properties.info.id })
          break
        case "permission.asked": {
          // What the authority has allowed needs no second prompt. A model stuck in a loop is another question.
          const { id, sessionID, permission, tool } = event.properties
          if (permission === "doom_loop" || !allowed.has(`${sessionID} ${tool?.callID}`)) break
          await client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: id }, body: { response: "once" } }).catch(() => {})
        }
      }
    },

    dispose: async () => {
      await Promise.all([...sessions.values()].reverse().map((info) => report("dispose", info)))
    },
  }
}
