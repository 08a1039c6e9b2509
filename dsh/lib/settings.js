// The row's settings, and those that the card has saved.

import { cardSchemas, rowValues } from "./host.js";
import { warn } from "./log.js";

/** @import { Context, Settings } from "./types.js" */

export const NAMESPACE = "handoff-compaction";

/**
 * Parts a row's settings into those for starting the sidecar and those for it.
 * @param {Record<string, unknown>} config
 */
export function readRow(config) {
  const { binary, dataDir, ...compaction } = rowValues(config);
  return { launch: { binary, dataDir }, compaction };
}

/**
 * Gives the card a place to save in, and returns a way to read the settings in force.
 * @param {Context} ctx
 * @param {Record<string, unknown>} config
 * @returns {() => Settings}
 */
export function followSettings(ctx, config) {
  /** @type {{get(): Record<string, unknown>} | undefined} */
  let section;
  // Newer hosts have no sections: they save into the row itself.
  ctx.inject(["settings"], (scope) => {
    const { namespace } = cardSchemas();
    try {
      section = namespace && scope.get("settings").register?.(NAMESPACE, namespace);
    } catch (error) {
      warn("there is no settings card until settings.yaml is mended and DSH started again", error);
    }
  });
  return () => ({ row: readRow(config).compaction, saved: section?.get() ?? {} });
}
