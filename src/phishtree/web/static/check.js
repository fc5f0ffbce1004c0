// The Check view: pasted text or a file in, verdicts out.

import { results } from "./results.js";
import { READING, View, call, counted, download, element, fill, percent, stem, visible } from "./view.js";

const PASTED = "the pasted text";
const WHY_SLOW = "The server may still be loading its detector. Later checks are quick.";
const EXAMPLES = [
  "hxxps://paypal.com.account-verify[.]example/signin/confirm.php",
  "https://github.com/login",
  "https://paypa1-login.example/wp-includes/office365/login.php",
  "https://www.bbc.co.uk/news",
];
// Without it, Excel takes the file for the local code page, and garbles its accents.
const BYTE_ORDER_MARK = "\ufeff";

class CheckView extends View {
  constructor() {
    super("check-view");
    const { links, example, remove, decimal, dates, sheet } = this.fields;
    for (const unused of [decimal, dates]) unused.closest("label").remove();
    sheet.replaceWith(element("select", { name: "sheet" }));
    this.offer({});
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.check();
    };
    links.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.form.requestSubmit();
    };
    links.oninput = remove.onclick = () => this.pick(null);
    example.onclick = () => this.takeText(EXAMPLES.join("\n"));
  }

  takeText(text) {
    this.fields.links.value = [this.fields.links.value.trim(), text].filter(Boolean).join("\n");
    this.pick(null);
    this.check();
  }

  take(file) {
    this.pick(file);
    this.check();
  }

  /** "Check links" checks this file until it is removed, or the text is edited. */
  pick(file) {
    this.file = file;
    const picked = this.root.querySelector(".picked");
    picked.hidden = !file;
    picked.querySelector("b").textContent = visible(file?.name ?? "");
    this.resetOptions();
    this.offer({});
    this.more.hidden = !file;
    this.more.open = false;
  }

  /** List the columns and sheets that the file is known to have. */
  offer({ columns = [], sheets = [] }) {
    for (const [field, all, names] of [
      [this.fields.column, "All that hold links", columns],
      [this.fields.sheet, "All sheets", sheets],
    ]) {
      const chosen = field.value;
      const choices = chosen && !names.includes(chosen) ? [...names, chosen] : names;
      fill(field, new Option(all, ""), choices.map((name) => new Option(name, name, false, name === chosen)));
      field.closest("label").hidden = !choices.length;
    }
  }

  check() {
    const text = this.fields.links.value;
    const file = this.file ?? new File([text], PASTED);
    const query = { name: file.name, ...this.filled(["column", ...READING]) };
    const ask = (format, signal) => call("api/check/file", { query: { ...query, format }, body: file, signal });
    const work = async (signal) => {
      if (!this.file && !text.trim()) throw new Error("there is nothing to check; paste a link or choose a file");
      const response = await ask("report", signal).catch((error) => {
        if (error.cause?.columns) this.offer(error.cause);
        throw error;
      });
      const report = await response.json();
      this.offer(report);
      return this.show(report, file, (signal) => ask("csv", signal));
    };
    this.attempt(`Checking ${file.name}`, work, WHY_SLOW);
  }

  show(report, file, askForCsv) {
    const isPasted = file.name === PASTED;
    if (isPasted) report = withoutBlankLines(report);
    const title = counted(report.results.length, "link") + (isPasted ? "" : ` in ${visible(file.name)}`);
    const save = async (signal) => {
      const csv = await (await askForCsv(signal)).blob();
      download(`${isPasted ? "links" : stem(file)}-checked.csv`, new Blob([BYTE_ORDER_MARK, csv], { type: "text/csv" }));
    };
    const onclick = () => this.attempt("Writing the CSV file", save);
    const [first] = report.results;
    const assumed = first ? `Probabilities assume that ${percent(first.base_rate)} of the links checked are phishing. ` : "";
    fill(
      this.output,
      element("div.heading", {}, element("h2", {}, title), first && element("button", { type: "button", onclick }, "Download CSV")),
      this.account(report),
      results(report, file.name),
      element("p.footnote", {}, `${assumed}Low-risk is no guarantee: an address cannot show that a site was hacked.`),
    );
    // On a small screen the form alone fills the window, and the result would arrive unseen.
    if (this.output.getBoundingClientRect().top > 0.7 * innerHeight) this.output.scrollIntoView();
    return `${title} checked.`;
  }

  /** What was read, and what was not. */
  account({ notes, unexamined }) {
    const list = (lines) => element("ul", {}, lines.map((line) => element("li", {}, visible(this.inOwnWords(line)))));
    const warning = element("div.notice.suspicious", {}, element("strong", {}, "Not examined"), list(unexamined));
    return element("div.account", {}, list(notes), unexamined.length > 0 && warning);
  }
}

/** In a file, a blank line keeps its row. In pasted text it is only spacing. */
function withoutBlankLines(report) {
  const results = report.results.filter(({ url, verdict }) => url.trim() || verdict !== "invalid");
  return { ...report, results };
}

export const checkView = new CheckView();
