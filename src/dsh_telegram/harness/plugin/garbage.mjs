// Each request is built anew from the whole history. Left alone, V8 lets that garbage grow to four times the rest,
// and then collects it in the middle of a turn. In the bundled DSH it is kept small, and collected between turns.
import { getHeapStatistics, setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const QUIET_MS = 500
const WORTH_COLLECTING_BYTES = 6 * 2 ** 20

/** @param {Context} ctx */
export function collectWhenQuiet(ctx) {
  setFlagsFromString('--heap-growing-percent=30')
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  setFlagsFromString('--no-expose-gc')
  let live = 0
  const timer = setTimeout(() => {
    if (getHeapStatistics().used_heap_size - live < WORTH_COLLECTING_BYTES) return
    if (ctx.agents.list().some(({ status }) => status === 'running')) return
    collect()
    live = getHeapStatistics().used_heap_size
  }, QUIET_MS).unref()
  ctx.on('agent/created', () => void timer.refresh())
  ctx.on('agent/status', () => void timer.refresh())
}
