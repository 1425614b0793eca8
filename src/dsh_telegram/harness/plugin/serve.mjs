// Hands DSH's services to the Python bridge over JSON-RPC. docs/architecture.md lists the methods.
import { fileURLToPath } from 'node:url'
import { APP_IDENTITY } from '@deepseek-ai/dsh-llm'
import { JsonRpcLineTransport } from '@deepseek-ai/dsh-sdk-protocol'
import { relayFiles } from './asks.mjs'
import { checkpoint } from './checkpoints.mjs'
import { confine } from './confine.mjs'
import { deskSessions, fileUnderWorkspace } from './desk.mjs'
import { transcriptOf } from './events.mjs'
import { reportServers } from './mcp.mjs'
import { balance, meter } from './metering.mjs'
import { announceWrites } from './rewinding.mjs'
import { Sessions } from './sessions.mjs'
import { addServer, fitWindows, tryModel } from './windows.mjs'

/** @type {ServiceName[]} */
export const services = ['agents', 'sessions', 'llm', 'tools', 'commands', 'jobs', 'permissionPresets', 'sandbox', 'fs', 'subprocess']

/** Searches and workflows run from these, inside the sandbox. */
function runtimePaths() {
  const [prefix] = fileURLToPath(import.meta.resolve('@deepseek-ai/dsh-agent')).split('/node_modules/')
  return [process.execPath, `${process.execPath}-rg`, `${prefix}/node_modules`]
}

/** The transport keeps only an error's message, so its code or class goes in front. @param {any} error */
const withReason = (error) => new Error(`${error?.code ?? error?.name}: ${error?.message ?? error}`)

/**
 * @param {Context} ctx
 * @param {import('./asks.mjs').Asks} asks
 * @param {NodeJS.ReadableStream} input
 * @param {NodeJS.WritableStream} output
 * @param {Record<string, (params: any) => unknown>} [more] further methods
 * @returns {{peer: Peer, close: () => Promise<void>}}
 */
export function serve(ctx, asks, input, output, more = {}) {
  const peer = new JsonRpcLineTransport(input, output)
  const sessions = (asks.sessions = new Sessions(ctx, peer, asks))
  const undo = [...sessions.watch(), ...checkpoint(ctx, sessions), meter(ctx, sessions), announceWrites(ctx, sessions), relayFiles(ctx, sessions), reportServers(ctx, peer)]
  /** @type {(() => unknown)[]} */
  let unconfine = []

  /** @type {Record<string, (params: any) => unknown>} */
  const methods = {
    ...more,
    release: () => sessions.abandonAll(),
    ping: ({ stuckAfterMs }) => !sessions.anyEndingFor(stuckAfterMs),
    async hello({ secretPattern, ownServer, mcpServers, mayJoinDesk }) {
      await ctx.get('loader').await()
      for (const step of unconfine) await step()
      unconfine = [...confine(ctx, sessions, secretPattern), ...fitWindows(ctx, sessions)]
      if (ownServer) unconfine.push((await addServer(ctx, ownServer)).dispose)
      asks.mayJoinDesk = mayJoinDesk
      await sessions.servers.start(mcpServers)
      const presets = ctx.get('agentPresets')
      return {
        dshVersion: APP_IDENTITY.version,
        defaultModel: ctx.get('agentDefaultModel').currentSelection(),
        providers: ctx.llm.listProviders().map((provider) => provider.id),
        presets: presets ? (await presets.list()).map((preset) => preset.id) : [],
        runtimePaths: runtimePaths(),
        hasDesk: Boolean(ctx.get('sessionController')),
      }
    },
    models: ({ provider }) => ctx.llm.listModels(provider),
    modelInfo: ({ provider, model }) => ctx.llm.resolveModelInfo(provider, model),
    tryModel: (params) => tryModel(ctx, params),
    async skills({ sessionId, cwd }) {
      const { agent } = sessions.get(sessionId)
      // In the agent's name, so that a skill which is a link leads nowhere private.
      return (await ctx.agents.withInitiator(agent, () => ctx.get('skills')?.list({ cwd, scope: agent }))) ?? []
    },
    open: (params) => sessions.open(params),
    close: ({ sessionId, onlyDetach }) => sessions.followed(sessionId)?.close('user', onlyDetach) ?? null,
    deskSessions: (params) => deskSessions(ctx, params),
    showAtDesk: ({ sessionId }) => fileUnderWorkspace(ctx, sessions.get(sessionId).agent),
    serversStarted: () => sessions.servers.started.then(() => null),
    interrupt: ({ sessionId }) => sessions.get(sessionId).interrupt(),
    prompt: (params) => sessions.get(params.sessionId).prompt(params),
    command: (params) => sessions.get(params.sessionId).command(params),
    contextTokens: ({ sessionId }) => ctx.get('tokenMeter').measure(sessions.get(sessionId).agent.session).totalTokens,
    isPlanning({ sessionId }) {
      const plan = ctx.get('planMode')?.get(sessions.get(sessionId).agent)
      return plan?.pending ?? plan?.active ?? false
    },
    taskOutput: ({ sessionId, id }) => sessions.get(sessionId).background.outputOf(id),
    endTask: ({ sessionId, id }) => sessions.get(sessionId).background.end(id),
    balance: () => balance(ctx),
    transcript: ({ sessionId, cursor }) => transcriptOf(sessions.get(sessionId).agent.session, cursor),
  }
  peer.onRequest(async (method, params) => {
    try {
      return (await methods[method](params)) ?? null
    } catch (error) {
      throw withReason(error)
    }
  })
  peer.start()

  /** @type {Promise<void> | undefined} */
  let closed
  async function close() {
    peer.close()
    await sessions.abandonAll()
    // Only now: an agent that is still running must stay confined.
    for (const step of [...undo, ...unconfine]) await step()
    await sessions.servers.stop()
  }
  return { peer, close: () => (closed ??= close()) }
}
