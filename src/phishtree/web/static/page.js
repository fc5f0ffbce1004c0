// The page: three views, of which the address names one.

import { checkView } from "./check.js";
import { growView } from "./grow.js";

// The API's documentation is a view too, so that looking at it loses no work.
const apiView = { root: document.getElementById("api-view") };
const views = { "#check": checkView, "#grow": growView, "#api": apiView };
const current = () => views[location.hash] ?? checkView;

function show() {
  for (const [hash, view] of Object.entries(views)) {
    view.root.hidden = view !== current();
    document.querySelector(`nav [href="${hash}"]`).ariaCurrent = view.root.hidden ? null : "page";
  }
  if (current() === apiView) apiView.root.querySelector("iframe").src ||= "docs";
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
  if (file) current().take?.(file);
  else current().takeText?.(event.dataTransfer.getData("text/plain"));
});
