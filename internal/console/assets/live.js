import { find, updater } from "./dom.js";

const intervalMs = 2000;

/** Keeps the page's live regions current while it is visible. */
export function follow() {
  const update = updater("[data-live]");
  const offline = find("#offline", HTMLElement);
  // Every page has the notices, and an empty search is the cheapest.
  const own = document.querySelector("[data-live]:not(#notices)");
  const url = location.origin + (own ? location.pathname + location.search : "/console/search");
  async function poll() {
    if (!document.hidden) {
      offline.hidden = await update(url).then(
        () => true,
        () => false,
      );
    }
    setTimeout(poll, intervalMs);
  }
  setTimeout(poll, intervalMs);
}
