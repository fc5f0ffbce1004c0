// The whole viewer: toolbar, stage and side panel.

const FIRST_ROWS = 10;
const FIRST_DEPTH = 4;
const LEGEND_CLASSES = 8;

class Explorer {
  constructor(payload) {
    const tree = (this.tree = new Tree(payload));
    this.details = element("div.pt-details");
    this.stage = new Stage(tree, (node) => this.describe(node));
    this.sample = new SampleForm(tree, (outcome) => this.trace(outcome));
    const panel = tabs({ Node: this.details, "Try a sample": this.sample.root });
    const scene = element("div.pt-scene", {}, this.stage.root, this.legend(), this.zoomButtons());
    // Jupyter would otherwise take the arrow keys for itself, and typeset names that hold dollar signs.
    const attributes = { "aria-label": "Tree explorer", "data-lm-suppress-shortcuts": true };
    this.root = element("section.pt-explorer.mathjax_ignore.tex2jax_ignore", attributes);
    fill(this.root, this.toolbar(), element("div.pt-body", {}, scene, panel));
    this.stage.unfold(this.firstOpen());
    this.describe(0);
  }

  /** The depth asked for, or else the heaviest nodes that fit one screen. */
  firstOpen() {
    const { tree } = this;
    const all = [...tree.depth.keys()];
    if (tree.open_depth !== null) return all.filter((node) => tree.depth[node] < tree.open_depth);
    if (tree.size <= SMALL_TREE) return all;
    const { weight, n_children } = tree.nodes;
    const near = all.filter((node) => tree.depth[node] < FIRST_DEPTH && n_children[node]);
    const open = new Set([0]);
    let rows = n_children[0];
    for (const node of near.sort((one, other) => weight[other] - weight[one])) {
      if (!open.has(tree.parent[node]) || rows + n_children[node] - 1 > FIRST_ROWS) continue;
      open.add(node);
      rows += n_children[node] - 1;
    }
    return [...open];
  }

  toolbar() {
    const { tree, stage } = this;
    const leaves = tree.n_nodes - tree.nodes.n_children.filter(Boolean).length;
    const size = `${counted(tree.n_nodes, "node")} · ${amount(leaves)} ${leaves === 1 ? "leaf" : "leaves"}`;
    const show = (nodes, fit) => {
      stage.unfold(nodes);
      fit();
    };
    return element(
      "header.pt-toolbar",
      {},
      element("div.pt-title", {}, element("strong", {}, tree.title), element("span.pt-quiet", {}, size)),
      this.search(),
      element(
        "div.pt-group",
        {},
        button("Unfold all", () => show([...tree.depth.keys()], () => stage.fit())),
        button("Reset", () => show(this.firstOpen(), () => stage.fitFirst())),
      ),
    );
  }

  search() {
    const { tree, stage } = this;
    const count = element("output.pt-count");
    const names = element("datalist", { id: uniqueId() });
    fill(
      names,
      [...this.sample.inputs.keys()].map((at) => element("option", { value: tree.columns[at].name })),
    );
    let at = 0;
    const go = (step) => {
      const found = [...stage.matches];
      count.textContent = input.value ? "no match" : "";
      if (!found.length) return stage.repaint();
      at = (at + step + found.length) % found.length;
      count.textContent = `${at + 1} of ${amount(found.length)}`;
      stage.reveal(found[at]);
    };
    const oninput = () => {
      stage.matches = new Set(tree.splitsOn(input.value));
      go(-at);
    };
    const onkeydown = (event) => event.key === "Enter" && go(event.shiftKey ? -1 : 1);
    const labels = { placeholder: "Find a column", "aria-label": "Find a column" };
    const input = element("input", { type: "search", list: names.id, ...labels, oninput, onkeydown });
    const steps = [button("‹", () => go(-1), "Previous match"), button("›", () => go(1), "Next match")];
    return element("div.pt-group.pt-search", { role: "search" }, input, names, count, steps);
  }

  legend() {
    const { labels, colours, risk_legend } = this.tree;
    const entries = risk_legend.length ? risk_legend : labels.map((label, at) => [colours[at], label]);
    const key = ([colour, text]) => element("li", {}, swatch(colour), text);
    const isUseful = entries.length > 0 && entries.length <= LEGEND_CLASSES;
    return isUseful && element("ul.pt-legend", { "aria-label": "Colours" }, entries.map(key));
  }

  zoomButtons() {
    return element(
      "div.pt-group.pt-zoom",
      {},
      button("−", () => this.stage.scale(1 / 1.4), "Zoom out"),
      button("+", () => this.stage.scale(1.4), "Zoom in"),
      button("Fit", () => this.stage.fit(), "Fit to the window"),
    );
  }

  describe(node) {
    const reveal = (step) => {
      this.stage.reveal(step);
      this.stage.root.focus();
    };
    fill(this.details, nodeDetails(this.tree, node, reveal));
  }

  trace(outcome) {
    this.stage.shares = outcome?.shares ?? new Map();
    if (!outcome) return this.stage.repaint();
    const [leaf] = outcome.leaves;
    this.stage.reveal(leaf);
    this.stage.fit(0.6, this.tree.path(leaf), leaf);
  }
}

function tabs(pages) {
  const panels = Object.values(pages).map((page) =>
    element("div.pt-page", { role: "tabpanel", id: uniqueId() }, page),
  );
  const show = (chosen) => {
    panels.forEach((panel, at) => (panel.hidden = at !== chosen));
    handles.forEach((handle, at) => handle.setAttribute("aria-selected", at === chosen));
  };
  const handles = Object.keys(pages).map((name, at) => {
    const onkeydown = ({ key }) => {
      const next = handles[at + { ArrowLeft: -1, ArrowRight: 1 }[key]];
      next?.focus();
      next?.click();
    };
    const attributes = { type: "button", role: "tab", "aria-controls": panels[at].id };
    return element("button.pt-tab", { ...attributes, onclick: () => show(at), onkeydown }, name);
  });
  show(0);
  return element("aside.pt-panel", {}, element("div.pt-tabs", { role: "tablist" }, handles), panels);
}

/** Put an explorer for `payload` in the place of whatever `host` holds. */
function mount(host, payload) {
  const explorer = new Explorer(payload);
  host.replaceChildren(explorer.root);
  return explorer;
}

window.phishtreeExplorer = { mount, dom: { element, fill, amount, counted, percent } };
for (const data of document.querySelectorAll("[data-phishtree-explorer] > script")) {
  mount(data.parentElement, JSON.parse(data.textContent));
}
