import { warn } from "./log.js";

/** @import { Mirror } from "./mirror.js" */
/** @import { Agent, Context, Tool } from "./types.js" */

/**
 * Registers the history tools, and returns the names of those that DSH took.
 * @param {Context} ctx
 * @param {Mirror} mirror
 * @param {Tool[]} tools
 */
export function registerTools(ctx, mirror, tools) {
  const names = [];
  for (const tool of tools) {
    try {
      ctx.tools.register({
        ...tool,
        output: { schema: { type: "string" }, render: (/** @type {unknown} */ _, /** @type {string} */ text) => [{ type: "text", text }] },
        /**
         * @param {unknown} args
         * @param {{agent?: Agent, signal?: AbortSignal}} caller
         */
        async execute(args, { agent, signal }) {
          if (!agent) throw new Error("only an agent has a history to look in");
          const { text, failed } = await mirror.call(agent.session, "lookup", { tool: tool.name, arguments: args }, signal);
          if (failed) throw new Error(text.replace(/^Error: /, "")); // DSH adds that itself
          return text;
        },
      });
      names.push(tool.name);
    } catch (error) {
      warn(`cannot offer ${tool.name}`, error);
    }
  }
  return names;
}
