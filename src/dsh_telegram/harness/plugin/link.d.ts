// What passes between the plugin and the Python bridge.

interface Peer {
  request(method: string, params: object, signal?: AbortSignal): Promise<any>
  notify(method: string, params: object): void
}

/** `input` is without what was cached. */
interface Tokens { input: number; cached: number; output: number }

type LinkEvent =
  | { type: 'attempt' | 'goal/set' }
  | { type: 'turn/start'; seq: number; time: number }
  | { type: 'prompt' | 'returned'; id: number }
  | { type: 'delta' | 'reasoning' | 'deskPrompt'; text: string }
  | { type: 'chatsNews' | 'historyDropped' }
  | { type: 'entered'; cursor: number; end: number }
  | { type: 'standing'; permission: SandboxMode; provider: string; model: string }
  | { type: 'assistant/message'; text: string; callsTools: boolean; tokens: Tokens }
  | { type: 'usage'; model: string; tokens: Tokens; isInLog: boolean }
  | { type: 'tool/call'; id: string; name: string; input: Record<string, string> }
  | { type: 'output'; id: string; text: string }
  | { type: 'tool/result'; id: string; isError: boolean; exitStatus: number | null }
  | {
      type: 'background'
      subagents: { id: string; label: string; tool: string; input: Record<string, string> }[]
      commands: { id: string; label: string; isOwn: boolean }[]
      goals: number
    }
  | { type: 'directory'; cwd: string }
  | { type: 'goal/blocked'; seq: number; rounds: number; code: string; message: string }
  // These also carry all the data of their log event.
  | { type: 'llm/retry' | 'todo/write' | 'turn/end'; seq: number; time: number }

type SessionRequest =
  | 'approve' | 'ask' | 'present' | 'tool' | 'mayCall' | 'mayUse' | 'withdraw' | 'willWrite'
  | 'launch' | 'launchSearch' | 'ended' | 'place' | 'mayFetch' | 'learnLinks' | 'notes'

/** A session's sandbox. */
interface Box {
  /** The longest entry that holds a path decides. */
  readable: Record<string, boolean>
  /** The folder that is /tmp to the agent. */
  tmp: string | null
  /** For outputs that are too long to show. */
  saved: string
  staging: string
  /** What the agent is told of a {path} that it may not see. */
  refusal: string
  /** A pattern for output that the bridge may be able to explain. */
  suspect: string
}

interface Launch { id: number; argv: string[]; env: Record<string, string> }

interface Limits { window: number; output: number; headroom: number; resultBytes: number; quoteBytes: number; /** Null for all. */ tools: string[] | null }

interface Policy {
  /** Null where DSH's own suit the model. */
  limits: Limits | null
  permission: 'read-only' | 'workspace-write'
  model: ModelRoute
  /** Entries of the form provider/model, or null for any. */
  allowedModels: string[] | null
  /** Why each of these tools is refused. */
  deniedTools: Record<string, string>
  /** Not offered to the model at all. */
  hiddenTools: string[]
  /** Of tokens a day, so that each model call must be asked for. */
  hasLimit: boolean
  /** The web interface may answer approvals and questions too. */
  sharesAsks: boolean
  /** An empty answer is no failure. */
  mayStayQuiet: boolean
  /** For the system prompt. */
  notes: string
}

interface Place { sessionId: string; seq: number }

interface OpenParams {
  sessionId: string
  exists: boolean
  /** If it is yet to be made, it gets this session's log up to that event, or with 0 all of it. */
  fork: Place | null
  cursor: number
  /** The chat is new to it, and gets only its last exchange. */
  enters: boolean
  /** It is the desk's, and is left as it is. */
  attach: boolean
  /** If another part of this DSH holds it, the bridge's rules are put on that agent. */
  mayJoin: boolean
  cwd: string
  agentPreset: string | null
  timeZone: string
  instructions: string
  tools: { name: string; description: string; parameters: object }[]
  policy: Policy
  box: Box
}
