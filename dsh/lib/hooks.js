// Connects the engine to DSH's agent loop.

import { registerCommand } from "./command.js";
import { REFIT } from "./engine.js";
import { warn } from "./log.js";
import { serverURL } from "./model.js";
import { Presets } from "./presets.js";

/** @import { Engine } from "./engine.js" */
/** @import { Host } from "./host.js" */
/** @import { Mirror } from "./mirror.js" */
/** @import { Notices } from "./notices.js" */
/** @import { Sidecar } from "./sidecar.js" */
/** @import { Agent, Chunk, Context } from "./types.js" */

/** Such a listener sees what all the others have made of an event. */
const OUTERMOST = { prepend: true };

/**
 * @param {Context} ctx
 * @param {object} parts
 * @param {Engine} parts.engine
 * @param {Host} parts.host
 * @param {Mirror} parts.mirror
 * @param {Notices} parts.notices
 * @param {Sidecar} parts.sidecar
 * @param {string[]} parts.toolNames
 * @param {boolean} parts.profileWide Whether agents are compacted whatever their preset.
 */
export function installHooks(ctx, { engine, host, mirror, notices, sidecar, toolNames, profileWide }) {
  // The hooks below decide when to compact, so a compactor's own trigger has nothing to do.
  const service = { compactIfNeeded: async () => null, compactNow: engine.compactNow.bind(engine) };
  const compactRegion = () => Promise.reject(new Error("Handoff chooses its own ranges; use compactNow"));
  ctx.provide("compaction", { ...service, compactRegion });
  const presets = new Presets(ctx, service);
  ctx.effect(() => () => presets.restore());
  const serves = (/** @type {Agent} */ agent) => presets.takeOver(agent) || profileWide;

  ctx.on(
    "system-prompt/assemble",
    async (_, { agent }, next) => {
      const assembly = await next();
      if (!agent) return assembly;
      if (serves(agent)) return { ...assembly, tools: await engine.assemble(agent, assembly) };
      return { ...assembly, tools: assembly.tools.filter((/** @type {{name: string}} */ tool) => !toolNames.includes(tool.name)) };
    },
    OUTERMOST,
  );

  ctx.on(
    "agent/pre-step",
    async (step, next) => {
      if (!serves(step.agent)) return next();
      // Other listeners put back the instructions that a handoff hides, so it comes
      // first. What they add must then fit too.
      let plan = await engine.fit(step, { pending: step.messages });
      const decision = await next();
      const added = decision.messages?.some((/** @type {unknown} */ message) => !step.messages.includes(message));
      if (added) plan = await engine.fit(step, { pending: decision.messages });
      return plan?.note && decision.messages ? { ...decision, messages: [host.pinNote(plan.note), ...decision.messages] } : decision;
    },
    OUTERMOST,
  );

  ctx.on("agent/request", async ({ agent }, next) => engine.request(agent.session, await next()), OUTERMOST);

  ctx.on(
    "llm/stream",
    (request, next) => {
      if (request.purpose === "compaction") return next();
      const session = request.purpose ? undefined : ctx.sessions.get(request.sessionId);
      if (session && engine.holds(session)) return held();
      return inTurn(sidecar, serverURL(ctx, request.provider), request.signal, next);
    },
    { global: true },
  );

  ctx.on(
    "agent/request-error",
    async (step, next) => {
      if (!serves(step.agent)) return next();
      const wasHeld = step.failure.code === REFIT.code;
      const plan = await engine.fit(step, wasHeld ? {} : { failure: step.failure });
      return wasHeld || plan?.retry ? { kind: "retry" } : next();
    },
    OUTERMOST,
  );

  ctx.on("session/event", (session, event) => {
    if (event.type === "assistant/message") void engine.replied(session, event.data.usage);
    // A command may be the first thing that a resumed session does.
    const agent = event.type === "command/run" && ctx.get("agents")?.get(session.id);
    if (agent) presets.takeOver(agent);
  });

  registerCommand(ctx, engine, notices, serves);

  ctx.on("session/disposed", (session) => void mirror.release(session).catch((error) => warn("cannot close a session", error)));
}

/** @returns {AsyncIterable<Chunk>} */
async function* held() {
  yield { type: "finish", reason: { kind: "error", failure: REFIT } };
}

/**
 * Runs one of DSH's own model calls once no summary is in its way.
 * @param {Sidecar} sidecar
 * @param {string | undefined} url
 * @param {AbortSignal | undefined} signal
 * @param {() => AsyncIterable<Chunk>} stream
 */
async function* inTurn(sidecar, url, signal, stream) {
  let end = async () => {};
  try {
    const connection = sidecar.connection();
    const ticket = await connection.call("turn", { url }, signal);
    end = () => connection.call("endTurn", ticket).catch(() => {});
  } catch {
    // Without a sidecar there is no summary to wait for, and DSH reports an abort itself.
  }
  try {
    yield* stream();
  } finally {
    void end();
  }
}
