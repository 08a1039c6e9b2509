import { chmodSync, existsSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

import { Connection } from "./connection.js";

/** @import { Handlers } from "./connection.js" */

/** The version of the messages, as in internal/sidecar. */
const PROTOCOL = 1;

/** The `handoff sidecar` process. If it dies, the next use starts another. */
export class Sidecar {
  /** What the sidecar may ask of DSH. @type {Handlers} */
  handlers = {};
  #binary;
  #args;
  /** @type {Connection | undefined} */
  #connection;
  #stopped = false;

  /** @param {{binary?: string, dataDir?: string}} options */
  constructor({ binary, dataDir }) {
    this.#binary = binary;
    this.#args = dataDir ? ["sidecar", "--data", dataDir] : ["sidecar"];
  }

  connection() {
    if (this.#stopped) throw new Error("the bundle has been unloaded");
    if (!this.#connection || this.#connection.ended) {
      this.#connection = new Connection(this.#binary || packedBinary() || "handoff", this.#args, this.handlers);
    }
    return this.#connection;
  }

  /**
   * Checks the versions and a row's settings.
   * @param {object} settings
   */
  hello(settings) {
    return this.connection().call("hello", { protocol: PROTOCOL, settings });
  }

  async stop() {
    this.#stopped = true;
    await this.#connection?.close();
  }
}

function packedBinary() {
  const name = process.platform === "win32" ? "handoff.exe" : "handoff";
  const path = fileURLToPath(new URL(`../bin/${process.platform}-${process.arch}/${name}`, import.meta.url));
  if (!existsSync(path)) return undefined;
  // Package managers drop the executable bit.
  if (process.platform !== "win32" && (statSync(path).mode & 0o100) === 0) chmodSync(path, 0o755);
  return path;
}
