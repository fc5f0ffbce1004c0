// The Grow view: a table in; scores, a tree to explore and its model file out.

import { Choices } from "./choices.js";
import { report } from "./report.js";
import { Runs, saveModel } from "./runs.js";
import { READING, View, call, element, fill, labelOf } from "./view.js";

const EXAMPLE = "emails.csv";
const WHY_SLOW = "A large table or an ensemble can take minutes. Links can be checked meanwhile.";
const ABOUT_UCI =
  "The tree that ships with phishtree, grown on the UCI Phishing Websites table (Mohammad, Thabtah and McCluskey). " +
  "It reads that table's 30 features of a site; to judge a link, use Check.";
const OUTDATED = "The form no longer matches this result. Press Grow for one that does.";
// A run's name has these, so its list of options leaves them out.
const IN_NAME = ["target", "algorithm", "pruning"];

class GrowView extends View {
  runs = new Runs((run) => this.open(run));
  outdated = element("p.notice.outdated", { hidden: "" }, OUTDATED);

  constructor() {
    super("grow-view");
    this.fields.sheet.replaceWith(element("select", { name: "sheet" }));
    this.choices = new Choices(this.form);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.grow();
    };
    this.form.addEventListener("input", () => this.markOutdated());
    // A fit that is under way goes on, and the columns are read again after it.
    this.more.onchange = ({ target }) => READING.includes(target.name) && !this.fit && this.read();
    this.fields.shipped.onclick = () => this.openShipped();
    this.fields.example.onclick = () =>
      this.attempt(this.instead("Fetching the example"), async (signal) => {
        this.take(new File([await (await call(`static/${EXAMPLE}`, { signal })).blob()], EXAMPLE));
      });
  }

  take(file) {
    this.file = file;
    this.readWith = null;
    this.root.querySelector(".chosen").textContent = file.name;
    this.resetOptions();
    this.choices.clear();
    this.markOutdated();
    this.fields.training.disabled = true;
    this.read();
  }

  async read() {
    const { file } = this;
    const { training, target } = this.fields;
    const isNew = training.disabled;
    await this.attempt(this.instead(`Reading ${file.name}`), async (signal) => {
      await this.readColumns(signal);
      return `${file.name} is ready.`;
    });
    if (file !== this.file) return;
    training.disabled = false; // Even after Stop or a failure, since Grow reads the columns if it has to.
    if (isNew && target.length) target.focus({ preventScroll: true });
  }

  get needsReading() {
    return this.readWith !== JSON.stringify(this.filled(READING));
  }

  async readColumns(signal) {
    const { file } = this;
    const reading = this.filled(READING);
    const query = { name: file.name, ...reading };
    const response = await call("api/outline", { query, body: file, signal }).catch((error) => {
      if (error.cause?.sheets?.length > 1) this.choices.offerSheets(error.cause.sheets);
      throw error;
    });
    const outline = await response.json();
    this.choices.offer(outline);
    const hasSheets = outline.sheets.length > 1;
    this.readWith = JSON.stringify(hasSheets ? { ...reading, sheet: outline.sheet } : reading);
    const sheet = hasSheets ? `, sheet “${outline.sheet}” (More options lists all ${outline.sheets.length})` : "";
    this.root.querySelector(".chosen").textContent = file.name + sheet;
    this.markOutdated();
    if (this.output.querySelector(".empty")) {
      const advice = "Choose the column to predict, then press Grow.";
      fill(this.output, element("p.empty", {}, element("strong", {}, `${file.name} is ready`), advice));
    }
  }

  async grow() {
    const { file, fields } = this;
    const work = async (signal) => {
      if (this.needsReading) {
        const target = fields.target.value;
        await this.readColumns(signal);
        if (target && target !== fields.target.value) {
          throw new Error(`read this way, the table has no column “${target}”; check the target, and press Grow again`);
        }
      }
      const [query, details] = [this.filled(), this.details()];
      const sent = { name: file.name, ...query };
      if (fields.criterion.selectedIndex === 0) delete sent.criterion; // The default suits the task, whichever it is.
      const response = await call("api/train", { query: sent, body: file, signal });
      const training = await response.json();
      this.open(this.runs.add(file, query, details, training));
      return "The model is ready.";
    };
    const fit = this.attempt(this.instead("Growing and cross-validating"), work, WHY_SLOW);
    this.fit = fit;
    const nRuns = this.runs.list.length;
    await fit;
    if (this.fit !== fit) return;
    this.fit = null;
    if (this.needsReading && this.runs.list.length > nRuns) this.read();
  }

  /** The words for a job that takes the place of any other. A fit is never dropped without saying so. */
  instead(doing) {
    if (!this.fit) return doing;
    this.fit = null;
    return `Stopped the earlier fit. ${doing}`;
  }

  /** The options that are set, such as "Leaf limit: 4". A menu's first entry is its default. */
  details() {
    const isSet = (field) => !IN_NAME.includes(field.name) && (field.selectedIndex !== 0 || field.name === "sheet");
    const fields = Object.keys(this.filled()).map((name) => this.fields[name]);
    return fields.filter(isSet).map((field) => `${labelOf(field)}: ${field.selectedOptions?.[0].text ?? field.value}`);
  }

  markOutdated() {
    const { run } = this;
    this.outdated.hidden = !run || (run.file === this.file && JSON.stringify(run.query) === JSON.stringify(this.filled()));
  }

  open(run) {
    const { above, below } = report(run.training);
    const method = element("p.method", {}, element("b", {}, `Run ${run.number}: ${run.method}`), run.details.map((text) => ` · ${text}`));
    this.run = run;
    this.show(`Predicting ${run.subject}`, run.fileName, run.training, { above: [method, ...above], below });
  }

  openShipped() {
    this.attempt(this.instead("Opening the UCI tree"), async (signal) => {
      const shipped = await (await call("api/models/uci", { signal })).json();
      this.run = null;
      this.show("The UCI tree", "uci.json", shipped, { above: element("p.about", {}, ABOUT_UCI) });
      return "The UCI tree is open.";
    });
  }

  show(title, fileName, { model, explorer }, { above, below }) {
    const save = element("button", { type: "button", onclick: () => saveModel(fileName, model) }, "Download model");
    const tooLarge = element("p.notice", {}, "This tree is too large to explore here. Prune it, or limit its depth.");
    const host = element("div.tree", {}, tooLarge);
    const heading = element("div.heading", {}, element("h2", {}, title), save);
    if (!this.result) fill(this.output, this.runs.root, this.outdated, (this.result = element("div")));
    fill(this.result, heading, above, host, below);
    this.runs.paint(this.run);
    this.markOutdated();
    if (explorer) phishtreeExplorer.mount(host, explorer);
    // On a small screen the form alone fills the window, and the result would arrive unseen.
    if (heading.getBoundingClientRect().top > 0.85 * innerHeight) {
      const lastRuns = [...this.runs.root.querySelectorAll("tbody tr")].slice(-2);
      const isNewest = this.run === this.runs.list.at(-1) && !this.runs.root.hidden;
      (isNewest ? lastRuns[0] : heading).scrollIntoView();
    }
  }
}

export const growView = new GrowView();
