// The tree as the payload gives it, and where a sample goes in it. Nodes are numbers; nothing recurses.

const FRACTIONAL = -1;
const AS_MISSING = -1;

class Tree {
  constructor(payload) {
    Object.assign(this, payload);
    this.nodes = { ...this.nodes, observed: this.nodes.observed ?? this.nodes.value };
    this.shortForms = new Map(this.abbreviations);
    this.size = this.nodes.column.length;
    this.parent = new Int32Array(this.size).fill(-1);
    this.depth = new Int32Array(this.size);
    this.below = new Int32Array(this.size);
    for (let node = 0; node < this.size; node++) {
      for (const child of this.children(node)) {
        this.parent[child] = node;
        this.depth[child] = this.depth[node] + 1;
      }
    }
    for (let node = this.size - 1; node > 0; node--) this.below[this.parent[node]] += this.below[node] + 1;
  }

  children(node) {
    return Array.from(
      { length: this.nodes.n_children[node] },
      (_, branch) => this.nodes.first_child[node] + branch,
    );
  }

  /** A name or branch in the form that a card has room for. */
  brief(text) {
    return this.shortForms.get(text) ?? text;
  }

  /** How much of the training data reached a node. */
  support(node, noun = "row") {
    const weight = this.nodes.weight[node];
    if (!weight) return "no rows";
    return this.weighted ? `weight ${amount(weight)}` : counted(weight, noun);
  }

  /** The column that a node splits; undefined at a leaf. */
  splitColumn(node) {
    return this.columns[this.nodes.column[node]];
  }

  /** The nodes that split the column of this name, or else any whose name or description has this text. */
  splitsOn(text) {
    const wanted = text.trim().toLowerCase();
    const exact = this.columns.map(({ name }) => name.toLowerCase() === wanted);
    const loose = this.columns.map(({ name, description }) =>
      `${name} ${description}`.toLowerCase().includes(wanted),
    );
    const chosen = exact.includes(true) ? exact : loose;
    const found = [...this.depth.keys()].filter((node) => wanted && chosen[this.nodes.column[node]]);
    return found.sort((one, other) => this.depth[one] - this.depth[other]);
  }

  /** From the root down to `node`. */
  path(node) {
    const path = [];
    for (; node >= 0; node = this.parent[node]) path.push(node);
    return path.reverse();
  }

  /** The nodes whose conditions make up the rule for `node`: for each column, those since its last merged one. */
  rule(node) {
    const byColumn = new Map();
    for (const step of this.path(node).slice(1)) {
      const column = this.nodes.column[this.parent[step]];
      const earlier = this.nodes.merged[step] ? [] : (byColumn.get(column) ?? []);
      byColumn.set(column, [...earlier, step]);
    }
    return [...byColumn.values()].flat();
  }

  /** The branch for a value as the model holds it: a number, seconds, a category's index, or NaN. */
  branch(node, value) {
    const { threshold, missing_branch, other_branch, level_start, levels, level_branch } = this.nodes;
    if (Number.isNaN(value)) return missing_branch[node];
    if (this.splitColumn(node).kind !== "categorical") return Number(value > (threshold[node] ?? Infinity));
    const at = levels.slice(level_start[node], level_start[node + 1]).indexOf(value);
    if (at >= 0) return level_branch[level_start[node] + at];
    return other_branch[node] === AS_MISSING ? missing_branch[node] : other_branch[node];
  }

  /** The share of a sample that reaches each node, its leaves (largest share first), and its answer. */
  predict(values) {
    const { weight, value, column, first_child } = this.nodes;
    const shares = new Map([[0, 1]]);
    const scores = value[0].map(() => 0);
    const leaves = [];
    for (const [node, share] of shares) {
      if (!this.splitColumn(node)) {
        value[node].forEach((part, output) => (scores[output] += share * part));
        leaves.push(node);
        continue;
      }
      const branch = this.branch(node, values[column[node]]);
      if (branch !== FRACTIONAL) shares.set(first_child[node] + branch, share);
      for (const child of branch === FRACTIONAL ? this.children(node) : []) {
        if (weight[child]) shares.set(child, (share * weight[child]) / weight[node]);
      }
    }
    leaves.sort((one, other) => shares.get(other) - shares.get(one));
    const highest = scores.reduce((one, other) => Math.max(one, other));
    return { shares, leaves, scores, winner: scores.findIndex((score) => score >= highest - this.tie) };
  }
}
