// Times what the bundle and the real sidecar add to a step, in a session of
// 10,000 messages with DSH's 25 tools. The tool takes no time, so the step also
// waits for work that would otherwise run beside it.

import { DSH, prompt } from "./fake.js";

const dsh = await new DSH({ window: 32768 }).start();
for (let n = 0; n < 25; n++) dsh.tools.set(`tool${n}`, { name: `tool${n}`, description: "It does one thing well. ".repeat(40), parameters: {} });
await dsh.step([prompt("Read all the files.")]);
const { onEvent } = dsh.session;
dsh.session.onEvent = undefined;
for (let n = 0; n < 5000; n++) dsh.session.call("read", { file_path: `old${n}.txt` })("word ".repeat(100));
dsh.session.onEvent = onEvent;
await dsh.step();

const times = [];
for (let n = 0; n < 500; n++) {
  const start = performance.now();
  await dsh.read(100);
  times.push(performance.now() - start);
}
await dsh.stop();
times.sort((a, b) => a - b);
const at = (share) => `${times[Math.floor(times.length * share)].toFixed(2)} ms`;
console.log(`a step at 10,000 events: median ${at(0.5)}, 90th percentile ${at(0.9)}`);
