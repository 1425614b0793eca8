// What undoing and retrying need of DSH: a word before anything writes, and the log of an earlier session.
import { buildForkSeed } from '@deepseek-ai/dsh-session'
import { promptIdOf } from './events.mjs'

// Any other tool may change the project, also one that the user's own profile adds.
const WRITE_NOTHING = new Set([
  'read', 'read_image', 'glob', 'grep', 'web_fetch', 'web_search', 'skill', 'working_directory', 'present',
  'ask_user_question', 'exit_plan_mode', 'todo_write', 'scheduled_jobs', 'memory', 'create_goal', 'get_goal', 'update_goal',
  'job_list', 'job_kill', 'subagent', 'subagent_fork', 'send_message', 'list_agents', 'interrupt_agent',
])

/** @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @returns {Undo} */
export function announceWrites(ctx, sessions) {
  return ctx.on('tools/execute', async (call, next) => {
    const session = sessions.find(call.agent?.id)
    const asked = call.arguments?.sandbox_permissions
    if (session && !WRITE_NOTHING.has(call.name) && (asked || session.policy.permission !== 'read-only')) {
      await session.requestAfterEvents('willWrite', { leavesSandbox: asked === 'danger-full-access' }, call.signal)
    }
    return next()
  })
}

/** @param {Context} ctx @param {string} sessionId */
export async function eventsOf(ctx, sessionId) {
  const log = await ctx.get('sessionPersistence').open(sessionId, 'read')
  try {
    return (await log.read(0)).events
  } finally {
    await log.close()
  }
}

/**
 * The options for a session that has all of another up to a turn's start. That is after whatever came
 * between the turns, such as plan mode or a compaction; and so its inbox still holds the turn's prompt.
 * With no turn named, it is a copy of the whole.
 * @param {Context} ctx @param {Place} turnStart
 */
export async function forkBefore(ctx, { sessionId, seq }) {
  const events = await eventsOf(ctx, sessionId)
  const inherited = seq || events.length
  return {
    options: { seed: buildForkSeed(events, inherited - 1), inheritedEventCount: inherited },
    meta: { parentSession: sessionId, isSeeded: true },
    wasPlanning: Boolean(events.findLast((event) => event.type === 'plan/mode')?.data.active),
  }
}

/**
 * The words and images of earlier prompts. They are read from the inbox, since a turn can fail before it logs them.
 * @param {Context} ctx @param {{sessionId: string, ids: number[]}} prompts
 */
export async function contentOf(ctx, { sessionId, ids }) {
  const given = (await eventsOf(ctx, sessionId)).flatMap((event) => (event.type === 'agent/inbox/spliced' ? event.data.inserted : []))
  return ids.flatMap((id) => given.findLast((message) => promptIdOf(message) === id)?.content ?? [])
}
