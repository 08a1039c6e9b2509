import { morphChildren } from "./morph.js";

/**
 * Finds an element that the page is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/**
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
export async function fetchText(url, signal) {
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response.text();
}

/** @param {HTMLFormElement} form */
export function queryOf(form) {
  const query = new URLSearchParams();
  new FormData(form).forEach((value, name) => {
    query.set(name, String(value));
  });
  return query;
}

/**
 * Returns a function that brings the matching regions up to date from a URL.
 * @param {string} selector
 */
export function updater(selector) {
  const regions = [...document.querySelectorAll(selector)];
  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   */
  return async (url, signal) => {
    const page = new DOMParser().parseFromString(await fetchText(url, signal), "text/html");
    const focused = document.activeElement;
    for (const region of regions) {
      const model = page.getElementById(region.id) ?? page.createElement("div");
      if (region.hasAttribute("data-sliding")) keepWhatIsRead(region, model);
      morphChildren(region, model);
    }
    // An element that has moved, such as a row, loses the focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
  };
}

/**
 * Adds to the model of a log the entries that have slid off its top, from the
 * first that is on the screen or has the focus.
 * @param {Element} region
 * @param {Element} model
 */
function keepWhatIsRead(region, model) {
  const oldest = model.querySelector("article");
  const gone = [...region.querySelectorAll("article")].filter(({ id }) => !model.ownerDocument.getElementById(id));
  const read = gone.findIndex((e) => e.getBoundingClientRect().bottom > 0 || e.contains(document.activeElement));
  if (read >= 0) oldest?.before(...gone.slice(read).map((e) => e.cloneNode(true)));
}
