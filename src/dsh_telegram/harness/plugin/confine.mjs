// The checks that must run inside DSH, for the bridge's sessions and their subagents alone.
import { realpath } from 'node:fs/promises'
import { basename, isAbsolute } from 'node:path'
import { setSandboxMode } from '@deepseek-ai/dsh-sandbox-policy'
import { canHide, hideFromCommand, isWithin } from './hide.mjs'

const PRIVATE = 'is private to the Telegram bridge or to DSH, and cannot be read'
const SEARCH_TOOLS = ['grep', 'glob']

/** The program that confines shell commands, or null if they are refused. @param {Context} ctx */
export async function sandboxBackEnd(ctx) {
  const confined = await ctx.sandbox.confine(['true'], { mode: 'read-only', workspaceRoot: '/' }).catch(() => null)
  return confined && canHide(confined.argv[0]) ? basename(confined.argv[0]) : null
}

/**
 * Check the result of a service's method. DSH has no event for these.
 * @template {string} Name
 * @template {Record<Name, (...args: any[]) => Promise<any>>} Service
 * @param {Service} service @param {Name} name
 * @param {(result: Awaited<ReturnType<Service[Name]>>, ...args: Parameters<Service[Name]>) => typeof result} check
 */
function after(service, name, check) {
  const original = Object.getPrototypeOf(service)[name]
  service[name] = /** @type {Service[Name]} */ (/** @this {Service} */ async function (/** @type {Parameters<Service[Name]>} */ ...args) {
    return check(await original.apply(this, args), ...args)
  })
  return () => delete service[name]
}

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @param {Guard} guard
 * @returns {(() => unknown)[]} the steps that undo it
 */
export function confine(ctx, sessions, guard) {
  // File tools run in DSH's own process, whose /proc shows its environment and the bridge's.
  const hidden = [...guard.hidden, '/proc']
  const isHidden = (/** @type {string} */ path) =>
    hidden.some((secret) => isWithin(path, secret)) && !guard.shown.some((open) => isWithin(path, open))
  const secrets = new RegExp(guard.secretPattern, 'g')
  const first = { prepend: true }

  return [
    after(ctx.sandbox, 'confine', (confined, _argv, policy) => {
      const ours = sessions.find(policy.sessionId ?? ctx.agents.currentInitiator()?.id)
      return ours ? { ...confined, argv: hideFromCommand(confined.argv, guard) } : confined
    }),

    // Every file tool resolves links here, and so do the loaders of skills and AGENTS.md.
    after(ctx.fs, 'resolve', (target) => {
      if (isHidden(ctx.fs.processPath(target)) && sessions.find(ctx.agents.currentInitiator()?.id)) {
        throw new Error(`${target.displayPath} ${PRIVATE}`)
      }
      return target
    }),

    // Searches run ripgrep outside the sandbox. It follows no link below its starting point.
    ctx.on('tools/pre-execute', async (call, next) => {
      if (!sessions.find(call.agent?.id) || !SEARCH_TOOLS.includes(call.name)) return next()
      const path = String(call.arguments?.path ?? '.')
      const cwd = await ctx.get('workingDirectory').ensure(/** @type {Agent} */ (call.agent), call.signal)
      const start = await realpath(isAbsolute(path) ? path : `${cwd}/${path}`)
      if (!isHidden(start) && !hidden.some((secret) => isWithin(secret, start))) return next()
      return { kind: 'deny', reason: `${path} holds what ${PRIVATE}. Search a narrower folder, or use the shell.` }
    }, first),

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
