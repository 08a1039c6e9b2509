// The host's half of client.js.

import { serveClient, settingsEntry } from "./host.js";
import { describeRoute } from "./model.js";
import { NAMESPACE } from "./settings.js";

/** @import { Context, Settings, Shared } from "./types.js" */

/**
 * @param {Context} ctx
 * @param {Shared} shared
 * @param {() => Settings} settings
 */
export function serveWeb(ctx, { sidecar, notices }, settings) {
  const methods = {
    /**
     * Says what is in force, and what the values being edited come to for the model of a new session.
     * @param {{draft?: object}} payload
     */
    async budget({ draft }) {
      const [revision, inForce] = [settingsEntry(ctx, NAMESPACE)?.revision, settings()];
      const route = await describeRoute(ctx, ctx.get("agentDefaultModel")?.currentSelection() ?? {}).catch(() => ({}));
      return { ...(await sidecar.connection().call("budget", { route, settings: inForce, draft })), revision };
    },
    /** @param {{session: string}} payload */
    async notices({ session }) {
      const open = ctx.sessions.get(session);
      return open ? notices.of(open) : [];
    },
    /** @param {{session: string}} payload */
    async stop({ session }) {
      const open = ctx.sessions.get(session);
      if (open) notices.relay?.stopSuccessor(open);
      return {};
    },
  };
  ctx.inject(["connection", "webServer"], (scope) => serveClient(scope.get("connection"), methods));
}
