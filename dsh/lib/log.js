/**
 * Writes to stderr, beside the sidecar's lines: headless DSH prints nothing from its logger.
 * @param {string} what
 * @param {unknown} [cause]
 */
export function warn(what, cause) {
  const reason = cause === undefined ? "" : `: ${cause instanceof Error ? cause.message : cause}`;
  process.stderr.write(`handoff: ${what}${reason}\n`);
}
