// Starts a subagent, in whichever way this version of DSH has.

/** @import { Host } from "./host.js" */
/** @import { Agent, Context, Route, Start } from "./types.js" */

/**
 * @typedef {object} Successor
 * @property {string} id
 * @property {string} label
 * @property {object} [address] Where the web client finds its chat, if it has one.
 * @property {Promise<unknown>} finished
 * @property {() => boolean} working Also if the user has woken it again in its own chat.
 * @property {() => Agent | undefined} listener Its agent, if that would take a message now.
 * @property {() => void} interrupt
 * @property {boolean} [stopped] Whether it has been interrupted.
 */

/**
 * Resolves once the agent has its prompt. If it rejects, there is no agent.
 * @param {Context} ctx
 * @param {Host} host
 * @param {Start & {parent: Agent, route: Route, signal: AbortSignal}} start
 * @returns {Promise<Successor>}
 */
export async function startAgent(ctx, host, start) {
  const { id, mode, finished } = await launch(ctx, host, start);
  const parentSessionId = start.parent.session.id;
  const agent = () => ctx.get("agents").get(id);
  const listener = () => (agent()?.status === "running" ? agent() : undefined);
  let over = false;
  /** @type {Successor} */
  const successor = {
    id,
    label: start.label,
    address: agent() && { parentSessionId, childSessionId: id, mode },
    finished: finished.finally(() => (over = true)),
    working: () => !over || Boolean(listener()),
    listener,
    interrupt() {
      // DSH's own interrupt keeps unread messages, and with them the agent.
      if (agent()) agent().cancel({ kind: "user" });
      else ctx.get("subagents").interrupt(id, { kind: "user", parentSessionId });
      over = successor.stopped = true;
    },
  };
  return successor;
}

/**
 * @param {Context} ctx
 * @param {Host} host
 * @param {Start & {parent: Agent, route: Route, signal: AbortSignal}} start
 * @returns {Promise<{id: string, mode: string, finished: Promise<unknown>}>}
 */
async function launch(ctx, host, { provider, delivery, label, prompt, parent, route, signal }) {
  const subagents = ctx.get("subagents");
  const inProcess = Boolean(subagents.getProvider(provider)?.prepareContinuable);
  const request = {
    parent,
    prompt: [{ type: "text", text: prompt }],
    // Left to itself, a child gets the model that its parent began with.
    ...(inProcess && { agentOptions: { provider: route.provider, model: route.model } }),
  };

  if (subagents.startActivation) {
    // 0.2.1 reads the task from `request`, later hosts from the top, and nothing tells which.
    const { childId, result } = await subagents.startActivation({ ...request, request, provider, label, delivery, signal });
    return { id: childId, mode: "continuable", finished: result };
  }
  if (delivery === "parent" && inProcess) {
    const { childId } = await subagents.startContinuable({ provider, label, request, signal });
    return { id: childId, mode: "continuable", finished: endOf(ctx, childId) };
  }
  const run = await subagents.start(provider, { ...request, label, signal });
  const finish = async () => {
    const { stopReason, output } = await run.result.finally(() => run.dispose());
    if (delivery !== "parent" || signal.aborted) return;
    const notice = host.userMessage(`The agent that took this task over (${run.id}) has ended: ${stopReason}.`);
    parent.followup({ ...notice, content: [...notice.content, ...output], source: { ...notice.source, senderSessionId: run.id } });
  };
  return { id: run.id, mode: "one-shot", finished: finish() };
}

/**
 * @param {Context} ctx
 * @param {string} child
 */
function endOf(ctx, child) {
  return new Promise((resolve) => {
    const unsubscribe = ctx.on("subagent/end", ({ id }) => id === child && resolve(unsubscribe()));
  });
}
