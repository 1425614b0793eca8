// A model of the user's own: its route, and the limits that keep a session inside a small window.
import { BasicCompactionEngine } from '@deepseek-ai/dsh-compaction-basic'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { isPrompt } from './desk.mjs'
import { shortened, trimToFit } from './trimming.mjs'
import { withField } from './wrap.mjs'

const RETAINED_SHARE = 0.15
const DROPPED = 'The earlier messages did not fit, and were dropped. Ask the user for what you need of them.'
const ONLY_CORE = 'Your context window is too small for reminders, notes and the web. If asked for one, say so.'
const TRIAL = 'This is a test of your tools. Call glob with the pattern *.md now.'
const TRIAL_TOKENS = 2000
const MODE_TOOLS = { plan: ['exit_plan_mode'], goal: ['get_goal', 'update_goal'] }

/**
 * With an adapter of its own, since a patch would replace the routes of the user's profile.
 * @param {Context} ctx @param {{provider: string, url: string, key: string, models: string[]}} server
 */
export async function addServer(ctx, { provider, url, key, models }) {
  const adapter = await import('@deepseek-ai/dsh-llm-pi-ai')
  // It wants some key. Its own idea of the window stays large, or it would cut the output to one token.
  const route = { api: 'openai-completions', baseURL: url, headers: { authorization: `Bearer ${key || 'none'}` }, models: models.map((id) => ({ id })) }
  const fiber = ctx.inject(['llm'], (inner) => {
    const ignore = () => ({ replace() {} })
    const llm = { registerAdapter: inner.llm.registerAdapter.bind(inner.llm), registerConfigurableProviders: ignore, registerModelDiscovery: ignore }
    adapter.apply(inner.extend({ llm, inject: ignore }), adapter.Config({ providers: { [provider]: route } }))
  })
  await fiber
  return { dispose: fiber.dispose }
}

/** An MCP server's tools stay, since the user has added those. @param {Assembly} assembly @param {string[]} names @returns {Assembly} */
function withOnly(assembly, names) {
  const describes = (/** @type {string} */ section) => !section.startsWith('tool:') || names.includes(section.slice('tool:'.length))
  return {
    ...assembly,
    tools: assembly.tools.filter(({ name }) => names.includes(name) || name.startsWith('mcp__')),
    sections: [...assembly.sections.filter(({ name }) => describes(name)), { name: 'bridge:core', text: ONLY_CORE }],
  }
}

/** The last request may be the one that is being worked on. @param {Agent} agent @param {Limits} limits */
function insteadOfSummary({ session }, limits) {
  const request = session.snapshotEvents().findLast(isPrompt)?.data.content.find((block) => block.type === 'text')?.text
  return request ? `${DROPPED} The latest request so far:\n${shortened(request, limits.quoteBytes, '\n[…]\n')}` : DROPPED
}

/** A preset has an engine of its own, so it is the class that is changed. @param {'compactIfNeeded' | 'summarize'} name @param {(engine: BasicCompactionEngine, run: () => Promise<any>, args: any[]) => unknown} wrapper */
function wrapEngines(name, wrapper) {
  const prototype = /** @type {any} */ (BasicCompactionEngine.prototype)
  const original = prototype[name]
  prototype[name] = function (/** @type {any[]} */ ...args) {
    return wrapper(this, () => original.apply(this, args), args)
  }
  return () => (prototype[name] = original)
}

/** @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @returns {Undo[]} */
export function fitWindows(ctx, sessions) {
  const limitsOf = (/** @type {Agent | undefined} */ agent) => sessions.find(agent?.id)?.policy.limits
  return [
    ...trimToFit(ctx, limitsOf),

    ctx.on('agent/request', async ({ agent }, next) => {
      const limits = limitsOf(agent)
      return limits ? { ...(await next()), maxTokens: limits.output } : next()
    }, { prepend: true }),

    ctx.on('system-prompt/assemble', async (_, { agent }, next) => {
      const core = limitsOf(agent)?.tools
      if (!agent || !core) return next()
      const plan = ctx.get('planMode')?.get(agent)
      const modes = [...((plan?.pending ?? plan?.active) ? MODE_TOOLS.plan : []), ...(ctx.get('goals')?.get(agent) ? MODE_TOOLS.goal : [])]
      return withOnly(await next(), [...core, ...modes])
    }, { prepend: true }),

    wrapEngines('compactIfNeeded', async (engine, run, [agent]) => {
      const limits = limitsOf(agent)
      const route = agent.session.requestHeader()?.config
      if (!limits || !route) return run()
      // The engine counts back from the window that DSH believes in.
      const believed = (await ctx.llm.resolveModelInfo(route.provider, route.model)).context?.contextWindow ?? limits.window
      const headroomTokens = Math.max(0, believed - limits.window) + limits.headroom
      const config = { ...engine.config, modelPolicies: [], headroomTokens, retainTokens: Math.floor(limits.window * RETAINED_SHARE) }
      return withField(engine, 'config', config, run)
    }),

    // A weak model may fail to write a summary, and the session would then never fit again.
    wrapEngines('summarize', (engine, run, [, agent, signal]) => {
      const limits = limitsOf(agent)
      if (!limits) return run()
      return withField(engine, 'config', { ...engine.config, modelPolicies: [], maxTokens: limits.output }, run).catch((/** @type {any} */ error) => {
        if (signal?.aborted || !['MAX_TOKENS', 'CONTEXT_WINDOW_EXCEEDED', 'EMPTY_RESPONSE', undefined].includes(error?.code)) throw error
        const { provider, model } = agent.session.requestHeader().config
        const session = sessions.find(agent.id)
        if (session?.id === agent.id) session?.emit({ type: 'historyDropped' })
        return { summary: [{ type: 'text', text: insteadOfSummary(agent, limits) }], provider, model }
      })
    }),
  ]
}

/** With the instructions and tools that a session would have. @param {Context} ctx @param {ModelRoute & {limits: Limits | null}} params */
export async function tryModel(ctx, { limits, ...route }) {
  const all = await ctx.get('systemPrompt').assemble({})
  const { sections, tools } = limits?.tools ? withOnly(all, limits.tools) : all
  const text = `${sections.map((section) => section.text).join('\n\n')}\n\n${TRIAL}`
  const messages = [createUserMessage({ content: [{ type: 'text', text }], source: { kind: 'user' } })]
  const found = { tokens: 0, callsTools: false }
  for await (const chunk of ctx.llm.stream({ ...route, messages, tools, maxTokens: limits?.output ?? TRIAL_TOKENS })) {
    if (chunk.type === 'usage') found.tokens = chunk.usage.inputTokens + (chunk.usage.cacheReadTokens ?? 0)
    if (chunk.type === 'finish') return { ...found, callsTools: chunk.reason.kind === 'tool-calls', failure: chunk.reason.failure }
  }
  return found
}
