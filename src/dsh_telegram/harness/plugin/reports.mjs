// Asks the bridge before a page is fetched, and adds to a tool's result why the sandbox refused something.

const SHELL_TOOLS = ['bash', 'job_output', 'workflow']
const WEB_TOOLS = ['web_fetch', 'web_search']
const OUTPUT_CHARACTERS = 4000

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {Undo[]}
 */
export function reportCalls(ctx, sessions) {
  return [
    ctx.on('tools/pre-execute', async (call, next) => {
      const session = sessions.find(call.agent?.id)
      if (!session || call.name !== 'web_fetch') return next()
      const url = String(call.arguments?.url)
      // As DSH will read it. Another parser might find another host in it.
      const reason = await session.ask('mayFetch', { url, origin: URL.parse(url)?.origin ?? '' }, call.signal)
      return reason ? { kind: 'deny', reason } : next()
    }, { prepend: true }),

    ctx.on('tools/post-execute', async (call, result, next) => {
      const decision = await next()
      const session = sessions.find(call.agent?.id)
      if (!session || decision.kind !== 'accept' || 'value' in decision) return decision
      if (WEB_TOOLS.includes(call.name) && !result.isError) await session.request('learnLinks', /** @type {object} */ (result.value))
      const isShell = SHELL_TOOLS.includes(call.name)
      if (!isShell && !result.isError) return decision
      const content = decision.content ?? result.content
      const output = isShell ? content.map((block) => (block.type === 'text' ? block.text.slice(-OUTPUT_CHARACTERS) : '')).join('') : ''
      // Most commands simply work, and need not wait for another answer from the bridge.
      if (!result.isError && call.name === 'bash' && !(await session.mayHaveNotes) && !new RegExp(session.box.suspect, 'i').test(output)) return decision
      /** @type {string[]} */
      const notes = await session.request('notes', { output }).catch(() => [])
      return notes.length ? { ...decision, content: [...content, { type: 'text', text: `\n${notes.join('\n')}` }] } : decision
    }),
  ]
}
