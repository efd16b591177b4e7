// What the server sends. A text has had its hidden characters spelled out,
// unless it is said to be raw: those are for sending back, and never shown.

/**
 * @typedef {object} Frame Only the parts that have changed.
 * @property {string} now
 * @property {Standing} [standing]
 * @property {Queue} [queue]
 * @property {Card[]} [cards]
 * @property {Rights} [rights]
 *
 * @typedef {{name: string, role: "operator"|"auditor", for?: string, away?: string, problems?: string[], log: Progress, recent: Entry[]}} Standing
 * @typedef {{through: number, head: number, ready: boolean, reading: number, closings: number, problem?: string}} Progress
 * @typedef {{open: {id: string, here: boolean}[], ended: Record<string, Ending>}} Queue
 * @typedef {{resolution: string, words: string}} Ending
 * @typedef {{text: string, permanence: 0|1|2}} Effect It is not known to last, it may, or it does.
 * @typedef {{kind: "text"|"label"|"added"|"removed"|"kept"|"note", text: string}} Line
 * @typedef {{surface: string, pattern: string, exact?: boolean}} Pattern Raw.
 * @typedef {{id: string, answer: string, reason?: string, grants?: Pattern[], for?: string}} Choice
 *
 * @typedef {object} Card An open ask.
 * @property {string} id
 * @property {string} title
 * @property {string} summary
 * @property {string} asker
 * @property {string} who
 * @property {string} folder
 * @property {string} project
 * @property {Line[]} body
 * @property {Effect[]} [does]
 * @property {?string[]} why
 * @property {string[]} [warnings]
 * @property {string} expires_at
 * @property {{grant: Pattern, surface: string, pattern: string}[]} suggested
 *
 * @typedef {object} Session
 * @property {string} name Raw, as are parent and yolo.session.
 * @property {string} [parent]
 * @property {string} label
 * @property {string} agent
 * @property {string} host
 * @property {string} machine
 * @property {string} root
 * @property {boolean} idle
 * @property {number} calls
 * @property {string} [last_at]
 * @property {{armed: boolean, session?: string, expires_at: ?string, strikes: number, max_strikes: number, armed_by?: string, ended_by?: string, ended_at?: string}} yolo
 * @property {string} yolo_from
 *
 * @typedef {{id: string, covers: string, scope: string, session?: string, for: string, by: string, expires_at?: string}} Grant
 * @typedef {{sessions: Session[], grants: Grant[]}} Rights
 *
 * @typedef {{ref: string, label: string, agent: string, host: string, root: string, calls: number, ended_at: string}} Ended A session; ref is raw.
 * @typedef {{count: number, listed?: {text: string, note: string, times: number}[]}} Tallies
 *
 * @typedef {object} Summary What became of a session and its subagents.
 * @property {string} opened_at
 * @property {string} [ended_at]
 * @property {number} [exit_status]
 * @property {number} calls
 * @property {number} confined
 * @property {{cause: string, at: string}[]} [disarms]
 * @property {Tallies} held
 * @property {Tallies} denied
 * @property {Tallies} auto_approved
 * @property {{root: string, files: Tallies, commits: number}[]} [changes]
 * @property {string} [undo]
 * @property {string} [problem]
 *
 * @typedef {"allowed"|"yolo"|"approved"|"host"|"denied"} Outcome
 * @typedef {{confined?: boolean, checkpointed?: boolean, lasts?: boolean}} Safety
 * @typedef {Ending & Safety & {seq: number, id: string, at: string, outcome: Outcome, summary: string, session: string}} Entry
 * @typedef {{name: string, origin: string, surface: string, pattern: string, count: number}} Prompter
 *
 * @typedef {object} Result A chart, and one page of its decisions.
 * @property {number[]} edges The start of each bar, and the end of the last.
 * @property {number} in_range
 * @property {number} step_ms
 * @property {number[][]} bars For each, a count of each outcome.
 * @property {number[]} totals
 * @property {{session: string, others: number, from: string, to: string}[]} windows
 * @property {Prompter[]} prompters
 * @property {Entry[]} entries
 * @property {boolean} more
 *
 * @typedef {{label: string, text: string, at?: string}} Fact
 * @typedef {{surface: string, value: string, action: string, rule: string}} Access
 * @typedef {Entry & {title: string, body: Line[], does?: Effect[], facts: Fact[], accesses: Access[], more_accesses: number, steps: Fact[]}} Explanation
 */

export {};
