// The Grow view: a table in; scores, a tree to explore and its model file out.

import { report } from "./report.js";
import { READING, View, call, download, element, fill, stem } from "./view.js";

const EXAMPLE = "emails.csv";
const WHY_SLOW =
  "The first fit on a machine compiles its kernels, which can take a minute. Links can be checked meanwhile.";
const ABOUT_UCI =
  "The tree that ships with phishtree, grown on the UCI Phishing Websites table (Mohammad, Thabtah and McCluskey). " +
  "It reads that table's 30 features of a site; to judge a link, use Check.";

class GrowView extends View {
  constructor() {
    super("grow-view");
    const { example, shipped, algorithm, pruning, loss, quantile } = this.fields;
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.grow();
    };
    this.more.onchange = ({ target }) => READING.includes(target.name) && this.readColumns();
    this.enableOptions = () => {
      pruning.disabled = "unpruned" in algorithm.selectedOptions[0].dataset;
      loss.disabled = algorithm.value !== "boosted";
      quantile.disabled = loss.disabled || loss.value !== "quantile";
    };
    algorithm.onchange = loss.onchange = this.enableOptions;
    shipped.onclick = () => this.openShipped();
    example.onclick = () =>
      this.attempt("Fetching the example", async (signal) => {
        this.take(new File([await (await call(`static/${EXAMPLE}`, { signal })).blob()], EXAMPLE));
      });
  }

  take(file) {
    this.file = file;
    this.root.querySelector(".chosen").textContent = file.name;
    this.resetOptions();
    this.enableOptions();
    fill(this.fields.target);
    this.fields.training.disabled = true;
    this.readColumns();
  }

  readColumns() {
    const { file } = this;
    const { training: choices, target } = this.fields;
    const query = { name: file.name, ...this.filled(READING) };
    this.attempt(`Reading ${file.name}`, async (signal) => {
      const names = await (await call("api/columns", { query, body: file, signal })).json();
      const chosen = names.includes(target.value) ? target.value : names.at(-1);
      fill(target, names.map((name) => new Option(name, name, false, name === chosen)));
      const isNew = choices.disabled;
      choices.disabled = false;
      if (isNew) target.focus();
      if (this.output.querySelector(".empty")) {
        const advice = "Choose the column to predict, then press Grow.";
        fill(this.output, element("p.empty", {}, element("strong", {}, `${file.name} is ready`), advice));
      }
      return `${file.name} is ready.`;
    });
  }

  grow() {
    const { file } = this;
    const query = { name: file.name, ...this.filled() };
    const work = async (signal) => {
      const training = await (await call("api/train", { query, body: file, signal })).json();
      const title = `Predicting “${training.target}” in ${file.name}`;
      this.show(title, `${stem(file)}-model.json`, training, report(training));
      return "The model is ready.";
    };
    this.attempt("Growing and cross-validating", work, WHY_SLOW);
  }

  openShipped() {
    this.attempt("Opening the UCI tree", async (signal) => {
      const shipped = await (await call("api/models/uci", { signal })).json();
      this.show("The UCI tree", "uci.json", shipped, { above: element("p.about", {}, ABOUT_UCI) });
      return "The UCI tree is open.";
    });
  }

  show(title, fileName, { model, explorer }, { above, below }) {
    const onclick = () => download(fileName, new Blob([model], { type: "application/json" }));
    const save = element("button", { type: "button", onclick }, "Download model");
    const tooLarge = element("p.notice", {}, "This tree is too large to explore here. Prune it, or limit its depth.");
    const host = element("div.tree", {}, tooLarge);
    fill(this.output, element("div.heading", {}, element("h2", {}, title), save), above, host, below);
    if (explorer) phishtreeExplorer.mount(host, explorer);
    // On a small screen the form alone fills the window, and the result would arrive unseen.
    if (this.output.getBoundingClientRect().top > 0.7 * innerHeight) this.output.scrollIntoView();
  }
}

export const growView = new GrowView();
