import { find, queryOf } from "./dom.js";

/** Has the link to the other language keep what was typed, and the place on the page. */
export function wireLanguage() {
  const link = find("#language", HTMLAnchorElement);
  link.addEventListener("click", () => {
    const url = new URL(link.href);
    for (const form of document.querySelectorAll("form#budget, form[role=search]")) {
      if (!(form instanceof HTMLFormElement)) continue;
      const query = queryOf(form);
      query.set("lang", url.searchParams.get("lang") ?? "");
      url.search = String(query);
    }
    url.hash = location.hash;
    link.href = url.href;
    sessionStorage.setItem("place", String(scrollY));
    // An edit goes with the version that it was made on.
    sessionStorage.setItem("typed", JSON.stringify(typedFields().map((field) => field.value)));
  });

  /** @type {string[]} */
  const typed = JSON.parse(sessionStorage.getItem("typed") ?? "[]");
  sessionStorage.removeItem("typed");
  const fields = typedFields();
  if (fields.length === typed.length) {
    fields.forEach((field, i) => {
      field.value = typed[i] ?? "";
    });
  }

  const place = sessionStorage.getItem("place");
  if (place === null) return;
  sessionStorage.removeItem("place");
  addEventListener("load", () => scrollTo(0, Number(place)));
}

function typedFields() {
  return [...document.querySelectorAll(".steer textarea, #edit input")].filter(
    (field) => field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement,
  );
}
