// The form for a sample's values, and the tree's answer to them.

class SampleForm {
  /** `onTrace` gets what `Tree.predict` gives, or null while there is no sample. */
  constructor(tree, onTrace) {
    Object.assign(this, { tree, onTrace });
    this.ensemble = tree.ensemble && new Ensemble(tree);
    const trees = [tree, ...(this.ensemble?.trees ?? [])];
    const used = [...new Set(trees.flatMap(({ nodes }) => nodes.column))].filter((index) => index >= 0);
    this.inputs = new Map(used.map((index) => [index, sampleInput(tree.columns[index])]));
    this.result = element("div.pt-result", { role: "status" });
    const field = ([index, input]) => {
      const { name, kind, description } = tree.columns[index];
      const caption = element("span", {}, kind === "date" ? `${name} (UTC)` : name);
      return element("label.pt-field", {}, caption, description && element("small", {}, description), input);
    };
    const onsubmit = (event) => event.preventDefault();
    this.root = element("form", {
      oninput: () => this.trace(),
      onsubmit,
      novalidate: "",
      autocomplete: "off",
    });
    fill(
      this.root,
      this.result,
      [...this.inputs].map(field),
      button("Clear", () => this.clear()),
    );
    this.prompt();
  }

  clear() {
    this.root.reset();
    this.prompt();
    this.onTrace(null);
  }

  prompt(text = "Enter values and the sample's path lights up. A field left empty counts as missing.") {
    fill(this.result, element("p.pt-quiet", {}, text));
    this.markAsked(new Set());
  }

  trace() {
    const values = this.tree.columns.map(() => NaN);
    for (const [index, input] of this.inputs) {
      const { name, kind } = this.tree.columns[index];
      if (input.validity.badInput) {
        this.prompt(`${name} needs ${kind === "date" ? "a whole date and time" : "a number"}.`);
        return this.onTrace(null);
      }
      if (input.value) values[index] = kind === "date" ? input.valueAsNumber / 1000 : Number(input.value);
    }
    const outcome = this.tree.predict(values);
    const whole = this.ensemble?.predict(values);
    const asked = whole?.asked ?? new Set([...outcome.shares.keys()].map((node) => this.tree.nodes.column[node]));
    const lacking = [...asked].filter((index) => Number.isNaN(values[index]));
    const answer = whole ? ensembleAnswer(this.ensemble, whole, this.tree, outcome) : treeAnswer(this.tree, outcome);
    fill(this.result, answer, missingNote(this.tree, outcome, lacking));
    this.markAsked(asked);
    this.onTrace(outcome);
  }

  markAsked(asked) {
    this.inputs.forEach((input, index) => input.parentElement.classList.toggle("pt-asked", asked.has(index)));
  }
}

function sampleInput({ name, kind, categories, meanings }) {
  const named = { "aria-label": name };
  if (kind === "date") return element("input", { type: "datetime-local", step: 1, ...named });
  if (kind === "numeric")
    return element("input", { type: "number", step: "any", placeholder: "missing", ...named });
  const option = (text, value) =>
    element("option", { value }, meanings[value] ? `${text} · ${meanings[value]}` : text);
  return element("select", named, element("option", { value: "" }, "(missing)"), categories.map(option));
}

function treeAnswer(tree, { scores, winner }) {
  const answer = tree.labels.length ? [swatch(tree.colours[winner]), tree.labels[winner]] : figure(scores[0]);
  const source = tree.n_trees ? `This tree's part (all ${amount(tree.n_trees)} are too large to include)` : "Prediction";
  return [
    element("p.pt-kicker", {}, source),
    element("p.pt-subject.pt-prediction", {}, answer),
    tree.labels.length > 0 && element("p.pt-probability", {}, `probability ${percent(scores[winner])}`),
    tree.risk_class !== null &&
      tree.risk_class !== winner &&
      element("p.pt-quiet", {}, `${tree.risk_name}: ${percent(scores[tree.risk_class])}`),
  ];
}

/** The whole model's answer, then the part of the tree that is shown. */
function ensembleAnswer({ labels, trees }, { scores, winner }, tree, { leaves: [leaf] }) {
  return [
    element("p.pt-kicker", {}, `Prediction of all ${counted(trees.length, "tree")}`),
    element("p.pt-subject.pt-prediction", {}, labels.length ? labels[winner] : figure(scores[0])),
    labels.length > 0 && element("p.pt-probability", {}, `probability ${percent(scores[winner])}`),
    element("p.pt-quiet", {}, `The tree shown gives ${tree.nodes.answer[leaf]}.`),
  ];
}

function missingNote(tree, { leaves }, lacking) {
  const names = lacking.slice(0, 3).map((index) => tree.columns[index].name);
  const more = lacking.length > 3 ? ` and ${lacking.length - 3} more` : "";
  const mixed = leaves.length > 1 ? `, so ${amount(leaves.length)} leaves are averaged` : "";
  return lacking.length > 0 && element("p.pt-quiet", {}, `Missing on the way: ${names.join(", ")}${more}${mixed}.`);
}
