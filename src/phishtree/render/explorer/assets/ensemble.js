// A whole forest or boosted model, for its answer to a sample.

const INVERSE_LINKS = {
  identity: (scores) => scores,
  log: (scores) => scores.map(Math.exp),
  logistic: ([logOdds]) => [1 / (1 + Math.exp(logOdds)), 1 / (1 + Math.exp(-logOdds))],
  softmax: (scores) => {
    const odds = scores.map((score) => Math.exp(score - Math.max(...scores)));
    const total = odds.reduce((sum, each) => sum + each);
    return odds.map((each) => each / total);
  },
};

class Ensemble {
  constructor({ ensemble, columns, tie }) {
    Object.assign(this, ensemble);
    this.trees = ensemble.trees.map((nodes) => new Tree({ nodes, columns, tie }));
  }

  /** The probabilities or number, the index of the class, and the columns that any tree asked about. */
  predict(values) {
    const { trees, baseline } = this;
    const totals = baseline.length ? [...baseline] : trees[0].nodes.value[0].map(() => 0);
    const asked = new Set();
    trees.forEach((tree, at) => {
      const { scores, shares } = tree.predict(values);
      for (const node of shares.keys()) asked.add(tree.nodes.column[node]);
      if (baseline.length) totals[at % baseline.length] += scores[0];
      else scores.forEach((score, output) => (totals[output] += score));
    });
    const raw = baseline.length ? totals : totals.map((total) => total / trees.length);
    const scores = INVERSE_LINKS[this.link_function](raw).slice(0, this.labels.length || 1);
    return { scores, asked, winner: scores.indexOf(Math.max(...scores)) };
  }
}
