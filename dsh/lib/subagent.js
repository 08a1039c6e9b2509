// Starts a subagent, in whichever way this version of DSH has.

/** @import { Host } from "./host.js" */
/** @import { Agent, Context, Route, Start } from "./types.js" */

/**
 * Resolves once the agent has its prompt. If it rejects, there is no agent.
 * @param {Context} ctx
 * @param {Host} host
 * @param {Start & {parent: Agent, route: Route, signal: AbortSignal}} start
 * @returns {Promise<{id: string, finished: Promise<unknown>}>}
 */
export async function startAgent(ctx, host, { provider, delivery, label, prompt, parent, route, signal }) {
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
    return { id: childId, finished: result };
  }
  if (delivery === "parent" && inProcess) {
    const { childId } = await subagents.startContinuable({ provider, label, request, signal });
    return { id: childId, finished: endOf(ctx, childId) };
  }
  const run = await subagents.start(provider, { ...request, label, signal });
  const finish = async () => {
    const { stopReason, output } = await run.result.finally(() => run.dispose());
    if (delivery !== "parent" || signal.aborted) return;
    const notice = host.userMessage(`The agent that took this task over (${run.id}) has ended: ${stopReason}.`);
    parent.followup({ ...notice, content: [...notice.content, ...output], source: { ...notice.source, senderSessionId: run.id } });
  };
  return { id: run.id, finished: finish() };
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
