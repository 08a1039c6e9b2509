import { commit } from "./commit.js";
import { Refusal } from "./connection.js";
import { systemPrompt } from "./host.js";
import { warn } from "./log.js";
import { describeRoute } from "./model.js";

/** @import { Owner } from "./commit.js" */
/** @import { Host } from "./host.js" */
/** @import { Mirror } from "./mirror.js" */
/** @import { Agent, Answer, Assembly, CallConfig, Context, Failure, Message, Plan, Session, Settings } from "./types.js" */

/**
 * What is carried from one of DSH's hooks to the next.
 * @typedef {object} Step
 * @property {string} selected The route that the agent had chosen when the step began.
 * @property {CallConfig} config The request's settings, as far as they are known, before the cap is lowered.
 * @property {number} [loweredTo] The cap that the last request got in their place.
 * @property {Plan} [plan]
 */

/** The failure of a request that was held back to be fitted again. */
export const REFIT = { code: "HANDOFF_REFIT", message: "Shortening a message that is too large for the model's window." };

/** Asks the sidecar what each step needs, and does it. Its methods are in the order of DSH's hooks. */
export class Engine {
  #ctx;
  #host;
  #mirror;
  #settings;
  /** @type {WeakMap<Session, Step>} */
  #steps = new WeakMap();

  /**
   * @param {Context} ctx
   * @param {Host} host
   * @param {Mirror} mirror
   * @param {() => Settings} settings
   */
  constructor(ctx, host, mirror, settings) {
    this.#ctx = ctx;
    this.#host = host;
    this.#mirror = mirror;
    this.#settings = settings;
  }

  /**
   * Tells the sidecar what the next request carries, and returns the tools to send.
   * @param {Agent} agent
   * @param {Assembly} assembly
   */
  async assemble({ session, options }, { sections, tools, variables }) {
    const { provider = options.provider ?? "", model = options.model ?? "" } = variables;
    const selected = JSON.stringify([provider, model]);
    let step = this.#steps.get(session);
    if (step?.selected !== selected) {
      step = { ...step, selected, config: { provider, model, maxTokens: options.maxTokens } };
      this.#steps.set(session, step);
    }
    const system = sections.map((section) => section.text).join("\n\n");
    const settings = this.#settings();
    const described = async () => this.#mirror.describe(session, { settings, route: await describeRoute(this.#ctx, step.config), system, tools });
    const { withheld = [], shortened = [] } = (await failOpen(described)) ?? {};
    return tools.filter(({ name }) => !withheld.includes(name)).map((tool) => ({ ...tool, ...shortened.find(({ name }) => name === tool.name) }));
  }

  /**
   * Makes the next request fit, with messages that DSH has yet to log.
   * @param {{agent: Agent, turn: number, signal: AbortSignal}} step
   * @param {{pending?: Message[], failure?: Failure}} params
   */
  async fit({ agent: { session }, turn, signal }, params) {
    const fitted = await failOpen(() => this.#fit(session, { turn }, params, signal), signal);
    const step = this.#steps.get(session);
    if (step && (!params.failure || fitted?.plan.retry)) step.plan = fitted?.plan;
    return fitted?.plan;
  }

  /**
   * Returns a request's settings with the output cap that the window leaves.
   * @param {Session} session
   * @param {CallConfig} proposed
   * @returns {CallConfig}
   */
  request(session, proposed) {
    const step = this.#steps.get(session);
    if (!step) return proposed;
    // DSH proposes the last request's cap again, so ours must be undone first.
    const { maxTokens: cap, ...rest } = proposed;
    const maxTokens = cap === step.loweredTo ? step.config.maxTokens : cap;
    const planned = proposed.provider === step.config.provider && proposed.model === step.config.model;
    step.config = maxTokens === undefined ? rest : { ...rest, maxTokens };
    step.loweredTo = planned && step.plan?.outputCap ? Math.min(step.plan.outputCap, maxTokens ?? Infinity) : undefined;
    return step.loweredTo ? { ...rest, maxTokens: step.loweredTo } : step.config;
  }

  /**
   * Reports whether a session's request must fail with REFIT instead of going out.
   * @param {Session} session
   */
  holds(session) {
    return Boolean(this.#steps.get(session)?.plan?.refit);
  }

  /**
   * @param {Session} session
   * @param {object | undefined} usage
   */
  async replied(session, usage) {
    const params = { settings: this.#settings(), usage };
    await this.#mirror.call(session, "replied", params).catch((error) => warn("cannot take note of a reply", error));
  }

  /**
   * Serves /compact.
   * @param {Agent} agent
   * @param {AbortSignal} commandSignal
   * @param {string} [sourceCommandId]
   */
  compactNow(agent, commandSignal, sourceCommandId) {
    return this.#compact(agent, "", commandSignal, sourceCommandId).then((outcome) => outcome?.result ?? null);
  }

  /**
   * Serves /handoff.
   * @param {Agent} agent
   * @param {string} line
   * @param {AbortSignal} signal
   * @param {string} commandId
   * @returns {Promise<Answer>}
   */
  async command(agent, line, signal, commandId) {
    const { session, options } = agent;
    await this.#recall(session);
    const config = session.requestHeader()?.config ?? { provider: "", model: "", ...options };
    const route = await describeRoute(this.#ctx, config).catch(() => ({}));
    /** @type {Answer} */
    const answer = await this.#mirror.call(session, "command", { settings: this.#settings(), line, route }, signal);
    if (!answer.compact) return answer;
    const outcome = await this.#compact(agent, answer.text, signal, commandId);
    return { text: outcome?.plan.report ?? "There is nothing to compact yet." };
  }

  /**
   * Describes the last request of a session that has taken no step since DSH started.
   * @param {Session} session
   */
  async #recall(session) {
    const header = session.requestHeader();
    if (!header || this.#steps.has(session)) return;
    const route = await describeRoute(this.#ctx, header.config);
    await this.#mirror.describe(session, { route, system: systemPrompt(session), tools: header.tools ?? [], sent: true });
  }

  /**
   * @param {Agent} agent
   * @param {string} focus
   * @param {AbortSignal} commandSignal
   * @param {string} [sourceCommandId]
   */
  #compact(agent, focus, commandSignal, sourceCommandId) {
    const { session } = agent;
    const compact = async (/** @type {AbortSignal} */ agentSignal) => {
      if (!session.requestHeader()) return undefined;
      await this.#recall(session);
      const signal = AbortSignal.any([commandSignal, agentSignal]);
      const outcome = await this.#fit(session, { turn: null, sourceCommandId }, { manual: true, focus }, signal);
      // DSH words its own kinds of error without their cause. A second line lets its row be opened.
      if (outcome.plan.failure) throw new Error(`Nothing was compacted:\n${outcome.plan.failure}.`);
      await this.#ctx.sessions.flush(session);
      return outcome;
    };
    try {
      return agent.runMaintenance(compact);
    } catch {
      throw this.#host.manualError("busy", "Nothing was compacted, since the agent is at work.");
    }
  }

  /**
   * @param {Session} session
   * @param {Owner} owner
   * @param {object} params
   * @param {AbortSignal} signal
   */
  async #fit(session, owner, params, signal) {
    const before = [...session.surface.nodes];
    /** @type {Plan} */
    const plan = await this.#mirror.call(session, "fit", { settings: this.#settings(), ...params }, signal);
    signal.throwIfAborted();
    if (plan.edits.length > 0 && before.some((seq, i) => seq !== session.surface.nodes[i])) {
      throw this.#host.manualError("changed", "the conversation changed while its summary was written");
    }
    const result = commit(this.#host, session, plan.edits, owner);
    if (result) await this.#mirror.call(session, "committed", {}).catch((error) => warn("cannot store a handoff", error));
    return { plan, result };
  }
}

/**
 * Runs a job whose failure must not end the turn, unless it is a refusal.
 * @template T
 * @param {() => Promise<T>} job
 * @param {AbortSignal} [signal]
 */
async function failOpen(job, signal) {
  try {
    return await job();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    if (!signal?.aborted) warn("this step goes on without compaction", error);
  }
}
