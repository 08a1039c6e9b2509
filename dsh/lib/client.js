// The settings card, in DSH's web client. DSH loads this one file as a script.

/**
 * @typedef {{maxTokens: number, retainTokens: number, fitToWindow: boolean}} Values
 * @typedef {{maxTokens: string, retainTokens: string, fitToWindow: boolean}} Fields
 * @typedef {object} Budget What the sidecar makes of some values.
 * @property {Values} values
 * @property {Values} defaults
 * @property {string} model
 * @property {boolean} overridden
 * @property {number} window
 * @property {number} fixed
 * @property {number} trigger
 * @property {number} summary
 * @property {number} tail
 * @typedef {object} Form DSH's settings for our row.
 * @property {(listener: () => void) => () => void} subscribe
 * @property {() => {status: string, revision?: number, writable: boolean}} getSnapshot
 * @property {(ops: object[], revision?: number) => Promise<"saved" | "conflict" | "failed">} save
 * @property {(draft?: Values) => Promise<Budget>} budget
 * @typedef {(key: string, params?: object) => string} Translate
 */

/** @type {any} */ (globalThis).__ModuleLoader__.load({
  id: "handoff-dsh",
  /** @param {(name: "react") => typeof import("react")} require */
  factory(require) {
    const { createElement: h, useEffect, useState, useSyncExternalStore } = require("react");
    const ROW = "handoff-compaction";

    const en = {
      title: "Context handoff",
      description: "How much is summarised and how much stays verbatim when the context fills up.",
      maxTokens: "Summary limit (tokens)",
      maxTokensHint: "The most that the model's summary may take.",
      maxTokensInvalid: "Enter a whole number, 1 or more.",
      retainTokens: "Recent-context budget (tokens)",
      retainTokensHint: "The newest messages stay as they are, up to this size.",
      retainTokensInvalid: "Enter a whole number, 0 or more.",
      fitToWindow: "Fit to the model's window",
      fitToWindowHint: "Scales both down in a small window, so that a handoff frees enough to go on.",
      inForce: "For {model}, with a window of {window} tokens",
      summary: "Summary",
      tail: "Recent context",
      trigger: "Handoff at",
      fixed: "System text and tools take {fixed} of the window.",
      fixedUnknown: "System text and tools lower these; they are counted from the first request.",
      overridden: "This model has an entry in modelPolicies, which wins over the fields above.",
      restore: "Restore defaults: 8k + 16k",
      save: "Save",
      unsaved: "Unsaved",
      saved: "Saved. It applies from the next compaction.",
      conflict: "These settings were changed elsewhere, so nothing was saved. The fields now show the current values.",
      failed: "DSH did not accept these values.",
      unavailable: "Handoff is not answering; see DSH's terminal.",
      readOnly: "Settings are read-only in this deployment.",
    };
    /** @type {typeof en} */
    const zh = {
      title: "上下文交接",
      description: "上下文将满时，摘要占多少，原文保留多少。",
      maxTokens: "摘要上限（token）",
      maxTokensHint: "模型所写摘要的最大长度。",
      maxTokensInvalid: "请输入不小于 1 的整数。",
      retainTokens: "近期上下文预算（token）",
      retainTokensHint: "最新的消息按原样保留，总量不超过此值。",
      retainTokensInvalid: "请输入不小于 0 的整数。",
      fitToWindow: "适配模型窗口",
      fitToWindowHint: "窗口较小时自动缩减以上两项，确保交接后有足够空间继续工作。",
      inForce: "{model}（窗口 {window} token）的实际预算",
      summary: "摘要",
      tail: "近期上下文",
      trigger: "交接阈值",
      fixed: "系统提示词和工具占用窗口中的 {fixed} token。",
      fixedUnknown: "系统提示词和工具会降低这些数值，首次请求后计入。",
      overridden: "此模型在 modelPolicies 中另有配置，其优先于以上设置。",
      restore: "恢复默认：8k + 16k",
      save: "保存",
      unsaved: "未保存",
      saved: "已保存，从下一次压缩起生效。",
      conflict: "这些设置已在别处修改，本次未保存。现已显示最新的值。",
      failed: "DSH 未接受这些值。",
      unavailable: "Handoff 没有响应，请查看 DSH 的终端输出。",
      readOnly: "此部署中的设置不可修改。",
    };

    // The colours are DSH's own variables, so the card follows its theme.
    const css = `
      .handoff { --line: 1px solid var(--dsw-alias-border-l2); list-style: none; border: var(--line); border-radius: 12px;
        background: var(--dsw-alias-bg-layer-3); color: var(--dsw-alias-label-primary); font-size: 13px; line-height: 1.5 }
      .handoff:hover, .handoff:has([open]) { border-color: var(--dsw-alias-label-dimmed) }
      .handoff:has([open]) { background: var(--dsw-alias-bg-layer-2) }
      .handoff :is(p, dl, dd) { margin: 0 }
      .handoff :is(input, button) { font: inherit; color: inherit }
      .handoff :is(summary, button, [role=switch]):focus-visible { outline: 2px solid var(--dsw-alias-brand-primary) }
      .handoff :disabled { opacity: .4; cursor: default }
      .handoff summary { display: flex; align-items: center; gap: 12px; padding: 14px 16px; border-radius: 12px; cursor: pointer }
      .handoff summary::after { content: ""; width: 6px; height: 6px; margin: -3px 3px 0 4px; rotate: 45deg;
        border: solid var(--dsw-alias-label-tertiary); border-width: 0 1.5px 1.5px 0 }
      .handoff [open] summary::after { rotate: 225deg; margin-top: 3px }
      .handoff-heading { flex: 1; display: grid; gap: 4px; color: var(--dsw-alias-label-tertiary) }
      .handoff-heading b { font-size: 15px; line-height: 1.4; font-weight: 600; color: var(--dsw-alias-label-primary) }
      .handoff-badge { padding: 1px 8px; border-radius: 9px; font-size: 11px; white-space: nowrap;
        background: var(--dsw-alias-bg-module-platform); color: var(--dsw-alias-label-secondary) }
      .handoff form { margin: 0 16px }
      .handoff form > * { display: grid; gap: 6px; padding: 12px 0; border-top: var(--line) }
      .handoff form > .handoff-pair { grid-template-columns: repeat(auto-fit, minmax(200px, 1fr)); gap: 16px }
      .handoff-field { display: grid; gap: 6px; align-content: start }
      .handoff label, .handoff-label { display: flex; justify-content: space-between; align-items: center; font-weight: 500 }
      .handoff [type=text] { height: 34px; min-width: 0; padding: 0 12px; border: var(--line); border-radius: 8px; outline: none;
        background: var(--dsw-alias-bg-layer-3) }
      .handoff [type=text]:focus { border-color: var(--dsw-alias-brand-primary) }
      .handoff [type=text][aria-invalid=true] { border-color: var(--dsw-alias-state-error-primary) }
      .handoff [role=switch] { appearance: none; width: 32px; height: 18px; margin: 0; border-radius: 9px; cursor: pointer;
        background: radial-gradient(circle, var(--dsw-alias-bg-layer-3) 6.5px, transparent 7.5px) 0 / 18px no-repeat var(--dsw-alias-label-dimmed) }
      .handoff [role=switch]:checked { background-position: 100%; background-color: var(--dsw-alias-label-primary) }
      .handoff dl { display: grid; grid-template-columns: repeat(3, 1fr); gap: 8px }
      .handoff dl div { padding: 6px 12px; border-radius: 8px; background: var(--dsw-alias-bg-module-platform) }
      .handoff dd { font-size: 15px; font-weight: 600 }
      .handoff dt, .handoff p { font-size: 12px; color: var(--dsw-alias-label-tertiary) }
      .handoff p[role=alert] { color: var(--dsw-alias-state-error-primary) }
      .handoff form > footer { display: flex; align-items: center; gap: 8px }
      .handoff footer p { flex: 1 }
      .handoff button { padding: 5px 14px; border: var(--line); border-radius: 8px; background: none; cursor: pointer; white-space: nowrap }
      .handoff button[type=submit] { background: var(--dsw-alias-label-primary); color: var(--dsw-alias-bg-layer-3) }`;

    const LEAST = { maxTokens: 1, retainTokens: 0 };
    const toFields = (/** @type {Values} */ v) => ({ ...v, maxTokens: String(v.maxTokens), retainTokens: String(v.retainTokens) });
    const formatted = (/** @type {number} */ n) => n.toLocaleString("en");

    /**
     * @param {Fields} fields
     * @param {keyof LEAST} key
     */
    function parseCount(fields, key) {
      const text = fields[key].normalize("NFKC").trim(); // a Chinese keyboard may type full-width digits
      return /^\d{1,9}$/.test(text) && Number(text) >= LEAST[key] ? Number(text) : undefined;
    }

    /** @param {Fields} fields */
    function parseFields(fields) {
      const [maxTokens, retainTokens] = [parseCount(fields, "maxTokens"), parseCount(fields, "retainTokens")];
      return maxTokens === undefined || retainTokens === undefined ? undefined : { maxTokens, retainTokens, fitToWindow: fields.fitToWindow };
    }

    /** @param {{t: Translate, budget: Budget}} props */
    function InForce({ t, budget }) {
      const figure = (/** @type {"summary" | "tail" | "trigger"} */ key) =>
        h("div", { key }, h("dt", null, t(key)), h("dd", { id: `handoff-${key}` }, formatted(budget[key])));
      return h(
        "div",
        null,
        h("span", { className: "handoff-label" }, t("inForce", { model: budget.model, window: formatted(budget.window) })),
        h("dl", null, figure("summary"), figure("tail"), figure("trigger")),
        h("p", null, budget.fixed ? t("fixed", { fixed: formatted(budget.fixed) }) : t("fixedUnknown")),
        budget.overridden && h("p", null, t("overridden")),
      );
    }

    /**
     * Holds what is being edited, and the revision that the editing began at.
     * @param {Form} form
     */
    function useEditor(form) {
      const { status, revision, writable } = useSyncExternalStore(form.subscribe, form.getSnapshot);
      const [draft, setDraft] = useState(/** @type {{fields: Fields, revision?: number} | undefined} */ (undefined));
      const [budget, setBudget] = useState(/** @type {Budget | undefined} */ (undefined));
      const [outcome, setOutcome] = useState("");
      const values = draft && parseFields(draft.fields);

      useEffect(() => {
        let current = true;
        form.budget(draft && parseFields(draft.fields)).then(
          (next) => current && setBudget(next),
          () => current && setOutcome("unavailable"),
        );
        return () => void (current = false);
      }, [form, draft, revision]);

      const fields = draft?.fields ?? (budget && toFields(budget.values));
      return {
        fields,
        budget,
        outcome,
        dirty: Boolean(draft),
        readOnly: !writable || status !== "ready",
        canSave: Boolean(values) && outcome !== "saving",
        /** @param {Partial<Fields>} change */
        edit(change) {
          if (fields) setDraft({ revision, ...draft, fields: { ...fields, ...change } });
          setOutcome("");
        },
        async save() {
          const ops = Object.entries(values ?? {}).map(([key, value]) => ({ op: "set", path: [key], value }));
          setOutcome("saving");
          const result = await form.save([...ops, { op: "unset", path: ["retainRatio"] }], draft?.revision).catch(() => "failed");
          if (result !== "failed") setDraft(undefined);
          setOutcome(result);
        },
      };
    }

    /** @param {{t: Translate, editor: ReturnType<typeof useEditor>}} props */
    function Editor({ t, editor: { fields, budget, outcome, readOnly, canSave, edit, save } }) {
      if (!fields || !budget) return h("form", null, outcome && h("p", { role: "alert" }, t(outcome)));
      const count = (/** @type {keyof LEAST} */ key) => {
        const id = `handoff-${key}`;
        const invalid = parseCount(fields, key) === undefined;
        return h(
          "div",
          { className: "handoff-field" },
          h("label", { htmlFor: id }, t(key)),
          h("input", {
            id,
            type: "text",
            inputMode: "numeric",
            value: fields[key],
            disabled: readOnly,
            "aria-invalid": invalid,
            "aria-describedby": `${id}-hint`,
            onChange: (event) => edit({ [key]: event.target.value }),
          }),
          h("p", { id: `${id}-hint`, role: invalid ? "alert" : undefined }, t(key + (invalid ? "Invalid" : "Hint"))),
        );
      };
      const toggle = h("input", {
        id: "handoff-fitToWindow",
        type: "checkbox",
        role: "switch",
        checked: fields.fitToWindow,
        disabled: readOnly,
        onChange: (event) => edit({ fitToWindow: event.target.checked }),
      });
      const note = readOnly ? "readOnly" : outcome !== "saving" && outcome;
      const onSubmit = (/** @type {{preventDefault(): void}} */ event) => {
        event.preventDefault();
        void save();
      };
      return h(
        "form",
        { onSubmit },
        h("div", { className: "handoff-pair" }, count("maxTokens"), count("retainTokens")),
        h("div", null, h("label", null, t("fitToWindow"), toggle), h("p", null, t("fitToWindowHint"))),
        budget.window > 0 && h(InForce, { t, budget }),
        h(
          "footer",
          null,
          h("p", { role: note && note !== "saved" && !readOnly ? "alert" : "status" }, note && t(note)),
          h("button", { type: "button", disabled: readOnly, onClick: () => edit(toFields(budget.defaults)) }, t("restore")),
          h("button", { type: "submit", disabled: readOnly || !canSave }, t("save")),
        ),
      );
    }

    /** @param {{t: Translate, form: Form, open?: boolean}} props */
    function Card({ t, form, open }) {
      const editor = useEditor(form);
      const heading = h("span", { className: "handoff-heading" }, h("b", null, t("title")), t("description"));
      const summary = h("summary", null, heading, editor.dirty && h("span", { className: "handoff-badge" }, t("unsaved")));
      return h(open ? "div" : "li", { className: "handoff" }, h("style", null, css), h("details", { open }, summary, h(Editor, { t, editor })));
    }

    /**
     * Puts the card in a slot, over settings that either generation of DSH keeps.
     * @param {any} ctx
     * @param {{name: string, key: string, open?: boolean}} slot
     * @param {Pick<Form, "subscribe" | "getSnapshot">} scope
     * @param {Form["save"]} save
     */
    function mount(ctx, { open, ...slot }, scope, save) {
      /** @type {Form} */
      const form = {
        subscribe: (listener) => scope.subscribe(listener),
        getSnapshot: () => scope.getSnapshot(),
        save,
        async budget(draft) {
          const { rpc } = ctx.connection; // serveCard in host.js says why there are two addresses
          const result = await rpc.call("/handoff", "budget", { draft }).catch(() => rpc.call("/api", "handoff/budget", { draft }));
          if (!result.ok) throw new Error(result.error.message);
          return result.value;
        },
      };
      const render = (/** @type {{t: Translate, view?: string}} */ { t, view }) => (view === "summary" ? t("description") : h(Card, { t, form, open }));
      ctx.slots.inject(slot.name, () => ctx.slots.register({ ...slot, locale: ROW }, render));
    }

    return {
      inject: ["slots", "locale", "connection"],
      /** @param {any} root */
      apply(root) {
        root.effect(() => root.locale.register(ROW, { en, zh }));
        root.inject(["settingsScope", "remote"], (/** @type {any} */ ctx) => {
          // The scope's own set() writes one field, and hides a conflict.
          mount(ctx, { name: "settings.plugin.item", key: ROW }, ctx.settingsScope.bind({ namespace: ROW }), async (ops, expectedRevision) => {
            const { api } = ctx.connection; // later hosts have remote.settings in its place
            const result = api
              ? (await api.settings.mutate({ ns: ROW, ops, expectedRevision })).result
              : await ctx.get("remote.settings").mutate(ROW, ops, expectedRevision);
            if (result.ok) return "saved";
            return result.error.code.endsWith("conflict") ? "conflict" : "failed";
          });
        });
        root.inject(["configForms"], (/** @type {any} */ ctx) => {
          const form = ctx.configForms.get(ROW);
          mount(ctx, { name: "plugins.bundle.config", key: "handoff-dsh", open: true }, form, async (ops, revision) => {
            if (await form.mutate(ops, revision)) return "saved";
            return form.getSnapshot().revision === revision ? "failed" : "conflict";
          });
        });
      },
    };
  },
});
