// In a user's own DSH, the Python bridge runs as its child.
import { Asks } from './asks.mjs'
import { watchClaims } from './desk.mjs'
import { registerInstallTool } from './install-tool.mjs'
import { services } from './serve.mjs'
import { Supervisor } from './supervisor.mjs'

export const inject = services

/** @param {Context} ctx @param {Record<string, any> | undefined} config */
export function apply(ctx, config) {
  watchClaims(ctx)
  const supervisor = new Supervisor(ctx, new Asks(ctx), config ?? {})
  ctx.effect(() => supervisor.start())
  registerInstallTool(ctx, supervisor)
}
