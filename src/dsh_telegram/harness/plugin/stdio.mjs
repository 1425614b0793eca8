// The entry for a DSH that the Python bridge started: the link is this process's stdio.
import { loadLockingAddonAlone } from './addon.mjs'
import { Asks } from './asks.mjs'
import { collectWhenQuiet } from './garbage.mjs'
import { serve, services } from './serve.mjs'

export const name = 'telegram-bridge-link'
export const inject = services

const EXIT_DEADLINE_MS = 3000

/** @param {Context} ctx */
export function apply(ctx) {
  loadLockingAddonAlone(String(process.env.NODE_COMPILE_CACHE))
  collectWhenQuiet(ctx)
  for (const [name, value] of Object.entries(JSON.parse(process.env.DSH_TELEGRAM_USERS_VARIABLES ?? '{}'))) {
    if (value === null) delete process.env[name]
    else process.env[name] = value
  }
  const link = serve(ctx, new Asks(ctx), process.stdin, process.stdout)
  // A bridge that was killed leaves a broken pipe, which must not cut the orderly exit short.
  process.stdout.on('error', () => {})
  process.stderr.on('error', () => {})
  process.stdin.once('end', async () => {
    setTimeout(() => process.exit(1), EXIT_DEADLINE_MS)
    await link.close()
    process.exit(0)
  })
  ctx.effect(() => link.close)
}
