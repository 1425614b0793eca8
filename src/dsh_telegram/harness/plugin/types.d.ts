// For the type check of the JSDoc only. DSH's runtime ships no declarations.
declare module '@deepseek-ai/*'

interface Context {
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend: boolean }): () => unknown
  effect(setUp: () => () => unknown): unknown
  [service: string]: any
}

interface Peer {
  request(method: string, params: object, signal?: AbortSignal): Promise<any>
  notify(method: string, params: object): void
}

interface LinkEvent {
  type: string
  [field: string]: any
}

interface Guard {
  hidden: string[]
  /** Exceptions inside the hidden folders. */
  shown: string[]
  secretPattern: string
}

interface Policy {
  permission: 'read-only' | 'workspace-write'
  model: { provider: string; model: string; reasoningEffort?: string }
  /** Entries of the form provider/model, or null for any. */
  allowedModels: string[] | null
  /** Why each of these tools is refused. */
  deniedTools: Record<string, string>
  /** Not offered to the model at all. */
  hiddenTools: string[]
}

interface OpenParams {
  sessionId: string
  exists: boolean
  cursor: number
  cwd: string
  agentPreset: string | null
  timeZone: string
  instructions: string
  tools: { name: string; description: string; parameters: object }[]
  policy: Policy
}
