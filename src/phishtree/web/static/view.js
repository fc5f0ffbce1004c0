// What both views do: take a file, call the server, and show waiting and failure.

export const { element, fill, amount, counted, percent } = phishtreeExplorer.dom;

const SLOW_SECONDS = 3;

export class View {
  constructor(id) {
    this.root = document.getElementById(id);
    const find = (selector) => this.root.querySelector(selector);
    [this.form, this.status, this.output, this.more] = ["form", ".status", ".output", "details"].map(find);
    this.fields = this.form.elements;
    find("[data-reading]").append(document.getElementById("reading").content.cloneNode(true));
    const picker = find("[type=file]");
    this.fields.choose.onclick = () => picker.click();
    picker.onchange = () => {
      const [file] = picker.files;
      picker.value = ""; // So that the same file can be chosen again once it is mended.
      if (file) this.take(file);
    };
    // A browser blocks the form for a bad value, but says nothing if the field is in a closed panel.
    this.form.addEventListener("invalid", (event) => this.reportInvalid(event), true);
  }

  /** Do `work(signal)` in the place of any that is under way. `whySlow` is shown if it proves slow. */
  async attempt(doing, work, whySlow = "") {
    this.controller?.abort();
    const controller = (this.controller = new AbortController());
    const timer = this.wait(doing, whySlow);
    let outcome;
    try {
      outcome = element("span.unseen", {}, (await work(controller.signal)) ?? "");
    } catch (error) {
      outcome = controller.signal.aborted ? element("p.notice", {}, "Stopped.") : this.failure(error.message);
    }
    clearInterval(timer);
    if (this.controller !== controller) return;
    if (this.status.contains(document.activeElement)) this.fields.choose.focus();
    this.output.ariaBusy = null;
    fill(this.status, outcome);
    if (outcome.matches(".error")) this.status.scrollIntoView({ block: "nearest" });
  }

  wait(doing, whySlow) {
    const [clock, note] = [element("span.quiet", { "aria-hidden": true }), element("small")];
    const stop = element("button", { type: "button", onclick: () => this.controller.abort() }, "Stop");
    const words = element("span", {}, `${doing}… `, clock, note);
    fill(this.status, element("div.notice.waiting", {}, element("i.spinner"), words, stop));
    this.status.scrollIntoView({ block: "nearest" });
    this.output.ariaBusy = true;
    let seconds = 0;
    return setInterval(() => {
      clock.textContent = `${++seconds} s`;
      if (seconds === SLOW_SECONDS) note.textContent = whySlow;
    }, 1000);
  }

  /** A message may name the field that settles it, which is then brought into view. */
  failure(cause) {
    const worded = this.inOwnWords(cause);
    const isAbout = ({ name, value }) => value && cause.includes(name);
    if (worded !== cause || [...this.more.querySelectorAll("[name]")].some(isAbout)) {
      this.more.hidden = false;
      this.more.open = true;
    }
    return element("p.notice.error", { role: "alert" }, element("strong", {}, "That did not work: "), visible(worded));
  }

  /** The server's messages name options and parameters, such as --max-depth or max_depth. Name the fields instead. */
  inOwnWords(message) {
    const named = (text, name) => {
      const field = this.fields[name.replaceAll("-", "_")];
      return field?.labels?.length ? `“${labelOf(field)}”` : text;
    };
    return message
      .replace("say --header or --no-header", "set --header")
      .replace("--header or --no-header", "--header")
      .replace(/(?<![\w-])--([a-z][a-z-]*)/g, named)
      .replace(/^([a-z_]+)(?=: )/, named);
  }

  reportInvalid({ target }) {
    fill(this.status, this.failure(`${target.name}: ${target.validationMessage}`));
  }

  /** The fields that are filled in, of those named or else of all. */
  filled(names) {
    const entries = [...new FormData(this.form)];
    return Object.fromEntries(entries.filter(([name, value]) => value && (!names || names.includes(name))));
  }

  resetOptions() {
    for (const field of this.more.querySelectorAll("input, select")) field.value = "";
    this.more.hidden = false;
  }
}

export function labelOf(field) {
  return field.labels[0].firstChild.textContent.trim();
}

export const READING = [...document.getElementById("reading").content.querySelectorAll("[name]")].map(({ name }) => name);

/** GET, or POST if there is a `body`: a file as it is, and anything else as JSON. */
export async function call(path, { query = {}, body, signal }) {
  const isFile = body instanceof Blob;
  const request = body && {
    method: "POST",
    body: isFile ? body : JSON.stringify(body),
    headers: { "content-type": isFile ? "application/octet-stream" : "application/json" },
  };
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, { ...request, signal }).catch(() => {
    const hint = isFile ? " If the file has changed, choose it again." : "";
    throw new Error(`the server did not answer. Is phishtree serve still running?${hint}`);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Error(problem.detail ?? `the server answered with status ${response.status}`, { cause: problem });
}

export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function stem(file) {
  return file.name.replace(/(\.\w+)?(\.gz)?$/, "");
}

/** Spell out control and direction-changing characters, which could disguise the text around them. */
export function visible(text) {
  return text.replace(/\p{C}/gu, (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`);
}
