// What the side panel says about the selected node.

const MOST_CLASS_ROWS = 30;

function nodeDetails(tree, node, reveal) {
  const { weight, answer, colour } = tree.nodes;
  const column = tree.splitColumn(node);
  const share = `${tree.support(node, "training row")} · ${percent(weight[node] / (weight[0] || 1))} of all`;
  const isClassColour = !column && tree.risk_class === null; // Otherwise the colour shows risk.
  return [
    element("p.pt-kicker", {}, `${column ? "Split" : "Leaf"} · node ${node} · depth ${tree.depth[node]}`),
    element("p.pt-subject", {}, isClassColour && swatch(colour[node]), column ? column.name : answer[node]),
    column?.description && element("p", {}, column.description),
    element(
      "p.pt-quiet",
      {},
      weight[node] ? share : "No training row came here, so it answers as its parent would.",
    ),
    column && !tree.labels.length && element("p.pt-quiet", {}, `value ${answer[node]}`),
    weight[node] > 0 && classTable(tree, node),
    ...(column ? whyThisSplit(tree, node) : []),
    element("p.pt-kicker", {}, "Rule"),
    ruleList(tree, node, reveal),
    tree.notes.length > 0 && element("p.pt-quiet.pt-notes", {}, tree.notes.join(" ")),
  ];
}

/** The split's score and what it means, then the columns that it beat, if the training rows were at hand. */
function whyThisSplit(tree, node) {
  const ranking = tree.rankings[node];
  const row = ({ column, split, score, working }) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, element("b", {}, column), ` ${split}`, working && element("small", {}, working)),
      element("td", {}, score),
    );
  const head = element("tr", {}, element("td"), element("td", {}, tree.score_name));
  return [
    element("p.pt-kicker", {}, ranking ? "This split and its runners-up" : "This split"),
    !ranking && element("p", {}, `${tree.score_name} ${figure(tree.nodes.score[node])}`),
    element("p.pt-quiet.pt-meaning", {}, tree.score_meaning),
    ranking &&
      element("table.pt-classes.pt-ranking", {}, element("thead", {}, head), element("tbody", {}, ranking.entries.map(row))),
    ranking?.remarks && element("p.pt-quiet", {}, ranking.remarks),
    !ranking && "0" in tree.rankings && element("p.pt-quiet", {}, "Only the largest nodes list their runners-up."),
  ];
}

/** Each class's count and rate in training, the largest first, and the probability if smoothing changes it. */
function classTable(tree, node) {
  const { weight, value, observed } = tree.nodes;
  const shares = observed[node];
  const isSmoothed = observed !== value;
  const present = [...tree.labels.keys()].filter((at) => shares[at] > 0 || tree.labels.length <= 4);
  const row = (at) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, swatch(tree.colours[at]), tree.labels[at]),
      element("td", {}, amount(shares[at] * weight[node])),
      element("td", {}, percent(shares[at])),
      isSmoothed && element("td", {}, percent(value[node][at])),
    );
  present.sort((one, other) => shares[other] - shares[one]);
  const rest = present.splice(MOST_CLASS_ROWS).length;
  const more = rest > 0 && element("caption", {}, `and ${amount(rest)} smaller classes`);
  const headings = ["", tree.weighted ? "weight" : "rows", "rate", "smoothed"].map((text) => element("td", {}, text));
  const head = isSmoothed && element("thead", {}, element("tr", {}, headings));
  return present.length > 0 && element("table.pt-classes", {}, more, head, element("tbody", {}, present.map(row)));
}

function categoryList(name, categories) {
  const summary = element("summary", {}, `${name}: ${amount(categories.length)} categories`);
  return element("details.pt-quiet", {}, summary, categories.join(", "));
}

function ruleList(tree, node, reveal) {
  const { rule, meaning, list, answer } = tree.nodes;
  const line = (word, ...text) => element("li", {}, element("b", {}, word), element("span", {}, ...text));
  const condition = (step, at) =>
    line(
      at ? "and" : "if",
      element("button.pt-jump", { type: "button", onclick: () => reveal(step) }, rule[step]),
      meaning[step] && element("small", {}, meaning[step]),
      list[step] && categoryList(list[step], tree.lists[list[step]]),
    );
  if (node === 0) return element("p.pt-quiet", {}, "Every row starts here.");
  const outcome = tree.splitColumn(node)
    ? `${tree.labels.length ? "mostly" : "about"} ${answer[node]}`
    : answer[node];
  return element("ol.pt-rule", {}, tree.rule(node).map(condition), line("then", outcome));
}
