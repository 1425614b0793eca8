// The bundle's entry.
import { applyGuarded } from './guard.mjs'

export const name = 'telegram-bridge'

/** @param {Context} ctx @param {Record<string, any> | undefined} config */
export async function apply(ctx, config) {
  if (process.env.DSH_TELEGRAM_PARENT) return // a bridge started this DSH
  await applyGuarded(name, ctx, config, () => import('./hosted.mjs'))
}
