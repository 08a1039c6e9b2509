import { eventAt, isConversation, messageOf } from "./host.js";
import { warn } from "./log.js";

/** @import { Connection } from "./connection.js" */
/** @import { Host } from "./host.js" */
/** @import { Sidecar } from "./sidecar.js" */
/** @import { Envelope, LogEvent, Session, SessionHeader, ToolChanges } from "./types.js" */

/**
 * What one run of the sidecar has of a session.
 * @typedef {{connection: Connection, next: number, envelope?: string}} Copy
 */

/** How many records go in one request. */
const BATCH = 500;

/** Keeps the sidecar's copy of each session level with DSH's log. */
export class Mirror {
  #sidecar;
  #host;
  /** @type {Map<string, Copy>} */
  #copies = new Map();
  /** The last job for each session. @type {Map<string, Promise<unknown>>} */
  #queues = new Map();
  /** @type {WeakMap<Session, {json: string, value: Envelope, changes?: ToolChanges}>} */
  #envelopes = new WeakMap();
  /** The revision at which each stored session was last read. @type {Map<string, unknown>} */
  #indexed = new Map();

  /**
   * @param {Sidecar} sidecar
   * @param {Host} host
   */
  constructor(sidecar, host) {
    this.#sidecar = sidecar;
    this.#host = host;
  }

  /**
   * Makes a request about a session, after those made before it, with whatever
   * the sidecar has yet to see. If the sidecar dies meanwhile, it asks another.
   * @param {Session} session
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  call(session, method, params, signal) {
    return this.#enqueue(session.id, async () => {
      const connection = this.#sidecar.connection();
      try {
        return await this.#call(connection, session, method, params, signal);
      } catch (error) {
        if (!connection.ended || signal?.aborted) throw error;
        const next = this.#sidecar.connection();
        warn("started the sidecar again", error);
        return this.#call(next, session, method, params, signal);
      }
    });
  }

  /**
   * Says what a session's requests carry from now on, and returns what must
   * change in their tools.
   * @param {Session} session
   * @param {Envelope} value
   */
  async describe(session, value) {
    const json = JSON.stringify(value);
    let envelope = this.#envelopes.get(session);
    if (envelope?.json !== json) this.#envelopes.set(session, (envelope = { json, value }));
    if (!envelope.changes) await this.call(session, "feed", {});
    return envelope.changes;
  }

  /** @param {Session} session */
  release({ id }) {
    return this.#enqueue(id, async () => {
      const connection = this.#copies.get(id)?.connection;
      this.#copies.delete(id);
      if (connection && !connection.ended) await connection.call("close", { session: id });
    });
  }

  /**
   * Feeds the sidecar what it lacks of the stored sessions in a folder.
   * @param {string | undefined} cwd
   * @param {AbortSignal} signal
   */
  async backfill(cwd, signal) {
    for (const { header, revision } of await this.#host.storedSessions()) {
      signal.throwIfAborted();
      const { id } = header;
      const current = revision !== undefined && this.#indexed.get(id) === revision;
      // An open session feeds itself, and may be waiting for this very search.
      const open = () => this.#copies.get(id)?.connection === this.#sidecar.connection();
      if (cwd === undefined || header.cwd !== cwd || current || open()) continue;
      await this.#enqueue(id, async () => {
        if (open()) return;
        const connection = this.#sidecar.connection();
        try {
          const events = await this.#open(connection, header, (from) => this.#host.storedEvents(id, from));
          const records = await feedAllButLast(connection, id, events);
          if (records.length > 0) await connection.call("feed", { session: id, records });
          this.#indexed.set(id, revision);
        } finally {
          await connection.call("close", { session: id });
        }
      }).catch((error) => warn(`cannot index session ${id} (${error?.name})`)); // the message may quote the log
    }
  }

  /**
   * @param {Connection} connection
   * @param {Session} session
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   */
  async #call(connection, session, method, params, signal) {
    const { id } = session;
    let copy = this.#copies.get(id);
    if (copy?.connection !== connection) {
      const end = session.seq;
      const [lacked] = await this.#open(connection, session.header, async (from) => eventsFrom(session, from));
      this.#copies.set(id, (copy = { connection, next: lacked?.seq ?? end }));
    }
    const envelope = this.#envelopes.get(session);
    if (envelope && copy.envelope !== envelope.json) {
      envelope.changes = await connection.call("describe", { session: id, ...envelope.value });
      copy.envelope = envelope.json;
    }
    const next = session.seq;
    const records = await feedAllButLast(connection, id, eventsFrom(session, copy.next));
    const result = await connection.call(method, { session: id, records, ...params }, signal);
    copy.next = next; // after a failure the records go again, and the sidecar skips those it has
    return result;
  }

  /**
   * Opens a session in the sidecar, and returns the events that it lacks.
   * @param {Connection} connection
   * @param {SessionHeader} header
   * @param {(from: number) => Promise<readonly LogEvent[]>} read
   */
  async #open(connection, header, read) {
    const newest = await connection.call("open", { header });
    if (newest.seq < 0) return read(0);
    const [shared, ...rest] = await read(newest.seq);
    if (shared && isConversation(shared) && messageOf(shared).id === newest.messageId) return rest;
    await connection.call("discard", { session: header.id });
    await connection.call("open", { header });
    return read(0);
  }

  /**
   * @template T
   * @param {string} id
   * @param {() => Promise<T>} job
   */
  #enqueue(id, job) {
    const result = (this.#queues.get(id) ?? Promise.resolve()).then(job);
    /** @type {Promise<unknown>} */
    const settled = result.catch(() => {}).then(() => this.#queues.get(id) === settled && this.#queues.delete(id));
    this.#queues.set(id, settled);
    return result;
  }
}

/**
 * @param {Session} session
 * @param {number} from
 */
function eventsFrom(session, from) {
  return Array.from({ length: session.seq - from }, (_, i) => eventAt(session, from + i));
}

/**
 * Sends the conversation among some events, and returns the last batch unsent.
 * @param {Connection} connection
 * @param {string} session
 * @param {readonly LogEvent[]} events
 */
async function feedAllButLast(connection, session, events) {
  const records = events.filter(isConversation).map(({ type, seq, time, data, surfaceOp }) => ({
    type,
    seq,
    time,
    surfaceOp,
    data: type === "user/message" ? data : { message: data.message },
  }));
  while (records.length > BATCH) await connection.call("feed", { session, records: records.splice(0, BATCH) });
  return records;
}
