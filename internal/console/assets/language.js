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
  });

  const place = sessionStorage.getItem("place");
  if (place === null) return;
  sessionStorage.removeItem("place");
  addEventListener("load", () => scrollTo(0, Number(place)));
}
