// A session's subagents, jobs and goal: what they are doing, what they have printed, and ending them.
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { glimpse, passagesOf } from './events.mjs'

const LABEL_CHARACTERS = 1000
// More than is ever shown, so that a secret is masked whole before it is cut.
const OUTPUT_CHARACTERS = 4000
const RECENT_EVENTS = 40
const STOPPING_JOB_MS = 5000

/** DSH numbers its jobs afresh at each start, and a button may be older than that. @param {Job} job */
const lastingId = (job) => `${job.id}@${job.startedAt}`

export class Background {
  /** @type {Set<Agent>} */ subagents = new Set()
  /** The calls that wait for a job. DSH lists a foreground command among its jobs too. @type {Set<ToolCall>} */
  waitingCalls = new Set()
  /** The subagents that the user is ending. Their last word must not wake the agent. @type {Set<string>} */
  hushed = new Set()
  /** @type {Map<string, string>} */ #labels = new Map()
  /** Each subagent's tool call, while it runs. @type {Map<string, {tool: string, input: Record<string, string>}>} */
  #calls = new Map()
  /** For each command and subagent that the agent may yet hear of, whether the chat began it or the desk. @type {Map<string, boolean>} */
  #isChats = new Map()
  #reported = JSON.stringify({ subagents: [], commands: [], goals: 0 })

  /** @param {Context} ctx @param {import('./session.mjs').Session} session */
  constructor(ctx, session) {
    this.ctx = ctx
    this.session = session
  }

  #jobs() {
    return [this.session.agent, ...this.subagents].flatMap((agent) => this.ctx.jobs.list(agent.id)).filter((job) => job.owner)
  }

  #runningJobs() {
    return this.#jobs().filter((job) => ['running', 'stopping'].includes(job.status))
  }

  /** Between its rounds a goal has no turn, but is about to start one. */
  armedGoal() {
    const goal = this.ctx.get('goals')?.get(this.session.agent)
    return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
  }

  /** @param {Job} job */
  #outlivesTurn(job) {
    return job.owner === this.session.id && job.kind !== 'workflow'
  }

  /** @param {Job} job */
  #callFor(job) {
    const waits = (/** @type {ToolCall} */ { agent, arguments: given }) =>
      agent?.id === job.owner && (given?.command === job.label || given?.job_id === job.id)
    return [...this.waitingCalls].find(waits)
  }

  /** One that is resumed after a restart was named long ago. @param {Agent} child */
  #labelOf(child) {
    if (!this.#labels.has(child.id)) {
      const events = this.ctx.sessions.get(String(child.session.header.parentSession))?.snapshotEvents() ?? []
      const entry = events.findLast((event) => event.type === 'subagent/catalog' && event.data.childId === child.id)
      this.#labels.set(child.id, (entry?.type === 'subagent/catalog' && entry.data.label) || '')
    }
    return String(this.#labels.get(child.id)).slice(0, LABEL_CHARACTERS)
  }

  /** An event of the session's own log, or of a subagent's. @param {string} logId @param {LogEvent} event */
  follow(logId, { type, data }) {
    if (type === 'subagent/catalog') this.#labels.set(data.childId, data.label ?? '')
    else if (logId === this.session.id) return
    else if (type === 'tool/call') this.#calls.set(logId, { tool: data.name, input: glimpse(data.arguments) })
    else if (type === 'step/end') this.#calls.delete(logId)
    else return
    this.report()
  }

  /** @param {Agent} agent */
  forget(agent) {
    this.#calls.delete(agent.id)
    this.#labels.delete(agent.id)
    if (this.subagents.delete(agent)) this.report()
  }

  report() {
    if (!this.session.handle || this.session.closing) return
    const commands = this.#runningJobs()
      .filter((job) => this.#callFor(job)?.name !== 'bash')
      .map((job) => ({ id: lastingId(job), label: job.label.slice(0, LABEL_CHARACTERS), isOwn: this.#outlivesTurn(job) }))
    const subagents = [...this.subagents]
      .filter((agent) => agent.status === 'running')
      .map((agent) => ({ id: agent.id, label: this.#labelOf(agent), tool: '', input: {}, ...this.#calls.get(agent.id) }))
    for (const { id } of [...commands, ...subagents]) if (!this.#isChats.has(id)) this.#isChats.set(id, !this.session.deskSpokeLast)
    const background = { subagents, commands, goals: Number(Boolean(this.armedGoal())) }
    const before = this.#reported
    this.#reported = JSON.stringify(background)
    if (this.#reported !== before) this.session.emit({ type: 'background', ...background })
  }

  /** Whether a notice may be of work that the chat began, and so waits for, whoever has spoken since. @param {Message} notice */
  isNewsForChat(notice) {
    const running = [...this.#runningJobs().map(lastingId), ...[...this.subagents].filter(({ status }) => status === 'running').map(({ id }) => id)]
    const ended = [...this.#isChats.keys()].filter((id) => !running.includes(id))
    const isForChat = [...ended, String(notice.source.senderSessionId)].some((id) => this.#isChats.get(id))
    for (const id of ended) this.#isChats.delete(id)
    return isForChat
  }

  /** It moves no cursor, so the model still gets all that it has not read. @param {Job} job */
  #endOfOutput(job) {
    const { chunks } = this.ctx.jobs.readAt(job.id, Math.max(0, job.output.total - OUTPUT_CHARACTERS), job.owner)
    return chunks.map(({ text }) => text.slice(-OUTPUT_CHARACTERS)).join('').slice(-OUTPUT_CHARACTERS)
  }

  /** A job of the session's own agent has printed something. @param {string} jobId */
  reportOutput(jobId) {
    const job = this.waitingCalls.size ? this.ctx.jobs.list(this.session.id).find(({ id }) => id === jobId) : undefined
    const call = job && this.#callFor(job)
    if (job && call) this.session.emit({ type: 'output', id: call.callId, text: this.#endOfOutput(job) })
  }

  /** @param {string} id */
  outputOf(id) {
    const job = this.#jobs().find((each) => lastingId(each) === id)
    if (job) return this.#endOfOutput(job)
    const log = [...this.subagents].find((agent) => agent.id === id)?.session
    const passages = log?.snapshotEvents(Math.max(0, log.seq - RECENT_EVENTS)).flatMap(passagesOf)
    const said = passages?.flatMap(([role, text]) => (role === 'user' ? [] : [text.slice(-OUTPUT_CHARACTERS)]))
    const printed = this.#runningJobs().filter(({ owner }) => owner === id).map((each) => this.#endOfOutput(each))
    return said?.concat(printed).join('\n').slice(-OUTPUT_CHARACTERS)
  }

  /** A job that somebody waits for wakes nobody when it ends. @param {Job} job */
  #kill({ id, owner }) {
    const ended = this.ctx.jobs.wait(id, STOPPING_JOB_MS, owner)
    this.ctx.jobs.kill(id, owner)
    return ended
  }

  /** @param {Agent | undefined} parent @param {Agent[]} children */
  #dismiss(parent, children) {
    return parent && this.ctx.get('subagents')?.drainChildren(parent, children.map((child) => child.id))
  }

  /** At the user's wish. The model reads of it at its next step. @param {string} id */
  async end(id) {
    const agents = [this.session.agent, ...this.subagents]
    const job = this.#runningJobs().find((each) => lastingId(each) === id)
    const child = agents.slice(1).find((agent) => agent.id === id)
    if (job) {
      await this.#kill(job)
      const text = `The user ended the background job ${job.id}.`
      const notice = createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'tool-jobs', form: 'notice', summary: text } })
      agents.find((agent) => agent.id === job.owner)?.inject(notice)
    } else if (child) {
      this.hushed.add(id)
      await this.#dismiss(agents.find((agent) => agent.id === child.session.header.parentSession), [child])
    }
    return Boolean(job ?? child)
  }

  /** What disposing of the session would end, for one that the bridge may not dispose of. */
  endCommands() {
    return Promise.allSettled(this.#runningJobs().map((job) => this.#kill(job)))
  }

  /** All that belongs to a turn: its subagents and workflows. */
  endDelegated() {
    const { agent, id } = this.session
    const workflows = this.#runningJobs().filter((job) => job.owner === id && !this.#outlivesTurn(job))
    const children = [...this.subagents].filter((child) => child.session.header.parentSession === id)
    return Promise.allSettled([...workflows.map((job) => this.#kill(job)), this.#dismiss(agent, children)])
  }
}
