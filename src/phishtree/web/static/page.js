// The page: two views, of which the address names one.

import { checkView } from "./check.js";
import { growView } from "./grow.js";

const views = { "#check": checkView, "#grow": growView };
const current = () => views[location.hash] ?? checkView;

function show() {
  for (const [hash, view] of Object.entries(views)) {
    view.root.hidden = view !== current();
    document.querySelector(`nav [href="${hash}"]`).ariaCurrent = view.root.hidden ? null : "page";
  }
}

addEventListener("hashchange", show);
show();

// A drop is taken anywhere, since the browser would otherwise open it. A dropped link becomes text to check.
addEventListener("dragover", (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  const [file] = event.dataTransfer.files;
  if (file) current().take(file);
  else current().takeText?.(event.dataTransfer.getData("text/plain"));
});
