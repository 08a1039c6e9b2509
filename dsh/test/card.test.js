// The card on shapes that no DSH at hand can show: a newer client, and a read-only one.

import assert from "node:assert/strict";
import { test } from "node:test";

import { cardSchemas } from "../lib/host.js";

const loaded = Promise.withResolvers();
globalThis.__ModuleLoader__ = { load: loaded.resolve };
await import("../lib/client.js");
const { factory } = await loaded.promise;

const values = { maxTokens: 8192, retainTokens: 16000, fitToWindow: true };

/** Mounts the card over a newer host's form, with a React that renders once, the budget having arrived. */
function mount(form) {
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
    inject: (names, use) => names.includes("configForms") && use(ctx),
    configForms: { get: (row) => (assert.equal(row, "handoff-compaction"), form) },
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
  const { slot, element } = mount(form);
  assert.deepEqual([slot.name, slot.key], ["plugins.bundle.config", "handoff-dsh"]);
  const { save } = element.props.form;
  assert.deepEqual([await save([{}], 2), await save([{}], 1), await save([], 2)], ["saved", "conflict", "failed"]);
});

test("a read-only deployment can edit and save nothing", () => {
  const disabled = (writable) => {
    const nodes = flatten(mount({ getSnapshot: () => ({ status: "ready", writable }) }).element);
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
