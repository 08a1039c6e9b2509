// Ends a turn without a request.

import { warn } from "./log.js";

/** @import { Agent } from "./types.js" */

/**
 * Returns the decision that rejects a step. DSH then goes idle whatever is queued,
 * so the agent is woken again.
 * @param {Agent} agent
 * @param {() => Promise<unknown>} [meanwhile] What to do while it is idle.
 */
export function skipStep(agent, meanwhile) {
  const idle = agent.whenIdle().then(meanwhile);
  idle.finally(() => wake(agent)).catch((error) => warn("cannot go on after a skipped step", error));
  return { kind: "reject" };
}

/**
 * Only a new message wakes an agent, so the last that waits is sent again.
 * @param {Agent} agent
 */
function wake(agent) {
  const { nextTurn, nextStep } = agent.inbox;
  const steered = nextStep.some(({ source }) => source.kind === "user"); // other notices may be meant to wait
  const last = (steered ? nextStep : nextTurn).at(-1);
  if (!last) return;
  agent.inbox.remove(last.id);
  if (steered) agent.steer(last);
  else agent.followup(last);
}
