// The auto-summary row. The sidecar judges each turn and writes the brief; this starts the agent.

import { warn } from "./log.js";
import { describeRoute } from "./model.js";
import { startAgent } from "./subagent.js";

/** @import { Agent, Context, LogEvent, Message, Session, Shared, Start } from "./types.js" */

export const name = "auto-summary";
export const inject = ["handoff", "agents", "llm"];

/**
 * @param {Context} ctx
 * @param {Record<string, unknown>} [config]
 */
export async function apply(ctx, config) {
  /** @type {Shared | undefined} */
  const shared = ctx.get("handoff").shared;
  if (!shared) return; // the other row has said why
  const settings = { relay: config ?? {} };
  await shared.sidecar.hello(settings);

  const relay = new Relay(ctx, shared, settings);
  ctx.effect(() => () => relay.stop());
  ctx.on("session/event", (session, event) => relay.follow(session, event));
  ctx.on("session/disposed", (session) => relay.stop(session));
  ctx.on("agent/status", ({ agent, status }) => {
    // Headless DSH exits once its agent is idle, and a subagent is disposed of then.
    const doomed = ctx.get("headlessStartup") || agent.session.header.origin === "subagent";
    if (status === "idle" && doomed) relay.hold(agent);
  });
}

class Relay {
  #ctx;
  #shared;
  #settings;
  /** Who has written to each session in its present turn. @type {WeakMap<Session, Message["source"][]>} */
  #sources = new WeakMap();
  /** Each lasts from a turn's end to the end of the agent that it starts. @type {Set<{session: Session, stop: AbortController, done: Promise<unknown>}>} */
  #passes = new Set();

  /**
   * @param {Context} ctx
   * @param {Shared} shared
   * @param {object} settings
   */
  constructor(ctx, shared, settings) {
    this.#ctx = ctx;
    this.#shared = shared;
    this.#settings = settings;
  }

  /**
   * @param {Session} session
   * @param {LogEvent} event
   */
  follow(session, { type, data, surfaceOp }) {
    if (type === "turn/start") this.#sources.set(session, []);
    if (type === "user/message" && surfaceOp === "append") this.#sources.get(session)?.push(data.source);
    if (type !== "turn/end" || data.reason?.reason?.kind === "disposed") return;
    const stop = new AbortController();
    const done = this.#pass(session, data.reason?.kind, stop.signal)
      .catch((error) => stop.signal.aborted || warn("relay failed", error))
      .finally(() => this.#passes.delete(pass));
    const pass = { session, stop, done };
    this.#passes.add(pass);
  }

  /**
   * Keeps whoever waits for an agent waiting until its relays are over.
   * @param {Agent} agent
   */
  hold(agent) {
    const passes = [...this.#passes].filter(({ session }) => session === agent.session);
    if (passes.length === 0) return;
    void agent.runMaintenance((signal) => {
      const cancelled = new Promise((resolve) => signal.addEventListener("abort", () => resolve(this.stop(agent.session))));
      return Promise.race([cancelled, Promise.all(passes.map(({ done }) => done))]);
    });
  }

  /** @param {Session} [session] Whose passes to cancel, if not all. */
  stop(session) {
    for (const pass of this.#passes) if (!session || pass.session === session) pass.stop.abort();
  }

  /**
   * @param {Session} session
   * @param {string | undefined} ending
   * @param {AbortSignal} signal
   */
  async #pass(session, ending, signal) {
    const [ctx, settings, { host, mirror, sidecar }] = [this.#ctx, this.#settings, this.#shared];
    const [parent, config] = [ctx.get("agents").get(session.id), session.requestHeader()?.config];
    if (!parent || !config) return;
    const turn = { session: session.id, settings, ending, sources: this.#sources.get(session), providers: ctx.get("subagents")?.list() };
    const [route] = await Promise.all([describeRoute(ctx, config), mirror.call(session, "feed", {})]);
    // Not through the mirror, where the next turn would queue behind the brief.
    /** @type {{start?: Start}} */
    const { start } = await sidecar.connection().call("relay", { ...turn, route }, signal);
    if (!start) return;

    const report = (/** @type {object} */ outcome) => mirror.call(session, "started", { settings, claim: start.claim, label: start.label, ...outcome });
    let child;
    try {
      child = await startAgent(ctx, host, { ...start, parent, route, signal });
    } catch (error) {
      return report({ failure: error instanceof Error ? error.message : String(error) });
    }
    await Promise.all([
      report({ child: child.id }).catch((error) => warn("cannot take note of a relay", error)),
      child.finished.catch((error) => warn(`the agent in session ${child.id} failed`, error)),
    ]);
  }
}
