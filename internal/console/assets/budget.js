import { find, queryOf, updater } from "./dom.js";

/**
 * Redraws the bar as the fields change. The server does the arithmetic and the
 * checking, so the page cannot disagree with the engine.
 * @param {HTMLFormElement} form
 */
export function wireBudget(form) {
  const update = updater("[data-preview]");
  const inputs = [...form.querySelectorAll("input")];
  const model = find("#model", HTMLSelectElement);
  const offline = find("#offline", HTMLElement);
  const windowSize = find("#window", HTMLInputElement);
  const fixed = find("#fixed", HTMLInputElement);
  let pending = new AbortController();

  async function preview() {
    pending.abort();
    pending = new AbortController();
    const { signal } = pending;
    document.getElementById("saved")?.remove();
    try {
      await update(`${location.origin}${location.pathname}?${queryOf(form)}`, signal);
      offline.hidden = true;
    } catch {
      if (!signal.aborted) offline.hidden = false;
    }
    for (const input of inputs) {
      input.ariaInvalid = String(document.querySelector(`#${input.name}-note .problem`) !== null);
    }
  }

  form.addEventListener("input", (event) => {
    const sizes = model.selectedOptions.item(0)?.dataset;
    if (event.target === model && sizes?.window) {
      windowSize.value = sizes.window;
      fixed.value = sizes.fixed ?? "0";
    }
    void preview();
  });

  // These fields are only for trying numbers, so Enter in them must not save.
  form.addEventListener("keypress", (event) => {
    if (event.key === "Enter" && (event.target === windowSize || event.target === fixed)) event.preventDefault();
  });

  find("#restore", HTMLButtonElement).addEventListener("click", () => {
    for (const input of inputs) {
      const value = input.dataset.default;
      if (value === undefined) continue;
      if (input.type === "checkbox") input.checked = value === "true";
      else input.value = value;
    }
    void preview();
  });

  // A reload must not say again that it has saved.
  const address = new URL(location.href);
  address.searchParams.delete("saved");
  history.replaceState(null, "", address);

  inputs.find((input) => input.ariaInvalid === "true")?.focus();
}
