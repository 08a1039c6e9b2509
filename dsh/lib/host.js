// What differs between versions of DSH, but for subagent.js. It goes by what the
// host has, not by its version number.

import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { createRequire } from "node:module";

/** @import { Block, Context, LogEvent, Message, Session, SessionHeader } from "./types.js" */

/** The newest log format whose shapes are known here. */
const NEWEST_FORMAT = 4;

/**
 * Loads DSH's own copy of one of its packages, or returns undefined. A bundle
 * that is linked from a folder cannot import them, so they are also sought from
 * the running program.
 * @param {string} name
 */
export function hostModule(name) {
  for (const anchor of [() => import.meta.url, () => realpathSync(process.argv[1])]) {
    try {
      return createRequire(anchor())(`@deepseek-ai/${name}`);
    } catch {
      // Not from here.
    }
  }
}

export class Host {
  #ctx;
  #compaction;
  #format;

  /**
   * @param {Context} ctx
   * @param {(name: string) => any} load
   */
  constructor(ctx, load = hostModule) {
    this.#ctx = ctx;
    this.#compaction = load("dsh-compaction");
    this.#format = load("dsh-session")?.SESSION_FORMAT_VERSION;
  }

  /** Returns why the bundle cannot work on this host, if it cannot. */
  unrecognised() {
    if (!(this.#format <= NEWEST_FORMAT)) return `its log format is ${this.#format ?? "unknown"}`;
    const { llm, tokenMeter, tools } = this.#ctx;
    const needed = {
      "llm.stream": llm.stream,
      "llm.resolveModelInfo": llm.resolveModelInfo,
      "tokenMeter.measure": tokenMeter.measure,
      "tools.register": tools.register,
      compactCheckpointSource: this.#compaction?.compactCheckpointSource,
      ManualCompactionError: this.#compaction?.ManualCompactionError,
    };
    const missing = Object.entries(needed).find(([, feature]) => typeof feature !== "function");
    return missing && `it has no ${missing[0]}`;
  }

  /**
   * Returns the message that holds a handoff.
   * @param {string} text
   * @param {string} compactionId
   * @param {string} [commandId]
   */
  checkpoint(text, compactionId, commandId) {
    return { ...this.userMessage(text), source: this.#compaction.compactCheckpointSource(compactionId, commandId) };
  }

  /**
   * Returns a user message that is marked as ours.
   * @param {string} text
   * @param {string} plugin
   * @returns {Message}
   */
  userMessage(text, plugin = "handoff") {
    const sharedKind = this.#compaction.compactCheckpointSource("").kind === "plugin";
    const source = sharedKind ? { kind: "plugin", plugin } : { kind: `plugin:${plugin}` };
    return { id: randomUUID(), role: "user", content: [{ type: "text", text }], source };
  }

  /**
   * Returns the message that shows the pins. The sidecar knows it by its source.
   * @param {string} text
   */
  pinNote(text) {
    return this.userMessage(text, "handoff-pins");
  }

  /**
   * Returns an error that /compact explains to the user.
   * @param {"busy" | "changed"} code
   * @param {string} message
   * @returns {Error}
   */
  manualError(code, message) {
    return new this.#compaction.ManualCompactionError(code, message);
  }

  /**
   * Returns what DSH's meter charges for some nodes of the surface.
   * @param {Session} session
   * @param {number[]} seqs
   */
  price(session, seqs) {
    const wanted = new Set(seqs);
    const nodes = this.#ctx.tokenMeter.measure(session).nodes.filter((node) => wanted.has(node.seq));
    return nodes.reduce((sum, node) => sum + (node.heuristicTokens ?? node.tokens), 0);
  }

  /**
   * Lists the sessions on disk. A revision, if there is one, changes with the log.
   * @returns {Promise<{header: SessionHeader, revision?: unknown}[]>}
   */
  async storedSessions() {
    const disk = this.#ctx.get("sessionPersistence");
    const listed = (await (disk?.listSnapshots ? disk.listSnapshots() : disk?.list())) ?? [];
    return listed.map((/** @type {any} */ entry) => (entry.header ? entry : { header: entry }));
  }

  /**
   * @param {string} id
   * @param {number} from
   * @returns {Promise<readonly LogEvent[]>}
   */
  async storedEvents(id, from) {
    const disk = this.#ctx.get("sessionPersistence");
    if (disk.readFrom) return (await disk.readFrom(id, from)).events;
    const log = await disk.open(id, "read");
    try {
      const read = await log.read(from);
      return read.events ?? read;
    } finally {
      await log.close();
    }
  }
}

/**
 * @param {Session} session
 * @param {number} seq
 */
export function eventAt(session, seq) {
  const event = session.eventAt ? session.eventAt(seq) : session.events?.[seq];
  if (!event) throw new Error(`DSH's log has no seq ${seq}`);
  return event;
}

/**
 * @param {LogEvent} event
 * @returns {Message}
 */
export function messageOf(event) {
  return event.type === "user/message" ? event.data : event.data.message;
}

/**
 * Reports whether an event is conversation. Newer hosts also put the system
 * prompt and tool changes on the surface.
 * @param {LogEvent} event
 */
export function isConversation({ type }) {
  return type === "user/message" || type === "assistant/message" || type === "tool/result";
}

/**
 * Returns the system prompt of a session's last request.
 * @param {Session} session
 */
export function systemPrompt(session) {
  const first = session.surface.nodes.length > 0 ? eventAt(session, session.surface.nodes[0]) : undefined;
  if (first?.type !== "system/message") return session.requestHeader()?.system ?? "";
  return messageOf(first)
    .content.map((block) => block.text ?? "")
    .join("");
}

/**
 * Returns a message with other blocks. Older hosts nest those of a tool result.
 * @param {Message} message
 * @param {(blocks: Block[]) => Block[]} change
 * @returns {Message}
 */
export function withBlocks(message, change) {
  const [first] = message.content;
  const nested = first?.type === "tool-result";
  return { ...message, content: nested ? [{ ...first, content: change(first.content ?? []) }] : change(message.content) };
}

/**
 * Appends an event that replaces nodes of the surface. Hosts spell the range in
 * two ways, and refuse the other before they append anything.
 * @param {Session} session
 * @param {string} type
 * @param {unknown} data
 * @param {number[]} shadowed
 * @param {number[]} causes
 */
export function replace(session, type, data, shadowed, causes = []) {
  const [start, end] = [shadowed[0], shadowed.at(-1)];
  const append = (/** @type {object} */ range) =>
    session.append(type, data, { surfaceOp: { op: "replace", ...range }, sourceEventSeqs: [...causes, ...shadowed] });
  try {
    return append({ start, end });
  } catch (first) {
    try {
      return append({ startSeq: start, endSeq: end });
    } catch (second) {
      throw new AggregateError([first, second], `DSH refused a replacement: ${first}; ${second}`, { cause: second });
    }
  }
}

/**
 * Returns a row's settings as plain values. Newer hosts wrap those that the web
 * client can edit.
 * @param {Record<string, any>} config
 * @returns {Record<string, any>}
 */
export function rowValues(config) {
  const unwrap = (/** @type {any} */ value) => (typeof value?.get === "function" ? value.get() : value);
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [key, unwrap(value)]));
}

/**
 * Returns the schema of what the settings card saves. Newer hosts take it as the
 * row's `Config`, and older ones as a settings namespace.
 * @param {any} z schemastery
 * @returns {{row?: unknown, namespace?: unknown}}
 */
export function cardSchemas(z = hostModule("schemastery")) {
  z = z?.default ?? z;
  if (!z) return {};
  // The sidecar judges the values. A stricter schema would refuse "8k", and take the card away with it.
  const schema = (/** @type {string[]} */ keys, /** @type {() => unknown} */ field) => z.object(Object.fromEntries(keys.map((key) => [key, field()])));
  const keys = ["maxTokens", "retainTokens", "fitToWindow"];
  const namespace = schema(keys, () => z.any());
  // retainRatio is there for the card to remove.
  return z.any().volatile ? { row: schema([...keys, "retainRatio"], () => z.any().volatile()), namespace } : { namespace };
}

/**
 * Returns a plugin's settings, in the one way that all hosts have.
 * @param {Context} ctx
 * @param {string} namespace
 * @returns {{value: any, revision: number} | undefined}
 */
export function settingsEntry(ctx, namespace) {
  const entries = ctx.get("settings")?.describe();
  return entries?.find((/** @type {{ns: string}} */ entry) => entry.ns === namespace);
}

/**
 * Lets the web client call some methods. Some hosts from 0.1.5 on throw when a plugin
 * opens a channel of its own, and take routes under /api instead.
 * @param {any} connection
 * @param {Record<string, (payload: any) => Promise<unknown>>} methods
 */
export function serveClient(connection, methods) {
  const answer = async (/** @type {string} */ method, /** @type {unknown} */ payload) => {
    try {
      if (!Object.hasOwn(methods, method)) throw new Error("no such method");
      return { ok: true, value: await methods[method](payload ?? {}) };
    } catch (error) {
      return { ok: false, error: { code: "internal", message: String(error), details: {} } };
    }
  };
  try {
    connection.rpc.handle("/handoff", answer, { authority: "loopback" });
  } catch {
    for (const method of Object.keys(methods)) {
      connection.fetch.register({
        path: `/api/handoff/${method}`,
        methods: ["POST"],
        requestBody: "buffered",
        /** @param {{json(): Promise<any>}} request */
        async fetch(request) {
          const { rpcId, payload } = await request.json();
          return Response.json({ type: "server-response", rpcId, result: await answer(method, payload) });
        },
      });
    }
  }
}
