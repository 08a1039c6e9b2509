// The card on shapes that no DSH at hand can show: newer hosts, and a read-only one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { cardSchemas, serveCard } from "../lib/host.js";

const loaded = Promise.withResolvers();
globalThis.__ModuleLoader__ = { load: loaded.resolve };
await import("../lib/client.js");
const { factory } = await loaded.promise;

const values = { maxTokens: 8192, retainTokens: 16000, fitToWindow: true };

const withForm = (form) => ({ configForms: { get: (row) => (assert.equal(row, "handoff-compaction"), form) } });

/** Mounts the card on a client with some services, and a React that renders once, the budget having arrived. */
function mount(services) {
  const states = [undefined, { values, defaults: values, window: 0 }, ""];
  const react = {
    createElement: (type, props, ...children) => ({ type, props, children }),
    useEffect: () => {},
    useState: () => [states.shift(), () => {}],
    useSyncExternalStore: (_, snapshot) => snapshot(),
  };
  let card;
  const ctx = {
    effect: () => {},
    inject: (names, use) => names.every((name) => name in services) && use(ctx),
    get: (name) => services[name],
    ...services,
    slots: { inject: (_, register) => register(), register: (slot, view) => (card = { slot, element: view({ t: String, view: "page" }) }) },
  };
  factory(() => react).apply(ctx);
  return card;
}

function flatten(node) {
  if (typeof node?.type === "function") return flatten(node.type(node.props));
  return node?.type ? [node, ...node.children.flatMap(flatten)] : [];
}

test("a newer client gets the card on the bundle's page, with revision checks", async () => {
  const form = { getSnapshot: () => ({ revision: 2 }), mutate: async (ops, revision) => ops.length > 0 && revision === 2 };
  const { slot, element } = mount(withForm(form));
  assert.deepEqual([slot.name, slot.key], ["plugins.bundle.config", "handoff-dsh"]);
  const { save } = element.props.form;
  assert.deepEqual([await save([{}], 2), await save([{}], 1), await save([], 2)], ["saved", "conflict", "failed"]);
});

test("a client with settings scopes but no connection.api saves through remote.settings", async () => {
  const refusal = (code) => ({ ok: false, error: { code } });
  const mutate = async (ns, ops, revision) => {
    if (ns !== "handoff-compaction" || ops.length === 0) return refusal("settings/rejected");
    return revision === 2 ? { ok: true } : refusal("settings/conflict");
  };
  const { save } = mount({ settingsScope: { bind: () => ({}) }, connection: {}, remote: {}, "remote.settings": { mutate } }).element.props.form;
  assert.deepEqual([await save([{}], 2), await save([{}], 1), await save([], 2)], ["saved", "conflict", "failed"]);
});

test("the budget reaches the card on a host that gives plugins no channel of their own", async () => {
  const routes = new Map();
  const handle = () => assert.fail('cannot get property "webServer" without inject');
  serveCard({ rpc: { handle }, fetch: { register: (route) => routes.set(route.path, route) } }, async ({ draft }) => ({ values: draft }));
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
    const field = () => ({ step: field, min: field, ...extra });
    return { number: field, boolean: field, object: (fields) => fields };
  };
  assert.equal(cardSchemas(schemastery({})).row, undefined);
  const live = { maxTokens: "live", retainTokens: "live", fitToWindow: "live", retainRatio: "live" };
  assert.deepEqual(cardSchemas(schemastery({ volatile: () => "live" })).row, live);
});
