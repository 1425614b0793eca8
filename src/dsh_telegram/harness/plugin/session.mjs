// One open session of the bridge, with its subagents and background jobs.
import { readFile } from 'node:fs/promises'
import { admitEncodedImages } from '@deepseek-ai/dsh-attachment'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { PROMPT_PREFIX, promptIdOf, slim } from './events.mjs'

const LABEL_CHARACTERS = 200
const STOPPING_JOB_MS = 5000

/** @typedef {{path: string, mediaType: string}} Image */

/** @param {Image} image */
const encoded = async ({ path, mediaType }) => ({ data: await readFile(path, 'base64'), mediaType })

export class Session {
  /** For the agent, from the sandbox. @type {Awaitable<boolean>} */
  mayHaveNotes = true
  /** @type {AgentHandle | undefined} */ handle
  /** @type {Set<Agent>} */ subagents = new Set()
  /** @type {LinkEvent[]} */ #unsent = []
  #sending = Promise.resolve()
  #background = JSON.stringify({ subagents: 0, commands: [], goals: 0 })
  /** The command lines that a tool call is waiting for. DSH lists them among its jobs. @type {Set<ToolCall>} */
  foreground = new Set()
  #interruptions = 0
  /** While it is being interrupted: the news that would have woken the agent. @type {Message[] | undefined} */
  heldBack
  /** @type {Promise<number> | undefined} */ closing
  /** @type {number | undefined} */ endingSince
  /** Set when nothing that happens any more is of interest to the bridge. */
  muted = false

  /** @param {Context} ctx @param {Peer} peer @param {OpenParams} params */
  constructor(ctx, peer, params) {
    this.ctx = ctx
    this.peer = peer
    this.id = params.sessionId
    this.policy = params.policy
    this.box = params.box
    this.selection = { current: params.policy.model }
    // DSH's clock accepts only the runtime's own spelling of a zone.
    this.timeZone = new Intl.DateTimeFormat('en-US', { timeZone: params.timeZone }).resolvedOptions().timeZone
  }

  /** Only for use once the session is open. */
  get agent() {
    return /** @type {Agent} */ (this.handle?.agent)
  }

  /** @param {SessionRequest} method @param {object} params @param {AbortSignal} [signal] */
  request(method, params, signal) {
    return this.peer.request(method, { ...params, sessionId: this.id }, signal)
  }

  /** @param {LinkEvent | undefined} event */
  emit(event) {
    if (!event || !this.handle || this.muted) return
    const last = this.#unsent.at(-1)
    if (last?.type === 'delta' && event.type === 'delta') last.text += event.text
    else this.#unsent.push(event)
    // DSH announces these before they are on disk, and the bridge is about to move its cursor past them.
    // If the disk fails, the answer is still better delivered than not.
    if (['turn/end', 'goal/blocked'].includes(event.type)) this.#send(Promise.resolve().then(() => this.flush()).catch(console.error))
    else if (!last) setImmediate(() => this.#send())
  }

  /** Send what has gathered, in order. @param {Promise<void>} [notBefore] */
  #send(notBefore) {
    const events = this.#unsent.splice(0)
    if (events.length) {
      this.#sending = Promise.all([this.#sending, notBefore]).then(() => this.peer.notify('events', { sessionId: this.id, events }))
    }
    return this.#sending
  }

  async flush() {
    await this.ctx.sessions.flush(this.agent.session)
  }

  /** Replay the log from the cursor. @param {number} cursor */
  async catchUp(cursor) {
    const { session } = this.agent
    this.takeBackPrompts()
    this.emit({ type: 'directory', cwd: this.ctx.get('workingDirectory').get(session) })
    for (const event of session.snapshotEvents(cursor)) this.emit(slim(event))
    const end = session.seq
    await Promise.all([this.flush(), this.#send()])
    return end
  }

  /** The bridge has the only queue. A prompt left in DSH's inbox would wait for ever, or run twice. */
  takeBackPrompts() {
    const { inbox } = this.agent
    for (const message of [...inbox.nextStep, ...inbox.nextTurn]) {
      const id = promptIdOf(message)
      if (id !== undefined && inbox.remove(message.id)) this.emit({ type: 'returned', id })
    }
  }

  #runningJobs() {
    return [this.agent, ...this.subagents]
      .flatMap((agent) => this.ctx.jobs.list(agent.id))
      .filter((job) => job.owner && ['running', 'stopping'].includes(job.status))
  }

  /** Between its rounds a goal has no turn, but is about to start one. */
  #armedGoal() {
    const goal = this.ctx.get('goals')?.get(this.agent)
    return goal?.phase === 'active' && goal.activation === 'armed' ? goal : undefined
  }

  /** @param {Job} job */
  #outlivesTurn(job) {
    return job.owner === this.id && job.kind !== 'workflow'
  }

  countBackground() {
    if (!this.handle || this.closing) return
    const awaited = [...this.foreground].map((call) => call.arguments?.command)
    const commands = this.#runningJobs()
      .filter((job) => !awaited.includes(job.label))
      .map((job) => ({ label: job.label.slice(0, LABEL_CHARACTERS), isOwn: this.#outlivesTurn(job) }))
    const subagents = [...this.subagents].filter((agent) => agent.status === 'running').length
    const background = { subagents, commands, goals: Number(Boolean(this.#armedGoal())) }
    const before = this.#background
    this.#background = JSON.stringify(background)
    if (this.#background !== before) this.emit({ type: 'background', ...background })
  }

  /** @param {Policy} policy */
  apply(policy) {
    this.policy = policy
    this.selection.current = policy.model
    this.ctx.permissionPresets.set(this.agent.session, policy.permission)
  }

  /**
   * With a `line`, that command comes first, and the prompt only if it worked.
   * @param {{id: number, text: string, images: Image[], steer: boolean, line: string | null, policy: Policy}} params
   */
  async prompt({ id, text, images, steer, line, policy }) {
    const interruptions = this.#interruptions
    /** @type {ContentBlock[]} */
    const content = [{ type: 'text', text }]
    const refused = []
    for (const image of images) {
      try {
        const [attachment] = await admitEncodedImages(this.ctx.get('attachments'), [await encoded(image)])
        content.push({ type: 'image', attachment })
      } catch (error) {
        refused.push(/** @type {Error} */ (error).message)
      }
    }
    const result = line ? await this.command({ line, policy }) : undefined
    if (this.closing) throw new Error('the session is closing')
    if (line && result?.kind !== 'success') return { refused, result }
    if (interruptions !== this.#interruptions) {
      this.emit({ type: 'returned', id })
      return { refused, result }
    }
    this.apply(policy)
    /** @type {Partial<Message['source']>} */
    const zone = /^UTC$|\//.test(this.timeZone) ? { clientTimeZone: this.timeZone } : {}
    const message = createUserMessage({ content, source: { kind: 'user', rpcId: PROMPT_PREFIX + id, ...zone } })
    if (steer) this.agent.steer(message)
    else this.agent.followup(message)
    return { refused, result }
  }

  /** @param {{line: string, images?: Image[], policy: Policy}} params */
  async command({ line, images = [], policy }) {
    this.apply(policy)
    const attachments = (await Promise.all(images.map(encoded))).map((image) => ({ type: 'image', ...image }))
    const outcome = await this.ctx.commands.execute(this.agent, line, attachments, new AbortController().signal)
    if (!this.closing) await this.flush()
    return outcome?.result
  }

  /** End the turn, its subagents and its workflows, and pause its goal. The agent's own commands run on. */
  async interrupt() {
    const { agent, ctx } = this
    const goal = this.#armedGoal()
    this.#interruptions += 1
    this.endingSince = performance.now()
    const heldBack = (this.heldBack = /** @type {Message[]} */ ([]))
    try {
      agent.cancel({ kind: 'user' }, { keepInbox: true })
      if (goal) ctx.get('goals')?.pause(agent, { id: goal.id, revision: goal.revision })
      this.takeBackPrompts()
      await agent.whenIdle()
      const workflows = this.#runningJobs().filter((job) => job.owner === this.id && !this.#outlivesTurn(job))
      const ends = workflows.map((job) => ctx.jobs.wait(job.id, STOPPING_JOB_MS, this.id))
      for (const job of workflows) ctx.jobs.kill(job.id, this.id)
      const children = [...this.subagents].filter((child) => child.session.header.parentSession === this.id)
      await Promise.allSettled([...ends, ctx.get('subagents')?.drainChildren(agent, children.map((child) => child.id))])
      await agent.whenIdle()
      // The model reads at its next turn that they were stopped.
      if (!this.closing) for (const message of heldBack) agent.inject(message)
    } finally {
      this.heldBack = undefined
      if (!this.closing) this.endingSince = undefined
    }
    this.countBackground()
    await this.#send()
  }

  /** End all work so that nothing wakes afterwards. Resolves to the length of the log. @param {CancelKind} cause */
  close(cause = 'user') {
    this.endingSince ??= performance.now()
    return (this.closing ??= this.#close(cause))
  }

  /** @param {CancelKind} cause */
  async #close(cause) {
    const { agent } = this
    agent.cancel({ kind: cause })
    await agent.whenIdle()
    // Each subagent that is cancelled now wakes its parent for a turn, which is rejected.
    this.muted = true
    await this.#send()
    await this.ctx.get('subagents')?.drainDescendants([agent])
    await /** @type {AgentHandle} */ (this.handle).dispose()
    return agent.session.seq
  }
}
