import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { DSH, prompt, Session } from "./fake.js";

const PIN = "The port is 8443.";
/** Counts how often the model is shown a text. */
const times = (dsh, text) => JSON.stringify(dsh.session.messages()).split(text).length - 1;

async function work(dsh) {
  await dsh.step([prompt("Read all the files.")]);
  for (let n = 0; n < 3; n++) await dsh.read(800);
}

async function compacted(dsh) {
  await work(dsh);
  assert.match(await dsh.command("compact"), /^success: Compacted the context from \d+ to \d+/);
  return dsh;
}

for (const newer of [false, true]) {
  describe(newer ? "DSH 0.1.7 and later" : "DSH 0.1.0", () => {
    test("a pin is shown once, from the first request until it is removed", async (t) => {
      const dsh = await new DSH({ newer }).start(t);
      assert.match(await dsh.command(`pin ${PIN}`), /^success: Pinned as pin 1/);
      await dsh.step([prompt("Begin.")]);
      const start = dsh.session.messages();
      await dsh.read(10);
      assert.deepEqual(dsh.session.messages().slice(0, start.length), start);
      assert.equal(times(dsh, PIN), 1);

      await dsh.command("pin Use tabs.\nNever spaces.");
      await dsh.command("unpin 1");
      await dsh.read(10);
      assert.deepEqual([times(dsh, PIN), times(dsh, "Use tabs.\\nNever spaces.")], [0, 1]);
      await dsh.command("unpin 2");
      await dsh.read(10);
      assert.equal(times(dsh, "Pinned by the user"), 0);

      await dsh.command(`pin ${PIN}`);
      for (let n = 0; n < 25; n++) {
        await dsh.read(800);
        assert.equal(times(dsh, PIN), 1, `step ${n}`);
      }
      assert.match(await dsh.command(""), /^success: .*A handoff of.*pin 3: The port is 8443/s);
      assert.match(dsh.shell(["sessions"]), /Begin\./);
    });

    test("an edit and an undo take effect at the next step, though they make the handoff larger", async (t) => {
      const dsh = await compacted(await new DSH({ newer }).start(t));
      const written = times(dsh, "Keep on reading");
      assert(written > 0);
      dsh.shell(["edit", dsh.session.id, "--file", "-"], `## State\n- ${"The totals are kept in cents. ".repeat(40)}`);
      await dsh.step([prompt("Go on.")]);
      assert.deepEqual([times(dsh, "in cents"), times(dsh, "Keep on reading")], [40, 0]);
      assert.match(await dsh.command("undo"), /^success: Undone/);
      await dsh.read(10);
      assert.deepEqual([times(dsh, "in cents"), times(dsh, "Keep on reading"), dsh.summaryCalls.length], [0, written, 1]);
    });
  });
}

test("a workspace's pin is in a session's first request", async (t) => {
  const dsh = await new DSH().start(t);
  dsh.shell(["pin", "--workspace", "/project", PIN]);
  await dsh.step([prompt("Begin.")]);
  assert.equal(times(dsh, PIN), 1);
});

test("a pin that is shown in a note goes on being shown once where a handoff leaves the note in view", async (t) => {
  const dsh = await new DSH().start(t);
  await work(dsh);
  await dsh.command(`pin ${PIN}`);
  await dsh.step([prompt("Go on.")]);
  await dsh.command("compact");
  await dsh.read(10);
  assert.deepEqual([times(dsh, PIN), times(dsh, "no longer needed")], [1, 1]);
});

test("a fork has its parent's pins, and can take the inherited summary back", async (t) => {
  const dsh = await compacted(await new DSH().start(t));
  await dsh.command(`pin ${PIN}`);
  dsh.open(dsh.session.fork());
  assert.match(await dsh.command("undo"), /^success/);
  await dsh.step([prompt("Try another way.")]);
  assert.deepEqual([times(dsh, PIN), times(dsh, "Keep on reading")], [1, 0]);
});

test("pins outlast a copy that is made again", async (t) => {
  const before = await new DSH().start(t);
  await work(before);
  await before.command(`pin ${PIN}`);
  await before.stop();

  const after = new DSH({ newer: true, dataDir: before.dataDir });
  after.open(new Session(true, before.session.id));
  await after.start(t);
  await after.step([prompt("Migrated.")]);
  assert.equal(times(after, PIN), 1);
  assert.match(await after.command("unpin 1"), /^success/);
});

test("a focus has the summary written again", async (t) => {
  const dsh = await compacted(await new DSH().start(t));
  assert.match(await dsh.command("compact keep the walrus"), /^success: Compacted/);
  assert.match(JSON.stringify(dsh.summaryCalls[1].messages), /keep the walrus/);
});

test("a handoff that the shell asks for is made at the next step, once", async (t) => {
  const dsh = await new DSH().start(t);
  await work(dsh);
  dsh.shell(["compact", "--session", dsh.session.id, "--focus", "keep the walrus"]);
  await dsh.read(9000);
  assert.match(JSON.stringify(dsh.summaryCalls.at(-1).messages), /keep the walrus/);
  assert(times(dsh, "Keep on reading") > 0 && times(dsh, "word ") < 8000);
  await dsh.step([prompt("Go on.")]);
  assert.equal(dsh.summaryCalls.filter((call) => JSON.stringify(call.messages).includes("walrus")).length, 1);
});

test("only the person's own message in a main session is taken for /compact FOCUS", async (t) => {
  const dsh = await new DSH().start(t);
  const lines = [];
  dsh.services.commands.execute = async (_, line) => lines.push(line);
  const words = "/compact keep the walrus";
  const notice = { ...prompt("The mode has changed."), source: { kind: "policy" } };
  assert(await dsh.step([{ ...prompt(words), source: { kind: "subagent-settled" } }]));
  assert(await dsh.step([prompt("Look at this:"), prompt(words)]));
  assert.equal(await dsh.step([prompt(words)]), undefined);
  assert.equal(await dsh.step([notice, prompt(words)]), undefined);
  assert.deepEqual(dsh.agent.inbox.nextStep, [notice]);
  dsh.session.header.origin = "subagent";
  assert(await dsh.step([prompt(words)]));
  assert.deepEqual(lines, Array(2).fill("/handoff compact keep the walrus"));
});

test("what cannot be done is refused with its reason", async (t) => {
  const dsh = await new DSH().start(t);
  assert.match(await dsh.command("undo"), /^error: Not done: the session has had no handoff/);
  assert.match(await dsh.command("pin"), /^error: Not done: there is no text/);
  assert.match(await dsh.command(`pin ${"word ".repeat(3000)}`), /^error: .*in a window of 8192/);
  assert.match(await dsh.command("unpin 7"), /^error: Not done: give the number/);
  assert.match(await dsh.command("redo"), /^error: Usage/);
  await compacted(dsh);
  await dsh.command(`pin ${PIN}`);
  dsh.summarise = async () => "I would rather not.";
  assert.match(await dsh.command("compact keep the walrus"), /^error: Nothing was compacted: .*headings/);
});
