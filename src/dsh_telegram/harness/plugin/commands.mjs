// Starts a session's commands and searches with the command line and variables that the bridge gives.
import { AsyncLocalStorage } from 'node:async_hooks'
import { randomUUID } from 'node:crypto'
import { existsSync } from 'node:fs'
import { basename } from 'node:path'
import { holdsHidden, onThisMachine } from './paths.mjs'
import { withField, wrap } from './wrap.mjs'

const SEARCH_TOOLS = ['grep', 'glob']
const COMMAND_CHARACTERS = 2000
const SPAWN_WITHIN_MS = 10_000
// DSH adds these to a child's variables even if it has none of them itself.
const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy'].flatMap((name) => [name, name.toUpperCase()])

/** @typedef {{session: import('./session.mjs').Session, launch: Launch}} Planned */

/** @param {Planned} planned */
function ended({ session, launch }) {
  session.mayHaveNotes = session.request('ended', { id: launch.id }).catch(() => false)
}

/** @param {SpawnSpec} spec @param {string[]} command @param {Planned} planned @returns {SpawnSpec} */
function confined(spec, command, { session, launch }) {
  // DSH starts from its own variables, and drops those that are given no value.
  const dropped = Object.fromEntries([...Object.keys(process.env), ...PROXY_VARIABLES].map((name) => [name, undefined]))
  const given = Object.fromEntries(Object.entries(spec.env ?? {}).filter(([, value]) => value !== undefined))
  const cwd = onThisMachine(session.box, spec.cwd)
  // Node would blame the program.
  if (!existsSync(cwd)) throw new Error(`The folder ${spec.cwd} does not exist.`)
  const start = process.platform === 'darwin' ? [] : ['--chdir', spec.cwd]
  return {
    ...spec,
    argv: [...launch.argv, ...start, '--', ...command],
    cwd,
    env: { ...dropped, ...launch.env, ...given },
  }
}

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {Undo[]}
 */
export function confineCommands(ctx, sessions) {
  const { subprocess } = ctx
  /** By a word that stands first in the command line. It names no program, so nothing runs if it is left there. @type {Map<string, Planned>} */
  const planned = new Map()
  /** @type {AsyncLocalStorage<Planned>} */
  const search = new AsyncLocalStorage()

  /** @template {{done: Promise<unknown>}} Handle @template {Awaitable<Handle>} Started @param {(spec: SpawnSpec) => Started} spawn @param {SpawnSpec} spec */
  function start(spawn, spec) {
    const [first, ...rest] = spec.argv
    const command = planned.get(first)
    const plan = command ?? search.getStore()
    const session = plan?.session ?? sessions.acting()
    if (!session) return spawn(spec)
    // The web profile records each turn's changes with git, which would run a repository's filters.
    if (!plan && basename(first) === 'git') throw new Error("git does not run outside the sandbox for the Telegram bridge's sessions")
    planned.delete(first)
    /** @type {Started | undefined} */ let started
    try {
      return (started = withField(subprocess.internals, 'spillDir', session.box.saved, () => spawn(plan ? confined(spec, command ? rest : spec.argv, plan) : spec)))
    } finally {
      if (command) Promise.resolve(started).then((handle) => handle?.done).catch(() => {}).then(() => ended(command))
    }
  }

  return [
    wrap(ctx.sandbox, 'confine', async (confine, argv, policy, signal) => {
      const session = sessions.acting(policy.sessionId)
      if (!session) return confine(argv, policy, signal)
      const command = basename(argv[0]) === 'bash' ? argv.at(-1)?.slice(0, COMMAND_CHARACTERS) : undefined
      const plan = { session, launch: await session.request('launch', { mode: policy.mode, command }) }
      session.mayHaveNotes = true
      const word = `/dev/null/${randomUUID()}`
      planned.set(word, plan)
      setTimeout(() => planned.delete(word) && ended(plan), SPAWN_WITHIN_MS).unref()
      return {
        argv: [word, ...argv],
        enforcement: 'full',
        denialSignatures: ['read-only file system'],
        runnerFailureRules: [{ fatalSignatures: ['bwrap: ', 'nsenter: ', 'sandbox-exec: '] }],
      }
    }),
    wrap(subprocess, 'spawn', start),
    wrap(subprocess, 'spawnTerminal', start),

    ctx.on('tools/execute', async (call, next) => {
      const session = sessions.find(call.agent?.id)
      if (!session || !call.agent || !SEARCH_TOOLS.includes(call.name)) return next()
      const launch = await session.request('launchSearch', {})
      if (launch) return search.run({ session, launch }, next)
      // With no sandbox there is no command to swap a link, and ripgrep follows none below its starting point.
      const cwd = ctx.get('workingDirectory').get(call.agent.session)
      const { targetKey } = await ctx.fs.resolve(String(call.arguments?.path ?? '.'), { cwd })
      if (holdsHidden(session.box, targetKey)) throw new Error(session.box.refusal.replace('{path}', 'Some of that folder'))
      return next()
    }),
  ]
}
