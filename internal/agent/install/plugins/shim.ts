import { spawn } from "node:child_process"

interface Setup {
  /** The hook's command line. */
  hook: [string, ...string[]]
  /** The authority program, or "" if there was none. */
  authority: string
  observe: boolean
  /** When to give up on a hook that has outlived its own deadline. */
  timeoutMs: number
  /** How to remove this plugin. */
  removal: string
}

export declare const setup: Setup

export interface Verdict {
  decision?: "allow" | "deny" | "ask"
  reason?: string
  /** Leaving the host's sandbox was judged, and is allowed too. */
  sandbox?: boolean
  notice?: string
  /** It must run in the place of the call's own. Only a payload with `canRewrite` is answered so. */
  command?: string
}

export interface Payload {
  hook_event_name: string
  [key: string]: unknown
}

interface Options {
  signal?: AbortSignal | undefined
  env?: NodeJS.ProcessEnv
}

function runHook(payload: Payload, timeout: number, options: Options): Promise<Verdict> {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(payload)
    const [program, ...args] = setup.hook
    const child = spawn(program, args, { ...options, stdio: ["pipe", "pipe", "ignore"] })
    const timer = setTimeout(() => child.kill("SIGKILL"), timeout)
    let output = ""
    child.stdout.setEncoding("utf8").on("data", (text: string) => (output += text))
    child.stdin.on("error", () => {}) // a hook that ends early is known by its status
    child.on("error", (error) => {
      clearTimeout(timer)
      reject(error)
    })
    child.on("close", (status, signal) => {
      clearTimeout(timer)
      try {
        if (status !== 0) throw new Error(`it ended with ${signal ?? `status ${status}`}`)
        resolve({ ...(JSON.parse(output) as Verdict) })
      } catch (error) {
        reject(error)
      }
    })
    child.stdin.end(input)
  })
}

/** Asks about a tool call. Any failure is a denial, unless the plugin only observes. */
export async function gate(payload: Payload, options: Options = {}): Promise<Verdict> {
  try {
    const verdict = await runHook(payload, setup.timeoutMs, options)
    if (![undefined, "allow", "deny", "ask"].includes(verdict.decision)) throw new Error("its answer is unknown")
    return setup.observe ? {} : verdict
  } catch (error) {
    if (setup.observe) return {}
    if (options.signal?.aborted) return { decision: "deny", reason: "The call was cancelled." }
    const cause = error instanceof Error ? error.message : String(error)
    return { decision: "deny", reason: `The Authority hook ${setup.hook[0]} is missing or crashed (${cause}), so this call is blocked. ${setup.removal}` }
  }
}

let told: Promise<unknown> = Promise.resolve()

/** Tells of any other event, in order, and returns the yolo notice or "". It never fails. */
export function tell(payload: Payload, options: Options = {}): Promise<string> {
  const notice = told.then(() => runHook(payload, 40_000, options)).then((verdict) => verdict.notice ?? "", () => "")
  told = notice
  return notice
}
