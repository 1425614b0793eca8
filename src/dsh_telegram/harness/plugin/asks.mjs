// Passes to the bridge what its own sessions need from a person. Other sessions' requests go on their way.
import { realpath } from 'node:fs/promises'
import { isAbsolute, resolve } from 'node:path'

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {(() => unknown)[]} the steps that undo it
 */
export function relayAsks(ctx, sessions) {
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
    ctx.on('approval/request', async (request, next) => {
      const session = sessions.find(request.agent.id)
      if (!session) return next()
      const { agent, toolName: tool, reason, signal } = request
      const input = inputs.get(keyOf(request))
      // With its links resolved, since the same words do other things in another folder.
      const where = input?.command === undefined ? input?.file_path : (input.workdir ?? '.')
      const cwd = ctx.get('workingDirectory').get(agent.session)
      const place = typeof where === 'string' ? await realpath(isAbsolute(where) ? where : `${cwd}/${where}`).catch(() => resolve(cwd, where)) : undefined
      return session.request('approve', { tool, reason, input, place }, signal)
    }, first),
    ctx.on('user-questions/request', ({ agent, questions, signal }, next) => {
      return sessions.find(agent?.id)?.request('ask', { questions }, signal) ?? next()
    }, first),
    // The call returns only once the bridge has its copies, so the agent cannot change them first.
    ctx.on('tools/post-execute', async (call, result, next) => {
      const session = sessions.find(call.agent?.id)
      if (!session || call.name !== 'present' || result.isError) return next()
      const refusal = await session.request('present', { files: /** @type {{files: object[]}} */ (result.value).files }, call.signal)
      return refusal ? { kind: 'block', feedback: [{ type: 'text', text: refusal }] } : next()
    }),
  ]
}
