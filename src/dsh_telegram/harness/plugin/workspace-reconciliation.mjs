// The entry for a DSH web host that shares the sessions of a bridge which runs elsewhere.
import { applyGuarded } from './guard.mjs'

export const name = 'telegram-workspace-reconciliation'

/** @param {Context} ctx @param {{workspacePath?: string, agentPreset?: string} | undefined} config */
export const apply = (ctx, config) => applyGuarded(name, ctx, config, () => import('./workspaces.mjs'))
