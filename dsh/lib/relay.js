// The auto-summary row. The sidecar judges each turn and writes the brief; this
// starts the agent, and sees that one agent has the task at a time.

import { reasonOf, warn } from "./log.js";
import { describeRoute } from "./model.js";
import { skipStep } from "./skip.js";
import { startAgent } from "./subagent.js";

/** @import { Successor } from "./subagent.js" */
/** @import { Agent, Context, LogEvent, Message, Notice, Outcome, Session, Shared } from "./types.js" */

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
  ctx.effect(() => {
    shared.notices.relay = relay;
    return () => {
      shared.notices.relay = undefined;
      relay.cancel();
    };
  });
  ctx.on("session/event", (session, event) => relay.follow(session, event));
  ctx.on("session/disposed", (session) => relay.forget(session));
  ctx.on("agent/pre-step", async (step, next) => ((await relay.intercept(step)) ? skipStep(step.agent) : next()), { prepend: true });
  ctx.on("agent/status", ({ agent, status }) => {
    // Headless DSH exits once its agent is idle, and a subagent is disposed of then.
    const doomed = ctx.get("headlessStartup") || agent.session.header.origin === "subagent";
    if (status === "idle" && doomed) relay.hold(agent);
  });
}

/**
 * @typedef {object} State What the relay knows of a session.
 * @property {Message["source"][]} sources Who has written to it in its present turn.
 * @property {Pass} [pass]
 * @property {Successor} [successor] The latest.
 * @property {boolean} [passedOn] Whether that has been given a message of the user's.
 * @property {Notice} [news] How the last relay ended, until the user writes again.
 *
 * @typedef {object} Pass It lasts from a turn's end to the end of the agent that it starts, if any.
 * @property {AbortController} cancel
 * @property {Promise<Successor | void>} started
 * @property {Promise<unknown>} done
 */

class Relay {
  #ctx;
  #shared;
  #settings;
  /** @type {Map<Session, State>} */
  #states = new Map();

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
    if (type === "turn/start" && !this.#states.has(session)) this.#states.set(session, { sources: [] });
    const state = this.#states.get(session);
    if (!state) return;
    if (type === "turn/start") {
      state.sources = [];
      // A brief that is being written would lack this turn. Its end is judged anew.
      if (!state.successor?.working()) state.pass?.cancel.abort();
    } else if (type === "user/message" && surfaceOp === "append") {
      state.sources.push(data.source);
      if (data.source.kind === "user") state.news = undefined;
    } else if (type === "turn/end" && data.reason?.reason?.kind !== "disposed" && !state.successor?.working()) {
      this.#begin(session, state, data.reason?.kind);
    }
  }

  /**
   * Reports whether a step must not be taken, because another agent has the task or the user has
   * stopped it. Its messages are logged all the same, so that the chat shows them.
   * @param {{agent: Agent, messages: Message[]}} step
   */
  async intercept({ agent: { session }, messages }) {
    const state = this.#states.get(session);
    await state?.pass?.started;
    if (!state?.successor || messages.length === 0) return false;
    const { id, listener, stopped } = state.successor;
    const [heir, words] = [listener(), messages.filter(({ source }) => source.kind === "user")];
    let note;
    if (heir && words.length > 0) {
      for (const message of words) heir.steer(message);
      state.passedOn = true;
      note = `That message was passed on to the agent that has taken the task over (${id}), and is that agent's to answer.`;
    } else if (stopped && messages.every(({ source }) => source.senderSessionId === id)) {
      note = "The user stopped that agent.";
    } else return false;
    for (const message of [...messages, this.#shared.host.userMessage(note)]) session.append("user/message", message, { surfaceOp: "append" });
    return true;
  }

  /**
   * @param {Session} session
   * @returns {Notice | undefined}
   */
  notice(session) {
    const { successor, passedOn, news } = this.#states.get(session) ?? {};
    if (!successor?.working()) return news;
    const kind = !successor.listener() ? "relayedAway" : passedOn ? "passedOn" : "relayed";
    return { kind, label: successor.label, address: successor.address, stoppable: true };
  }

  /** @param {Session} session */
  stopSuccessor(session) {
    const state = this.#states.get(session);
    state?.successor?.interrupt();
    state?.pass?.cancel.abort();
  }

  /**
   * Keeps whoever waits for an agent waiting until its relay is over.
   * @param {Agent} agent
   */
  hold(agent) {
    const pass = this.#states.get(agent.session)?.pass;
    if (!pass) return;
    void agent.runMaintenance((signal) => {
      const cancelled = new Promise((resolve) => signal.addEventListener("abort", () => resolve(pass.cancel.abort())));
      return Promise.race([cancelled, pass.done]);
    });
  }

  /** @param {Session} session */
  forget(session) {
    this.#states.get(session)?.pass?.cancel.abort();
    this.#states.delete(session);
  }

  cancel() {
    for (const session of this.#states.keys()) this.forget(session);
  }

  /**
   * @param {Session} session
   * @param {State} state
   * @param {string | undefined} ending
   */
  #begin(session, state, ending) {
    const cancel = new AbortController();
    const started = this.#start(session, state, ending, cancel.signal).catch((error) => {
      if (cancel.signal.aborted) return;
      warn("relay failed", error);
      state.news = failed({ failure: reasonOf(error) });
    });
    const finish = async (/** @type {Successor | void} */ successor) => {
      if (successor) {
        await successor.finished.catch((error) => warn(`the agent in session ${successor.id} failed`, error));
        state.news = { kind: "relayEnded", id: successor.id, label: successor.label, address: successor.address };
      }
      if (state.pass?.cancel === cancel) state.pass = undefined;
    };
    state.pass = { cancel, started, done: started.then(finish) };
  }

  /**
   * Returns the agent that has taken over, if the turn called for one.
   * @param {Session} session
   * @param {State} state
   * @param {string | undefined} ending
   * @param {AbortSignal} signal
   */
  async #start(session, state, ending, signal) {
    const [ctx, settings, { host, mirror, sidecar }] = [this.#ctx, this.#settings, this.#shared];
    const [parent, config] = [ctx.get("agents").get(session.id), session.requestHeader()?.config];
    if (!parent || !config) return;
    const turn = { session: session.id, settings, ending, sources: state.sources, providers: ctx.get("subagents")?.list() };
    const [route] = await Promise.all([describeRoute(ctx, config), mirror.call(session, "feed", {})]);
    // Not through the mirror, where a command would queue behind the brief.
    /** @type {Outcome} */
    const { start, ...outcome } = await sidecar.connection().call("relay", { ...turn, route }, signal);
    if (!start) return void (state.news = failed(outcome) ?? state.news);

    const report = (/** @type {object} */ how) => mirror.call(session, "started", { settings, claim: start.claim, label: start.label, ...how });
    let successor;
    try {
      successor = await startAgent(ctx, host, { ...start, parent, route, signal });
    } catch (error) {
      return void (state.news = failed(await report(signal.aborted ? {} : { failure: reasonOf(error) })));
    }
    Object.assign(state, { successor, passedOn: false, news: undefined });
    await report({ child: successor.id }).catch((error) => warn("cannot take note of a relay", error));
    return successor;
  }
}

/**
 * @param {Outcome} outcome
 * @returns {Notice | undefined}
 */
function failed({ failure, givenUp }) {
  return failure ? { kind: givenUp ? "relayGivenUp" : "relayFailed", id: Date.now(), cause: failure } : undefined;
}
