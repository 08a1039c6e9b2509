// The host's half of the settings card.

import { cardSchemas, rowValues, serveCard } from "./host.js";
import { describeRoute } from "./model.js";

/** @import { Sidecar } from "./sidecar.js" */
/** @import { Context, Settings } from "./types.js" */

const NAMESPACE = "handoff-compaction";

/**
 * Parts a row's settings into those for starting the sidecar and those for it.
 * @param {Record<string, unknown>} config
 */
export function readRow(config) {
  const { binary, dataDir, ...compaction } = rowValues(config);
  return { launch: { binary, dataDir }, compaction };
}

/**
 * Serves the card, and returns a way to read the settings in force.
 * @param {Context} ctx
 * @param {Record<string, unknown>} config
 * @param {Sidecar} sidecar
 * @returns {() => Settings}
 */
export function serveSettings(ctx, config, sidecar) {
  /** @type {{get(): Record<string, unknown>} | undefined} */
  let section;
  const settings = () => ({ row: readRow(config).compaction, saved: section?.get() ?? {} });

  // Newer hosts have no sections: they save into the row itself.
  ctx.inject(["settings"], (scope) => {
    const { namespace } = cardSchemas();
    section = namespace && scope.get("settings").register?.(NAMESPACE, namespace);
  });

  /**
   * Says what the values being edited come to for the model of a new session.
   * @param {{draft?: object}} payload
   */
  const budget = async (payload) => {
    const { row, saved } = settings();
    const selection = ctx.get("agentDefaultModel")?.currentSelection();
    const route = await describeRoute(ctx, selection ?? {}).catch(() => ({}));
    return sidecar.connection().call("budget", { route, settings: { row, saved: { ...saved, ...payload?.draft } } });
  };
  ctx.inject(["connection", "webServer"], (scope) => serveCard(scope.get("connection"), budget));

  return settings;
}
