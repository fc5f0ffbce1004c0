// The Grow form's menus. They hold only what suits the target and the algorithm, as the server lists it.

import { fill } from "./view.js";

const TITLES = {
  cart: "CART",
  c45: "C4.5",
  id3: "ID3",
  optimal: "Best small tree",
  forest: "Forest",
  boosted: "Boosted trees",
  none: "None",
  pre: "Pre-pruning",
  post: "Post-pruning",
  both: "Pre- and post-pruning",
  error: "Error-based",
  cost: "Cost-complexity",
  poisson: "Poisson, for counts",
};
const FIRST_ALGORITHM = "cart";

export function titleOf(name) {
  return TITLES[name] ?? name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}

export class Choices {
  /** What the user last picked in each menu. It comes back whenever it suits again. */
  picked = {};

  constructor(form) {
    this.fields = form.elements;
    form.addEventListener("input", ({ target }) => {
      this.picked[target.name] = target.value;
      this.update();
    });
    this.clear();
  }

  clear() {
    const { algorithm, pruning } = this.picked;
    this.picked = { algorithm, pruning };
    this.outline = null;
    fill(this.fields.target);
    this.offerSheets([]);
    this.update();
  }

  /** Take what /api/outline says of the table. The target stays if the table still has it. */
  offer(outline) {
    const { target } = this.fields;
    this.outline = outline;
    const chosen = outline.columns.includes(target.value) ? target.value : outline.target;
    fill(target, options(outline.columns, chosen));
    this.offerSheets(outline.sheets, outline.sheet);
    this.update();
  }

  offerSheets(names, chosen = this.fields.sheet.value) {
    fill(this.fields.sheet, !chosen && new Option("Automatic", ""), options(names, chosen));
    show(this.fields.sheet, names.length > 1);
  }

  update() {
    const { target, task, categorical, algorithm, pruning, loss, quantile, class_weight, keep_on_tie } = this.fields;
    const isCategories = categorical.value.split(",").some((name) => name.trim() === target.value);
    const guess = isCategories ? "classification" : this.outline?.tasks[target.selectedIndex];
    task.options[0].text = guess ? `Automatic: ${guess}` : "Automatic";
    const kind = task.value || guess || "classification";
    const algorithms = this.outline?.choices[kind] ?? {};
    this.list("algorithm", Object.keys(algorithms), FIRST_ALGORITHM);
    const settings = algorithms[algorithm.value] ?? {};
    for (const name of ["pruning", "criterion", "loss"]) {
      this.list(name, settings[name] ?? []);
      show(this.fields[name], this.fields[name].length > 0);
    }
    this.fields.max_leaf_nodes.placeholder = settings.max_leaf_nodes ?? "None";
    show(quantile, loss.value === "quantile");
    show(class_weight, kind === "classification");
    show(keep_on_tie, ["post", "both"].includes(pruning.value));
  }

  list(name, values, usual = values[0]) {
    const field = this.fields[name];
    if (String([...field.options].map(({ value }) => value)) !== String(values)) {
      fill(field, values.map((value) => new Option(titleOf(value), value)));
    }
    field.value = values.includes(this.picked[name]) ? this.picked[name] : usual;
  }
}

function options(names, chosen) {
  return names.map((name) => new Option(name, name, false, name === chosen));
}

/** A field that is not shown is not sent either. */
function show(field, isShown) {
  field.disabled = field.closest("label").hidden = !isShown;
}
