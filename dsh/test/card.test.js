// The card on shapes that no DSH at hand can show: newer hosts, and a read-only one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { cardSchemas, serveClient } from "../lib/host.js";

const loaded = Promise.withResolvers();
globalThis.__ModuleLoader__ = { load: loaded.resolve };
await import("../lib/client.js");
const { factory } = await loaded.promise;

const values = { maxTokens: 8192, retainTokens: 16000, fitToWindow: true };

const withForm = (form) => ({ configForms: { get: (row) => (assert.equal(row, "handoff-compaction"), form) } });

/** Mounts the card on a client with some services, and a React that renders once, the budget having arrived. */
function mount(services, draft) {
  const states = [draft, { values, defaults: values, ignored: [], window: 0 }, "", "", false];
  const set = [];
  const react = {
    createElement: (type, props, ...children) => ({ type, props, children }),
    useEffect: () => {},
    useState: () => [states.shift(), (state) => set.push(state)],
    useSyncExternalStore: (_, snapshot) => snapshot(),
  };
  let card;
  const ctx = {
    effect: () => {},
    inject: (names, use) => names.every((name) => name in services) && use(ctx),
    get: (name) => services[name],
    connection: {},
    ...services,
    slots: { inject: (_, register) => register(), register: (slot, view) => (card = { slot, set, element: view({ t: String, view: "page" }) }) },
  };
  factory(() => react).apply(ctx);
  return card;
}

function flatten(node) {
  if (typeof node?.type === "function") return flatten(node.type(node.props));
  return node?.type ? [node, ...node.children.flatMap(flatten)] : [];
}

/** Settings whose revision has started again since the editing began. */
function settingsHost(inForce, accepts = true) {
  const write = async (ops, revision) => {
    if (accepts && revision === 7) inForce = Object.fromEntries(ops.filter(({ op }) => op === "set").map(({ path, value }) => [path[0], value]));
  };
  return { write, connection: { rpc: { call: async () => ({ ok: true, value: { values: inForce, revision: 7 } }) } } };
}

const scope = { getSnapshot: () => ({ status: "ready", writable: true, revision: 0 }) };
const clients = {
  "plugins.bundle.config": ({ write, connection }) => ({ connection, ...withForm({ ...scope, mutate: write }) }),
  "settings.plugin.item": ({ write, connection }) => ({
    connection,
    settingsScope: { bind: () => scope },
    remote: {},
    "remote.settings": { mutate: (ns, ...rest) => ns === "handoff-compaction" && write(...rest) },
  }),
};
for (const [name, services] of Object.entries(clients)) {
  test(`a newer client's card in ${name} saves unless the values have changed`, async () => {
    const save = async (host) => {
      const { slot, element, set } = mount(services(host), { base: values, fields: { ...values, maxTokens: "4K", retainTokens: "1,000" } });
      assert.equal(slot.name, name);
      await element.type(element.props).children[1].children[1].props.editor.save();
      return set.find((state) => typeof state === "string");
    };
    const hosts = [settingsHost(values), settingsHost({ ...values, maxTokens: 1 }), settingsHost(values, false)];
    assert.deepEqual(await Promise.all(hosts.map(save)), ["saved", "conflict", "failed"]);
    assert.deepEqual((await hosts[0].connection.rpc.call()).value.values, { maxTokens: 4096, retainTokens: 1000, fitToWindow: true });
  });
}

test("the budget reaches the card on a host that gives plugins no channel of their own", async () => {
  const routes = new Map();
  const handle = () => assert.fail('cannot get property "webServer" without inject');
  serveClient({ rpc: { handle }, fetch: { register: (route) => routes.set(route.path, route) } }, { budget: async ({ draft }) => ({ values: draft }) });
  const call = async (channel, method, payload) => {
    const route = routes.get(`${channel}/${method}`);
    assert(route?.methods.includes("POST"), "HTTP 405");
    const body = JSON.stringify({ type: "client-request", rpcId: "7", method, payload });
    const { type, rpcId, result } = await (await route.fetch(new Request("http://localhost", { method: "POST", body }))).json();
    assert.deepEqual([type, rpcId], ["server-response", "7"]);
    return result;
  };
  const { budget } = mount({ ...withForm({}), connection: { rpc: { call } } }).element.props.form;
  assert.deepEqual(await budget(values), { values });
});

test("a read-only deployment can edit and save nothing", () => {
  const disabled = (writable) => {
    const nodes = flatten(mount(withForm({ getSnapshot: () => ({ status: "ready", writable }) })).element);
    return nodes.filter(({ type }) => type === "input" || type === "button").map(({ props }) => props.disabled);
  };
  assert.deepEqual(disabled(false), [true, true, true, true, true]);
  assert.deepEqual(disabled(true), [false, false, false, false, true]); // there is nothing to save yet
});

test("only a host with volatile fields gets a schema for the row", () => {
  const schemastery = (extra) => {
    return { any: () => extra, object: (fields) => fields };
  };
  assert.equal(cardSchemas(schemastery({})).row, undefined);
  const live = { maxTokens: "live", retainTokens: "live", fitToWindow: "live", retainRatio: "live" };
  assert.deepEqual(cardSchemas(schemastery({ volatile: () => "live" })).row, live);
});
