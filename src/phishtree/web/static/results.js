// A report's verdicts as a list, by link, by domain or by message, which can be narrowed to one verdict.

import { VERDICTS, card, clipped, verdictCard } from "./verdict.js";
import { amount, counted, element, fill, visible } from "./view.js";

const PAGE = 100;
const BETWEEN_REASONS = " | ";

export function results(report, ownName) {
  const { messages } = report;
  const ofMessage = (message) => messageCard(message, ownName);
  const groupings = [
    ["By link", report.results, (result) => verdictCard(result, ownName)],
    ["By domain", report.domains.filter(({ domain }) => domain), domainCard],
  ];
  // One message's verdict stands above its links. Of many, the messages are what to look at first.
  if (messages.length > 1) groupings.unshift(["By message", messages, ofMessage]);
  const only = messages.length === 1 && element("ol.verdicts.message", {}, ofMessage(messages[0]));
  if (only && !report.results.length) return only;

  const chips = element("div.filters", { role: "group", "aria-label": "Show" });
  const list = element("div.list");
  const choices = groupings.map(([title, items, toCard]) => ({
    button: element("button", { type: "button" }, title),
    choose: () => fill(chips, filters(items, (chosen) => fill(list, pages(chosen, toCard)))),
  }));
  const tabs = element("div.groupings", { role: "group", "aria-label": "Group" }, oneOf(choices));
  return [only, element("div.toolbar", {}, tabs, chips), list];
}

/** Buttons of which one is pressed at a time, starting with the first. */
function oneOf(choices) {
  const buttons = choices.map(({ button }) => button);
  for (const { button, choose } of choices) {
    button.onclick = () => {
      for (const other of buttons) other.ariaPressed = other === button;
      choose();
    };
  }
  buttons[0].click();
  return buttons;
}

/** A button for all the items, and one for each verdict that occurs. */
function filters(items, show) {
  const groups = Object.entries(VERDICTS)
    .map(([verdict, title]) => [verdict, title, items.filter((item) => item.verdict === verdict)])
    .filter(([, , group]) => group.length);
  const choice = ([verdict, title, group]) => ({
    button: element(`button.chip.${verdict}`, { type: "button" }, `${title} `, element("b", {}, amount(group.length))),
    choose: () => show(group),
  });
  return oneOf([["all", "All", items], ...groups].map(choice));
}

function pages(items, toCard) {
  const list = element("ol.verdicts");
  const extend = () => {
    const cards = items.slice(list.children.length, list.children.length + PAGE).map((item) => toCard(item));
    list.append(...cards);
    more.textContent = `Show more (${amount(items.length - list.children.length)} left)`;
    more.hidden = list.children.length === items.length;
    return cards[0];
  };
  const more = element("button.more", { type: "button", onclick: () => extend().focus() });
  extend();
  return [list, more];
}

function domainCard(summary) {
  const counts = [["phishing", summary.phishing], ["suspicious", summary.suspicious], ["low-risk", summary.low_risk]]
    .filter(([, count]) => count)
    .map(([verdict, count]) => `${amount(count)} ${verdict}`);
  return card(
    summary,
    element("p.subject", { translate: "no" }, summary.domain),
    element("p.facts", {}, `${counted(summary.links, "link")}: ${counts.join(", ")}`),
    ...worstLink(summary),
  );
}

function messageCard(message, ownName) {
  const file = message.file !== ownName && message.file.replace(`${ownName}/`, "");
  const facts = [message.from && `From ${message.from}`, message.date, file, `message ${message.message}`, counted(message.links, "link")];
  return card(
    message,
    element("p.subject", {}, clipped(message.subject) || "(no subject)"),
    element("p.facts", { translate: "no" }, facts.filter(Boolean).map((fact) => element("span", {}, clipped(fact)))),
    ...worstLink(message),
    message.not_examined && element("p.source", {}, `Not examined: ${clipped(message.not_examined)}`),
  );
}

function worstLink({ url, reasons, links }) {
  if (!reasons) return [];
  const items = reasons.split(BETWEEN_REASONS).map((reason) => element("li", {}, visible(reason)));
  const link = url && element("p.facts", { translate: "no" }, (links > 1 ? "Worst link: " : "") + clipped(url));
  return [link, element("ul.cause", {}, items)];
}
