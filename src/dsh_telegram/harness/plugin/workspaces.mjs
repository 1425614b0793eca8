// Files the sessions of a bridge that shares this web host's store under a workspace.
import { realpath } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { expandHomePath } from '@deepseek-ai/dsh-home-paths'
import { say } from './guard.mjs'
import { name } from './workspace-reconciliation.mjs'

/** @type {ServiceName[]} */
export const inject = ['workspaceRegistry', 'sessionPersistence']

// The sessions are written by another process, so no event announces them.
const EVERY_MS = 5000

/** The sidebar reads titles from a cache that knows nothing of other processes. @param {Context} ctx @param {SessionHeader} header */
async function learnTitle(ctx, header) {
  const cache = ctx.get('sessionProjectionCache')
  if (!cache || cache.cachedSnapshot(header)?.values.title) return
  const log = await ctx.sessionPersistence.open(header.id, 'read')
  try {
    cache.coldSnapshot(header, log.inheritedEventCount, (await log.read(0)).events)
  } finally {
    await log.close()
  }
}

/** @param {Context} ctx @param {{workspacePath?: string, agentPreset?: string} | undefined} config */
export function apply(ctx, config) {
  const { workspacePath, agentPreset, ...unknown } = config ?? {}
  if (!workspacePath || Object.keys(unknown).length) {
    throw new Error('its settings are workspacePath, which is required, and agentPreset')
  }

  const seen = new Map()
  const reconcile = async () => {
    const workspace = await ctx.workspaceRegistry.resolveByPath(expandHomePath(workspacePath))
    if (!workspace) throw new Error(`${workspacePath} is not a workspace yet. Add it in the web interface.`)
    const attached = new Set(workspace.sessionIds)
    for (const { header, revision } of await ctx.sessionPersistence.list()) {
      if (header.origin === 'subagent' || (agentPreset && header.agentPreset !== agentPreset)) continue
      if (seen.get(header.id) === revision) continue
      if ((await realpath(/** @type {string} */ (header.cwd)).catch(() => null)) === workspace.path) {
        if (!attached.has(header.id)) await workspace.attachSession(header.id)
        await learnTitle(ctx, header).catch(console.error)
      }
      seen.set(header.id, revision)
    }
  }

  /** @param {AbortSignal} signal */
  async function keepReconciling(signal) {
    let lastProblem
    while (!signal.aborted) {
      const problem = await reconcile().catch((error) => error.message)
      if (problem && problem !== lastProblem) say(name, problem)
      lastProblem = problem
      await sleep(EVERY_MS, undefined, { signal, ref: false }).catch(() => {})
    }
  }

  ctx.effect(() => {
    const stop = new AbortController()
    const running = keepReconciling(stop.signal)
    return () => {
      stop.abort()
      return running
    }
  })
}
