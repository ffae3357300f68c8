// The labelling page by keyboard. Its forms work without this, but then leave the page on an error.
if (document.querySelector("[data-labelling]")) {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const dimensions = () => all(".rubric fieldset");
  let current = 0;
  let sending = false;

  const goTo = (place) => {
    current = Math.max(0, Math.min(place, dimensions().length - 1));
    dimensions().forEach((each, at) => each.classList.toggle("current", at === current));
    const dimension = dimensions()[current];
    if (!dimension) return;
    // Beside the answer, only the rubric's own column moves. Under it, the page does.
    if (getComputedStyle(dimension.form).position === "sticky") dimension.form.scrollTop = current && dimension.offsetTop - 12;
    else if (current) dimension.scrollIntoView();
    dimension.querySelector("[type=number]")?.focus({ preventScroll: true });
  };

  const advance = () => {
    const blank = dimensions().findIndex((each) => each.querySelector(":invalid"));
    if (current < dimensions().length - 1) goTo(current + 1);
    else if (blank >= 0) goTo(blank);
    else document.querySelector("[data-key=Enter]").click();
  };

  const read = (text) => new DOMParser().parseFromString(text, "text/html");

  const whyNot = (response, text) =>
    response.headers.get("Content-Type")?.includes("json")
      ? JSON.parse(text).reason
      : (read(text).querySelector("main p")?.textContent ?? `The server answered ${response.status}.`);

  // The page moves on only once the server has said that the label is stored.
  const send = async (form, button) => {
    const body = new URLSearchParams(new FormData(form));
    body.set("do", button.value);
    const address = new URL(form.getAttribute("action"), location.origin);
    const response = await fetch(address, { method: "POST", body, signal: AbortSignal.timeout(60000) });
    const text = await response.text();
    if (!response.ok) return whyNot(response, text);
    const unfolded = all("details[id][open]").map((each) => each.id);
    document.querySelector("main").replaceWith(read(text).querySelector("main"));
    unfolded.forEach((id) => document.getElementById(id)?.toggleAttribute("open", true));
    // A path alone, as the page's own address may have a password in it.
    const { pathname, search } = new URL(response.url);
    history.replaceState(null, "", pathname + search);
    scrollTo(0, 0);
    document.querySelector("[autofocus], h1").focus({ preventScroll: true });
    document.querySelector("[role=status]")?.scrollIntoView({ block: "center" });
    goTo(0);
  };

  document.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (sending) return;
    const form = event.target;
    sending = true;
    form.setAttribute("aria-busy", "true");
    const trouble = await send(form, event.submitter).catch(
      () => "The server did not answer, so this may not be stored. Try again when it is back: nothing is stored twice.",
    );
    form.removeAttribute("aria-busy");
    sending = false;
    if (!trouble) return;
    const alert = form.querySelector("[role=alert]");
    alert.textContent = trouble;
    alert.scrollIntoView({ block: "nearest" });
  });

  document.addEventListener("focusin", ({ target }) => {
    const place = dimensions().indexOf(target.closest("fieldset"));
    if (place >= 0 && place !== current) {
      current = place;
      dimensions().forEach((each, at) => each.classList.toggle("current", at === place));
    }
  });

  const actionOf = ({ key, target, shiftKey }) => {
    if (target.matches("textarea")) {
      const leaves = key === "Escape" || (key === "Enter" && !shiftKey);
      return leaves && (() => (target.blur(), goTo(current)));
    }
    if (target.matches("[name=by]") || (key === "Enter" && target.matches("a, button, summary"))) return null;
    if (key === "Enter" && target.matches("[type=number]")) return () => target.reportValidity() && advance();
    const name = key.length === 1 ? key.toLowerCase() : key;
    const dimension = dimensions()[current];
    const choice = dimension && all("[data-digit]", dimension).find((each) => each.dataset.digit === name);
    if (choice) return () => ((choice.checked = true), advance());
    if (name === "j" || name === "k") return () => goTo(current + (name === "j" ? 1 : -1));
    const control = all("[data-key]").find((each) => each.dataset.key === name);
    return control && (() => (control.matches("textarea") ? control.focus() : control.click()));
  };

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const action = actionOf(event);
    if (!action) return;
    event.preventDefault();
    // A key that is held down, or pressed too soon, must not score an answer that nobody has seen.
    if (!event.repeat && !sending) action();
  });

  goTo(0);
}
