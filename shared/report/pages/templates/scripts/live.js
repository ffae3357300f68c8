// A page with `data-live="PATH"` follows that path until the mark is gone. It is patched and never
// reloaded, so the reader keeps their focus, their place, what they opened and what they typed.

function nodesByKey(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const name = node.getAttribute?.("data-item") ?? (node.nodeName === "OPTION" ? node.value : node.id);
    const kind = `${node.nodeName} ${name || (node.classList?.[0] ?? "")}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  }));
}

function patchNode(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
    return;
  }
  if (shown.matches("[data-setup][open]")) return; // Script has filled it, and it never changes.
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const [had, wanted] = [nodesByKey(shown), nodesByKey(fresh)];
  for (const [key, node] of had) if (!wanted.has(key)) node.remove();
  // Moving an element takes its focus, so only text is moved to put the two in order.
  let next = shown.firstChild;
  for (const [key, node] of wanted) {
    const kept = had.get(key);
    if (kept?.nodeType === Node.ELEMENT_NODE) {
      while (next && next.nodeType !== Node.ELEMENT_NODE) next = next.nextSibling;
    }
    if (kept && kept === next) next = next.nextSibling;
    else shown.insertBefore(kept ?? node, next);
    if (kept) patchNode(kept, node);
  }
}

async function keepLive() {
  let pause = 1000;
  for (let mark; (mark = document.querySelector("[data-live]")); ) {
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (document.hidden) continue;
    const began = performance.now();
    const response = await fetch(mark.dataset.live + location.search).catch(() => null);
    const text = response?.ok ? await response.text().catch(() => null) : null;
    document.getElementById("offline").hidden = text !== null;
    // Asking again without a valid token would bring up the browser's prompt every second.
    if (response?.status === 401) return;
    if (text === null) continue;
    const fresh = new DOMParser().parseFromString(text, "text/html");
    document.title = fresh.title;
    for (const part of ["header", "main"]) patchNode(document.querySelector(part), fresh.querySelector(part));
    pause = Math.max(1000, 4 * (performance.now() - began));
  }
}

keepLive();
