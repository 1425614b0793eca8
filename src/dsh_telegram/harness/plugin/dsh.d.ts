// What the plugin uses of DSH 0.2.1-rc.2, which ships no declarations. A name that is not here fails the check.
// Before adding one, look it up in DSH's own list: dsh-tool-cordis/lib/types/api-catalog.js.

type Undo = () => unknown
type Awaitable<T> = T | Promise<T>

// Models and messages

interface ModelRoute { provider: string; model: string; reasoningEffort?: string }
interface ModelRequest extends ModelRoute { messages: Message[]; tools?: object[]; maxTokens?: number; sessionId?: string; purpose?: string; signal?: AbortSignal }
interface Usage { inputTokens: number; outputTokens: number; cacheReadTokens?: number; cacheWriteTokens?: number }

type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'reasoning'; text: string }
  | { type: 'image'; attachment: object }
  | { type: 'file' | 'tool-call' | 'tool-addition' | 'tool-removal' }

interface Message {
  id: string
  content: ContentBlock[]
  /** Other plugins add kinds of their own. */
  source: {
    kind: 'user' | 'model' | 'tool' | 'system-prompt' | 'tool-jobs' | 'agent-instructions'
    rpcId?: string
    clientTimeZone?: string
    form?: 'notice' | 'snapshot'
    summary?: string
    senderSessionId?: string
  }
}

type StreamChunk =
  | { type: 'text-delta' | 'reasoning-delta'; text: string }
  | { type: 'usage'; usage: Usage }
  | { type: 'finish'; reason: { kind: string; failure?: { code: string } } }
  | { type: 'block-start' | 'block-end' | 'tool-call-delta' }

interface Assembly { sections: { name: string; text: string }[]; tools: { name: string }[] }

// Sessions and agents

/** The data of each log event that the plugin reads. A log holds other types too. */
interface LogData {
  'turn/start': object
  'turn/end': object
  'step/start': object
  'user/message': Message
  'step/end': object
  'subagent/catalog': { childId: string; label?: string }
  'assistant/message': { message: Message; usage?: Usage }
  'tool/call': { callId: string; name: string; arguments: string }
  'tool/result': { message: Message & { toolCallId: string; isError?: boolean } }
  'llm/retry': object
  'todo/write': object
  'agent/inbox/spliced': { inserted: Message[] }
  'working-directory/change': { cwd: string }
  'session/title': { title: string }
  'plan/mode': { active: boolean }
  'goal/change':
    | { operation: 'block'; roundsStarted: number; goal: { blockedReason: { code: string; message: string } } }
    | { operation: 'create' | 'edit'; goal: { objective: string } }
    | { operation: 'pause' | 'resume' | 'complete' | 'clear' }
}
type LogEvent = { [T in keyof LogData]: { type: T; seq: number; time: number; data: LogData[T]; surfaceOp?: 'append' | object } }[keyof LogData]

interface SessionHeader { id: string; cwd?: string; origin?: 'subagent'; parentSession?: string; agentPreset?: string; isSeeded?: boolean }

/** DSH calls this Session. */
interface SessionLog {
  id: string
  header: SessionHeader
  seq: number
  snapshotEvents(from?: number): LogEvent[]
  requestHeader(): { config: ModelRoute } | undefined
}

type CancelKind = 'user' | 'parent' | 'disposed'

interface Agent {
  id: string
  ctx: AgentContext
  session: SessionLog
  status: 'idle' | 'running'
  inbox: { nextStep: Message[]; nextTurn: Message[]; remove(messageId: string): boolean; clear(): void }
  steer(message: Message): void
  followup(message: Message): void
  inject(message: Message): void
  cancel(cause: { kind: CancelKind }, options?: { keepInbox: boolean }): void
  whenIdle(): Promise<void>
}

interface AgentHandle { agent: Agent; dispose(): Promise<void> }
interface AgentStart { agentOptions?: ModelRoute; setup?: (ctx: AgentContext, agent: Agent) => Awaitable<void> }

interface Job { id: string; kind: 'bash' | 'workflow'; label: string; startedAt: number; output: { total: number }; owner?: string; status: 'running' | 'stopping' | 'completed' | 'killed' | 'failed' }
type JobEvent =
  | { type: 'output'; id: string; owner?: string }
  | { type: 'registered' | 'progress' | 'stopping' | 'settled' | 'removed'; job: Job }

// Tools and the sandbox

interface ToolCall { callId: string; name: string; arguments?: Record<string, unknown>; agent?: Agent; parent?: unknown; signal: AbortSignal }
interface ToolResult { isError: boolean; content: ContentBlock[]; value?: unknown }
interface ToolOutput { schema: object; render(input: object, value: any): ContentBlock[] }

interface Tool {
  name: string
  description: string
  parameters: object
  output: ToolOutput
  execute(input: object, call: ToolCall): Promise<unknown>
}

type PreToolDecision = { kind: 'allow' | 'cancel' | 'ask' } | { kind: 'deny'; reason: string }
type PostToolDecision =
  | { kind: 'accept'; content?: ContentBlock[]; value?: unknown; feedback?: never }
  | { kind: 'block'; feedback: ContentBlock[]; content?: never; value?: never }

interface ApprovalRequest { agent: Agent; toolName: string; callId?: string; reason?: string; signal?: AbortSignal }
type ApprovalOutcome = 'allowed-once' | 'rejected' | 'cancelled' | 'unavailable'

type SandboxMode = 'read-only' | 'workspace-write' | 'danger-full-access'
interface SandboxPolicy { mode: SandboxMode; workspaceRoot: string; sessionId?: string }
interface FsTarget { displayPath: string; targetKey: string }
interface FsInfo { version: string; type: 'file' | 'directory' | 'symlink' | 'other' }
type FsRead = (target: FsTarget, ...rest: unknown[]) => Promise<unknown>
type FsWrite = (
  target: FsTarget,
  change: unknown,
  expected?: { kind?: 'createIfAbsent' | 'replaceIfVersion'; version?: string },
  signal?: AbortSignal,
  policy?: SandboxPolicy,
) => Promise<{ version: string }>
interface SpawnSpec { argv: string[]; cwd: string; env?: Record<string, string | undefined> }

// Services

/** Named in an entry's `inject`, which makes them properties of its context. */
interface InjectedServices {
  agents: {
    create(options: AgentStart & { sessionId: string; meta?: Partial<SessionHeader>; seed?: LogEvent[]; inheritedEventCount?: number }): Promise<AgentHandle>
    resume(options: AgentStart & { resumeSessionId: string }): Promise<AgentHandle>
    get(id: string): Agent | undefined
    list(): Agent[]
    currentInitiator(): Agent | undefined
    withInitiator<Result>(agent: Agent, operation: () => Result): Result
  }
  commands: {
    execute(agent: Agent, line: string, attachments: object[], signal: AbortSignal): Promise<{ result: { kind: 'success' | 'error' } } | undefined>
  }
  fs: {
    resolve(path: string, options?: { cwd?: string }): Promise<FsTarget>
    stat(target: FsTarget, signal?: AbortSignal): Promise<FsInfo | undefined>
    lstat(path: string, options?: { cwd?: string }, signal?: AbortSignal): Promise<FsInfo | undefined>
    listDir(target: FsTarget, signal?: AbortSignal): Promise<{ target: FsTarget }[]>
    streamText(target: FsTarget, signal?: AbortSignal): Promise<AsyncIterable<string>>
    readText: FsRead
    readBytes: FsRead
    readByteRange: FsRead
    writeText: FsWrite
    editText: FsWrite
    /** Of the local implementation, like `internals` and `root` below. */
    withLock<Result>(targetKey: string, operation: () => Promise<Result>): Promise<Result>
  }
  subprocess: {
    spawn(spec: SpawnSpec): { done: Promise<unknown> }
    spawnTerminal(spec: SpawnSpec): Promise<{ done: Promise<unknown> }>
    internals: { spillDir?: string }
  }
  jobs: {
    list(caller?: string): Job[]
    wait(id: string, timeoutMs: number, caller?: string): Promise<Job>
    readAt(id: string, from: number, caller?: string): { chunks: { text: string }[] }
    kill(id: string, caller?: string): unknown
    events: { subscribe(filter: { owners: 'all' | 'scope' }, listener: (event: JobEvent) => void): Undo }
  }
  llm: {
    stream(request: ModelRequest): AsyncIterable<StreamChunk>
    /** Not in the list: the shape of DeepSeek's own adapter. */
    registration(provider: string): {
      adapter: { dependencies: { options(): { baseURL: string }; resolveAuth(connection: object): Promise<{ headers: Record<string, string> }> } }
    }
    listProviders(): { id: string }[]
    listModels(provider: string): Promise<object[]>
    resolveModelInfo(provider: string, model: string): Promise<{ inputModalities?: string[]; context?: { contextWindow: number } }>
    registerAdapter(providers: string[], adapter: object): Undo
  }
  permissionPresets: { set(log: SessionLog, name: string): void }
  sandbox: { confine(argv: string[], policy: SandboxPolicy, signal?: AbortSignal): Promise<{ argv: string[] }> }
  sessionPersistence: {
    list(): Promise<{ header: SessionHeader; revision: unknown }[]>
    locate(header: SessionHeader): { path: string }
    open(id: string, access: 'read'): Promise<{
      inheritedEventCount: number
      read(offset?: number): Promise<{ events: LogEvent[] }>
      close(): Promise<void>
    }>
  }
  sessions: { get(id: string): SessionLog | undefined; flush(log: SessionLog): Promise<boolean> }
  tools: {
    register(tool: Tool): Undo
    get(name: string, scope?: Agent): Tool | undefined
    guard(refusalFor: (call: ToolCall) => string | undefined): Undo
    restrict(filter: { deny: string[] }): Undo
  }
  workspaceRegistry: {
    resolveByPath(path: string): Promise<{ path: string; sessionIds: string[]; attachSession(id: string): Promise<void> } | undefined>
  }
}

/** Reached with `get`, and taken to be in every profile. */
interface AssumedServices {
  agentDefaultModel: { currentSelection(): ModelRoute }
  approval: { request(request: ApprovalRequest): Promise<ApprovalOutcome> }
  attachments: { saveImages(images: object[]): Promise<object[]> }
  loader: { await(): Promise<void> }
  sandboxPolicy: { resolve(request: { session?: SessionLog }): SandboxPolicy }
  sessionProjections: { stateOf(log: SessionLog, key: 'timeContext'): unknown }
  systemPrompt: {
    assemble(context: object): Promise<Assembly>
    section(section: { name: string; order: number; text: string | (() => string); interpolate?: boolean }): Undo
  }
  tokenMeter: { measure(log: SessionLog): { totalTokens: number } }
  workingDirectory: { get(log: SessionLog): string }
}

/** Reached with `get`, and may be missing. */
interface OptionalServices {
  agentPresets: { defaultId?: string; list(): Promise<{ id: string }[]>; mount(ctx: AgentContext, id?: string): Promise<object> }
  goals: {
    pause(agent: Agent, ref: { id: string; revision: number }): object
    get(agent: Agent): { id: string; revision: number; phase: 'active' | 'paused' | 'blocked' | 'complete'; activation: 'armed' | 'disarmed' } | undefined
  }
  planMode: { get(agent: Agent): { active: boolean; pending?: boolean }; set(agent: Agent, active: boolean): unknown }
  sessionController: { resolveAgent(id: string): Promise<{ agent: Agent } | { error: Error }> }
  sessionProjectionCache: {
    cachedSnapshot(header: SessionHeader): { values: { title?: unknown } } | undefined
    coldSnapshot(header: SessionHeader, inheritedEventCount: number, events: LogEvent[]): object
  }
  skills: { list(options: { cwd?: string; scope?: Agent }): Promise<object[]> }
  spillStore: { root: string; saveText(input: { owner: { sessionId: string } }): Promise<object> }
  subagents: { drainDescendants(parents: Agent[]): Promise<void>; drainChildren(parent: Agent, childIds: string[]): Promise<void> }
}

type Services = InjectedServices & AssumedServices & Partial<OptionalServices>
type ServiceName = keyof Services

// Events

/** A listener that answers, or passes the question on. */
type Middleware<Args extends unknown[], Answer> = (...args: [...Args, next: () => Promise<Answer>]) => Awaitable<Answer>

interface Listeners {
  'agent/assistant-stream': (payload: {
    agent: Agent
    frame: { type: 'chunk'; chunk: StreamChunk } | { type: 'start' | 'end'; chunk?: never }
  }) => void
  'agent/created': (payload: { agent: Agent }) => void
  'agent/disposed': (payload: { agent: Agent }) => void
  'agent/inbox/claimed': (payload: { agent: Agent; message: Message }) => void
  'agent/pre-step': Middleware<[{ agent: Agent; messages: Message[]; step: number }], { kind: 'reject' } | { kind: 'enter'; messages: Message[] }>
  'agent/request': Middleware<[{ agent: Agent }], ModelRoute & { maxTokens?: number }>
  'agent/status': (payload: { agent: Agent; status: Agent['status'] }) => void
  'approval/request': Middleware<[ApprovalRequest], ApprovalOutcome>
  'goal/changed': (payload: { agent: Agent }) => void
  'llm/stream': (request: ModelRequest, next: () => AsyncIterable<StreamChunk>) => AsyncIterable<StreamChunk>
  'session/created': (log: SessionLog) => void
  'session/event': (log: SessionLog, event: LogEvent) => void
  'system-prompt/assemble': Middleware<[Assembly, { agent?: Agent }], Assembly>
  'tools/execute': Middleware<[ToolCall], ToolResult>
  'tools/post-execute': Middleware<[ToolCall, ToolResult], PostToolDecision>
  'tools/pre-execute': Middleware<[ToolCall], PreToolDecision>
  'tools/result': (call: ToolCall, result: ToolResult) => void
  'user-questions/request': Middleware<[{ agent?: Agent; questions: object[]; signal?: AbortSignal }], object>
}

interface Fiber extends PromiseLike<unknown> { dispose: () => Promise<void> }

interface Context extends InjectedServices {
  get<Name extends ServiceName>(name: Name): Services[Name]
  on<Name extends keyof Listeners>(name: Name, listener: Listeners[Name], options?: { prepend: boolean }): Undo
  effect(setUp: () => Undo): unknown
  inject(names: ServiceName[], setUp: (ctx: this) => unknown): Fiber
  extend(fields: object): Context
  logger: { exporter(exporter: { levels: { default: number }; export(message: { args: unknown[] }): void }): Undo }
  plugin<Config>(plugin: { apply(ctx: Context, config: Config): void }, config: NoInfer<Config>): PromiseLike<unknown>
}

interface AgentContext extends Context, Pick<Services, 'systemPrompt'> {}

// Packages

declare module '@deepseek-ai/dsh-agent' {
  function assembleContextFor(agent: Agent): object
  function installModelSelection(ctx: Pick<Context, 'on'>, selection: { current: ModelRoute }): Undo
}
declare module '@deepseek-ai/dsh-attachment' {
  function admitEncodedImages(store: Services['attachments'], images: { data: string; mediaType: string }[]): Promise<object[]>
}
declare module '@deepseek-ai/dsh-compaction-basic' {
  class BasicCompactionEngine { config: object }
}
declare module '@deepseek-ai/dsh-fs' {
  class FsError extends Error {
    constructor(message: string, code: 'FS_NOT_FOUND' | 'FS_NOT_REGULAR_FILE' | 'FS_STALE_VERSION' | 'FS_SANDBOX_DENIED')
  }
}
declare module '@deepseek-ai/dsh-home-paths' {
  function expandHomePath(path: string): string
  function resolveDshHome(): string
}
declare module '@deepseek-ai/dsh-llm' {
  const APP_IDENTITY: { version: string }
  function createUserMessage(message: Omit<Message, 'id'>): Message
}
declare module '@deepseek-ai/dsh-llm-pi-ai' {
  function Config(given: object): object
  function apply(ctx: Context, config: object): void
}
declare module '@deepseek-ai/dsh-mcp-client' {
  function Config(given: object): object
  function apply(ctx: Context, config: object): Promise<void>
}
declare module '@deepseek-ai/dsh-sandbox-policy' {
  function setSandboxMode(log: SessionLog, mode: SandboxMode): void
}
declare module '@deepseek-ai/dsh-sdk-protocol' {
  class JsonRpcLineTransport {
    constructor(input: NodeJS.ReadableStream, output: NodeJS.WritableStream)
    start(): void
    close(): void
    onRequest(handler: (method: string, params: object) => Promise<unknown>): void
    request(method: string, params: object, signal?: AbortSignal): Promise<any>
    notify(method: string, params: object): void
  }
}
declare module '@deepseek-ai/dsh-session' {
  function buildForkSeed(events: LogEvent[], lastSeq: number): LogEvent[]
}
declare module '@deepseek-ai/dsh-time-context' {
  function apply(ctx: Context, config: { timeZone?: string }): void
}
declare module '@deepseek-ai/dsh-tool-ask-user' {
  function apply(ctx: Context, config: { mode?: 'legacy' | 'timed' }): void
}
declare module '@deepseek-ai/dsh-tool-present' {
  function apply(ctx: Context, config: { maxFiles?: number }): void
}
declare module '@deepseek-ai/dsh-tools' {
  function defineTool(tool: Tool): Tool
}
