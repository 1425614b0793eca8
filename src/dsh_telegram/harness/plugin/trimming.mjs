// In a small window, one step's results or a long AGENTS.md would crowd out the very request that they serve.
// Sizes are in bytes, since a Chinese character costs about as much as three Latin ones.

const SHARE_OF_ROOM = 2 / 3 // for one call, so that the step's other calls get some too
const FEWEST_BYTES = 300
const RESULT_CUT = '\n[Cut to fit the context window. Ask for a smaller part, in a call of its own.]\n'
const INSTRUCTIONS_CUT = '\n[Cut to fit the context window. Read the file for the rest.]\n'

/** Its start and its end. @param {string} text @param {number} most @param {string} gap */
export function shortened(text, most, gap) {
  const bytes = Buffer.from(text)
  if (bytes.length <= most) return text
  const start = Math.floor(most * 0.7)
  return `${bytes.subarray(0, start)}${gap}${bytes.subarray(start - most)}`
}

/** @param {ContentBlock[]} content @param {number} most @param {string} gap @returns {ContentBlock[]} */
const fitted = (content, most, gap) => content.map((block) => (block.type === 'text' ? { ...block, text: shortened(block.text, most, gap) } : block))

/** @param {ContentBlock[]} content */
const bytesOf = (content) => content.reduce((sum, block) => sum + (block.type === 'text' ? Buffer.byteLength(block.text) : 0), 0)

/** @param {Context} ctx @param {(agent: Agent | undefined) => Limits | null | undefined} limitsOf @returns {Undo[]} */
export function trimToFit(ctx, limitsOf) {
  /** What this step's results may still take. @type {WeakMap<Agent, number>} */
  const room = new WeakMap()
  const outermost = { prepend: true } // a secret must be masked whole before it is cut
  return [
    ctx.on('agent/pre-step', async ({ agent }, next) => {
      const [decision, limits] = [await next(), limitsOf(agent)]
      if (!limits || decision.kind === 'reject') return decision
      room.set(agent, limits.resultBytes)
      const fit = (/** @type {Message} */ message) => ({ ...message, content: fitted(message.content, limits.quoteBytes, INSTRUCTIONS_CUT) })
      return { ...decision, messages: decision.messages.map((message) => (message.source.kind === 'agent-instructions' ? fit(message) : message)) }
    }, outermost),

    ctx.on('tools/post-execute', async (call, result, next) => {
      const decision = await next()
      const left = call.agent && limitsOf(call.agent) && !call.parent ? room.get(call.agent) : undefined
      if (!call.agent || left === undefined || decision.kind !== 'accept' || 'value' in decision) return decision
      const content = fitted(decision.content ?? result.content, Math.max(FEWEST_BYTES, Math.floor(left * SHARE_OF_ROOM)), RESULT_CUT)
      room.set(call.agent, left - bytesOf(content))
      return { ...decision, content }
    }, outermost),
  ]
}
