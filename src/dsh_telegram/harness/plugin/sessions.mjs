// Opens the bridge's sessions, and tells them apart from everyone else's in this process.
import { assembleContextFor, installModelSelection } from '@deepseek-ai/dsh-agent'
import * as timeContext from '@deepseek-ai/dsh-time-context'
import * as askUser from '@deepseek-ai/dsh-tool-ask-user'
import * as present from '@deepseek-ai/dsh-tool-present'
import { defineTool } from '@deepseek-ai/dsh-tools'
import { promptIdOf, slim } from './events.mjs'
import { forkBefore } from './rewinding.mjs'
import { Session } from './session.mjs'

/** Load what the first turn would wait for, with no request to anyone. @param {Context} ctx @param {Agent} agent */
function warmUp(ctx, agent) {
  const readAll = async (/** @type {Response} */ { body }) => Array.fromAsync(body?.pipeThrough(new TextDecoderStream()) ?? [])
  return Promise.allSettled([
    fetch('data:,warm', { method: 'POST', body: '{}', signal: new AbortController().signal }).then(readAll),
    ctx.get('systemPrompt').assemble(assembleContextFor(agent)),
  ])
}

export class Sessions {
  /** The bridge's session for its own id, and for the id of each of its subagents. @type {Map<string, Session>} */
  #owners = new Map()
  /** @type {Set<Promise<unknown>>} */ #opening = new Set()
  /** @type {boolean | undefined} */ #profileHasClock
  /** @type {Promise<unknown> | undefined} */ #warm

  /** @param {Context} ctx @param {Peer} peer */
  constructor(ctx, peer) {
    this.ctx = ctx
    this.peer = peer
  }

  /** @param {string | undefined} id */
  find(id) {
    return id === undefined ? undefined : this.#owners.get(id)
  }

  /** The session on whose behalf the present call is made, unless one is named. @param {string} [id] */
  acting(id) {
    return this.find(id ?? this.ctx.agents.currentInitiator()?.id)
  }

  /** @param {string} id */
  get(id) {
    const session = this.find(id)
    if (!session?.handle) throw new Error('the session is not open')
    return session
  }

  /** @param {OpenParams} params */
  open(params) {
    const opening = this.#open(params)
    this.#opening.add(opening)
    return opening.finally(() => this.#opening.delete(opening))
  }

  /** @param {OpenParams} params */
  async #open(params) {
    const { sessionId, cwd } = params
    const { agents } = this.ctx
    const session = new Session(this.ctx, this.peer, params)
    const agentPreset = params.agentPreset ?? this.ctx.get('agentPresets')?.defaultId
    /** @type {AgentStart} */
    const options = {
      agentOptions: params.policy.model,
      setup: async (agentCtx, agent) => {
        this.#owners.set(sessionId, session)
        await this.#equip(agentCtx, agent, session, params)
      },
    }
    const resume = () => agents.resume({ resumeSessionId: sessionId, ...options })
    try {
      const fork = params.fork && !params.exists ? await forkBefore(this.ctx, params.fork) : undefined
      const meta = { cwd, ...(agentPreset ? { agentPreset } : {}), ...fork?.meta }
      const create = () => agents.create({ sessionId, ...fork?.options, meta, ...options })
      // A crash can leave a session on disk that the bridge never saw created.
      const resumeIfThere = (/** @type {Error} */ error) => (error.name === 'SessionAlreadyExistsError' ? resume() : Promise.reject(error))
      session.handle = await (params.exists ? resume() : create().catch(resumeIfThere))
      session.apply(params.policy)
      // The chat has had all that a fork inherits, and what waited in its inbox has been undone.
      if (fork) session.agent.inbox.clear()
      // Plan mode holds the agent back, so an undo never ends it.
      if (fork?.wasPlanning) this.ctx.get('planMode')?.set(session.agent, true)
      this.#warm ??= warmUp(this.ctx, session.agent)
      return { cwd: session.agent.session.header.cwd, cursor: await session.catchUp(fork ? session.agent.session.seq : params.cursor) }
    } catch (error) {
      await session.handle?.dispose()
      if (this.find(sessionId) === session) this.#owners.delete(sessionId)
      throw error
    }
  }

  /**
   * What the bridge needs is added to its own agents, where the profile or preset lacks it.
   * @param {AgentContext} agentCtx @param {Agent} agent @param {Session} session @param {OpenParams} params
   */
  async #equip(agentCtx, agent, session, params) {
    const { ctx } = this
    installModelSelection(agentCtx, session.selection)
    await ctx.get('agentPresets')?.mount(agentCtx, params.agentPreset ?? agent.session.header.agentPreset)
    this.#profileHasClock ??= ctx.get('sessionProjections').stateOf(agent.session, 'timeContext') !== undefined
    if (!this.#profileHasClock) await agentCtx.plugin(timeContext, { timeZone: session.timeZone })
    if (!ctx.tools.get('ask_user_question', agent)) await agentCtx.plugin(askUser, {})
    if (!ctx.tools.get('present', agent)) await agentCtx.plugin(present, {})
    agentCtx.systemPrompt.section({ name: 'bridge:surface', order: 10100, text: params.instructions })
    agentCtx.systemPrompt.section({ name: 'bridge:notes', order: 10200, text: () => session.policy.notes, interpolate: false })
    for (const tool of params.tools) {
      /** @type {ToolOutput} */
      const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
      /** @type {Tool['execute']} */
      const execute = (input, { signal }) =>
        session.request('tool', { name: tool.name, input }, signal)
      agentCtx.tools.register(defineTool({ ...tool, output, execute }))
    }
  }

  /** Follow DSH's events. Returns the steps that undo it. */
  watch() {
    const { ctx } = this
    /** The session, if this is its own agent and not a subagent. @param {{id: string}} agent */
    const own = ({ id }) => (this.find(id)?.id === id ? this.find(id) : undefined)
    return [
      ctx.on('session/event', (log, event) => {
        own(log)?.emit(slim(event))
        this.find(log.id)?.background.follow(log.id, event)
      }),
      ctx.on('agent/assistant-stream', ({ agent, frame }) => {
        if (frame.type === 'start') own(agent)?.emit({ type: 'attempt' })
        else if (frame.chunk?.type === 'text-delta') own(agent)?.emit({ type: 'delta', text: frame.chunk.text })
        else if (frame.chunk?.type === 'reasoning-delta') own(agent)?.emit({ type: 'reasoning', text: frame.chunk.text })
      }),
      // A turn can fail before it logs its prompt.
      ctx.on('agent/inbox/claimed', ({ agent, message }) => {
        const id = promptIdOf(message)
        if (id !== undefined) own(agent)?.emit({ type: 'prompt', id })
      }),
      ctx.on('session/created', ({ id, header }) => {
        const owner = header.origin === 'subagent' && this.find(header.parentSession)
        if (owner) this.#owners.set(id, owner)
      }),
      ctx.on('agent/status', ({ agent, status }) => {
        const session = this.find(agent.id)
        if (!session) return
        if (session.id !== agent.id) session.background.subagents.add(agent)
        else if (status === 'idle' && session.handle) session.takeBackPrompts()
        session.background.report()
      }),
      ctx.on('agent/disposed', ({ agent }) => {
        const session = this.find(agent.id)
        this.#owners.delete(agent.id)
        session?.background.forget(agent)
      }),
      ctx.on('goal/changed', ({ agent }) => own(agent)?.background.report()),
      ctx.jobs.events.subscribe({ owners: 'all' }, (event) => {
        if (event.type === 'output') own({ id: String(event.owner) })?.background.reportOutput(event.id)
        else this.find(event.job.owner)?.background.report()
      }),
      ctx.on('tools/execute', async (call, next) => {
        const waits = call.name === 'job_output' || (call.name === 'bash' && !call.arguments?.run_in_background)
        const background = waits && this.find(call.agent?.id)?.background
        if (!background) return next()
        background.waitingCalls.add(call)
        try {
          return await next()
        } finally {
          background.waitingCalls.delete(call)
          background.report() // a command that took too long has moved to the background
        }
      }),
      ctx.on('agent/pre-step', ({ agent, messages, step }, next) => {
        return this.find(agent.id)?.admits(agent, messages, step) === false ? { kind: 'reject' } : next()
      }, { prepend: true }),
    ]
  }

  /** @param {number} ms */
  anyEndingFor(ms) {
    return [...this.#owners.values()].some(({ endingSince = Infinity }) => performance.now() - endingSince > ms)
  }

  /** The bridge is gone. It will read from the logs how each turn ended. */
  async abandonAll() {
    await Promise.allSettled(this.#opening)
    const sessions = [...new Set(this.#owners.values())]
    for (const session of sessions) session.muted = true
    await Promise.allSettled(sessions.map((session) => session.close('disposed')))
  }
}
