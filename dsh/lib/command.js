// The /handoff command, with which the user pins, undoes and asks for the status.

import { reasonOf, warn } from "./log.js";
import { skipStep } from "./skip.js";

/** @import { Engine } from "./engine.js" */
/** @import { Notices } from "./notices.js" */
/** @import { Agent, Context, Message } from "./types.js" */

const NAME = "handoff";

/**
 * @param {Context} ctx
 * @param {Engine} engine
 * @param {Notices} notices
 * @param {(agent: Agent) => boolean} serves
 */
export function registerCommand(ctx, engine, notices, serves) {
  /** @param {{agent: Agent, rawInput: string, signal: AbortSignal, commandId: string}} invocation */
  const handler = async ({ agent, rawInput, signal, commandId }) => {
    const { text, failed } = serves(agent)
      ? await engine.command(agent, rawInput, signal, commandId).catch((error) => ({ text: reasonOf(error), failed: true }))
      : { text: "Not done: this agent's preset has no compactor, so Handoff does not serve it.", failed: true };
    notices.answers.set(agent.session, { kind: "answer", id: commandId, text });
    // The web client cuts an answer at the end of its row, and can open only one of several lines.
    return { kind: failed ? "error" : "success", text: text.includes("\n") ? text : text.replace(/([.:]) /, "$1\n") };
  };
  ctx.inject(["commands"], (scope) => {
    const commands = scope.get("commands");
    try {
      commands.register({
        name: NAME,
        description: "Pin text, take a summary back, or see the context's status",
        input: { hint: "status | pin TEXT | unpin NUMBER | undo | compact [FOCUS]" },
        handler,
      });
    } catch (error) {
      return warn(`cannot offer /${NAME}`, error);
    }
    // DSH's own /compact takes no words, and its web client sends such a line to the model.
    scope.on(
      "agent/pre-step",
      ({ agent, step, messages }, next) => {
        const line = step === 1 && agent.session.header.origin !== "subagent" && serves(agent) && focusedCompact(messages);
        if (!line) return next();
        for (const notice of messages.slice(0, -1)) agent.inject(notice); // DSH would drop them with the step
        return skipStep(agent, () => commands.execute(agent, `/${NAME} ${line}`, [], new AbortController().signal));
      },
      { prepend: true },
    );
  });
}

/**
 * Returns "compact FOCUS" if all that the user begins a turn with is "/compact FOCUS", after any of DSH's notices.
 * @param {Message[]} messages
 */
function focusedCompact(messages) {
  const message = messages.find(({ source }) => source.kind === "user");
  if (message !== messages.at(-1) || message?.content.length !== 1) return undefined;
  return /^\s*\/(compact\s+\S.*)$/s.exec(message.content[0].text ?? "")?.[1];
}
