// What training found: scores to go above the tree, and the details below it.

import { amount, counted, element, fill, percent } from "./view.js";

const MOST_ROWS = 12;
const MOST_CLASSES_ACROSS = 6;
export const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 }).format;
export const threeDecimals = (number) => number.toFixed(3);

export function report(training) {
  const { cross_validation: scores, method: how, rows } = training;
  const source = ["pre", "post", "both"].includes(training.pruning)
    ? `part of the ${counted(rows, "row")}, and pruned on the rest`
    : `all ${counted(rows, "row")}`;
  const method = scores
    ? `By ${how}. The model below is grown on ${source}.`
    : "There are too few rows to cross-validate.";
  return {
    above: [
      scores?.warning && element("p.notice.caution", {}, scores.warning),
      element("dl.scores", {}, scores && scoreTiles(scores), sizeTile(training)),
      element("p.about", {}, [method, training.search_note].filter(Boolean).join(" ")),
    ],
    below: element("div.panels", {}, scores?.classes && classes(scores), importances(training), reading(training)),
  };
}

function tile(name, value, note) {
  return element("div.card", {}, element("dt", {}, name), element("dd", {}, value, element("small", {}, note)));
}

function scoreTiles(scores) {
  const tiles = scores.classes
    ? [
        ["Accuracy", scores.accuracy, percent, `commonest class ${percent(scores.baseline)}`],
        ["Precision", scores.precision, percent, "mean of the classes"],
        ["Recall", scores.recall, percent, "mean of the classes"],
        ["F1", scores.f1, percent, "mean of the classes"],
        ["ROC AUC", scores.roc_auc, threeDecimals, "0.5 is chance"],
        ["Log loss", scores.log_loss, threeDecimals, `base rate alone ${threeDecimals(scores.baseline_log_loss)}`],
      ]
    : [
        ["R²", scores.r2, figure, "0 is always the mean"],
        ["RMSE", scores.rmse, figure, "root mean squared error"],
        ["MAE", scores.mae, figure, "mean absolute error"],
      ];
  return tiles.filter(([, value]) => value != null).map(([name, value, write, note]) => tile(name, write(value), note));
}

function sizeTile({ trees, nodes, leaves }) {
  const note = trees > 1 ? `in ${counted(trees, "tree")}` : `${amount(leaves)} ${leaves > 1 ? "leaves" : "leaf"}`;
  return tile("Nodes", amount(nodes), note);
}

function panel(title, ...content) {
  return element("section.card", {}, element("h3", {}, title), ...content);
}

function table(header, rows) {
  const line = ([name, ...cells]) =>
    element("tr", {}, element("th", { scope: "row" }, name), cells.map((cell) => element("td", {}, cell)));
  const head = element("tr", {}, header.map((name) => element("th", { scope: "col" }, name)));
  const body = element("tbody", {}, rows.slice(0, MOST_ROWS).map(line));
  const showAll = `Show all ${amount(rows.length)}`;
  const onclick = ({ target }) => {
    const expands = body.rows.length < rows.length;
    fill(body, (expands ? rows : rows.slice(0, MOST_ROWS)).map(line));
    target.textContent = expands ? `Show the first ${MOST_ROWS}` : showAll;
    target.ariaExpanded = expands;
    if (!expands) target.scrollIntoView({ block: "nearest" });
  };
  return [
    element("div.scroller", {}, element("table", {}, element("thead", {}, head), body)),
    rows.length > MOST_ROWS && element("button.plain", { type: "button", "aria-expanded": false, onclick }, showAll),
  ];
}

function classes({ classes, confusion }) {
  const across = classes.length <= MOST_CLASSES_ACROSS ? classes : [];
  const row = ({ label, rows, precision, recall }, at) => [
    String(label),
    ...(across.length ? confusion[at] : [rows]).map(amount),
    percent(precision),
    percent(recall),
  ];
  const counts = across.length ? across.map(({ label }) => `Called ${label}`) : ["Rows"];
  return panel("Held-out rows, by class", table(["Class", ...counts, "Precision", "Recall"], classes.map(row)));
}

function importances({ importances }) {
  const ranked = Object.entries(importances).sort(([, one], [, other]) => other - one);
  const row = ([name, share]) => [name, element("i.bar", { "--share": share / ranked[0][1] }), percent(share)];
  return ranked.length > 0 && panel("What matters most", table(["Column", "", "Importance"], ranked.map(row)));
}

function reading({ rows, format, task, target, columns, notes, left_out }) {
  const lines = [
    `${counted(rows, "row")} of ${format}.`,
    task === "regression" && `${target} is continuous, so this is regression.`,
    ...notes,
    ...Object.entries(left_out).map(([name, reason]) => `Left out ${name}: ${reason}.`),
  ];
  const row = ({ name, kind, categories, gaps: nMissing }) => [
    name,
    categories ? `${kind} (${amount(categories)})` : kind,
    amount(nMissing),
  ];
  const remarks = lines.map((line) => line && element("p.quiet", {}, line));
  return panel("How the table was read", remarks, table(["Column", "Kind", "Missing"], columns.map(row)));
}
