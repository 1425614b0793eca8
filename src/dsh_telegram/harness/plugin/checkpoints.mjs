// The bridge runs a prompt again if the log does not have it, so the log must be on disk before
// anything acts on it. That promise cannot rest on a row that a profile may lack.

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {(() => unknown)[]} the steps that undo it
 */
export function checkpoint(ctx, sessions) {
  /** @param {string | undefined} id */
  const logOf = (id) => sessions.followed(id) && ctx.sessions.get(/** @type {string} */ (id))
  /** @param {SessionLog} log @param {() => AsyncIterable<StreamChunk>} stream */
  async function* afterFlush(log, stream) {
    await ctx.sessions.flush(log)
    yield* stream()
  }
  return [
    ctx.on('llm/stream', ({ sessionId }, next) => {
      const log = logOf(sessionId)
      return log ? afterFlush(log, next) : next()
    }),
    ctx.on('tools/execute', async ({ agent }, next) => {
      const log = logOf(agent?.id)
      if (log) await ctx.sessions.flush(log)
      return next()
    }),
  ]
}
