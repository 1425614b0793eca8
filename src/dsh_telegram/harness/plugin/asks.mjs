// Passes to the bridge what its own sessions need from a person. Other sessions' requests go on their way.

/**
 * @param {Context} ctx @param {Peer} peer @param {import('./sessions.mjs').Sessions} sessions
 * @returns {(() => unknown)[]} the steps that undo it
 */
export function relayAsks(ctx, peer, sessions) {
  // An approval names only the call, but the person must see what it does.
  const inputs = new Map()
  const keyOf = (/** @type {ToolCall | ApprovalRequest} */ { agent, callId }) => `${agent?.id} ${callId}`
  const first = { prepend: true }
  return [
    ctx.on('tools/pre-execute', (call, next) => {
      if (sessions.find(call.agent?.id)) inputs.set(keyOf(call), call.arguments)
      return next()
    }, first),
    ctx.on('tools/result', (call) => void inputs.delete(keyOf(call))),
    ctx.on('approval/request', (request, next) => {
      const sessionId = sessions.find(request.agent.id)?.id
      const { toolName: tool, reason, signal } = request
      return sessionId ? peer.request('approve', { sessionId, tool, reason, input: inputs.get(keyOf(request)) }, signal) : next()
    }, first),
    ctx.on('user-questions/request', ({ agent, questions, signal }, next) => {
      const sessionId = sessions.find(agent?.id)?.id
      return sessionId ? peer.request('ask', { sessionId, questions }, signal) : next()
    }, first),
    // The call returns only once the bridge has its copies, so the agent cannot change them first.
    ctx.on('tools/post-execute', async (call, result, next) => {
      const sessionId = sessions.find(call.agent?.id)?.id
      if (!sessionId || call.name !== 'present' || result.isError) return next()
      const refusal = await peer.request('present', { sessionId, files: /** @type {{files: object[]}} */ (result.value).files }, call.signal)
      return refusal ? { kind: 'block', feedback: [{ type: 'text', text: refusal }] } : next()
    }),
  ]
}
