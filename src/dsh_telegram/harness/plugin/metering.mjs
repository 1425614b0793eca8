// Reports the tokens of every model call made for one of the bridge's sessions, and asks first where there is a limit.

const DEEPSEEK = 'deepseek-official'
const BALANCE_MS = 8000

/** @param {Usage} [usage] */
export function tokensOf(usage) {
  const input = (usage?.inputTokens ?? 0) + (usage?.cacheWriteTokens ?? 0)
  return { input, cached: usage?.cacheReadTokens ?? 0, output: usage?.outputTokens ?? 0 }
}

/**
 * It must come after the pinning of models, which makes a call of its own in the place of the first.
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {Undo}
 */
export function meter(ctx, sessions) {
  /** @param {import('./session.mjs').Session} session @param {ModelRequest} request @param {() => AsyncIterable<StreamChunk>} stream */
  async function* metered(session, { provider, model, sessionId, purpose, signal }, stream) {
    if (session.policy.hasLimit) await session.mayCall(signal)
    const isOwnStep = sessionId === session.id && !purpose
    for await (const chunk of stream()) {
      if (chunk.type === 'usage') {
        session.emit({ type: 'usage', model: `${provider}/${model}`, tokens: tokensOf(chunk.usage), isInLog: isOwnStep })
      }
      // DSH would take it for a failure, and pay for five more calls.
      const isEmpty = chunk.type === 'finish' && chunk.reason.failure?.code === 'EMPTY_RESPONSE'
      yield isEmpty && isOwnStep && session.policy.mayStayQuiet ? { ...chunk, reason: { kind: 'stop' } } : chunk
    }
  }
  return ctx.on('llm/stream', (request, next) => {
    const session = sessions.followed(request.sessionId)
    return session && !session.deskSpokeLast ? metered(session, request, next) : next()
  })
}

/** From the address and with the key that the model's own requests use. @param {Context} ctx */
export async function balance(ctx) {
  const { dependencies } = ctx.llm.registration(DEEPSEEK).adapter
  const connection = dependencies.options()
  const { headers } = await dependencies.resolveAuth(connection)
  const root = connection.baseURL.replace(/(\/anthropic)?(\/v1)?\/*$/, '')
  const response = await fetch(`${root}/user/balance`, {
    headers: { authorization: `Bearer ${headers['x-api-key']}` },
    redirect: 'error',
    signal: AbortSignal.timeout(BALANCE_MS),
  })
  if (!response.ok) throw new Error(`HTTP ${response.status}`)
  const { balance_infos: amounts } = /** @type {{balance_infos: Record<string, string>[]}} */ (await response.json())
  return amounts.map((amount) => [String(amount.total_balance), String(amount.currency)])
}
