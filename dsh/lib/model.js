// The sidecar's model calls, made through DSH's llm service.

import { withText } from "./commit.js";
import { eventAt, isConversation, settingsEntry, withBlocks } from "./host.js";

/** @import { Host } from "./host.js" */
/** @import { Block, Call, CallConfig, Chunk, Context, Part, Route, Session } from "./types.js" */

const CONTROLS = /** @type {const} */ (["reasoningEffort", "temperature", "stop"]);

/**
 * Returns what DSH knows of a model.
 * @param {Context} ctx
 * @param {CallConfig} config
 * @returns {Promise<Route>}
 */
export async function describeRoute(ctx, { provider, model, maxTokens, reasoningEffort }) {
  const info = await ctx.llm.resolveModelInfo(provider, model);
  return {
    provider,
    model,
    window: info.context?.contextWindow,
    outputCap: maxTokens ?? info.defaultMaxTokens,
    effort: reasoningEffort ?? info.reasoning?.defaultEffort,
    efforts: info.reasoning?.efforts.map((effort) => effort.id),
    adapter: providerEntry(ctx, provider)?.settingsNs,
    url: serverURL(ctx, provider),
  };
}

/**
 * @param {Context} ctx
 * @param {string} provider
 */
function providerEntry(ctx, provider) {
  return ctx.llm.listConfigurableProviders?.().find((entry) => entry.provider === provider);
}

/**
 * Returns a provider's address: "" for its public service, undefined if DSH does not tell.
 * @param {Context} ctx
 * @param {string} provider
 * @returns {string | undefined}
 */
export function serverURL(ctx, provider) {
  const entry = providerEntry(ctx, provider);
  const section = entry && settingsEntry(ctx, entry.settingsNs)?.value;
  if (!entry || !section) return undefined;
  const variables = entry.baseURLEnv ?? (entry.settingsNs === "llm-deepseek" ? ["DEEPSEEK_BASE_URL"] : []);
  const fromEnvironment = variables.map((name) => process.env[name]).find(Boolean);
  return entry.settingsPath.reduce((value, key) => value?.[key], section)?.baseURL ?? fromEnvironment ?? entry.defaultBaseURL ?? "";
}

/**
 * Makes one call for a summary or a brief. The sidecar judges the reply.
 * @param {Context} ctx
 * @param {Host} host
 * @param {Call} call
 * @param {AbortSignal} signal
 */
export async function complete(ctx, host, call, signal) {
  const session = call.session === undefined ? undefined : ctx.sessions.get(call.session);
  if (call.session && !session) throw new Error("the session is closed");
  const header = call.replay ? session?.requestHeader() : undefined;
  const { provider, model, maxTokens } = call;
  // After a change of model, the old one's controls may not exist.
  const config = header?.config.provider === provider && header.config.model === model ? header.config : undefined;
  const request = {
    ...config,
    ...(call.effort && { reasoningEffort: call.effort }),
    ...(header?.system && { system: header.system }),
    ...(header?.tools && { tools: header.tools }),
    ...(header && session?.toolHistory && { toolHistory: session.toolHistory() }),
    provider,
    model,
    maxTokens,
    messages: session ? messages(host, session, call) : call.messages.map(({ text = "" }) => host.userMessage(text)),
    ...(session && { sessionId: session.id }),
    purpose: "compaction",
    signal,
  };
  /** @type {Block[]} */
  const blocks = [];
  /** @type {Partial<Chunk>} */
  const end = {};
  for await (const chunk of ctx.llm.stream(request)) {
    if (chunk.type === "block-end" && chunk.block) blocks.push(chunk.block);
    if (chunk.type === "usage" || chunk.type === "finish") Object.assign(end, chunk);
  }
  return {
    text: blocks.map((block) => (block.type === "text" ? block.text : "")).join(""),
    blocks: blocks.map((block) => block.type),
    usage: end.usage,
    finish: end.reason?.kind,
    failure: end.reason?.failure,
    controls: CONTROLS.filter((name) => request[name] !== undefined),
  };
}

/**
 * Returns a call's messages. A replay gets back the nodes that the sidecar never
 * sees, each before the message that follows it on the surface.
 * @param {Host} host
 * @param {Session} session
 * @param {Call} call
 */
function messages(host, session, call) {
  const surface = call.replay ? session.surface.nodes.map((seq) => eventAt(session, seq)) : [];
  const unseenBefore = (/** @type {number} */ end) => {
    let start = end;
    while (start > 0 && !isConversation(surface[start - 1])) start--;
    return surface.slice(start, end).flatMap((event) => session.deriveEventMessage(event) ?? []);
  };
  const places = new Map(surface.map((event, place) => [event.seq, place]));
  return call.messages.flatMap((part, i) => {
    const place = i === 0 ? surface.findIndex(isConversation) : (places.get(part.seq ?? -1) ?? 0);
    return [...unseenBefore(Math.max(place, 0)), render(host, session, part)];
  });
}

/**
 * @param {Host} host
 * @param {Session} session
 * @param {Part} part
 */
function render(host, session, { seq, text, suffix }) {
  // Newer hosts may send a message otherwise than they logged it, such as without its images.
  const sent = seq === undefined ? undefined : session.deriveEventMessage(eventAt(session, seq));
  let result = sent ?? host.userMessage("");
  if (text !== undefined) result = withText(result, text);
  return suffix ? withBlocks(result, (blocks) => [...blocks, { type: "text", text: suffix }]) : result;
}
