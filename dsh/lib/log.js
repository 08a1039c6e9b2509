/**
 * Writes to stderr, beside the sidecar's lines: headless DSH prints nothing from its logger.
 * @param {string} what
 * @param {unknown} [cause]
 */
export function warn(what, cause) {
  process.stderr.write(`handoff: ${what}${cause === undefined ? "" : `: ${reasonOf(cause)}`}\n`);
}

/** @param {unknown} error */
export function reasonOf(error) {
  return error instanceof Error ? error.message : String(error);
}
