// One link's verdict. The link is only ever text, with its domain and each reason's part marked.

import { counted, element, percent, visible } from "./view.js";

export const VERDICTS = {
  phishing: "Phishing",
  suspicious: "Suspicious",
  "low-risk": "Low-risk",
  invalid: "Invalid",
  "no-links": "No links",
};
// Longer than any host name, so that none is ever cut.
const MAX_SHOWN = 260;
const MAX_CELLS = 8;

/** `ownName` is the name of the file that was sent, which goes without saying. */
export function verdictCard(result, ownName) {
  const { url, link, reasons, codes, domain } = result;
  const isRewritten = link && !link.replace(/\/$/, "").endsWith(url.trim().replace(/\/$/, ""));
  const fact = (name, value) => element("span", {}, `${name} `, value);
  const reasonItem = (reason, at) => element(`li.r${at}`, { title: `Reason code: ${codes[at]}` }, visible(reason));
  return card(
    result,
    element("p.link", { translate: "no" }, link ? marked(result) : clipped(url) || "(no address)"),
    link &&
      element(
        "p.facts",
        { translate: "no" },
        fact("Real domain", element("b.real-domain", {}, domain)),
        isRewritten && fact("Given as", element("span.given", {}, clipped(url))),
      ),
    element(link ? "ol.reasons" : "ul.cause", {}, reasons.map(reasonItem)),
    source(result, ownName),
  );
}

/** The frame that a link, a domain and a message share. */
export function card({ verdict, probability }, ...content) {
  const badge = element("span.badge", {}, VERDICTS[verdict]);
  const figure = probability !== null && element("span.probability", { title: "Probability of phishing" }, percent(probability));
  return element(`li.verdict.${verdict}`, { tabindex: -1 }, element("div.judgement", {}, badge, figure), element("div.evidence", {}, ...content));
}

/** Where the link was found, and the other cells of its row. */
function source({ url, found_in, cells }, ownName) {
  const { file, ...within } = found_in;
  const places = Object.entries(within).map(([name, value]) => (name === "part" ? value : `${name} ${value}`));
  if (file !== ownName) places.unshift(file.replace(`${ownName}/`, ""));
  const others = Object.entries(cells).filter(([name, value]) => value && value !== url && name !== "message_verdict");
  const cell = ([name, value]) => element("div", {}, element("dt", {}, clipped(name)), element("dd", {}, clipped(value.replace(/\s+/g, " "))));
  const shown = element("dl.cells", {}, others.slice(0, MAX_CELLS).map(cell));
  const rest = others.slice(MAX_CELLS);
  const folded = rest.length > 0 && element("details", {}, element("summary", {}, counted(rest.length, "more cell")), element("dl.cells", {}, rest.map(cell)));
  return element("div.source", { translate: "no" }, places.length > 0 && element("p.place", {}, visible(places.join(", "))), shown, folded);
}

/** Parts may overlap each other and the domain, so the link is cut wherever any of them starts or ends. */
function marked({ link, parts, domain, domain_start }) {
  const site = { start: domain_start, end: domain_start + domain.length };
  const bounds = new Set([0, link.length, ...[site, ...parts].flatMap(({ start, end }) => [start, end])]);
  const edges = [...bounds].sort((one, other) => one - other);
  return edges.slice(1).map((end, at) => {
    const covers = (part) => part.start <= edges[at] && end <= part.end;
    const reasons = parts.flatMap((part, reason) => (covers(part) ? [`r${reason}`] : []));
    const classes = covers(site) ? ["domain", ...reasons] : reasons;
    return element([reasons.length ? "mark" : "span", ...classes].join("."), {}, clipped(link.slice(edges[at], end)));
  });
}

export function clipped(text) {
  const kept = MAX_SHOWN / 2;
  return visible(text.length > MAX_SHOWN ? `${text.slice(0, kept)} … ${text.slice(-kept)}` : text);
}
