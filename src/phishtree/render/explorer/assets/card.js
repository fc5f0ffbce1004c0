// One node as a card: the branch that leads to it, its split or prediction, and its mix of classes.

const CARD = { width: 216, height: 66, column: 268, row: 78 };

function card(tree, node, isOpen, toggle) {
  const { branch, meaning, answer, weight, value, colour, strength } = tree.nodes;
  const column = tree.splitColumn(node);
  const condition =
    [branch[node].replace(/^<=/, "≤"), meaning[node]].filter(Boolean).join(" · ") || "all rows";
  const asked = tree.splitColumn(tree.parent[node])?.name ?? "";
  const heading = column ? column.name : answer[node];
  const rows = weight[node] ? counted(weight[node], "row") : "no rows";
  const attributes = {
    role: "treeitem",
    title: `${asked} ${condition}\n${heading}`,
    "aria-label": `${asked} ${condition}: ${column ? "splits on " : ""}${heading}, ${rows}`,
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
      asked && element("span.pt-source", {}, asked),
      element("span", {}, condition),
    ),
    element("div.pt-heading", {}, heading),
    element("div.pt-foot", {}, weight[node] > 0 && classBar(tree, value[node]), element("span", {}, rows)),
    column && foldButton(tree.below[node], isOpen, toggle),
  );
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
