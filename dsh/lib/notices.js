// What the web client shows above a chat's composer. None of it is in DSH's log,
// which takes no event of ours.

import { eventAt } from "./host.js";

/** @import { Call, LogEvent, Notice, Session } from "./types.js" */

/** How many characters of a prompt name it. */
const OPENING = 40;

export class Notices {
  /** The model calls that are running. @type {Set<Call>} */
  #calls = new Set();
  /** What /handoff last answered. @type {WeakMap<Session, Notice>} */
  answers = new WeakMap();
  /** The other row, while it is loaded. @type {{notice(session: Session): Notice | undefined, stopSuccessor(session: Session): void} | undefined} */
  relay;

  /**
   * Shows that a summary or a brief is being written, for as long as it is.
   * @template T
   * @param {Call} call
   * @param {Promise<T>} reply
   */
  during(call, reply) {
    this.#calls.add(call);
    return reply.finally(() => this.#calls.delete(call));
  }

  /**
   * @param {Session} session
   * @returns {Notice[]}
   */
  of(session) {
    const writing = [...this.#calls].filter((call) => call.subject === session.id).map((call) => ({ kind: call.session ? "summarising" : "briefing" }));
    // DSH shows no command's answer until a chat has a message.
    const answer = session.surface.nodes.length === 0 ? this.answers.get(session) : undefined;
    return [answer ?? [], shortenedPrompts(session), writing, this.relay?.notice(session) ?? []].flat();
  }
}

/**
 * Lists the prompts of which the model sees an excerpt. DSH's chat shows them whole.
 * @param {Session} session
 */
function shortenedPrompts(session) {
  const textOf = (/** @type {LogEvent} */ event) => event.data.content.map((/** @type {{text?: string}} */ block) => block.text ?? "").join("");
  return session.surface.nodes.flatMap((seq) => {
    const excerpt = eventAt(session, seq);
    let prompt = excerpt;
    // A handoff also names the events that made it.
    while (prompt.type === "user/message" && prompt.sourceEventSeqs?.length === 1) prompt = eventAt(session, prompt.sourceEventSeqs[0]);
    if (prompt === excerpt || prompt.data.source?.kind !== "user") return [];
    const whole = textOf(prompt);
    const opening = [...whole.trimStart().slice(0, 2 * OPENING)].slice(0, OPENING).join("");
    return { kind: "shortened", id: prompt.seq, opening, percent: Math.ceil((100 * textOf(excerpt).length) / whole.length) };
  });
}
