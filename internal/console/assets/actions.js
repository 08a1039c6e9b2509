import { fetchText, find } from "./dom.js";

/** Connects a session's buttons to their dialogs. */
export function wireActions() {
  find("#delete", HTMLButtonElement).addEventListener("click", () => find("#confirm", HTMLDialogElement).showModal());
  const copy = find("#copy", HTMLButtonElement);
  copy.addEventListener("click", () => copyPrompt(location.origin + copy.dataset.source));
  // The second click of a double click would undo again, or be told of a conflict with the first.
  document.getElementById("undo")?.addEventListener("click", (event) => {
    if (event.detail > 1) event.preventDefault();
  });
}

/**
 * Shows the prompt as well as copying it: over plain HTTP, only a page on
 * loopback may use the clipboard.
 * @param {string} url
 */
async function copyPrompt(url) {
  const text = find("#prompt textarea", HTMLTextAreaElement);
  const status = find("#prompt [role=status]", HTMLElement);
  text.value = "";
  try {
    text.value = await fetchText(url);
    await navigator.clipboard.writeText(text.value);
    status.textContent = status.dataset.copied ?? "";
  } catch {
    status.textContent = status.dataset[text.value ? "uncopied" : "failed"] ?? "";
    text.select();
  }
  find("#prompt", HTMLDialogElement).showModal();
  text.scrollTop = 0;
}
