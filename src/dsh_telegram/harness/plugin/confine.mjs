// The checks that must run inside DSH, for the bridge's sessions and their subagents alone.
import { setSandboxMode } from '@deepseek-ai/dsh-sandbox-policy'
import { confineCommands } from './commands.mjs'
import { confineFiles } from './files.mjs'
import { askBeforeUse } from './mcp.mjs'
import { reportCalls } from './reports.mjs'

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @param {string} secretPattern
 * @returns {Undo[]}
 */
export function confine(ctx, sessions, secretPattern) {
  const secrets = new RegExp(secretPattern, 'g')
  const first = { prepend: true }

  return [
    ...confineFiles(ctx, sessions),
    ...confineCommands(ctx, sessions),
    ...reportCalls(ctx, sessions),
    askBeforeUse(ctx, sessions),

    ctx.on('tools/post-execute', async (call, result, next) => {
      const decision = await next()
      if (!sessions.find(call.agent?.id)) return decision
      const shown = JSON.stringify(decision.feedback ?? decision.content ?? result.content)
      const masked = shown.replace(secrets, '[secret]')
      if (masked === shown) return decision
      const { value: _unmasked, ...rest } = decision
      return { ...rest, [/** @satisfies {keyof PostToolDecision} */ (decision.kind === 'block' ? 'feedback' : 'content')]: JSON.parse(masked) }
    }, first),

    ctx.tools.guard((call) => sessions.find(call.agent?.id)?.policy.deniedTools[call.name]),

    ctx.on('agent/created', ({ agent }) => {
      const session = sessions.find(agent.id)
      if (!session) return
      const deny = session.policy.hiddenTools.filter((name) => ctx.tools.get(name, agent))
      if (deny.length) agent.ctx.tools.restrict({ deny })
      if (session.id !== agent.id) sessions.servers.equip(agent.ctx)
      // A subagent that is resumed may be from a time when the bridge allowed more.
      if (session.id !== agent.id && session.policy.permission === 'read-only') setSandboxMode(agent.session, 'read-only')
    }),

    // Compaction, titles and subagents choose their own model, and all of them pass here.
    ctx.on('llm/stream', (options, next) => {
      const policy = sessions.find(options.sessionId)?.policy
      if (!policy?.allowedModels || policy.allowedModels.includes(`${options.provider}/${options.model}`)) return next()
      const { reasoningEffort: _effort, maxTokens: _limit, ...request } = options
      return ctx.llm.stream({ ...request, ...policy.model })
    }, first),
  ]
}
