// The settings card and the chat's notices, in DSH's web client. DSH loads this one file as a script.

/**
 * @typedef {{maxTokens: number, retainTokens: number, fitToWindow: boolean}} Values
 * @typedef {{maxTokens: string, retainTokens: string, fitToWindow: boolean}} Fields
 * @typedef {object} Budget What the sidecar makes of some values.
 * @property {Values} values Those in force.
 * @property {Values} defaults
 * @property {string[]} ignored
 * @property {number} [revision]
 * @property {string} model
 * @property {boolean} overridden
 * @property {number} window
 * @property {number} fixed
 * @property {number} trigger
 * @property {number} summary
 * @property {number} tail
 * @typedef {object} Form DSH's settings for our row.
 * @property {(listener: () => void) => () => void} subscribe
 * @property {() => {status: string, writable: boolean}} getSnapshot
 * @property {(ops: object[], revision?: number) => Promise<unknown>} save
 * @property {(draft?: Values) => Promise<Budget>} budget
 * @typedef {{fields: Fields, base: Values}} Draft What is being edited, and what was in force when that began.
 * @typedef {(method: string, payload: object) => Promise<any>} Ask Calls a method in web.js.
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
      maxTokensInvalid: "Enter a whole number, 1 or more. 8k is 8,192.",
      retainTokens: "Recent-context budget (tokens)",
      retainTokensHint: "The newest messages stay as they are, up to this size.",
      retainTokensInvalid: "Enter a whole number, 0 or more. 8k is 8,192.",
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
      offline: "DSH cannot be reached. Your changes are still here; save them when it is back.",
      ignored: "A value in settings.yaml is ignored. {fault}",
      readOnly: "Settings are read-only in this deployment.",

      answer: "{text}",
      summarising: "Writing a summary for a context handoff…",
      briefing: "Writing a brief, so that a fresh agent can take this task over…",
      shortened: "Your message “{opening}…” is too long for the model's window, so the model sees about {percent}% of it.",
      relayed: "“{label}” has taken this task over. What you write here goes to it.",
      passedOn: "Your message was passed on to “{label}”, which has this task. It reads it at its next step.",
      relayedAway: "“{label}” has taken this task over. What you write here does not reach it; stop it first.",
      relayEnded: "“{label}” has ended. What you write here goes to this chat's own agent again.",
      relayFailed: "No fresh agent could take over: {cause}. The next turn's end tries again.",
      relayGivenUp: "No fresh agent could take over: {cause}. This one goes on until the threshold is crossed again.",
      open: "Open",
      stop: "Stop it",
      dismiss: "Dismiss",
    };
    /** @type {typeof en} */
    const zh = {
      title: "上下文交接",
      description: "上下文将满时，摘要占多少，原文保留多少。",
      maxTokens: "摘要上限（token）",
      maxTokensHint: "模型所写摘要的最大长度。",
      maxTokensInvalid: "请输入不小于 1 的整数，8k 即 8,192。",
      retainTokens: "近期上下文预算（token）",
      retainTokensHint: "最新的消息按原样保留，总量不超过此值。",
      retainTokensInvalid: "请输入不小于 0 的整数，8k 即 8,192。",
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
      offline: "无法连接 DSH。你的修改仍在，连接恢复后请再保存。",
      ignored: "settings.yaml 中有一个值已被忽略。{fault}",
      readOnly: "此部署中的设置不可修改。",

      answer: "{text}",
      summarising: "正在为上下文交接撰写摘要…",
      briefing: "正在撰写简报，以便新的智能体接手此任务…",
      shortened: "你的消息“{opening}…”超出了模型窗口，模型只看到其中约 {percent}%。",
      relayed: "“{label}”已接手此任务。你在这里发送的消息会转给它。",
      passedOn: "你的消息已转给接手此任务的“{label}”，它会在下一步读到。",
      relayedAway: "“{label}”已接手此任务。你在这里发送的消息不会转给它，请先停止它。",
      relayEnded: "“{label}”已结束。你在这里发送的消息重新由本会话的智能体处理。",
      relayFailed: "未能交给新的智能体：{cause}。下一轮结束时会重试。",
      relayGivenUp: "未能交给新的智能体：{cause}。再次越过阈值之前，由当前智能体继续。",
      open: "打开",
      stop: "停止它",
      dismiss: "关闭",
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
    const noticeCSS = `
      .handoff-notice { display: flex; align-items: center; gap: 8px; box-sizing: border-box; margin: 0 auto 4px; padding: 6px 6px 6px 12px;
        width: calc(100% - 2 * var(--dsh-composer-side-clearance) - 4 * var(--dsh-composer-dock-inset)); min-height: 36px;
        max-width: calc(var(--dsh-composer-card-max-width) - 4 * var(--dsh-composer-dock-inset));
        border: 1px solid var(--dsw-alias-border-l1); border-radius: 12px; background: var(--dsw-specific-tip);
        color: var(--dsw-alias-label-primary); font-size: 13px; line-height: 1.5 }
      .handoff-notice span { flex: 1; overflow-wrap: anywhere; white-space: pre-line }
      .handoff-notice button { padding: 2px 10px; border: 1px solid var(--dsw-alias-border-l2); border-radius: 8px; background: none;
        font: inherit; color: inherit; cursor: pointer; white-space: nowrap }`;

    const LEAST = { maxTokens: 1, retainTokens: 0 };
    const toFields = (/** @type {Values} */ v) => ({ ...v, maxTokens: String(v.maxTokens), retainTokens: String(v.retainTokens) });
    const formatted = (/** @type {number} */ n) => n.toLocaleString("en");

    /**
     * @param {Fields} fields
     * @param {keyof LEAST} key
     */
    function parseCount(fields, key) {
      const text = fields[key].normalize("NFKC").trim(); // a Chinese keyboard may type full-width digits
      const [, digits, kilo] = /^(\d+|\d{1,3}(?:,\d{3})+)\s*(k?)$/i.exec(text) ?? [];
      const count = Number(digits?.replaceAll(",", "")) * (kilo ? 1024 : 1);
      return count >= LEAST[key] && count < 1e9 ? count : undefined;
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

    /** A request that got no answer from DSH. */
    class Offline extends Error {}
    const outcomeOf = (/** @type {unknown} */ error) => (error instanceof Offline ? "offline" : "unavailable");
    const same = (/** @type {Values} */ a, /** @type {Values} */ b) => Object.entries(a).every(([key, value]) => Reflect.get(b, key) === value);

    /**
     * Saves values unless others have replaced the base, and returns what is then in force. It goes by
     * the values, since DSH's revisions start again with DSH, and the answer to a save may be lost.
     * @param {Form} form
     * @param {Values} base
     * @param {Values} values
     */
    async function store(form, base, values) {
      const before = await form.budget();
      if (!same(before.values, base) && !same(before.values, values)) return { outcome: "conflict", after: before };
      const ops = Object.entries(values).map(([key, value]) => ({ op: "set", path: [key], value }));
      const lost = await form.save([...ops, { op: "unset", path: ["retainRatio"] }], before.revision).then(() => false, () => true);
      const after = await form.budget();
      if (same(after.values, values)) return { outcome: "saved", after };
      return { outcome: !same(after.values, base) ? "conflict" : lost ? "offline" : "failed", after };
    }

    /**
     * Holds what is being edited.
     * @param {Form} form
     */
    function useEditor(form) {
      const snapshot = useSyncExternalStore(form.subscribe, form.getSnapshot);
      const [draft, setDraft] = useState(/** @type {Draft | undefined} */ (undefined));
      const [budget, setBudget] = useState(/** @type {Budget | undefined} */ (undefined));
      const [outcome, setOutcome] = useState("");
      const [trouble, setTrouble] = useState("");
      const [saving, setSaving] = useState(false);
      const values = draft && parseFields(draft.fields);

      useEffect(() => {
        let current = true;
        form.budget(draft && parseFields(draft.fields)).then(
          (next) => current && (setBudget(next), setTrouble("")),
          (error) => current && setTrouble(outcomeOf(error)),
        );
        return () => void (current = false);
      }, [form, draft, snapshot]);

      const fields = draft?.fields ?? (budget && toFields(budget.values));
      return {
        fields,
        budget,
        // "Saved" is not true of what was typed meanwhile.
        outcome: trouble || (outcome === "saved" && draft ? "" : outcome),
        dirty: Boolean(draft),
        readOnly: !snapshot.writable || snapshot.status !== "ready",
        canSave: Boolean(values) && !saving,
        /** @param {Partial<Fields>} change */
        edit(change) {
          if (fields && budget) setDraft({ base: draft?.base ?? budget.values, fields: { ...fields, ...change } });
          setOutcome("");
        },
        async save() {
          if (!draft || !values) return;
          setSaving(true);
          try {
            const { outcome: result, after } = await store(form, draft.base, values);
            setOutcome(result);
            setTrouble("");
            if (result !== "saved" && result !== "conflict") return;
            setBudget(after);
            setDraft((now) => (now && now !== draft && result === "saved" ? { ...now, base: after.values } : undefined));
          } catch (error) {
            setTrouble(outcomeOf(error));
          } finally {
            setSaving(false);
          }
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
      const note = readOnly ? "readOnly" : outcome;
      const onSubmit = (/** @type {{preventDefault(): void}} */ event) => {
        event.preventDefault();
        void save();
      };
      return h(
        "form",
        { onSubmit },
        h("div", { className: "handoff-pair" }, count("maxTokens"), count("retainTokens")),
        h("div", null, h("label", null, t("fitToWindow"), toggle), h("p", null, t("fitToWindowHint"))),
        budget.ignored.map((fault) => h("p", { key: fault, role: "alert" }, t("ignored", { fault }))),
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

    /** DSH pushes only what is in its log. */
    const POLL_MS = 1000;

    /** @param {{t: Translate, sessionId: string, ask: Ask, open(address: object): void}} props */
    function Notices({ t, sessionId, ask, open }) {
      const [notices, setNotices] = useState(/** @type {import("./types.js").Notice[]} */ ([]));
      const [dismissed, setDismissed] = useState(/** @type {unknown[]} */ ([]));
      useEffect(() => {
        let current = true;
        const poll = async () => {
          const next = await ask("notices", { session: sessionId }).catch(() => []);
          if (!current) return;
          setNotices(next);
          timer = setTimeout(poll, POLL_MS);
        };
        let timer = setTimeout(poll);
        return () => ((current = false), clearTimeout(timer));
      }, [ask, sessionId]);

      const action = (/** @type {string} */ key, /** @type {() => unknown} */ onClick) => h("button", { type: "button", onClick }, t(key));
      const row = (/** @type {import("./types.js").Notice} */ notice) => {
        const { kind, id, address, stoppable } = notice;
        return h(
          "div",
          { key: id ?? kind, className: "handoff-notice", role: "status" },
          h("span", null, t(kind, notice)),
          address && action("open", () => open(address)),
          stoppable && action("stop", () => ask("stop", { session: sessionId }).catch(() => {})), // the notice stays
          id !== undefined && action("dismiss", () => setDismissed([...dismissed, id])),
        );
      };
      const shown = notices.filter(({ id }) => !dismissed.includes(id));
      return shown.length > 0 ? h("div", null, h("style", null, noticeCSS), shown.map(row)) : null;
    }

    /**
     * @param {any} connection
     * @returns {Ask}
     */
    function asker({ rpc }) {
      // serveClient in host.js says why there are two addresses.
      const addresses = [["/handoff", ""], ["/api", "handoff/"]];
      return async (method, payload) => {
        for (const [channel, prefix] of addresses) {
          const result = await rpc.call(channel, prefix + method, payload).catch(() => {});
          if (!result) continue;
          if (channel !== addresses[0][0]) addresses.reverse();
          if (!result.ok) throw new Error(result.error.message);
          return result.value;
        }
        throw new Offline();
      };
    }

    /**
     * Puts the card in a slot, over settings that either generation of DSH keeps.
     * @param {any} ctx
     * @param {{name: string, key: string, open?: boolean}} slot
     * @param {Pick<Form, "subscribe" | "getSnapshot">} scope
     * @param {Form["save"]} save
     */
    function mount(ctx, { open, ...slot }, scope, save) {
      const ask = asker(ctx.connection);
      /** @type {Form} */
      const form = {
        subscribe: (listener) => scope.subscribe(listener),
        getSnapshot: () => scope.getSnapshot(),
        save,
        budget: (draft) => ask("budget", { draft }),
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
          // The scope's own set() writes one field at a time.
          mount(ctx, { name: "settings.plugin.item", key: ROW }, ctx.settingsScope.bind({ namespace: ROW }), (ops, expectedRevision) => {
            const { api } = ctx.connection; // later hosts have remote.settings in its place
            return api ? api.settings.mutate({ ns: ROW, ops, expectedRevision }) : ctx.get("remote.settings").mutate(ROW, ops, expectedRevision);
          });
        });
        root.inject(["configForms"], (/** @type {any} */ ctx) => {
          const form = ctx.configForms.get(ROW);
          mount(ctx, { name: "plugins.bundle.config", key: "handoff-dsh", open: true }, form, (ops, revision) => form.mutate(ops, revision));
        });
        root.inject(["sessions"], (/** @type {any} */ ctx) => {
          const [name, ask] = ["conversation.input.dock", asker(ctx.connection)];
          const open = (/** @type {object} */ address) =>
            ctx.sessions.openSubagent ? ctx.sessions.openSubagent(address) : ctx.get("uiWorkspace").openSession(address);
          const render = (/** @type {{t: Translate, sessionId: string}} */ { t, sessionId }) => h(Notices, { key: sessionId, t, sessionId, ask, open });
          ctx.slots.inject(name, () => ctx.slots.register({ name, id: "handoff", order: 15, locale: ROW }, render));
        });
      },
    };
  },
});
