// One node as a card: the branch that leads to it, its split or prediction, and its mix of classes.

const SHORT_TEXT = 22;

/** A card's size, and the spacing of columns and rows. Long names get wider cards. */
function cardSize(tree) {
  const names = [...new Set(tree.nodes.column)].map((index) => tree.columns[index]?.name ?? "");
  const width = [...names, ...tree.labels].some((name) => name.length > SHORT_TEXT) ? 288 : 216;
  return { width, height: 66, column: width + 52, row: 78 };
}

function card(tree, node, isOpen, toggle) {
  const { branch, meaning, answer, weight, observed, colour, strength } = tree.nodes;
  const column = tree.splitColumn(node);
  const describe = (text) => [text.replace(/^<=/, "≤"), meaning[node]].filter(Boolean).join(" · ") || "all rows";
  const condition = describe(branch[node]);
  const asked = tree.splitColumn(tree.parent[node])?.name ?? "";
  const heading = column ? column.name : answer[node];
  const support = [tree.support(node), rateText(tree, node)].filter(Boolean).join(" · ");
  const attributes = {
    role: "treeitem",
    title: `${asked} ${condition}\n${heading}\n${support}`,
    "aria-label": `${asked} ${condition}: ${column ? "splits on " : ""}${heading}, ${support}`,
    "aria-level": tree.depth[node] + 1,
    "data-node": node,
    "--pt-colour": colour[node],
    "--pt-strength": strength[node],
    ...(column && { "aria-expanded": isOpen }),
  };
  return element(
    column ? "div.pt-card" : "div.pt-card.pt-leaf",
    attributes,
    element(
      "div.pt-condition",
      {},
      asked && element("span.pt-source", {}, tree.brief(asked)),
      element("span", {}, describe(tree.brief(branch[node]))),
    ),
    element(column && !heading.endsWith("?") ? "div.pt-heading.pt-question" : "div.pt-heading", {}, tree.brief(heading)),
    element("div.pt-foot", {}, weight[node] > 0 && classBar(tree, observed[node]), element("span", {}, support)),
    column && foldButton(tree.below[node], isOpen, toggle),
  );
}

/** The rarer of two classes' rate in training, or else a leaf's rate of its own class. */
function rateText(tree, node) {
  const { weight, observed, answer } = tree.nodes;
  if (!weight[node] || !tree.labels.length) return "";
  if (tree.risk_class !== null) return `${percent(observed[node][tree.risk_class])} ${tree.risk_name}`;
  return tree.splitColumn(node) ? "" : percent(observed[node][tree.labels.indexOf(answer[node])]);
}

/** For the pointer alone: the keyboard folds with Enter and the arrows. */
function foldButton(below, isOpen, onclick) {
  const title = isOpen ? "Fold" : `Unfold ${counted(below, "node")}`;
  const count = below < 1000 ? below : `${Math.round(below / 1000)}k`;
  return element("span.pt-fold", { title, "aria-hidden": true, onclick }, isOpen ? "−" : `+${count}`);
}

function classBar(tree, shares) {
  const part = (colour, at) =>
    shares[at] > 0.002 && element("i", { "--pt-colour": colour, "--pt-share": shares[at] });
  return tree.labels.length > 0 && element("span.pt-bar", {}, tree.colours.map(part));
}

function swatch(colour) {
  return element("i.pt-swatch", { "--pt-colour": colour });
}
