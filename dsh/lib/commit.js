// Writes the sidecar's edits to DSH's log as DSH's own events, so that a DSH
// without the bundle reads them.

import { randomUUID } from "node:crypto";

import { eventAt, messageOf, replace, withBlocks } from "./host.js";

/** @import { Host } from "./host.js" */
/** @import { Edit, Message, Session } from "./types.js" */

/**
 * The turn that a handoff belongs to, or null and the /compact that asked for it.
 * @typedef {{turn: number | null, sourceCommandId?: string}} Owner
 */

/**
 * Commits edits without yielding, so that nothing comes between them. It returns
 * what DSH's compaction service would of the handoff among them, or null.
 * @param {Host} host
 * @param {Session} session
 * @param {Edit[]} edits
 * @param {Owner} owner
 */
export function commit(host, session, edits, owner) {
  let result = null;
  for (const edit of edits) {
    const { nodes } = session.surface;
    const shadowedSeqs = nodes.slice(nodes.indexOf(edit.start), nodes.indexOf(edit.end) + 1);
    if (shadowedSeqs[0] !== edit.start) throw new Error(`seqs ${edit.start} to ${edit.end} are not on DSH's surface`);
    const shadow = {
      shadowedRange: { start: edit.start, end: edit.end },
      shadowedSeqs,
      shadowedTokenCount: host.price(session, shadowedSeqs),
    };
    if (edit.kind === "handoff") result = handOff(host, session, edit, shadow, owner);
    else excerpt(host, session, edit, shadow);
  }
  return result;
}

/**
 * @param {Host} host
 * @param {Session} session
 * @param {Edit} edit
 * @param {{shadowedSeqs: number[]}} shadow
 * @param {Owner} owner
 */
function handOff(host, session, edit, shadow, { turn, sourceCommandId }) {
  const identity = { compactionId: randomUUID(), ...(sourceCommandId && { sourceCommandId }) };
  const message = host.checkpoint(edit.text, identity.compactionId, sourceCommandId);
  const summary = { ...identity, ...shadow, summary: message.content };
  const startSeq = session.append("compaction/start", { ...identity, turn }).seq;
  let summarySeq;
  try {
    summarySeq = session.append("compaction/summary", { ...summary, ...edit.writer }).seq;
    replace(session, "user/message", message, shadow.shadowedSeqs, [startSeq, summarySeq]);
  } catch (error) {
    // A compaction that is left open blocks all later ones.
    session.append("compaction/end", { ...identity, turn, error: String(error) });
    throw error;
  }
  return { ...summary, startSeq, summarySeq, endSeq: session.append("compaction/end", { ...identity, turn }).seq };
}

/**
 * @param {Host} host
 * @param {Session} session
 * @param {Edit} edit
 * @param {{shadowedSeqs: number[]}} shadow
 */
function excerpt(host, session, edit, shadow) {
  const event = eventAt(session, edit.start);
  const message = withText(messageOf(event), edit.text);
  // An excerpt of a prompt must not pass for a second prompt.
  const ours = edit.kind === "note" ? host.pinNote("") : host.userMessage("");
  const data = event.type === "tool/result" ? { ...event.data, message } : { ...ours, content: message.content };
  session.append("compaction/prune", shadow);
  replace(session, event.type, data, shadow.shadowedSeqs);
}

/**
 * Returns a message with other text, and the same attachments.
 * @param {Message} message
 * @param {string} text
 */
export function withText(message, text) {
  return withBlocks(message, (blocks) => [{ type: "text", text }, ...blocks.filter((block) => block.type !== "text")]);
}
