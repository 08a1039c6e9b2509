// A DSH small enough to read, in the shapes of either generation, with the real
// bundle and the real sidecar in it. The end-to-end tests run the real DSH.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Host } from "../lib/host.js";
import { apply } from "../lib/index.js";
import * as relay from "../lib/relay.js";

const scratch = mkdtempSync(join(tmpdir(), "handoff-dsh-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));
const binary = join(scratch, "handoff");
execFileSync("go", ["build", "-o", binary, "./cmd/handoff"], { cwd: join(import.meta.dirname, "../.."), stdio: "inherit" });

export const SYSTEM = "You are a careful agent.";
export const SUMMARY = `# Context Handoff
${["Objective", "State", "Decisions", "Constraints", "Exact Facts", "Files", "Failed Attempts", "Verification", "Pending Work", "Next Step"]
  .map((section) => `## ${section}\n- Keep on reading.`)
  .join("\n")}`;

export const text = (value) => [{ type: "text", text: value }];
export const prompt = (value) => ({ id: randomUUID(), role: "user", content: text(value), source: { kind: "user" } });

export class Session {
  log = [];
  surface = { nodes: [] };
  /** What newer hosts send in place of a logged message, by seq. */
  projected = new Map();
  #requestHeader;

  constructor(newer, id = randomUUID(), cwd = "/project") {
    Object.assign(this, { newer, id, header: { id, cwd, version: newer ? 4 : 0, createdAt: 1 } });
    if (newer) Object.assign(this, { eventAt: (seq) => this.log[seq], toolHistory: () => ({ updates: [] }) });
    this.append("turn/start", { turn: 1 });
    if (newer) this.add("system/message", { message: { id: "system", role: "system", content: text(SYSTEM), source: {} } });
  }

  /** Returns a session that repeats this one's log. */
  fork() {
    const child = Object.assign(new Session(this.newer), { log: [...this.log], surface: structuredClone(this.surface), snapshot: undefined });
    child.header.parentSession = this.id;
    return child;
  }

  get seq() {
    return this.log.length;
  }

  get events() {
    assert(!this.newer, "newer hosts have no session.events");
    return (this.snapshot ??= Object.freeze([...this.log]));
  }

  requestHeader() {
    return this.#requestHeader;
  }

  deriveEventMessage({ seq, data }) {
    const message = this.projected.get(seq) ?? data.message ?? data;
    return message.content.length > 0 ? message : null;
  }

  messages() {
    return this.surface.nodes.map((seq) => this.deriveEventMessage(this.log[seq])).filter(Boolean);
  }

  add(type, data) {
    return this.append(type, data, { surfaceOp: "append" });
  }

  append(type, data, options = {}) {
    const event = { type, seq: this.seq, time: Date.now(), data, ...options };
    const { nodes } = this.surface;
    const op = options.surfaceOp;
    if (op === "append") nodes.push(event.seq);
    else if (op) {
      const [start, end] = (this.newer ? [op.startSeq, op.endSeq] : [op.start, op.end]).map((seq) => nodes.indexOf(seq));
      assert(start >= 0 && end >= start, "invalid replace operation");
      for (const seq of nodes.splice(start, end - start + 1, event.seq)) assert(options.sourceEventSeqs.includes(seq));
    }
    if (type === "request/header") this.#requestHeader = data.header;
    this.log.push(event);
    this.snapshot = undefined;
    this.onEvent?.(event);
    return event;
  }

  /** Logs a reply that calls a tool, and returns a way to log its result. */
  call(name, args) {
    const id = randomUUID();
    const content = [{ type: "tool-call", id, name, arguments: JSON.stringify(args) }];
    this.add("assistant/message", { message: { id: randomUUID(), role: "assistant", content, source: { kind: "model" } } });
    return (result) => {
      const body = this.newer
        ? { role: "tool", toolCallId: id, content: text(result) }
        : { role: "user", content: [{ type: "tool-result", toolCallId: id, content: text(result) }] };
      return this.add("tool/result", { message: { id: randomUUID(), source: { kind: "tool", callId: id }, ...body } });
    };
  }
}

export class DSH {
  tools = new Map();
  summaryCalls = [];
  /** Sessions on disk. */
  stored = [];
  agents = new Map();
  commands = new Map();
  services = { agents: this.agents, commands: { register: (command) => this.commands.set(command.name, command) } };
  summarise = async () => SUMMARY;
  config = { provider: "local", model: "small", temperature: 0.3, stop: ["END"], reasoningEffort: "low" };
  #listeners = new Set();
  #disposers = [];

  constructor({ newer = false, window = 8192, format = newer ? 4 : 0, dataDir = mkdtempSync(join(scratch, "data-")) } = {}) {
    Object.assign(this, { newer, dataDir });
    const eventsOf = (id, from) => ({ events: this.stored.find((session) => session.id === id).log.slice(from) });
    const list = async () => this.stored.map(({ header, seq }) => ({ header, revision: seq }));
    this.services.sessionPersistence = newer
      ? { list, open: async (id) => ({ read: async (from) => eventsOf(id, from), close: async () => {} }) }
      : { listSnapshots: list, readFrom: async (id, from) => eventsOf(id, from) };
    this.ctx = {
      llm: {
        resolveModelInfo: async () => ({ context: { contextWindow: window }, defaultMaxTokens: 4096 }),
        stream: (request) => this.#summary(request),
      },
      sessions: { get: (id) => this.agents.get(id)?.session, flush: async () => {} },
      tokenMeter: { measure: ({ surface }) => ({ nodes: surface.nodes.map((seq) => ({ seq, tokens: 7, ...(newer && { heuristicTokens: 5 }) })) }) },
      tools: { register: (tool) => this.tools.set(tool.name, tool) },
      get: (name) => this.services[name],
      provide: (name, service) => (this.services[name] = service),
      inject: (names, use) => names.every((name) => this.services[name]) && use(this.ctx),
      effect: (start) => this.#disposers.push(start()),
      on: (event, listener) => {
        const entry = { event, listener };
        this.#listeners.add(entry);
        return () => this.#listeners.delete(entry);
      },
    };
    const kind = newer ? { kind: "compact-checkpoint" } : { kind: "plugin", plugin: "compact" };
    this.host = new Host(this.ctx, () => ({
      SESSION_FORMAT_VERSION: format,
      compactCheckpointSource: (compactionId) => ({ ...kind, compactionId }),
      ManualCompactionError: Error,
    }));
    this.open(new Session(newer));
  }

  open(session) {
    this.session = session;
    const inbox = { nextTurn: [], nextStep: [] };
    inbox.remove = (id) => ["nextTurn", "nextStep"].forEach((list) => (inbox[list] = inbox[list].filter((message) => message.id !== id)));
    const agent = { session, options: this.config, inbox, wakes: 0, cancel: new AbortController(), whenIdle: async () => {} };
    const send = (list) => (message) => (inbox[list].push(message), agent.wakes++);
    Object.assign(agent, { followup: send("nextTurn"), steer: send("nextStep"), inject: (message) => inbox.nextStep.push(message) });
    agent.runMaintenance = (job) => (agent.maintenance = job(agent.cancel.signal));
    this.agents.set(session.id, (this.agent = agent));
    session.onEvent = (event) => this.emit("session/event", session, event);
  }

  /** Calls an event's listeners, and returns what the first one does. */
  emit(name, ...args) {
    return [...this.#listeners].filter(({ event }) => event === name).map(({ listener }) => listener(...args))[0];
  }

  /** Nests an event's listeners, the newest outermost. */
  #waterfall(name, payload, innermost) {
    const listeners = [...this.#listeners].filter(({ event }) => event === name);
    return listeners.reduce((next, { listener }) => () => listener(payload, next), async () => innermost)();
  }

  /** What the web client would show above the composer. */
  get notices() {
    return this.services.handoff.shared.notices.of(this.session);
  }

  async start(t, row = {}, relayRow = {}) {
    t?.after(() => this.stop());
    await apply(this.ctx, { binary, dataDir: this.dataDir, ...row }, this.host);
    await relay.apply(this.ctx, relayRow);
    return this;
  }

  async stop() {
    for (const dispose of this.#disposers.splice(0).toReversed()) await dispose();
  }

  get hooked() {
    return this.#listeners.size > 0;
  }

  /** Runs the hooks before a request, in DSH's order. Returns its settings and the chunks that it gets. */
  async step(messages = [], signal = new AbortController().signal) {
    const { agent, session } = this;
    const hook = this.emit.bind(this);
    const tools = [...this.tools.values()].map(({ name, description, parameters }) => ({ name, description, parameters }));
    const assembly = await hook("system-prompt/assemble", {}, { agent }, async () => ({ sections: [{ text: SYSTEM }], tools, variables: {} }));
    const decision = await this.#waterfall("agent/pre-step", { agent, turn: 1, step: messages.length > 0 ? 1 : 2, messages, signal }, { messages });
    signal.throwIfAborted();
    if (decision.kind === "reject") return undefined;
    for (const message of decision.messages) session.add("user/message", message);
    const config = await hook("agent/request", { agent }, async () => session.requestHeader()?.config ?? this.config);
    session.append("request/header", { header: { config, tools: assembly.tools, ...(!this.newer && { system: SYSTEM }) } });
    const chunks = await Array.fromAsync(hook("llm/stream", { ...config, sessionId: session.id, signal }, () => []));
    return { config, tools: assembly.tools, chunks };
  }

  /** Runs a turn of one reply, which is billed 2,000 tokens. Resolves when DSH would call the agent idle. */
  async turn(message, reason = { kind: "completed" }) {
    const { agent, session } = this;
    session.append("turn/start", {});
    if (!(await this.step([message]))) return void session.append("turn/end", { reason: { kind: "blocked" } });
    const reply = { id: randomUUID(), role: "assistant", content: text("Part one is done."), source: { kind: "model" } };
    session.add("assistant/message", { message: reply, usage: { inputTokens: 1900, outputTokens: 100 } });
    session.append("turn/end", { reason });
    this.emit("agent/status", { agent, status: "idle" });
    await agent.maintenance;
  }

  /** Runs /handoff with some words, and returns the kind and text of its answer. */
  async command(words) {
    const invocation = { agent: this.agent, rawInput: ` ${words}`, signal: new AbortController().signal, commandId: randomUUID() };
    const { kind, text: answer } = await this.commands.get("handoff").handler(invocation);
    return `${kind}: ${answer.replace("\n", " ")}`;
  }

  /** Runs the binary on this DSH's data, as the user's shell would. */
  shell(args, input) {
    return execFileSync(binary, args, { env: { HANDOFF_HOME: this.dataDir }, input, encoding: "utf8", stdio: "pipe" });
  }

  /** Reads a file of about so many tokens, and prepares the next request. */
  read(tokens, signal) {
    this.session.call("read", { file_path: `file${this.session.seq}.txt` })("word ".repeat(tokens));
    return this.step([], signal);
  }

  async lookUp(name, args) {
    const answer = this.session.call(name, args);
    const result = await this.tools.get(name).execute(args, { agent: this.agent });
    answer(result);
    return result;
  }

  async *#summary(request) {
    this.summaryCalls.push(request);
    yield { type: "block-end", block: text(await this.summarise(request))[0] };
    yield { type: "finish", reason: { kind: "stop" } };
  }
}
