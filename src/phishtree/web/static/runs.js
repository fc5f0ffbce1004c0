// Every model grown since the page was opened, in a table from which to compare, reopen and download them.

import { titleOf } from "./choices.js";
import { figure, threeDecimals } from "./report.js";
import { amount, download, element, fill, percent, stem } from "./view.js";

const PRUNINGS = {
  none: "no pruning",
  pre: "pre-pruning",
  post: "post-pruning",
  both: "pre- and post-pruning",
  error: "error-based pruning",
  cost: "cost-complexity pruning",
};
const SCORES = [
  ["Accuracy", "accuracy", percent],
  ["Log loss", "log_loss", threeDecimals],
  ["R²", "r2", figure],
  ["RMSE", "rmse", figure],
];

export class Run {
  /** `query` is what the form held, and `details` its further options in words. */
  constructor(number, file, query, details, training) {
    Object.assign(this, { number, file, query, details, training });
    const { algorithm, pruning } = query;
    this.method = [titleOf(training.algorithm), PRUNINGS[pruning]].filter(Boolean).join(", ");
    this.subject = `“${training.target}” in ${file.name}`;
    this.fileName = `${[stem(file), number, algorithm, pruning].filter(Boolean).join("-")}.json`;
  }
}

export function saveModel(fileName, model) {
  download(fileName, new Blob([model], { type: "application/json" }));
}

export class Runs {
  list = [];
  root = element("section.card.runs", { "aria-label": "Runs" });

  constructor(onOpen) {
    this.onOpen = onOpen;
  }

  add(...parts) {
    this.list.push(new Run(this.list.length + 1, ...parts));
    return this.list.at(-1);
  }

  /** `shown` is the run that is open, if any. One run alone needs no table. */
  paint(shown) {
    const hadFocus = this.root.contains(document.activeElement);
    const scores = SCORES.filter(([, key]) => this.list.some(({ training }) => training.cross_validation?.[key] != null));
    const hasOneSubject = new Set(this.list.map(({ subject }) => subject)).size === 1;
    const row = (run) => {
      const { number, method, details, subject, training, fileName } = run;
      const open = { type: "button", onclick: () => this.onOpen(run), "aria-current": run === shown };
      const save = { type: "button", onclick: () => saveModel(fileName, training.model), title: `Download ${fileName}` };
      const about = [!hasOneSubject && subject, ...details].filter(Boolean).join(" · ");
      const score = ([name, key, write]) => {
        const value = training.cross_validation?.[key];
        return element("td", { "data-name": name }, value != null && write(value));
      };
      return element(
        "tr",
        {},
        element("th", { scope: "row" }, element("button.plain", open, `${number}. ${method}`), about && element("small", {}, about)),
        scores.map(score),
        element("td", { "data-name": "Leaves" }, amount(training.leaves)),
        element("td", {}, element("button.plain", { ...save, "aria-label": `Download run ${number}` }, "Download")),
      );
    };
    const headings = ["Run", ...scores.map(([name]) => name), "Leaves", "Model file"];
    const head = element("tr", {}, headings.map((name) => element("th", { scope: "col" }, name)));
    fill(this.root, element("table", {}, element("thead", {}, head), element("tbody", {}, this.list.map(row))));
    this.root.hidden = this.list.length < (shown ? 2 : 1);
    if (hadFocus) this.root.querySelector("[aria-current=true]")?.focus();
  }
}
