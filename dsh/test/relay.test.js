import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";

import { DSH, prompt, Session, SUMMARY, text } from "./fake.js";

const TASK = "Port the {{summary}} parser.";

/** DSH's subagent service, of either generation. Provider `remote` runs in another process. */
class Subagents {
  children = [];
  /** Resolves with the first child. */
  first = Promise.withResolvers();
  /** Whether a child ends without being told to. */
  quick = true;
  refusal;
  /** Whether the task is read from the top of a spec, as from 0.2.2 on. */
  flat = false;

  constructor(dsh) {
    const begin = (spec, notifies) => {
      if (this.refusal) throw new Error(this.refusal);
      const { promise: result, resolve } = Promise.withResolvers();
      const id = `child${this.children.length}`;
      const end = () => {
        if (notifies) spec.parent.followup({ ...prompt("Nothing was pending."), source: { kind: "subagent-settled", senderSessionId: id } });
        dsh.agents.delete(id);
        dsh.emit("subagent/end", { id });
        resolve({ stopReason: "completed", output: text("Nothing was pending.") });
      };
      const child = { ...spec, id, result, end, heard: [], dispose: async () => (child.disposed = true) };
      if (spec.provider === "spawn") dsh.agents.set(id, { status: "running", steer: (message) => child.heard.push(message), cancel: end });
      this.children.push(child);
      this.first.resolve(child);
      if (this.quick) setImmediate(end);
      return child;
    };
    if (dsh.newer) {
      this.startActivation = async ({ provider, label, delivery, request, signal, ...rest }) => {
        const { id, result } = begin({ provider, label, signal, ...(this.flat ? rest : request) }, delivery === "parent");
        return { childId: id, result };
      };
      return;
    }
    this.start = async (provider, request) => begin({ provider, oneShot: true, ...request }, false);
    this.startContinuable = async ({ provider, label, request, signal }) => {
      assert.equal(provider, "spawn");
      return { childId: begin({ provider, label, signal, ...request }, true).id };
    };
  }

  list = () => ["spawn", "remote"];
  getProvider = (name) => (name === "spawn" ? { prepareContinuable() {} } : {});
}

for (const newer of [false, true]) {
  describe(newer ? "the relay on a DSH with startActivation" : "the relay on DSH 0.1.0", () => {
    const begin = async (t, row, { headless = true, loader, ...options } = {}) => {
      const dsh = new DSH({ newer, ...options });
      const subagents = new Subagents(dsh);
      Object.assign(dsh.services, { subagents, loader, headlessStartup: headless });
      await dsh.start(t, {}, { thresholdTokens: 1000, ...row });
      return { dsh, subagents, children: subagents.children };
    };

    test("starts one child with the first prompt, from a call that is no session's", async (t) => {
      const { dsh, children } = await begin(t, {}, { window: 32768 });
      dsh.config.model = "chosen";
      await dsh.turn(prompt(TASK));

      const [{ provider, label, parent, agentOptions, prompt: blocks }, ...others] = children;
      assert.deepEqual([provider, label, parent, agentOptions.model, others], ["spawn", `handoff: ${TASK}`, dsh.agent, "chosen", []]);
      assert(blocks[0].text.includes(`\n${TASK}\n`) && blocks[0].text.includes(`session_id "${dsh.session.id}"`), blocks[0].text);
      const [{ model, sessionId, tools, system, messages }] = dsh.summaryCalls;
      assert.deepEqual([model, sessionId, tools, system, messages.length], ["chosen", undefined, undefined, undefined, 1]);
      assert.equal(dsh.session.log.at(-1).type, "turn/end");
      assert.match(await dsh.lookUp("session_trace", {}), /child0 .*relay of .*handoff: Port/);
    });

    for (const provider of ["spawn", "remote"]) {
      test(`${provider} tells the parent, whose answer sets off no other relay`, async (t) => {
        const { dsh, children } = await begin(t, { handoff: { provider } });
        await dsh.turn(prompt(TASK));
        assert.equal(dsh.agent.inbox.nextTurn.length, 1);
        assert.match(JSON.stringify(dsh.agent.inbox.nextTurn), /Nothing was pending/);
        assert.equal("agentOptions" in children[0], provider === "spawn");
        await dsh.turn(dsh.agent.inbox.nextTurn[0]);
        assert.equal(children.length, 1);
        await dsh.turn(prompt("Now the lexer."));
        assert.equal(children.length, 2);
      });
    }

    test("delivery: caller tells nobody, and headless still waits for the child", async (t) => {
      const { dsh, subagents } = await begin(t, { handoff: { delivery: "caller" } });
      subagents.quick = false;
      const idle = dsh.turn(prompt(TASK)).then(() => "idle");
      const child = await subagents.first.promise;
      assert.equal(await Promise.race([idle, dsh.lookUp("session_event_search", { query: "parser" }).then(() => "waiting")]), "waiting");
      child.end();
      await idle;
      assert.deepEqual([dsh.agent.inbox.nextTurn, child.disposed, child.signal.aborted], [[], child.oneShot, false]);
    });

    test("in the web profile the next turn does not wait for the brief, and gets into another", async (t) => {
      const { dsh, subagents } = await begin(t, {}, { headless: false });
      const asked = Promise.withResolvers();
      dsh.summarise = ({ signal }) => (asked.resolve(signal), once(signal, "abort").then(() => ""));
      await dsh.turn(prompt(TASK));
      const firstCall = await asked.promise;
      assert.deepEqual(dsh.notices, [{ kind: "briefing" }]);
      dsh.summarise = async () => SUMMARY;
      await dsh.turn(prompt("Leave the lexer alone."));
      assert(firstCall.aborted);
      assert.match((await subagents.first.promise).prompt[0].text, /Leave the lexer alone/);
    });

    test("a working successor gets the user's words, and no second one starts", async (t) => {
      const { dsh, subagents, children } = await begin(t, {}, { headless: false });
      subagents.quick = false;
      await dsh.turn(prompt(TASK));
      const [child, plea] = [await subagents.first.promise, prompt("Stop.")];
      await dsh.turn(plea);
      assert.deepEqual([child.heard, dsh.session.messages().at(-2), dsh.notices[0].kind], [[plea], plea, "passedOn"]);
      await dsh.turn({ ...prompt("A job has ended."), source: { kind: "job" } });
      assert.deepEqual([children.length, child.heard.length, dsh.summaryCalls.length], [1, 1, 1]);

      dsh.services.handoff.shared.notices.relay.stopSuccessor(dsh.session);
      await dsh.turn(dsh.agent.inbox.nextTurn[0]);
      assert.match(dsh.session.messages().at(-1).content[0].text, /The user stopped/);
      assert.equal(dsh.notices[0].kind, "relayEnded");
    });

    for (const list of ["nextTurn", "nextStep"]) {
      test(`words in ${list} behind those that are passed on get their turn`, async (t) => {
        const { dsh, subagents } = await begin(t, {}, { headless: false });
        subagents.quick = false;
        await dsh.turn(prompt(TASK));
        await subagents.first.promise;
        dsh.agent.inbox.nextStep.push({ ...prompt("The mode has changed."), source: { kind: "policy" } });
        await dsh.turn(prompt("Use tabs."));
        assert.equal(dsh.agent.wakes, 0);
        dsh.agent.inbox[list].push(prompt("Or rather,"), prompt("stop."));
        const waiting = [...dsh.agent.inbox[list]];
        await dsh.turn(prompt("Use spaces."));
        assert.deepEqual([dsh.agent.wakes, dsh.agent.inbox[list]], [1, waiting]);
      });
    }

    test("the user is told if a successor is out of reach", async (t) => {
      const { dsh, subagents, children } = await begin(t, { handoff: { provider: "remote" } }, { headless: false });
      subagents.quick = false;
      await dsh.turn(prompt(TASK));
      await subagents.first.promise;
      await dsh.turn(prompt("Stop."));
      assert.deepEqual([children.length, dsh.notices[0].kind], [1, "relayedAway"]);
    });

    test("a failed start is tried again, and a restart starts no second child", async (t) => {
      const row = { metric: "context" };
      const { dsh, subagents, children } = await begin(t, row);
      subagents.refusal = "too many agents";
      await dsh.turn(prompt(TASK));
      assert.match(dsh.notices[0].cause, /too many agents/);
      subagents.refusal = undefined;
      await dsh.turn(prompt("Go on."));
      await dsh.stop();
      const again = await begin(t, row, { dataDir: dsh.dataDir });
      again.dsh.open(dsh.session);
      await again.dsh.turn(prompt("And on."));
      assert.deepEqual([dsh.summaryCalls.length, children.length, again.children.length], [2, 1, 0]);
    });

    test("a subagent that may relay is kept until its successor ends", async (t) => {
      const { dsh } = await begin(t, { summarizeSubagentSessions: true }, { headless: false });
      dsh.open(new Session(newer));
      dsh.session.header.origin = "subagent";
      await dsh.turn(prompt(TASK));
      assert.equal(dsh.agent.inbox.nextTurn.length, 1);
    });

    test("a preset without a compactor relays too, and a turn that was cut off does not", async (t) => {
      const loader = { entries: () => [{ options: { id: "command-compact" }, disabled: true }] };
      const { dsh, children } = await begin(t, {}, { loader });
      await dsh.turn(prompt(TASK), { kind: "max-tokens" });
      assert.equal(children.length, 0);
      await dsh.turn(prompt("Go on."));
      assert.doesNotMatch(children[0].prompt[0].text, /session_id/);
    });

    test("cancelling an agent that is held cancels its brief", async (t) => {
      const { dsh, children } = await begin(t);
      const cancelled = Promise.withResolvers();
      dsh.summarise = ({ signal }) => {
        signal.addEventListener("abort", () => cancelled.resolve(SUMMARY));
        dsh.agent.cancel.abort();
        return cancelled.promise;
      };
      await dsh.turn(prompt(TASK));
      await cancelled.promise;
      await dsh.stop();
      assert.deepEqual(children, []);
    });
  });
}

test("a DSH that reads the task from the top of the spec gets it there", async (t) => {
  const dsh = new DSH({ newer: true });
  const subagents = Object.assign(new Subagents(dsh), { flat: true });
  Object.assign(dsh.services, { subagents, headlessStartup: true });
  await dsh.start(t, {}, { thresholdTokens: 1000, handoff: { delivery: "caller" } });
  await dsh.turn(prompt(TASK));
  const [{ parent, prompt: blocks, agentOptions }] = subagents.children;
  assert.deepEqual([parent === dsh.agent, blocks?.[0].text.includes(TASK), agentOptions?.model], [true, true, "small"]);
});

test("a bad relay setting stops the start, and is named", async (t) => {
  await assert.rejects(new DSH().start(t, {}, { handoff: { delivery: "mail" } }), /row auto-summary: relay\.handoff\.delivery/);
});
