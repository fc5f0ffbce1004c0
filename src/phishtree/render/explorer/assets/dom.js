// Elements and figures. Text only ever enters the page as text nodes.

/** `element("li.pt-row", {title}, ...children)`; children that are false or null are left out. */
function element(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) made.style.setProperty(name, value);
    else made.setAttribute(name, value);
  }
  fill(made, ...children);
  return made;
}

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) if (child) parent.append(child);
}

function button(text, onclick, label = text) {
  return element("button.pt-button", { type: "button", title: label, "aria-label": label, onclick }, text);
}

/** Several explorers may share a page, each with its own copy of this script. */
function uniqueId() {
  return `pt-${Math.random().toString(36).slice(2)}`;
}

const amount = new Intl.NumberFormat("en", { maximumFractionDigits: 2 }).format;
const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 }).format;

function counted(number, noun) {
  return `${amount(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function percent(share) {
  if (share > 1e-9 && share < 0.01) return share < 1e-5 ? "<0.001%" : `${Number((100 * share).toPrecision(2))}%`;
  return share > 0.999 && share < 1 - 1e-9 ? ">99.9%" : `${Number((100 * share).toFixed(1))}%`;
}
