import assert from "node:assert/strict";
import { test } from "node:test";

import { Connection } from "../lib/connection.js";

const MINUTE = 60_000;

/** Answers each request but `slow`, and stops reading at `hang`. */
const SIDECAR = `
  require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    if (method === "hang") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${MINUTE});
    if (method === "ping") console.log(JSON.stringify({ id, method: "pinged" }));
    else if (method && method !== "slow") console.log(JSON.stringify({ id, result: method }));
  });`;

function connect(t, handlers = {}) {
  t.mock.timers.enable({ apis: ["setInterval"] });
  return new Connection(process.execPath, ["-e", SIDECAR], handlers);
}

test("a sidecar that hangs is ended, which fails its calls", async (t) => {
  const connection = connect(t);
  t.mock.timers.tick(10 * MINUTE); // silence is fine while nobody waits
  assert.equal(await connection.call("quick", {}), "quick");
  const hung = connection.call("hang", {});
  t.mock.timers.tick(MINUTE);
  await assert.rejects(hung, /stopped answering/);
});

test("a sidecar that answers pings may take any time", async (t) => {
  let pinged;
  const connection = connect(t, { pinged: async () => pinged.resolve() });
  const slow = connection.call("slow", {});
  for (let n = 0; n < 20; n++) {
    pinged = Promise.withResolvers();
    t.mock.timers.tick(5000);
    await Promise.race([pinged.promise, slow]);
  }
  await Promise.all([connection.close(), assert.rejects(slow, /status 0/)]);
});
