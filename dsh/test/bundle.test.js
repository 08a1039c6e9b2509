import assert from "node:assert/strict";
import { describe, test } from "node:test";

import { serverURL } from "../lib/model.js";
import { DSH, prompt, Session, SUMMARY, SYSTEM, text } from "./fake.js";

// The last character ends a line for Node's readline, but not for JSON.
const TASK = "Read all the files.\u2028";
const events = (dsh, type) => dsh.session.log.filter((event) => event.type === type);
const shown = (dsh) => JSON.stringify(dsh.session.messages());

for (const newer of [false, true]) {
  describe(newer ? "DSH 0.1.7 and later" : "DSH 0.1.0", () => {
    const begin = async (t, row) => {
      const dsh = await new DSH({ newer }).start(t, row);
      await dsh.step([prompt(TASK)]);
      return dsh;
    };

    test("hands off under pressure, replaying what was last sent", async (t) => {
      const dsh = await begin(t);
      if (newer) dsh.session.add("developer/message", { message: { id: "tools", role: "developer", content: text("A tool was added.") } });
      if (newer) dsh.session.projected.set(dsh.session.surface.nodes[1], prompt(`${TASK} [image offloaded]`));
      let sent;
      for (let n = 0; n < 12 && events(dsh, "compaction/end").length === 0; n++) {
        if (dsh.summaryCalls.length === 0) sent = dsh.session.messages();
        await dsh.read(800);
      }
      const [call] = dsh.summaryCalls;
      assert.deepEqual(call.messages.slice(0, -1), sent.slice(0, call.messages.length - 1));
      assert.match(JSON.stringify(call.messages.at(-1)), /word word.*Context Handoff/);
      assert.deepEqual([call.temperature, call.stop, call.reasoningEffort], [0.3, ["END"], "low"]);
      assert.deepEqual([call.system, call.toolHistory], newer ? [undefined, { updates: [] }] : [SYSTEM, undefined]);

      const [first, second] = dsh.session.messages();
      const handoff = newer ? second : first;
      assert.equal(first.role, newer ? "system" : "user");
      assert.equal(handoff.source.kind, newer ? "compact-checkpoint" : "plugin");
      assert.match(handoff.content[0].text, /Keep on reading.*Read all the files/s);
      const [{ data }] = events(dsh, "compaction/summary");
      assert.equal(data.shadowedTokenCount, data.shadowedSeqs.length * (newer ? 5 : 7));
    });

    test("excerpts a large result in the host's shape, and reads it back", async (t) => {
      const dsh = await begin(t);
      const { seq } = dsh.session.call("read", {})(`${"word ".repeat(5000)}NEEDLE ${"word ".repeat(5000)}`);
      await dsh.step();
      assert.equal(dsh.session.messages().at(-1).content[0].type, newer ? "text" : "tool-result");
      assert.doesNotMatch(shown(dsh), /NEEDLE/);
      assert.match(await dsh.lookUp("session_event_read", { seq, offset: 24_900 }), /NEEDLE/);
    });

    test("finds stored sessions of its own folder only", async (t) => {
      const dsh = await begin(t);
      dsh.stored = [new Session(newer, "near"), new Session(newer, "far", "/other")];
      for (const session of dsh.stored) session.add("user/message", prompt(`The walrus lives ${session.id}.`));
      const found = await dsh.lookUp("session_search", { query: "walrus" });
      assert.match(found, /lives near/);
      assert.doesNotMatch(found, /lives far/);
      dsh.stored[0].add("user/message", prompt("So does the narwhal."));
      assert.match(await dsh.lookUp("session_search", { query: "narwhal" }), /So does the narwhal/);
    });
  });
}

test("a copy that no longer matches DSH's log is made again", async (t) => {
  const before = await new DSH().start(t);
  await before.step([prompt("An old walrus.")]);
  await before.read(10);
  await before.stop();

  const after = new DSH({ newer: true, dataDir: before.dataDir });
  after.open(new Session(true, before.session.id));
  await after.start(t);
  await after.step([prompt("A migrated walrus.")]);
  const found = await after.lookUp("session_event_search", { query: "walrus" });
  assert.match(found, /seq 2 .*migrated/s);
  assert.doesNotMatch(found, /old walrus/);
});

test("a cancelled step commits nothing, and the next one does", async (t) => {
  const dsh = await new DSH().start(t);
  await dsh.step([prompt(TASK)]);
  const [user, summary] = [new AbortController(), Promise.withResolvers()];
  dsh.summarise = () => (user.abort(), summary.promise);
  await assert.rejects(async () => {
    for (let n = 0; n < 12; n++) await dsh.read(800, user.signal);
  }, /aborted/);
  summary.resolve(SUMMARY);
  assert.deepEqual(events(dsh, "compaction/start"), []);
  await dsh.read(800);
  assert.equal(events(dsh, "compaction/end").length, 1);
});

test("the output cap is lowered as the window fills, and comes back after a handoff", async (t) => {
  const dsh = await new DSH().start(t);
  const caps = [(await dsh.step([prompt(TASK)])).config.maxTokens];
  for (let n = 0; n < 12 && events(dsh, "compaction/end").length === 0; n++) caps.push((await dsh.read(800)).config.maxTokens);
  assert.deepEqual([caps[0], caps.at(-1)], [undefined, undefined]);
  assert(caps.at(-2) < 4096, `${caps}`);
});

test("/compact fails without a valid summary, and changes nothing", async (t) => {
  const dsh = await new DSH().start(t);
  await dsh.step([prompt(TASK)]);
  for (let n = 0; n < 3; n++) await dsh.read(800);
  dsh.summarise = async () => "I would rather go on with the task.";
  await assert.rejects(dsh.services.compaction.compactNow(dsh.agent, new AbortController().signal, "command"), /did not have the headings/);
  assert.deepEqual(events(dsh, "compaction/start"), []);
});

test("a separate summary route gets a transcript and none of the controls", async (t) => {
  const dsh = await new DSH().start(t, { summarizationProvider: "hosted", summarizationModel: "large" });
  await dsh.step([prompt(TASK)]);
  for (let n = 0; n < 3; n++) await dsh.read(800);
  await dsh.services.compaction.compactNow(dsh.agent, new AbortController().signal, "command");
  const [{ provider, model, messages, tools, temperature }] = dsh.summaryCalls;
  assert.deepEqual([provider, model, messages.length, tools, temperature], ["hosted", "large", 1, undefined, undefined]);
  assert.equal(events(dsh, "compaction/summary")[0].data.model, "large");
});

test("a window with no room ends the turn with the remedy", async (t) => {
  const dsh = await new DSH({ window: 200 }).start(t);
  await assert.rejects(dsh.step([prompt(TASK)]), /larger window/);
});

test("a provider's address is read from settings that have no get", () => {
  const llm = { listConfigurableProviders: () => [{ provider: "mine", settingsNs: "llm-pi-ai", settingsPath: ["providers", "mine"] }] };
  const entries = [{ ns: "llm-pi-ai", value: { providers: { mine: { baseURL: "https://example.com" } } } }];
  assert.equal(serverURL({ llm, get: () => ({ describe: () => entries }) }, "mine"), "https://example.com");
});

test("a provider with no address of its own has that of its variable, or its default", (t) => {
  const entry = { provider: "mine", settingsNs: "row", settingsPath: [], defaultBaseURL: "http://localhost:1", baseURLEnv: ["HANDOFF_TEST_URL"] };
  const ctx = { llm: { listConfigurableProviders: () => [entry] }, get: () => ({ describe: () => [{ ns: "row", value: {} }] }) };
  assert.equal(serverURL(ctx, "mine"), "http://localhost:1");
  process.env.HANDOFF_TEST_URL = "http://localhost:2";
  t.after(() => delete process.env.HANDOFF_TEST_URL);
  assert.equal(serverURL(ctx, "mine"), "http://localhost:2");
});

test("a preset's compactor is taken over, and given back", async (t) => {
  const dsh = new DSH();
  const compactor = Object.create({ compactIfNeeded: async () => "stock" });
  dsh.services.agentPresets = { serviceFor: () => compactor };
  await dsh.start(t);
  await dsh.step([prompt(TASK)]);
  assert.equal(await compactor.compactIfNeeded(), null);
  await dsh.stop();
  assert.equal(await compactor.compactIfNeeded(), "stock");
});

test("a newer host's live settings are read anew at each step", async (t) => {
  let maxTokens = 500;
  const dsh = await new DSH({ newer: true }).start(t, { maxTokens: { get: () => maxTokens }, retainRatio: { get: () => undefined } });
  await dsh.step([prompt(TASK)]);
  maxTokens = -1;
  await assert.rejects(dsh.read(10), /compaction\.maxTokens/);
});

test("on an unknown host it says so, and hooks nothing", async (t) => {
  const stderr = t.mock.method(process.stderr, "write", () => true);
  const dsh = await new DSH({ format: 5 }).start(t);
  assert.match(stderr.mock.calls[0].arguments[0], /not recognised: its log format is 5/);
  assert.deepEqual([dsh.hooked, dsh.tools.size, dsh.services.compaction], [false, 0, undefined]);
});
