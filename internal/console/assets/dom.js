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

/**
 * Returns a function that brings the matching regions up to date from a URL.
 * A child that the server renders as before is left alone, so it keeps its
 * focus, its selection and whatever was unfolded in it.
 * @param {string} selector
 */
export function updater(selector) {
  const regions = [...document.querySelectorAll(selector)];
  /** @type {WeakMap<Element, string>} */
  const rendered = new WeakMap();
  for (const region of regions) {
    for (const child of region.children) rendered.set(child, child.outerHTML);
  }

  /**
   * @param {Element} region
   * @param {Element[]} wanted
   */
  function patch(region, wanted) {
    const sources = wanted.map((child) => child.outerHTML);
    for (const child of [...region.children]) {
      if (!sources.includes(rendered.get(child) ?? "")) child.remove();
    }
    for (const [i, child] of wanted.entries()) {
      const present = region.children.item(i);
      if (present && rendered.get(present) === child.outerHTML) continue;
      rendered.set(child, child.outerHTML);
      region.insertBefore(child, present);
    }
    for (const spare of [...region.children].slice(wanted.length)) spare.remove();
  }

  /**
   * @param {string} url
   * @param {AbortSignal} [signal]
   */
  return async (url, signal) => {
    const page = new DOMParser().parseFromString(await fetchText(url, signal), "text/html");
    for (const region of regions) patch(region, [...(page.getElementById(region.id)?.children ?? [])]);
  };
}
