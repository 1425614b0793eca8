// One open session of the bridge.
import { once } from 'node:events'
import { readFile } from 'node:fs/promises'
import { admitEncodedImages } from '@deepseek-ai/dsh-attachment'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { Background } from './background.mjs'
import { claims, isPrompt, lastExchangeStart } from './desk.mjs'
import { PROMPT_PREFIX, promptEvent, promptIdOf, slim } from './events.mjs'
import { contentOf } from './rewinding.mjs'

/** @typedef {{path: string, mediaType: string}} Image */

/** The reason with which a question is withdrawn from the side that was slower. */
export const ANSWERED = new Error('answered elsewhere')

/** @param {Image} image */
const encoded = async ({ path, mediaType }) => ({ data: await readFile(path, 'base64'), mediaType })

export class Session {
  /** For the agent, from the sandbox. @type {Awaitable<boolean>} */
  mayHaveNotes = true
  /** @type {AgentHandle | undefined} */ handle
  /** @type {LinkEvent[]} */ #unsent = []
  #sending = Promise.resolve()
  #interruptions = 0
  #asks = 0
  #standing = ''
  #isInterrupting = false
  /** From an interruption until the user speaks again. A command that ends meanwhile must not wake the agent. */
  #isHalted = false
  /** @type {Promise<number> | undefined} */ closing
  /** @type {number | undefined} */ endingSince
  /** Before its replay, and once nothing that happens any more is of interest to the bridge. */
  muted = true
  /** The agent is the web host's, and goes on after the bridge has let go of it. */
  isGuest = false
  /** What the agent does now was asked for in DSH's own interface. */
  deskSpokeLast = false
  #chatHasPartInTurn = false

  /** @param {Context} ctx @param {Peer} peer @param {OpenParams} params */
  constructor(ctx, peer, params) {
    this.ctx = ctx
    this.peer = peer
    this.id = params.sessionId
    this.background = new Background(ctx, this)
    this.policy = params.policy
    /** It is the desk's own, and keeps its model, permission and tools. It has no box. */
    this.isAttached = params.attach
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

  /** For one whose answer depends on all that has happened. @type {Session['request']} */
  async requestAfterEvents(method, params, signal) {
    await this.#send()
    return this.request(method, params, signal)
  }

  /** For one that may wait for a person, whose card must go when the signal does. @type {Session['request']} */
  async ask(method, params, signal) {
    const askId = (this.#asks += 1)
    try {
      return await this.requestAfterEvents(method, { ...params, askId }, signal)
    } catch (error) {
      if (signal?.aborted) await this.request('withdraw', { askId, isAnswered: signal.reason === ANSWERED }).catch(() => {})
      throw error
    }
  }

  /** @param {Message} message that a turn has taken */
  claimed(message) {
    const isNews = message.source.form === 'notice'
    const event = promptEvent(message) ?? (isNews && this.background.isNewsForChat(message) ? { type: 'chatsNews' } : undefined)
    if (!event) return
    const isFromDesk = event.type === 'deskPrompt'
    this.#chatHasPartInTurn ||= !isFromDesk
    this.deskSpokeLast = !this.#chatHasPartInTurn
    this.#isHalted &&= !isFromDesk
    this.emit(event)
  }

  get model() {
    return this.agent.session.requestHeader()?.config ?? this.ctx.get('agentDefaultModel').currentSelection()
  }

  /** The desk may have chosen a permission or a model. For its own session the chat is told; ours gets no more than the bridge allows. */
  followStanding() {
    if (!this.handle) return
    const permission = this.ctx.get('sandboxPolicy').resolve({ session: this.agent.session }).mode
    if (!this.isAttached) {
      if (!this.closing && ![this.policy.permission, 'read-only'].includes(permission)) this.apply(this.policy)
      return
    }
    const { provider, model } = this.model
    const standing = { permission, provider, model }
    const before = this.#standing
    this.#standing = JSON.stringify(standing)
    if (this.#standing !== before) this.emit({ type: 'standing', ...standing })
  }

  /** @param {LinkEvent | undefined} event */
  emit(event) {
    this.#chatHasPartInTurn &&= event?.type !== 'turn/end'
    if (!event || !this.handle || this.muted) return
    const last = this.#unsent.at(-1)
    if ((event.type === 'delta' || event.type === 'reasoning') && last?.type === event.type) last.text += event.text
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

  /** Replay the log from the cursor; or, where the chat `enters`, no more than its last exchange. @param {number} cursor @param {boolean} enters */
  async catchUp(cursor, enters) {
    const { session } = this.agent
    this.muted = false
    this.takeBackPrompts()
    this.emit({ type: 'directory', cwd: this.ctx.get('workingDirectory').get(session) })
    this.followStanding()
    if (enters) {
      cursor = Math.max(cursor, lastExchangeStart(session.snapshotEvents()))
      this.emit({ type: 'entered', cursor, end: session.seq })
    }
    for (const event of session.snapshotEvents(cursor)) this.emit(slim(event))
    if (this.isGuest) {
      const prompt = session.snapshotEvents().findLast(isPrompt)
      this.deskSpokeLast = prompt !== undefined && promptIdOf(prompt.data) === undefined && !claims.has(this.id)
      for (const id of claims.get(this.id) ?? []) this.emit({ type: 'prompt', id })
      this.background.report()
    }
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

  /** Wait until the daily limit allows a model call. It is refused only when its turn is being stopped. @param {AbortSignal} [signal] */
  async mayCall(signal) {
    if (await this.ask('mayCall', {}, signal)) return
    if (signal && !signal.aborted) await once(signal, 'abort')
    throw new Error('stopped at the daily token limit')
  }

  /**
   * Whether a step may be taken. Of one that may not, the news is kept for the next.
   * @param {Agent} agent @param {Message[]} messages @param {number} step
   */
  admits(agent, messages, step) {
    if (agent.id !== this.id) return !this.closing && !this.#isInterrupting
    const news = messages.filter((message) => message.source.form === 'notice')
    const hushed = news.filter((message) => this.background.hushed.delete(String(message.source.senderSessionId)))
    const isUnwanted = step === 1 && news.length === messages.length && (this.#isHalted || hushed.length > 0)
    if (!this.closing && !this.#isInterrupting && !isUnwanted) return true
    agent.whenIdle().then(() => {
      if (!this.closing) for (const message of news) agent.inject(message)
    })
    return false
  }

  /** @param {Policy} policy */
  apply(policy) {
    this.policy = policy
    if (this.isAttached) return
    this.selection.current = policy.model
    this.ctx.permissionPresets.set(this.agent.session, policy.permission)
  }

  /**
   * With a `line`, that command comes first, and the prompt only if it worked.
   * @param {{id: number, text: string, images: Image[], steer: boolean, line: string | null, policy: Policy,
   *   again: {sessionId: string, ids: number[]} | null}} params
   */
  async prompt({ id, text, images, steer, line, again, policy }) {
    const interruptions = this.#interruptions
    /** @type {ContentBlock[]} */
    const content = again ? await contentOf(this.ctx, again) : []
    if (text || !content.length) content.push({ type: 'text', text })
    const refused = []
    for (const image of images) {
      try {
        if (this.isAttached) await this.#checkItSees()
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
    this.#isHalted = false
    if (steer) this.agent.steer(message)
    else this.agent.followup(message)
    return { refused, result }
  }

  /** DSH would drop the image in silence. For its own sessions the bridge has asked before. */
  async #checkItSees() {
    const { provider, model } = this.model
    const { inputModalities = ['image'] } = await this.ctx.llm.resolveModelInfo(provider, model)
    if (!inputModalities.includes('image')) throw new Error(`${model} takes no images`)
  }

  /** @param {{line: string, images?: Image[], policy: Policy}} params */
  async command({ line, images = [], policy }) {
    this.apply(policy)
    this.#isHalted &&= !line.startsWith('/goal')
    this.deskSpokeLast = false
    const attachments = (await Promise.all(images.map(encoded))).map((image) => ({ type: 'image', ...image }))
    const outcome = await this.ctx.commands.execute(this.agent, line, attachments, new AbortController().signal)
    if (!this.closing) await this.flush()
    return outcome?.result
  }

  /** End the turn, its subagents and its workflows, and pause its goal. The agent's own commands run on. @param {CancelKind} cause */
  async interrupt(cause = 'user') {
    const { agent, ctx } = this
    const goal = this.background.armedGoal()
    this.#interruptions += 1
    this.#isInterrupting = this.#isHalted = true
    this.endingSince = performance.now()
    try {
      agent.cancel({ kind: cause }, { keepInbox: true })
      if (goal) ctx.get('goals')?.pause(agent, { id: goal.id, revision: goal.revision })
      this.takeBackPrompts()
      await agent.whenIdle()
      await this.background.endDelegated()
      await agent.whenIdle()
    } finally {
      this.#isInterrupting = false
      if (!this.closing) this.endingSince = undefined
    }
    this.background.report()
    await this.#send()
  }

  /**
   * End all work so that nothing wakes afterwards; or `onlyDetach` from a session of the desk's, whose work goes on.
   * Resolves to the length of the log. @param {CancelKind} cause
   */
  close(cause, onlyDetach = false) {
    this.endingSince ??= performance.now()
    return (this.closing ??= this.isGuest ? this.#leave(cause, onlyDetach && this.isAttached) : this.#close(cause))
  }

  /** @param {CancelKind} cause @param {boolean} onlyDetach */
  async #leave(cause, onlyDetach) {
    const { agent } = this
    if (onlyDetach) this.takeBackPrompts()
    else await this.interrupt(cause).then(() => this.background.endCommands()).then(() => agent.whenIdle())
    this.muted = true
    const end = agent.session.seq
    await Promise.all([this.handle?.dispose(), this.#send(), this.flush()])
    return end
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
