// Keeps DSH's file tools, and its loaders of skills and AGENTS.md, to the session's view of the disk.
// DSH resolves a path and opens it later, and a command can swap in a link meanwhile. So a file is opened
// first and then checked, and a write goes to a private copy, which the bridge puts in place.
import { randomUUID } from 'node:crypto'
import { constants } from 'node:fs'
import { copyFile, open, readlink, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { FsError } from '@deepseek-ai/dsh-fs'
import { canRead, onThisMachine } from './paths.mjs'
import { withField, wrap } from './wrap.mjs'

const IS_MAC = process.platform === 'darwin'
const O_PATH = 0o10000000
const O_NOFOLLOW_ANY = 0x20000000
const PIN_FLAGS = IS_MAC ? constants.O_RDONLY | constants.O_NONBLOCK | O_NOFOLLOW_ANY : O_PATH
const PATH_ARGUMENTS = ['file_path', 'path', 'workdir', 'cd']

/** DSH's loaders look above the project too, and take only this error in their stride. @param {FsTarget} target */
const notFound = ({ displayPath }) => new FsError(`cannot read "${displayPath}": not found`, 'FS_NOT_FOUND')

/** A target that names the very file which was checked, until it is closed. @param {Box} box @param {FsTarget} target */
async function pin(box, target) {
  const handle = canRead(box, target.targetKey) && (await open(target.targetKey, PIN_FLAGS).catch(() => undefined))
  if (!handle) throw notFound(target)
  const targetKey = `${IS_MAC ? '/dev' : '/proc/self'}/fd/${handle.fd}`
  if (!IS_MAC && (await readlink(targetKey)) !== target.targetKey) {
    await handle.close()
    throw notFound(target)
  }
  return { pinned: { ...target, targetKey }, close: () => handle.close() }
}

/** @template Result @param {Box} box @param {FsTarget} target @param {(pinned: FsTarget) => Promise<Result>} use */
async function whilePinned(box, target, use) {
  const { pinned, close } = await pin(box, target)
  return use(pinned).finally(close)
}

/**
 * @param {Context} ctx @param {import('./sessions.mjs').Sessions} sessions
 * @returns {Undo[]}
 */
export function confineFiles(ctx, sessions) {
  const { fs } = ctx
  const spillStore = ctx.get('spillStore')

  /** @type {(name: 'readText' | 'readBytes' | 'readByteRange') => Undo} */
  const confineRead = (name) => wrap(fs, name, (read, target, ...rest) => {
    const box = sessions.acting()?.box
    return box ? whilePinned(box, target, (pinned) => read(pinned, ...rest)) : read(target, ...rest)
  })

  /** @type {(name: 'writeText' | 'editText') => Undo} */
  const confineWrite = (name) => wrap(fs, name, (write, target, change, expected, signal, policy) => {
    const session = sessions.acting(policy?.sessionId)
    if (!session || policy?.mode === 'danger-full-access') return write(target, change, expected, signal, policy)
    return fs.withLock(target.targetKey, async () => {
      const { box } = session
      const staged = { ...target, targetKey: join(box.staging, randomUUID()) }
      const before = await fs.stat(target)
      if (before && before.type !== 'file') throw new FsError(`cannot write "${target.displayPath}": not a regular file`, 'FS_NOT_REGULAR_FILE')
      if (expected?.version && expected.version !== before?.version) {
        throw new FsError(`cannot write "${target.displayPath}": file changed since it was read`, 'FS_STALE_VERSION')
      }
      try {
        if (before) await whilePinned(box, target, (pinned) => copyFile(pinned.targetKey, staged.targetKey))
        const anywhere = /** @type {const} */ ({ mode: 'danger-full-access', workspaceRoot: box.staging })
        const result = await write(staged, change, expected?.version ? undefined : expected, signal, anywhere)
        const request = { staged: basename(staged.targetKey), path: target.targetKey, mode: policy?.mode ?? session.policy.permission }
        if (!(await session.request('place', request))) throw new FsError(`cannot write "${target.displayPath}"`, 'FS_SANDBOX_DENIED')
        return { ...result, version: (await fs.stat(target))?.version ?? result.version }
      } finally {
        await rm(staged.targetKey, { force: true })
      }
    })
  })

  return [
    wrap(fs, 'resolve', async (resolve, path, options) => {
      const box = sessions.acting()?.box
      if (!box) return resolve(path, options)
      const real = onThisMachine(box, path, options?.cwd)
      const target = await resolve(real, options).catch((error) => {
        if (!path.trim() || canRead(box, real)) throw error
        return { targetKey: '/proc', displayPath: real } // not even the error is the agent's to see
      })
      return path.startsWith('/') && real !== path ? { ...target, displayPath: path } : target
    }),
    wrap(fs, 'stat', (stat, target, signal) => {
      const box = sessions.acting()?.box
      return !box || canRead(box, target.targetKey) ? stat(target, signal) : Promise.resolve(undefined)
    }),
    wrap(fs, 'lstat', async (lstat, path, options, signal) => {
      const box = sessions.acting()?.box
      if (!box) return lstat(path, options, signal)
      return canRead(box, (await fs.resolve(path, options)).targetKey) ? lstat(onThisMachine(box, path, options?.cwd), options, signal) : undefined
    }),
    wrap(fs, 'listDir', async (list, target, signal) => {
      const box = sessions.acting()?.box
      if (!box) return list(target, signal)
      if (!canRead(box, target.targetKey)) throw notFound(target)
      // On a Mac a descriptor's path leads to no children.
      const entries = await (IS_MAC ? list(target, signal) : whilePinned(box, target, (pinned) => list(pinned, signal)))
      return entries.filter((entry) => canRead(box, entry.target.targetKey))
    }),
    wrap(fs, 'streamText', async (stream, target, signal) => {
      const box = sessions.acting()?.box
      if (!box) return stream(target, signal)
      return (async function* () {
        const { pinned, close } = await pin(box, target)
        try {
          yield* await stream(pinned, signal)
        } finally {
          await close()
        }
      })()
    }),
    ...(/** @type {const} */ (['readText', 'readBytes', 'readByteRange'])).map(confineRead),
    ...(/** @type {const} */ (['writeText', 'editText'])).map(confineWrite),

    // An output that is too long is saved, and the agent is given its path.
    ...(spillStore ? [wrap(spillStore, 'saveText', (save, input) => {
      const box = sessions.find(input.owner.sessionId)?.box
      return box ? withField(spillStore, 'root', box.saved, () => save(input)) : save(input)
    })] : []),

    // The checks above say only "not found". This one says why, and what can be asked for.
    ctx.on('tools/pre-execute', async (call, next) => {
      const box = sessions.find(call.agent?.id)?.box
      const { agent, name, arguments: given = {} } = call
      if (!box || !agent || given.sandbox_permissions === 'danger-full-access' || name === 'write' || name.startsWith('mcp__')) return next()
      const presented = name === 'present' && Array.isArray(given.files) ? given.files.map((file) => file?.path) : []
      for (const path of [...PATH_ARGUMENTS.map((key) => given[key]), ...presented]) {
        if (typeof path !== 'string') continue
        const target = await fs.resolve(path, { cwd: ctx.get('workingDirectory').get(agent.session) }).catch(() => undefined)
        if (target && !canRead(box, target.targetKey)) return { kind: 'deny', reason: box.refusal.replace('{path}', () => path) }
      }
      return next()
    }, { prepend: true }),
  ]
}
