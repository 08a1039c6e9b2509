// The handoff-compaction row. It is glue: every decision is the sidecar's.

import { Refusal } from "./connection.js";
import { Engine } from "./engine.js";
import { installHooks } from "./hooks.js";
import { cardSchemas, Host, hostModule } from "./host.js";
import { reasonOf, warn } from "./log.js";
import { Mirror } from "./mirror.js";
import { complete, describeRoute } from "./model.js";
import { Notices } from "./notices.js";
import { followSettings, readRow } from "./settings.js";
import { Sidecar } from "./sidecar.js";
import { registerTools } from "./tools.js";
import { serveWeb } from "./web.js";

/** @import { Context } from "./types.js" */

export const name = "handoff-compaction";
export const inject = ["llm", "sessions", "tokenMeter", "tools"];
export const Config = cardSchemas().row;

/**
 * @param {Context} ctx
 * @param {Record<string, unknown>} config
 * @param {Host} host
 */
export async function apply(ctx, config = {}, host = new Host(ctx)) {
  const oddity = host.unrecognised();
  if (oddity) return standAside(ctx, `this version of DSH is not recognised: ${oddity}`);

  const { launch, compaction } = readRow(config);
  const sidecar = new Sidecar(launch);
  ctx.effect(() => () => sidecar.stop());
  let hello;
  try {
    hello = await sidecar.hello({ row: compaction });
  } catch (error) {
    if (error instanceof Refusal) throw error;
    const remedy = "put handoff on PATH, or give its path as `binary` in row handoff-compaction";
    return standAside(ctx, `cannot start the handoff binary (${reasonOf(error)}); ${remedy}`);
  }

  const [mirror, notices, settings] = [new Mirror(sidecar, host), new Notices(), followSettings(ctx, config)];
  sidecar.handlers.route = (route) => describeRoute(ctx, route);
  sidecar.handlers.complete = (call, signal) => notices.during(call, complete(ctx, host, call, signal));
  sidecar.handlers.backfill = ({ session }, signal) => mirror.backfill(ctx.sessions.get(session)?.header.cwd, signal);
  const shared = { host, mirror, notices, sidecar };
  ctx.provide("handoff", { shared });
  serveWeb(ctx, shared, settings);
  installHooks(ctx, {
    ...shared,
    engine: new Engine(ctx, host, mirror, settings),
    toolNames: registerTools(ctx, mirror, hello.tools),
    profileWide: compactsProfileWide(ctx),
  });
}

/**
 * Reports whether the profile compacts all its agents. One that leaves that to
 * presets turns its own /compact off.
 * @param {Context} ctx
 */
function compactsProfileWide(ctx) {
  const rows = [...(ctx.get("loader")?.entries() ?? [])];
  return !rows.some((row) => row.options.id === "command-compact" && row.disabled);
}

/**
 * Leaves compaction to DSH, by mounting the two plugins that the patch turned off.
 * @param {Context} ctx
 * @param {string} reason
 */
function standAside(ctx, reason) {
  warn(`${reason}. DSH's own compactor stays in charge, and there is no relay.`);
  ctx.provide("handoff", {}); // DSH would not start with the other row left waiting
  if (!compactsProfileWide(ctx)) return;
  const rows = [...(ctx.get("loader")?.entries() ?? [])];
  for (const id of ["compaction-basic", "tool-result-pruner"]) {
    const row = rows.find((candidate) => candidate.options.id === id)?.options;
    const plugin = row && hostModule(row.name.replace("@deepseek-ai/", ""));
    if (plugin) ctx.plugin(plugin.default ?? plugin, row.config);
  }
}
