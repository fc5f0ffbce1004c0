// One link's verdict. The link is only ever text, with its domain and each reason's part marked.

import { element, percent, visible } from "./view.js";

export const VERDICTS = { phishing: "Phishing", suspicious: "Suspicious", "low-risk": "Low-risk", invalid: "Invalid" };
// Longer than any host name, so that none is ever cut.
const MAX_SHOWN = 260;

export function verdictCard(result) {
  const { url, link, verdict, probability, reasons, domain } = result;
  const isRewritten = link && !link.replace(/\/$/, "").endsWith(url.trim().replace(/\/$/, ""));
  const fact = (name, value) => element("span", {}, `${name} `, value);
  return element(
    `li.verdict.${verdict}`,
    { tabindex: -1 },
    element(
      "div.judgement",
      {},
      element("span.badge", {}, VERDICTS[verdict]),
      link && element("span.probability", { title: "Probability of phishing" }, percent(probability)),
    ),
    element(
      "div.evidence",
      {},
      element("p.link", { translate: "no" }, link ? marked(result) : clipped(url) || "(empty)"),
      link &&
        element(
          "p.facts",
          { translate: "no" },
          fact("Real domain", element("b.real-domain", {}, domain)),
          isRewritten && fact("Given as", element("span.given", {}, clipped(url))),
        ),
      element(link ? "ol.reasons" : "ul.cause", {}, reasons.map((reason, at) => element(`li.r${at}`, {}, visible(reason)))),
    ),
  );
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

function clipped(text) {
  const kept = MAX_SHOWN / 2;
  return visible(text.length > MAX_SHOWN ? `${text.slice(0, kept)} … ${text.slice(-kept)}` : text);
}
