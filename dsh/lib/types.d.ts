// The parts of DSH that the bundle uses, across the versions it serves, and the
// sidecar's messages. DSH's own declarations describe one version only.

export interface Block {
  type: string;
  text?: string;
  content?: Block[];
}

export interface Message {
  id: string;
  role: string;
  content: Block[];
  source: { kind: string; [key: string]: unknown };
}

export interface LogEvent {
  type: string;
  seq: number;
  time: number;
  data: any;
  surfaceOp?: unknown;
  sourceEventSeqs?: readonly number[];
}

export interface SessionHeader {
  id: string;
  version: number;
  cwd?: string;
  origin?: string;
}

export interface CallConfig {
  provider: string;
  model: string;
  maxTokens?: number;
  reasoningEffort?: string;
  temperature?: number;
  stop?: string[];
}

export interface Tool {
  name: string;
  description: string;
  parameters: object;
}

export interface Session {
  id: string;
  header: SessionHeader;
  /** The seq of the next event. */
  seq: number;
  surface: { nodes: readonly number[] };
  events?: readonly LogEvent[];
  eventAt?(seq: number): LogEvent | undefined;
  /** What a model is sent of an event, if anything. */
  deriveEventMessage(event: LogEvent): Message | null;
  toolHistory?(): unknown;
  requestHeader(): { config: CallConfig; system?: string; tools?: Tool[] } | undefined;
  append(type: string, data: unknown, options?: object): LogEvent;
}

export interface Agent {
  session: Session;
  options: Partial<CallConfig>;
  inbox: { nextTurn: readonly Message[]; nextStep: readonly Message[]; remove(id: string): boolean };
  followup(message: Message): void;
  steer(message: Message): void;
  whenIdle(): Promise<void>;
  runMaintenance<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

export interface Assembly {
  sections: { text: string }[];
  tools: Tool[];
  variables: Record<string, string | undefined>;
}

export interface Failure {
  code: string;
  message: string;
}

export interface Chunk {
  type: string;
  block?: Block;
  usage?: object;
  reason?: { kind: string; failure?: Failure };
}

export interface ModelInfo {
  context?: { contextWindow: number };
  defaultMaxTokens?: number;
  reasoning?: { efforts: { id: string }[]; defaultEffort?: string };
}

export interface Context {
  llm: {
    stream(options: object): AsyncIterable<Chunk>;
    resolveModelInfo(provider: string, model: string): Promise<ModelInfo>;
    listConfigurableProviders?(): { provider: string; settingsNs: string; settingsPath: string[]; defaultBaseURL?: string; baseURLEnv?: string[] }[];
  };
  sessions: { get(id: string): Session | undefined; flush(session: Session): Promise<void> };
  tokenMeter: { measure(session: Session): { nodes: { seq: number; tokens: number; heuristicTokens?: number }[] } };
  tools: { register(tool: object): unknown };
  /** Returns a service that may be absent. */
  get(name: string): any;
  inject(names: string[], use: (ctx: Context) => void): unknown;
  provide(name: string, service: object): unknown;
  plugin(plugin: unknown, config?: unknown): unknown;
  effect(start: () => () => unknown): unknown;
  on(event: string, listener: (...args: any[]) => unknown, options?: { prepend?: boolean; global?: boolean }): () => unknown;
}

/** What the first row lends the second. */
export interface Shared {
  host: import("./host.js").Host;
  mirror: import("./mirror.js").Mirror;
  notices: import("./notices.js").Notices;
  sidecar: import("./sidecar.js").Sidecar;
}

export interface Settings {
  row: Record<string, unknown>;
  saved: Record<string, unknown>;
}

export interface Route {
  provider: string;
  model: string;
  window?: number;
  outputCap?: number;
  effort?: string;
  efforts?: string[];
  adapter?: string;
  url?: string;
}

export interface Envelope {
  settings?: Settings;
  route: Route;
  system: string;
  tools: Tool[];
  /** Set if the tools are those of an earlier request. */
  sent?: boolean;
}

export interface ToolChanges {
  withheld: string[];
  shortened: Tool[];
}

export interface Edit {
  kind: "handoff" | "excerpt" | "note";
  start: number;
  end: number;
  text: string;
  writer: { provider: string; model: string };
}

export interface Plan {
  edits: Edit[];
  note: string;
  outputCap: number;
  refit: boolean;
  retry: boolean;
  failure: string;
  report: string;
}

export interface Answer {
  text: string;
  failed?: boolean;
  /** Set if the line asks for a handoff. The text is then its focus. */
  compact?: boolean;
}

export interface Part {
  seq?: number;
  text?: string;
  suffix?: string;
}

export interface Start {
  provider: string;
  delivery: "parent" | "caller";
  prompt: string;
  label: string;
  claim: unknown;
}

export interface Outcome {
  start?: Start;
  failure?: string;
  givenUp?: boolean;
}

/** A line above the composer. Its kind names a text in client.js, which the other fields fill. */
export interface Notice {
  kind: string;
  /** Set if the user can dismiss it. */
  id?: string | number;
  /** A successor's chat. */
  address?: object;
  stoppable?: boolean;
  [field: string]: unknown;
}

export interface Call {
  /** The session that is summarised. */
  subject: string;
  /** Absent for a brief. */
  session?: string;
  provider: string;
  model: string;
  replay: boolean;
  messages: Part[];
  maxTokens: number;
  effort?: string;
}
