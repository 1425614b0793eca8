// Opens the bridge's sessions, and tells them apart from everyone else's in this process.
import { assembleContextFor, installModelSelection } from '@deepseek-ai/dsh-agent'
import * as timeContext from '@deepseek-ai/dsh-time-context'
import * as askUser from '@deepseek-ai/dsh-tool-ask-user'
import * as present from '@deepseek-ai/dsh-tool-present'
import { defineTool } from '@deepseek-ai/dsh-tools'
import { deskAgent } from './desk.mjs'
import { slim } from './events.mjs'
import { McpServers } from './mcp.mjs'
import { forkBefore } from './rewinding.mjs'
import { Session } from './session.mjs'

const STANDING_EVENTS = ['sandbox/mode', 'request/header']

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

  /** @param {Context} ctx @param {Peer} peer @param {import('./asks.mjs').Asks} asks */
  constructor(ctx, peer, asks) {
    this.ctx = ctx
    this.peer = peer
    this.asks = asks
    this.servers = new McpServers(ctx)
  }

  /** One that a chat follows, which may be the desk's. @param {string | undefined} id */
  followed(id) {
    return id === undefined ? undefined : this.#owners.get(id)
  }

  /** One that runs under the bridge's rules. @param {string | undefined} id */
  find(id) {
    const session = this.followed(id)
    return session?.isAttached ? undefined : session
  }

  /** The session on whose behalf the present call is made, unless one is named. @param {string} [id] */
  acting(id) {
    return this.find(id ?? this.ctx.agents.currentInitiator()?.id)
  }

  /** @param {string} id */
  get(id) {
    const session = this.followed(id)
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
    const { sessionId } = params
    const session = new Session(this.ctx, this.peer, params)
    await this.servers.ready
    try {
      const live = params.attach ? await deskAgent(this.ctx, sessionId) : params.mayJoin && this.ctx.agents.get(sessionId)
      const cursor = live ? await this.#join(session, live, params) : await this.#start(session, params)
      session.apply(params.policy)
      this.#warm ??= warmUp(this.ctx, session.agent)
      const end = await session.catchUp(cursor, params.enters)
      this.asks.offerTo(session)
      return { cwd: session.agent.session.header.cwd, cursor: end }
    } catch (error) {
      await session.handle?.dispose()
      this.#disown(session)
      throw error
    }
  }

  /** Resolves to where its replay begins. @param {Session} session @param {OpenParams} params */
  async #start(session, params) {
    const { sessionId, cwd } = params
    const { agents } = this.ctx
    const presets = this.ctx.get('agentPresets')
    const agentPreset = params.agentPreset ?? presets?.defaultId
    /** @type {AgentStart} */
    const options = {
      agentOptions: params.policy.model,
      setup: async (agentCtx, agent) => {
        this.#owners.set(sessionId, session)
        installModelSelection(agentCtx, session.selection)
        await presets?.mount(agentCtx, params.agentPreset ?? agent.session.header.agentPreset)
        await this.#equip(agentCtx, agent, session, params)
      },
    }
    const resume = () => agents.resume({ resumeSessionId: sessionId, ...options })
    const fork = params.fork && !params.exists ? await forkBefore(this.ctx, params.fork) : undefined
    const meta = { cwd, ...(agentPreset ? { agentPreset } : {}), ...fork?.meta }
    // A crash can leave a session on disk that the bridge never saw created.
    const resumeIfThere = (/** @type {Error} */ error) => (error.name === 'SessionAlreadyExistsError' ? resume() : Promise.reject(error))
    session.handle = await (params.exists ? resume() : agents.create({ sessionId, ...fork?.options, meta, ...options }).catch(resumeIfThere))
    // What waited in a fork's inbox has been undone, or is its origin's to run.
    if (fork) session.agent.inbox.clear()
    // Plan mode holds the agent back, so an undo never ends it.
    if (fork?.wasPlanning) this.ctx.get('planMode')?.set(session.agent, true)
    // After an undo, the chat has had all that is inherited.
    return fork && params.fork?.seq ? session.agent.session.seq : params.cursor
  }

  /** An agent that the web host holds. All that the bridge adds to it goes again. @param {Session} session @param {Agent} agent @param {OpenParams} params */
  async #join(session, agent, params) {
    const equipment = params.attach ? undefined : agent.ctx.inject(['tools', 'systemPrompt'], (agentCtx) => {
      // In front of the host's own choice, since the outermost has the last word.
      const on = /** @type {Context['on']} */ ((name, listener) => agentCtx.on(name, listener, { prepend: true }))
      installModelSelection({ on }, session.selection)
      return this.#equip(agentCtx, agent, session, params)
    })
    await equipment
    session.isGuest = true
    session.handle = {
      agent,
      dispose: async () => {
        this.#disown(session)
        await equipment?.dispose()
      },
    }
    this.#owners.set(agent.id, session)
    // Parents come before their children.
    for (const child of this.ctx.agents.list()) {
      const { origin, parentSession } = child.session.header
      if (origin !== 'subagent' || this.followed(parentSession) !== session) continue
      this.#owners.set(child.id, session)
      session.background.subagents.add(child)
    }
    return params.cursor
  }

  /** @param {Session} session */
  #disown(session) {
    for (const [id, owner] of this.#owners) if (owner === session) this.#owners.delete(id)
  }

  /**
   * What the bridge needs is added to its own agents, where the profile or preset lacks it.
   * @param {AgentContext} agentCtx @param {Agent} agent @param {Session} session @param {OpenParams} params
   */
  async #equip(agentCtx, agent, session, params) {
    const { ctx } = this
    this.servers.equip(agentCtx)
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
    const own = ({ id }) => (this.followed(id)?.id === id ? this.followed(id) : undefined)
    return [
      ctx.on('session/event', (log, event) => {
        own(log)?.emit(slim(event))
        if (STANDING_EVENTS.includes(event.type)) setImmediate(() => own(log)?.followStanding())
        this.followed(log.id)?.background.follow(log.id, event)
      }),
      ctx.on('agent/assistant-stream', ({ agent, frame }) => {
        if (frame.type === 'start') own(agent)?.emit({ type: 'attempt' })
        else if (frame.chunk?.type === 'text-delta') own(agent)?.emit({ type: 'delta', text: frame.chunk.text })
        else if (frame.chunk?.type === 'reasoning-delta') own(agent)?.emit({ type: 'reasoning', text: frame.chunk.text })
      }),
      // A turn can fail before it logs its prompt.
      ctx.on('agent/inbox/claimed', ({ agent, message }) => own(agent)?.claimed(message)),
      ctx.on('session/created', ({ id, header }) => {
        const owner = header.origin === 'subagent' && this.followed(header.parentSession)
        if (owner) this.#owners.set(id, owner)
      }),
      ctx.on('agent/status', ({ agent, status }) => {
        const session = this.followed(agent.id)
        if (!session) return
        if (session.id !== agent.id) session.background.subagents.add(agent)
        else if (status === 'idle' && session.handle) session.takeBackPrompts()
        session.background.report()
      }),
      ctx.on('agent/disposed', ({ agent }) => {
        const session = this.followed(agent.id)
        this.#owners.delete(agent.id)
        session?.background.forget(agent)
      }),
      ctx.on('goal/changed', ({ agent }) => own(agent)?.background.report()),
      ctx.jobs.events.subscribe({ owners: 'all' }, (event) => {
        if (event.type === 'output') own({ id: String(event.owner) })?.background.reportOutput(event.id)
        else this.followed(event.job.owner)?.background.report()
      }),
      ctx.on('tools/execute', async (call, next) => {
        const waits = call.name === 'job_output' || (call.name === 'bash' && !call.arguments?.run_in_background)
        const background = waits && this.followed(call.agent?.id)?.background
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
        return this.followed(agent.id)?.admits(agent, messages, step) === false ? { kind: 'reject' } : next()
      }, { prepend: true }),
    ]
  }

  /** @param {number} ms */
  anyEndingFor(ms) {
    return [...this.#owners.values()].some(({ endingSince = Infinity }) => performance.now() - endingSince > ms)
  }

  /** The bridge is gone. It will read from the logs how each turn ended. Only the desk's own go on. */
  async abandonAll() {
    await Promise.allSettled(this.#opening)
    const sessions = [...new Set(this.#owners.values())]
    for (const session of sessions) session.muted = true
    await Promise.allSettled(sessions.map((session) => session.close('disposed', true)))
  }
}
