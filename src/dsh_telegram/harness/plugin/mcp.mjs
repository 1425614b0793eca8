// MCP servers: those of the settings are started once, for the bridge's agents alone. Any server's tool needs leave.
import { setTimeout as sleep } from 'node:timers/promises'

// A first request without the tools would mislead the model, but a server that hangs must not hold it up for long.
const PATIENCE_MS = 10_000
const RESOURCE_TOOLS = ['read_mcp_resource', 'list_mcp_resources', 'list_mcp_resource_templates']
// DSH's client says how it fares only in its log.
const LOG_LINE = /^mcp-client\(([\w-]+)\): (?:connection attempt failed: (.*)|(connection lost|tool re\S+ failed.*)|(reconnected))/s
const WARNINGS_TOO = 2

/** @typedef {(agentCtx: AgentContext) => Undo} Gift */

export class McpServers {
  /** What the clients would have added for every agent in this DSH. @type {Set<Gift>} */ #gifts = new Set()
  /** @type {Map<AgentContext, Map<Gift, Undo>>} */ #given = new Map()
  /** @type {Fiber[]} */ #clients = []
  /** @type {Promise<unknown>} */ started = Promise.resolve()
  /** @type {Promise<unknown>} */ ready = Promise.resolve()

  /** @param {Context} ctx */
  constructor(ctx) {
    this.ctx = ctx
  }

  /** @param {object[]} configs */
  async start(configs) {
    await this.stop()
    if (!configs.length) return
    const client = await import('@deepseek-ai/dsh-mcp-client')
    const tools = { register: (/** @type {Tool} */ tool) => this.#share((agentCtx) => agentCtx.tools.register(tool)) }
    this.#clients = configs.map((config) => this.ctx.inject([], (inner) => {
      /** @type {(names: ServiceName[], setUp: (ctx: Context) => void) => unknown} */
      const inject = (names, setUp) => inner.effect(() => this.#share((agentCtx) => agentCtx.inject(names, setUp).dispose))
      return client.apply(inner.extend({ tools, inject }), client.Config(config))
    }))
    this.started = Promise.allSettled(this.#clients)
    this.ready = Promise.race([this.started, sleep(PATIENCE_MS, undefined, { ref: false })])
  }

  async stop() {
    await Promise.allSettled(this.#clients.splice(0).map((client) => client.dispose()))
  }

  /** @param {Gift} gift */
  #share(gift) {
    this.#gifts.add(gift)
    for (const [agentCtx, given] of this.#given) given.set(gift, gift(agentCtx))
    return () => {
      this.#gifts.delete(gift)
      for (const given of this.#given.values()) {
        given.get(gift)?.()
        given.delete(gift)
      }
    }
  }

  /** @param {AgentContext} agentCtx */
  equip(agentCtx) {
    agentCtx.effect(() => {
      this.#given.set(agentCtx, new Map([...this.#gifts].map((gift) => [gift, gift(agentCtx)])))
      return () => this.#given.delete(agentCtx)
    })
  }
}

/** Also those that the profile itself has. @param {Context} ctx @param {Peer} peer @returns {Undo} */
export function reportServers(ctx, peer) {
  return ctx.logger.exporter({
    levels: { default: WARNINGS_TOO },
    export({ args: [line] }) {
      const [, name, ...said] = (typeof line === 'string' && LOG_LINE.exec(line)) || []
      if (name) peer.notify('server', { name, problem: said[0] ?? said[1] ?? null })
    },
  })
}

/** @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @returns {Undo} */
export function askBeforeUse(ctx, sessions) {
  return ctx.on('tools/pre-execute', async (call, next) => {
    const session = sessions.find(call.agent?.id)
    const readsResources = RESOURCE_TOOLS.includes(call.name)
    if (!session || !(readsResources || call.name.startsWith('mcp__'))) return next()
    // It may come up while the card is open, so it cannot be left to DSH to refuse.
    if (!ctx.tools.get(call.name, call.agent)) return { kind: 'deny', reason: `unknown tool "${call.name}"` }
    const tool = readsResources ? `mcp__${String(call.arguments?.server).slice(0, 64)}__(resources)` : call.name
    /** @type {PreToolDecision | null} */
    const objection = await session.ask('mayUse', { tool, isAtDesk: session.deskSpokeLast, input: JSON.stringify(call.arguments ?? {}).slice(0, 4000) }, call.signal)
    const decision = objection?.kind === 'deny' ? objection : await next()
    return decision.kind === 'allow' ? (objection ?? decision) : decision
  }, { prepend: true })
}
