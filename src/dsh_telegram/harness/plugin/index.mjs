// The entry for a user's own DSH, which starts the Python bridge as its child.
import { registerInstallTool } from './install-tool.mjs'
import { services } from './serve.mjs'
import { Supervisor } from './supervisor.mjs'

export const name = 'telegram-bridge'
export const inject = services

/** @param {Context} ctx @param {Record<string, any> | undefined} config */
export function apply(ctx, config) {
  if (process.env.DSH_TELEGRAM_PARENT) return // a bridge started this DSH
  const supervisor = new Supervisor(ctx, config ?? {})
  ctx.effect(() => supervisor.start())
  registerInstallTool(ctx, supervisor)
}
