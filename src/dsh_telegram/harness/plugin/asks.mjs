// Passes to the bridge what its sessions need from a person. Where DSH has a web interface, that is asked too,
// and the first answer wins. This outlives any one run of the bridge, as a question in a desk session does.
import { realpath } from 'node:fs/promises'
import { isAbsolute, resolve } from 'node:path'
import { ANSWERED } from './session.mjs'

/** @typedef {import('./session.mjs').Session} Session */
/** @typedef {{agent?: Agent, signal?: AbortSignal}} Request */
/** @typedef {(session: Session, signal?: AbortSignal) => Promise<any>} AskPhone */

export class Asks {
  /** Those of the bridge that runs now. @type {import('./sessions.mjs').Sessions | undefined} */ sessions
  /** Whether the chat may join a session that is not its own, and so come upon a question that is already open. */
  mayJoinDesk = false
  /** @type {Set<{agentId: string | undefined, offer: (session: Session) => void}>} */ #open = new Set()

  /** @param {Context} ctx */
  constructor(ctx) {
    this.ctx = ctx
    // An approval names only the call, but the person must see what it does.
    const inputs = new Map()
    const keyOf = (/** @type {ToolCall | ApprovalRequest} */ { agent, callId }) => `${agent?.id} ${callId}`
    const first = { prepend: true }
    ctx.on('tools/pre-execute', (call, next) => (inputs.set(keyOf(call), call.arguments), next()), first)
    ctx.on('tools/result', (call) => void inputs.delete(keyOf(call)))
    ctx.on('approval/request', (request, next) => this.#ask(request, next, async (session, signal) => {
      const { agent, toolName: tool, reason } = request
      const input = inputs.get(keyOf(request))
      // With its links resolved, since the same words do other things in another folder.
      const where = input?.command === undefined ? input?.file_path : (input.workdir ?? '.')
      const cwd = ctx.get('workingDirectory').get(agent.session)
      const place = typeof where === 'string' ? await realpath(isAbsolute(where) ? where : `${cwd}/${where}`).catch(() => resolve(cwd, where)) : undefined
      return session.ask('approve', { tool, reason, input, place }, signal)
    }), first)
    ctx.on('user-questions/request', (request, next) => {
      return this.#ask(request, next, (session, signal) => session.ask('ask', { questions: request.questions }, signal))
    }, first)
  }

  /** @param {Session} session that has just been opened */
  offerTo(session) {
    for (const { agentId, offer } of this.#open) if (this.sessions?.followed(agentId) === session) offer(session)
  }

  /** @template Answer @param {Request} request @param {() => Promise<Answer>} next @param {AskPhone} askPhone @returns {Promise<Answer>} */
  async #ask(request, next, askPhone) {
    const session = this.sessions?.followed(request.agent?.id)
    const isShared = session ? session.isAttached || session.deskSpokeLast || session.policy.sharesAsks : this.mayJoinDesk
    if (isShared && this.ctx.get('sessionController')) return this.#race(request, next, askPhone, session)
    return (await (session && askPhone(session, request.signal))) ?? next()
  }

  /**
   * A side that cannot answer leaves it to the other.
   * @template Answer @param {Request} request @param {() => Promise<Answer>} next @param {AskPhone} askPhone
   * @param {Session | undefined} session @returns {Promise<Answer>}
   */
  async #race(request, next, askPhone, session) {
    const answered = new AbortController()
    const turns = request.signal
    // The browser's card closes only when the signal in the request does.
    const signal = (request.signal = AbortSignal.any([answered.signal, ...(turns ? [turns] : [])]))
    const first = Promise.withResolvers()
    let phone = Promise.resolve()
    const offer = (/** @type {Session} */ to) => {
      phone = askPhone(to, signal).then((answer) => answer !== null && first.resolve(answer)).then(() => {}, () => {})
    }
    const entry = { agentId: request.agent?.id, offer }
    this.#open.add(entry)
    if (session) offer(session)
    const desk = (async () => next())()
    const isOut = desk.then((answer) => answer === 'unavailable', (error) => error?.code === 'NO_PROVIDER')
    isOut.then((out) => (out ? phone : undefined)).then(() => desk).then(first.resolve, first.reject)
    try {
      return await first.promise
    } finally {
      this.#open.delete(entry)
      answered.abort(ANSWERED)
      request.signal = turns
      await phone // the bridge looks the project over before an approved command runs
    }
  }
}

/** The call returns only once the bridge has its copies, so the agent cannot change them first.
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions @returns {Undo} */
export function relayFiles(ctx, sessions) {
  return ctx.on('tools/post-execute', async (call, result, next) => {
    const session = sessions.followed(call.agent?.id)
    if (!session || session.deskSpokeLast || call.name !== 'present' || result.isError) return next()
    const sending = session.request('present', { files: /** @type {{files: object[]}} */ (result.value).files }, call.signal)
    const refusal = await (session.isAttached ? sending.then(() => null, () => null) : sending)
    return refusal ? { kind: 'block', feedback: [{ type: 'text', text: refusal }] } : next()
  })
}
