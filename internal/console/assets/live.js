import { find, updater } from "./dom.js";

const intervalMs = 2000;

/** Keeps the page's live regions current while it is visible. */
export function follow() {
  const update = updater("[data-live]");
  const offline = find("#offline", HTMLElement);
  async function poll() {
    if (!document.hidden) {
      offline.hidden = await update(location.origin + location.pathname + location.search).then(
        () => true,
        () => false,
      );
    }
    setTimeout(poll, intervalMs);
  }
  setTimeout(poll, intervalMs);
}
