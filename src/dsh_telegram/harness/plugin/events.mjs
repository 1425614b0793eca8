// The part of a session's log that the bridge needs.

// Marks the prompts that came over the link; DSH keeps the id in its log.
export const PROMPT_PREFIX = 'bridge:'

/** @param {any} message @returns {number | undefined} */
export function promptIdOf(message) {
  const id = message.source?.rpcId
  return id?.startsWith?.(PROMPT_PREFIX) ? Number(id.slice(PROMPT_PREFIX.length)) : undefined
}

/** @param {any[]} content */
const textOf = (content) => content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('')

/** Compaction logs rewritten copies of old messages, which are not news. @param {any} event */
const isRewrite = (event) => typeof event.surfaceOp === 'object'

/** @param {any} event @returns {LinkEvent | undefined} */
export function slim(event) {
  const { type, seq, data } = event
  if (isRewrite(event)) return
  switch (type) {
    case 'turn/start':
    case 'tool/result':
      return { type }
    case 'step/start':
      return { type: 'attempt' }
    case 'user/message': {
      const id = promptIdOf(data)
      return id === undefined ? undefined : { type: 'prompt', id }
    }
    case 'assistant/message': {
      const { content } = data.message
      const callsTools = content.some((/** @type {any} */ block) => block.type === 'tool-call')
      return { type, text: textOf(content), callsTools }
    }
    case 'tool/call':
    case 'llm/retry':
    case 'todo/write':
    case 'session/title':
    case 'turn/end':
      return { ...data, type, seq }
  }
}

/** @param {any} session */
export function transcriptOf(session) {
  return session.snapshotEvents().flatMap((/** @type {any} */ event) => {
    const { type, data } = event
    if (isRewrite(event)) return []
    if (type === 'user/message' && data.source.kind === 'user') return [['user', textOf(data.content)]]
    if (type === 'assistant/message') return [['assistant', textOf(data.message.content)]]
    return type === 'tool/call' ? [['tool', `${data.name} ${data.arguments}`]] : []
  })
}
