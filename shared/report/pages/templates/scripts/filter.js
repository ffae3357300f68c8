const folded = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();
const inOrder = (query) => String(new URLSearchParams([...new URLSearchParams(query)].sort()));
const casesCounted = (count) => `${count.toLocaleString("en")} case${count === 1 ? "" : "s"}`;

// The standalone file has no server to filter for it. Its links are `#cases?target=…`.
function filterLocally(form) {
  const prefix = "#cases?";
  const leavesOut = document.getElementById("left-out");
  const known = Object.entries(JSON.parse(form.dataset.totals));
  const totals = new Map(known.map(([query, total]) => [inOrder(query), total]));
  const chosen = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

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
    const total = totals.get(inOrder(chosen()));
    const share = total === undefined ? "; the run may have more" : `, of ${total.toLocaleString("en")} in the run`;
    const whole = !leavesOut || total === found.length;
    document.getElementById("found").textContent = `${casesCounted(found.length)}${whole ? "" : ` in this file${share}`}.`;
  }

  // The address is the one truth, so an address with no filter shows every case.
  function follow() {
    const filtered = location.hash.startsWith(prefix);
    const query = new URLSearchParams(filtered ? location.hash.slice(prefix.length) : "");
    for (const field of form.elements) {
      const value = query.get(field.name) ?? "";
      field.value = value;
      if (field.options && field.value !== value) field.add(new Option(value, value, false, true));
      if (value) field.closest("label").hidden = false;
    }
    apply();
    if (!filtered) return;
    if (!form.contains(document.activeElement)) form.elements[0].focus({ preventScroll: true });
    document.getElementById("cases").scrollIntoView();
  }

  form.addEventListener("input", ({ target }) => {
    // Back undoes one choice, or all of a typed text.
    const typed = target.type === "search";
    history[typed && history.state?.typed ? "replaceState" : "pushState"]({ typed }, "", prefix + chosen());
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

document.querySelectorAll("form[data-totals]").forEach(filterLocally);

// Going Back may bring a served page out of memory, with the choices that led away from it.
addEventListener("pageshow", ({ persisted }) => {
  if (persisted) document.querySelectorAll("form.filter:not([data-totals])").forEach((form) => form.reset());
});
