// The part of a session's log that the bridge needs.
import { tokensOf } from './metering.mjs'

// Marks the prompts that came over the link; DSH keeps the id in its log.
export const PROMPT_PREFIX = 'bridge:'

const GLIMPSED_ARGUMENTS = 20
const GLIMPSED_CHARACTERS = 1000
const EXPORTED_CHARACTERS = 100_000
// The last line of what the bash tool returns. A command that fails is no error to DSH.
const EXIT = /\[(?:exit code: (\d+)|killed by signal: \w+)\]$/
const KILLED = 128
// Python parses a page in one go, and does nothing else meanwhile.
const PAGE_CHARACTERS = 500_000

/** @param {Message} message @returns {number | undefined} */
export function promptIdOf(message) {
  const id = message.source?.rpcId
  return id?.startsWith?.(PROMPT_PREFIX) ? Number(id.slice(PROMPT_PREFIX.length)) : undefined
}

/** Whose a message is, if a person wrote it: DSH's interfaces mark theirs as the bridge does. @param {Message} message @returns {LinkEvent | undefined} */
export function promptEvent(message) {
  const id = promptIdOf(message)
  if (id !== undefined) return { type: 'prompt', id }
  if (message.source.kind === 'user' && message.source.rpcId) return { type: 'deskPrompt', text: textOf(message.content).slice(0, GLIMPSED_CHARACTERS) }
}

/** @param {ContentBlock[]} content @param {'text' | 'reasoning'} [type] */
const textOf = (content, type = 'text') => content.flatMap((block) => (block.type === type ? [block.text] : [])).join('')

/** Compaction logs rewritten copies of old messages, which are not news. @param {LogEvent} event */
const isRewrite = (event) => typeof event.surfaceOp === 'object'

/** The start of each text argument. The whole may be megabytes, or nested too deep to parse. @param {string} json */
export function glimpse(json) {
  try {
    const texts = Object.entries(JSON.parse(json)).filter(([, value]) => typeof value === 'string')
    return Object.fromEntries(texts.slice(0, GLIMPSED_ARGUMENTS).map(([name, text]) => [name, text.slice(0, GLIMPSED_CHARACTERS)]))
  } catch {
    return {}
  }
}

/** @param {LogEvent} event @returns {LinkEvent | undefined} */
export function slim(event) {
  const { type, seq, time, data } = event
  if (isRewrite(event)) return
  switch (type) {
    case 'turn/start':
      return { type, seq, time }
    case 'tool/result': {
      const { toolCallId, isError, content } = data.message
      const exit = EXIT.exec(textOf(content.slice(0, 1)).slice(-50))
      return { type, id: toolCallId, isError: Boolean(isError), exitStatus: exit && Number(exit[1] ?? KILLED) }
    }
    case 'step/start':
      return { type: 'attempt' }
    case 'user/message':
      return promptEvent(data)
    case 'assistant/message': {
      const { content } = data.message
      const callsTools = content.some((block) => block.type === 'tool-call')
      return { type, text: textOf(content), callsTools, tokens: tokensOf(data.usage) }
    }
    case 'tool/call':
      return { type, id: data.callId, name: data.name, input: glimpse(data.arguments) }
    case 'working-directory/change':
      return { type: 'directory', cwd: data.cwd }
    case 'goal/change':
      if (data.operation === 'create') return { type: 'goal/set' }
      return data.operation === 'block' ? { type: 'goal/blocked', seq, rounds: data.roundsStarted, ...data.goal.blockedReason } : undefined
    case 'llm/retry':
    case 'todo/write':
    case 'turn/end':
      return { ...data, type, seq, time }
  }
}

/** @param {LogEvent} event @returns {[string, string][]} the kind of each, and its text */
export function passagesOf(event) {
  const { type, data } = event
  if (isRewrite(event)) return []
  if (type === 'user/message' && data.source.kind === 'user') return [['user', textOf(data.content)]]
  if (type === 'goal/change' && (data.operation === 'create' || data.operation === 'edit')) return [['user', `/goal ${data.goal.objective}`]]
  if (type === 'tool/call') return [['tool', `${data.name} ${data.arguments.slice(0, EXPORTED_CHARACTERS)}`]]
  if (type === 'tool/result') return [['result', textOf(data.message.content).slice(0, EXPORTED_CHARACTERS)]]
  if (type !== 'assistant/message') return []
  /** @type {[string, string][]} */
  const both = [['reasoning', textOf(data.message.content, 'reasoning')], ['assistant', textOf(data.message.content)]]
  return both.filter(([, text]) => text)
}

/** One page of the transcript, and where the next starts. @param {SessionLog} session @param {number} cursor */
export function transcriptOf(session, cursor) {
  const passages = []
  let size = 0
  for (const event of session.snapshotEvents(cursor)) {
    if (size > PAGE_CHARACTERS) return { passages, next: event.seq }
    for (const passage of passagesOf(event)) {
      passages.push(passage)
      size += passage[1].length
    }
  }
  return { passages, next: null }
}
