// The Check view: links in, a list of verdicts out.

import { VERDICTS, verdictCard } from "./verdict.js";
import { READING, View, amount, call, counted, download, element, fill, percent, stem } from "./view.js";

const PAGE = 100;
const WHY_SLOW = "At its first start on a machine, the server compiles its kernels. Later checks are quick.";
const EXAMPLES = [
  "hxxps://paypal.com.account-verify[.]example/signin/confirm.php",
  "https://github.com/login",
  "http://192.0.2.44/wp-includes/office365/login.php",
  "https://www.bbc.co.uk/news",
];

class CheckView extends View {
  constructor() {
    super("check-view");
    const { links, example, again } = this.fields;
    this.form.onsubmit = (event) => {
      event.preventDefault();
      if (this.more.contains(document.activeElement)) this.checkFile();
      else this.checkText();
    };
    links.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.checkText();
    };
    example.onclick = () => this.takeText(EXAMPLES.join("\n"));
    again.onclick = () => this.checkFile();
  }

  takeText(text) {
    this.fields.links.value = [this.fields.links.value.trim(), text].filter(Boolean).join("\n");
    this.checkText();
  }

  take(file) {
    this.file = file;
    this.resetOptions();
    this.checkFile();
  }

  checkText() {
    const urls = this.fields.links.value.split("\n").filter((line) => line.trim());
    this.more.hidden = true;
    const work = async (signal) => {
      if (!urls.length) throw new Error("there is nothing to check; paste a link or choose a file");
      const results = await (await call("api/check", { body: { urls }, signal })).json();
      return this.show(results, "links", (signal) => call("api/check/csv", { body: { urls }, signal }));
    };
    this.attempt(`Checking ${counted(urls.length, "link")}`, work, WHY_SLOW);
  }

  checkFile() {
    const { file } = this;
    const query = { name: file.name, ...this.filled(["column", ...READING]) };
    const ask = (format, signal) => call("api/check/file", { query: { ...query, format }, body: file, signal });
    const work = async (signal) => {
      const results = await (await ask("json", signal)).json();
      if (!results.length) throw new Error(`${file.name} holds no links`);
      return this.show(results, stem(file), (signal) => ask("csv", signal), file.name);
    };
    this.attempt(`Checking ${file.name}`, work, WHY_SLOW);
  }

  show(results, name, askForCsv, source) {
    const title = counted(results.length, "link") + (source ? ` in ${source}` : "");
    const list = element("div");
    const save = async (signal) => download(`${name}-checked.csv`, await (await askForCsv(signal)).blob());
    const onclick = () => this.attempt("Writing the CSV file", save);
    const assumed = `Probabilities assume that ${percent(results[0].base_rate)} of the links checked are phishing.`;
    fill(
      this.output,
      element(
        "div.heading",
        {},
        element("h2", {}, title),
        filters(results, (chosen) => fill(list, pages(chosen))),
        element("button", { type: "button", onclick }, "Download CSV"),
      ),
      list,
      element("p.footnote", {}, `${assumed} Low-risk is no guarantee: an address cannot show that a site was hacked.`),
    );
    return `${title} checked.`;
  }
}

/** A button for each verdict that occurs. The first, for all of them, starts pressed. */
function filters(results, show) {
  const groups = Object.entries(VERDICTS)
    .map(([verdict, title]) => [verdict, title, results.filter((result) => result.verdict === verdict)])
    .filter(([, , group]) => group.length);
  const buttons = [["all", "All", results], ...groups].map(([verdict, title, group], at) => {
    const onclick = () => {
      buttons.forEach((button, other) => (button.ariaPressed = other === at));
      show(group);
    };
    const count = element("b", {}, amount(group.length));
    return element(`button.chip.${verdict}`, { type: "button", onclick }, `${title} `, count);
  });
  buttons[0].click();
  return element("div.filters", { role: "group", "aria-label": "Show" }, buttons);
}

function pages(results) {
  const list = element("ol.verdicts");
  const extend = () => {
    const cards = results.slice(list.children.length, list.children.length + PAGE).map(verdictCard);
    list.append(...cards);
    more.textContent = `Show more (${amount(results.length - list.children.length)} left)`;
    more.hidden = list.children.length === results.length;
    return cards[0];
  };
  const more = element("button.more", { type: "button", onclick: () => extend().focus() });
  extend();
  return [list, more];
}

export const checkView = new CheckView();
