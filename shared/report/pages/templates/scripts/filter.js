const folded = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

// The standalone file has no server to filter for it. Its links are `#cases?target=…`.
function filterLocally(form) {
  function apply() {
    const { measure, result, text, ...fields } = Object.fromEntries(new FormData(form));
    const wanted = Object.entries(fields).filter(([, value]) => value).map((pair) => pair.join("="));
    if (measure || result) wanted.push(`${measure}=${result}`);
    const holds = (element) => !text || folded(element.textContent).includes(folded(text));

    const found = [];
    for (const entry of document.querySelectorAll(".case")) {
      const asked = [...entry.querySelectorAll(".gist, .asked dd")].some(holds);
      for (const answer of entry.querySelectorAll(".answer")) {
        const facets = JSON.parse(answer.dataset.facets);
        const said = asked || [...answer.querySelectorAll(".output, .episode dd span, .results span, p")].some(holds);
        answer.classList.toggle("aside", !(said && wanted.every((facet) => facets.includes(facet))));
      }
      entry.hidden = !entry.querySelector(".answer:not(.aside)");
      if (!entry.hidden) found.push(entry);
    }
    if (found.length === 1) found[0].open = true;
    document.getElementById("found").textContent = `${found.length} case${found.length === 1 ? "" : "s"}.`;
  }

  function follow() {
    if (!location.hash.startsWith("#cases?")) return;
    const query = new URLSearchParams(location.hash.slice("#cases?".length));
    for (const field of form.elements) field.value = query.get(field.name) ?? "";
    apply();
    form.elements[0].focus({ preventScroll: true });
    document.getElementById("cases").scrollIntoView();
  }

  form.addEventListener("input", () => {
    const chosen = [...new FormData(form)].filter(([, value]) => value);
    history.replaceState(null, "", `#cases?${new URLSearchParams(chosen)}`);
    apply();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", follow);
  // A link to where the reader already is changes no hash.
  addEventListener("click", ({ target }) => {
    if (target.closest("a")?.getAttribute("href") === location.hash) follow();
  });
  follow();
}

document.querySelectorAll("form[data-local]").forEach(filterLocally);
