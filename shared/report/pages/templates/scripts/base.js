"use strict";

// Refreshes one part of a served page while runs are under way, and the whole page at the end.
async function keepLive(part) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    const response = document.hidden ? null : await fetch(location.pathname + location.search).catch(() => null);
    if (!response?.ok) continue;
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById(part.id);
    if (!fresh?.hasAttribute("data-live")) return location.reload();
    if (!part.contains(document.activeElement)) part.replaceChildren(...fresh.childNodes);
  }
}

document.querySelectorAll("[data-live]").forEach(keepLive);
