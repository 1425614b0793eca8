// The sessions that the bridge did not start, and those of its own that DSH's web interface has taken up.
import { stat } from 'node:fs/promises'
import { dirname } from 'node:path'
import { promptIdOf } from './events.mjs'
import { eventsOf } from './rewinding.mjs'

/** The bridge's prompts in each session's running turn. @type {Map<string, number[]>} */
export const claims = new Map()

/** A desk session's turn outlives a bridge that crashes, and may have taken a prompt that is not in its log yet. @param {Context} ctx */
export function watchClaims(ctx) {
  ctx.on('agent/inbox/claimed', ({ agent, message }) => {
    const id = promptIdOf(message)
    if (id !== undefined) claims.set(agent.id, [...(claims.get(agent.id) ?? []), id])
  })
  ctx.on('session/event', (log, { type }) => void (type === 'turn/end' && claims.delete(log.id)))
}

/** @param {LogEvent} event @returns {event is Extract<LogEvent, {type: 'user/message'}>} */
export const isPrompt = (event) => event.type === 'user/message' && event.data.source.kind === 'user' && typeof event.surfaceOp !== 'object'

/** Where the turn began in which a person last spoke. @param {LogEvent[]} events */
export function lastExchangeStart(events) {
  const asked = events.findLast(isPrompt)?.seq ?? -1
  return events.findLast((event) => event.type === 'turn/start' && event.seq < asked)?.seq ?? events.length
}

/** @param {LogEvent[]} events */
const titleOf = (events) => events.findLast((event) => event.type === 'session/title')?.data.title

/** @param {LogEvent[]} events */
function summaryOf(events) {
  const first = events.find(isPrompt)?.data
  // One of another bot's, or one that this bridge has forgotten, is not the desk's.
  if (!first || promptIdOf(first) !== undefined) return undefined
  const words = first.content.find((block) => block.type === 'text')?.text
  return {
    title: (titleOf(events) ?? words ?? '').slice(0, 1000),
    isInTurn: events.findLast(({ type }) => type === 'turn/start' || type === 'turn/end')?.type === 'turn/start',
  }
}

/** A title is known only from the whole log. @type {Map<string, {changedAt: number, summary: ReturnType<typeof summaryOf>}>} */
const summaries = new Map()

/** The latest that have been used. @param {Context} ctx @param {{but: string[], most: number}} params */
export async function deskSessions(ctx, { but, most }) {
  const persistence = ctx.get('sessionPersistence')
  const ours = new Set(but)
  const headers = (await persistence.list()).map(({ header }) => header).filter(({ id, cwd, origin }) => cwd && !origin && !ours.has(id))
  const dated = await Promise.all(headers.map(async (header) => {
    const { path } = persistence.locate(header)
    const file = await stat(path).catch(() => stat(dirname(path))).catch(() => undefined)
    return { id: header.id, cwd: header.cwd, changedAt: file?.mtimeMs ?? 0 }
  }))
  const found = []
  for (const { id, cwd, changedAt } of dated.sort((a, b) => b.changedAt - a.changedAt)) {
    if (found.length === most) break
    const live = ctx.sessions.get(id)
    if (live || summaries.get(id)?.changedAt !== changedAt) {
      summaries.set(id, { changedAt, summary: summaryOf(live?.snapshotEvents() ?? (await eventsOf(ctx, id).catch(() => []))) })
    }
    const summary = summaries.get(id)?.summary
    if (summary) found.push({ id, cwd, changedAt, ...summary })
  }
  return found
}

/** The web host's own agent for a session, which it resumes if need be. @param {Context} ctx @param {string} id */
export async function deskAgent(ctx, id) {
  const found = await ctx.get('sessionController')?.resolveAgent(id)
  if (!found || 'error' in found) throw found?.error ?? new Error('this DSH has no web interface')
  return found.agent
}

/**
 * So that the web interface lists it under its folder, if that is a workspace there. Resolves to its title there.
 * @param {Context} ctx @param {Agent} agent
 */
export async function fileUnderWorkspace(ctx, { id, session }) {
  const workspace = await ctx.get('workspaceRegistry')?.resolveByPath(String(session.header.cwd))
  if (workspace && !workspace.sessionIds.includes(id)) await workspace.attachSession(id)
  return titleOf(session.snapshotEvents())
}
