// One open session of the bridge, with its subagents and background jobs.
import { readFile } from 'node:fs/promises'
import { admitEncodedImages } from '@deepseek-ai/dsh-attachment'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { PROMPT_PREFIX, promptIdOf, slim } from './events.mjs'

export class Session {
  /** For the agent, from the sandbox. @type {Awaitable<boolean>} */
  mayHaveNotes = true
  /** @type {AgentHandle | undefined} */ handle
  /** @type {Set<Agent>} */ subagents = new Set()
  /** @type {LinkEvent[]} */ #unsent = []
  #sending = Promise.resolve()
  #background = '0,0,0'
  /** @type {Promise<number> | undefined} */ closing
  /** @type {number | undefined} */ closingSince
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

  countBackground() {
    if (!this.handle || this.closing) return
    const agents = [this.agent, ...this.subagents]
    const subagents = [...this.subagents].filter((agent) => agent.status === 'running').length
    const jobs = agents
      .flatMap((agent) => this.ctx.jobs.list(agent.id))
      .filter((job) => job.owner && ['running', 'stopping'].includes(job.status)).length
    // Between its rounds a goal has no turn, but is about to start one.
    const goal = this.ctx.get('goals')?.get(this.agent)
    const goals = Number(goal?.phase === 'active' && goal.activation === 'armed')
    const counts = [subagents, jobs, goals].join()
    if (counts !== this.#background) this.emit({ type: 'background', subagents, jobs, goals })
    this.#background = counts
  }

  /** @param {Policy} policy */
  apply(policy) {
    this.policy = policy
    this.selection.current = policy.model
    this.ctx.permissionPresets.set(this.agent.session, policy.permission)
  }

  /** @param {{id: number, text: string, images: {path: string, mediaType: string}[], steer: boolean, policy: Policy}} params */
  async prompt({ id, text, images, steer, policy }) {
    /** @type {ContentBlock[]} */
    const content = [{ type: 'text', text }]
    const refused = []
    for (const { path, mediaType } of images) {
      try {
        const data = await readFile(path, 'base64')
        const [attachment] = await admitEncodedImages(this.ctx.get('attachments'), [{ data, mediaType }])
        content.push({ type: 'image', attachment })
      } catch (error) {
        refused.push(/** @type {Error} */ (error).message)
      }
    }
    if (this.closing) throw new Error('the session is closing')
    this.apply(policy)
    /** @type {Partial<Message['source']>} */
    const zone = /^UTC$|\//.test(this.timeZone) ? { clientTimeZone: this.timeZone } : {}
    const message = createUserMessage({ content, source: { kind: 'user', rpcId: PROMPT_PREFIX + id, ...zone } })
    if (steer) this.agent.steer(message)
    else this.agent.followup(message)
    return refused
  }

  /** @param {{line: string, policy: Policy}} params */
  async command({ line, policy }) {
    this.apply(policy)
    const outcome = await this.ctx.commands.execute(this.agent, line, [], new AbortController().signal)
    if (!this.closing) await this.flush()
    return outcome?.result
  }

  /** End all work so that nothing wakes afterwards. Resolves to the length of the log. @param {CancelKind} cause */
  close(cause = 'user') {
    this.closingSince ??= performance.now()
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
