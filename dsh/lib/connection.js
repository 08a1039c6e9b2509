import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @typedef {Record<string, (params: any, signal: AbortSignal) => Promise<unknown>>} Handlers */

const REFUSAL = 1;
const INTERNAL_ERROR = -32603;

const PING_MS = 5000;
/** How many pings in a row a sidecar may miss. Counting them, not the time, forgives a machine that slept. */
const PATIENCE = 6;

/** An error that the user must see, and that trying again cannot cure. */
export class Refusal extends Error {}

/** JSON-RPC with one run of the sidecar. Either end may cancel its own requests. */
export class Connection {
  #child;
  #handlers;
  #lastId = 0;
  /** @type {Map<number, PromiseWithResolvers<any>>} */
  #waiting = new Map();
  /** @type {Map<number, AbortController>} */
  #serving = new Map();
  #exit = Promise.withResolvers();
  #watchdog = setInterval(() => this.#watch(), PING_MS).unref();
  #missed = 0;
  /** Why the process is gone, once it is. @type {Error | undefined} */
  ended;

  /**
   * @param {string} program
   * @param {string[]} args
   * @param {Handlers} handlers
   */
  constructor(program, args, handlers) {
    this.#handlers = handlers;
    // Its diagnostics go to stderr: headless DSH prints nothing from its logger.
    this.#child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
    this.#child.on("error", (error) => this.#end(error));
    this.#child.on("close", (code, signal) => this.#end(new Error(`${program} ended (${signal ?? `status ${code}`})`)));
    this.#child.stdin.on("error", () => {}); // "close" follows
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#receive(line));
  }

  /**
   * An aborted call still waits for its answer, so that calls stay in order.
   * @param {string} method
   * @param {object} params
   * @param {AbortSignal} [signal]
   * @returns {Promise<any>}
   */
  async call(method, params, signal) {
    if (this.ended) throw this.ended;
    signal?.throwIfAborted();
    const id = ++this.#lastId;
    const answer = Promise.withResolvers();
    const cancel = () => this.#send({ method: "cancel", params: { id } });
    this.#waiting.set(id, answer);
    signal?.addEventListener("abort", cancel);
    this.#send({ id, method, params });
    try {
      return await answer.promise;
    } finally {
      this.#waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Resolves once the sidecar has stored what it has and exited. */
  async close() {
    this.#child.stdin.end();
    await this.#exit.promise;
  }

  /** Ends a sidecar that is waited for and says nothing. A summary may take minutes, but a ping does not. */
  #watch() {
    if (this.#waiting.size === 0 && !this.#child.stdin.writableEnded) return;
    if (this.#missed++ < PATIENCE) return this.#send({ id: ++this.#lastId, method: "ping" });
    this.#child.kill("SIGKILL");
    this.#end(new Error(`${this.#child.spawnfile} stopped answering`));
  }

  /** @param {object} message */
  #send(message) {
    if (this.#child.stdin.writable) this.#child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  /** @param {string} line */
  #receive(line) {
    this.#missed = 0;
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      this.#child.kill();
      return this.#end(new Error(`${this.#child.spawnfile} does not speak the sidecar's protocol`));
    }
    const { id, method, params, result, error } = message ?? {};
    if (method === "cancel") this.#serving.get(params.id)?.abort();
    else if (method) void this.#serve(id, method, params);
    else if (error) this.#waiting.get(id)?.reject(new (error.code === REFUSAL ? Refusal : Error)(error.message));
    else this.#waiting.get(id)?.resolve(result);
  }

  /**
   * @param {number} id
   * @param {string} method
   * @param {unknown} params
   */
  async #serve(id, method, params) {
    const controller = new AbortController();
    this.#serving.set(id, controller);
    try {
      this.#send({ id, result: (await this.#handlers[method](params, controller.signal)) ?? {} });
    } catch (error) {
      this.#send({ id, error: { code: INTERNAL_ERROR, message: String(error) } });
    } finally {
      this.#serving.delete(id);
    }
  }

  /** @param {Error} reason */
  #end(reason) {
    this.ended ??= reason;
    clearInterval(this.#watchdog);
    for (const answer of this.#waiting.values()) answer.reject(reason);
    for (const controller of this.#serving.values()) controller.abort();
    this.#exit.resolve(undefined);
  }
}
