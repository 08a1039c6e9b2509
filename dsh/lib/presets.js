/** @import { Agent, Context } from "./types.js" */

/**
 * In the web profile each agent preset mounts a compactor of its own, out of any
 * patch's reach. Two of its methods are shadowed for as long as the bundle is
 * loaded; no file changes, and the preset's pruner runs only from those methods.
 */
export class Presets {
  #ctx;
  #methods;
  /** What each compactor had of its own under those names. @type {Map<any, PropertyDescriptorMap>} */
  #taken = new Map();

  /**
   * @param {Context} ctx
   * @param {{compactIfNeeded: Function, compactNow: Function}} methods
   */
  constructor(ctx, methods) {
    this.#ctx = ctx;
    this.#methods = methods;
  }

  /**
   * Takes over the compactor of an agent's preset, and reports whether it has one.
   * @param {Agent} agent
   */
  takeOver(agent) {
    const compactor = this.#ctx.get("agentPresets")?.serviceFor(agent, "compaction");
    if (compactor && !this.#taken.has(compactor)) {
      this.#taken.set(compactor, Object.getOwnPropertyDescriptors(compactor));
      Object.assign(compactor, this.#methods);
    }
    return Boolean(compactor);
  }

  restore() {
    for (const [compactor, own] of this.#taken) {
      for (const name of Object.keys(this.#methods)) {
        if (Object.hasOwn(own, name)) Object.defineProperty(compactor, name, own[name]);
        else delete compactor[name];
      }
    }
    this.#taken.clear();
  }
}
