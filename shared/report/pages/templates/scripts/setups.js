// A page holds each prompt once, in the first case that has it.
addEventListener("toggle", ({ target }) => {
  const standIn = target.matches(".setup[open]") && target.querySelector(":scope > p");
  if (standIn) standIn.replaceWith(document.querySelector(`[data-setup="${target.dataset.setup}"] > dl`).cloneNode(true));
}, true);
