// Runs the Python bridge, and starts it again when it crashes.
import { spawn } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { resolveDshHome } from '@deepseek-ai/dsh-home-paths'
import { say } from './guard.mjs'
import { serve } from './serve.mjs'

const VERSION = JSON.parse(readFileSync(new URL('../../../../package.json', import.meta.url), 'utf8')).version
// The bridge's exit status for a mistake that only the user can mend.
const MISCONFIGURED = 2
const MAX_BACKOFF_MS = 10_000
const EXIT_DEADLINE_MS = 5000

/** @param {string} program */
const onPath = (program) =>
  (process.env.PATH ?? '').split(delimiter).filter(Boolean).map((folder) => join(folder, program)).find(existsSync)

/** @param {string | string[] | undefined} configured @returns {string[]} */
function commandLine(configured) {
  const installed = configured ?? onPath('dsh-telegram')
  if (installed) return [installed, 'hosted'].flat().map(String)
  const bootstrap = fileURLToPath(new URL('../../bootstrap.py', import.meta.url))
  return ['python3', '-I', bootstrap, join(resolveDshHome(), 'telegram-bridge')]
}

export class Supervisor {
  #stop = new AbortController()
  /** Resolves once the current process takes requests, or has ended. @type {Promise<Peer | void>} */
  #ready = Promise.resolve()
  /** @type {Promise<unknown> | undefined} */ #running
  #lastWords = ''

  /** @param {Context} ctx @param {import('./asks.mjs').Asks} asks @param {Record<string, any>} config */
  constructor(ctx, asks, { command, ...settings }) {
    this.ctx = ctx
    this.asks = asks
    this.command = command
    this.settings = settings
  }

  /** @param {string} method @param {object} params @param {AbortSignal} signal */
  async request(method, params, signal) {
    const peer = await this.#ready
    const result = await peer?.request(method, params, signal).catch(async (error) => {
      if ('code' in error) throw error // the bridge's own answer
      await this.#running
    })
    if (!result) throw new Error(`The Telegram bridge is not running. ${this.#lastWords}`)
    return result
  }

  /** Returns the step that stops it. */
  start() {
    const running = this.#keepRunning().catch((error) => this.#say(`It is off: ${error.message}`))
    return () => {
      this.#stop.abort()
      return running
    }
  }

  /** @param {string} line */
  #say(line) {
    say('telegram-bridge', (this.#lastWords = line))
  }

  async #keepRunning() {
    const { signal } = this.#stop
    for (let delay = 250; !signal.aborted; delay = Math.min(delay * 2, MAX_BACKOFF_MS)) {
      const started = performance.now()
      this.#running = this.#runOnce()
      if ((await this.#running) === MISCONFIGURED) return
      if (performance.now() - started > MAX_BACKOFF_MS) delay = 250
      await sleep(delay, undefined, { signal }).catch(() => {})
    }
  }

  async #runOnce() {
    const { signal } = this.#stop
    const [program, ...args] = commandLine(this.command)
    // Detached, so that a Ctrl-C reaches DSH alone, which then stops the bridge in good order.
    const child = spawn(program, args, { stdio: 'pipe', detached: true })
    createInterface({ input: child.stderr }).on('line', (line) => this.#say(line))
    child.stdin.on('error', () => {})

    const ready = Promise.withResolvers()
    this.#ready = ready.promise
    const link = serve(this.ctx, this.asks, child.stdout, child.stdin, {
      host: () => ({ version: VERSION, settings: { ...this.settings, dshHome: resolveDshHome() } }),
      serving: () => ready.resolve(link.peer),
    })
    const end = () => {
      link.close()
      child.kill('SIGTERM')
      setTimeout(() => child.kill('SIGKILL'), EXIT_DEADLINE_MS).unref()
    }
    signal.addEventListener('abort', end)
    const status = await new Promise((resolve) => {
      child.once('close', (code, signalName) => resolve(code ?? signalName))
      child.once('error', (error) => {
        this.#say(`Cannot run ${program} (${error.message}). Install Python 3.11 or later, or mend the command setting.`)
        resolve(MISCONFIGURED)
      })
    })
    signal.removeEventListener('abort', end)
    if (!signal.aborted && status !== MISCONFIGURED) this.#say(`The bridge ended (${status}), and will be started again.`)
    ready.resolve(undefined)
    this.#ready = Promise.resolve()
    await link.close()
    return status
  }
}
