// One file: sends it, shows its pages as they arrive, and offers the result in each format.
import { html, note } from "./dom.js";
import { pageView } from "./page.js";
import { call, form, jsonLines } from "./server.js";

const FORMATS = { txt: "Text", md: "Markdown", json: "JSON", hocr: "hOCR", pdf: "Searchable PDF", chunks: "Chunks" };

export class DocumentCard {
  #file; #fields; #result;
  #abort = new AbortController();
  #state = html("span", { class: "state", role: "status" }, "Waiting…");
  #problem = html("div");
  #format = html("select", { "aria-label": "Format" }, ...Object.entries(FORMATS).map(([value, name]) => html("option", { value }, name)));
  #copy = html("button", { disabled: "", onclick: () => this.#showingErrors(() => this.#copyResult()) }, "Copy");
  #download = html("button", { disabled: "", onclick: () => this.#showingErrors(() => this.#downloadResult()) }, "Download");
  #actions;

  constructor(file, fields) {
    this.#file = file;
    this.#fields = fields;
    const remove = html("button", { onclick: () => { this.#abort.abort(); this.element.remove(); } }, "Remove");
    this.#actions = html("div", { class: "actions" }, this.#format, this.#copy, this.#download, remove);
    this.#format.addEventListener("change", () => this.#enableButtons());
    const header = html("header", {}, html("h2", {}, file.name), this.#state, this.#actions);
    this.element = html("article", { class: "card document" }, header, this.#problem);
  }

  async read() {
    this.#state.textContent = "Reading…";
    if (!(await this.#showingErrors(() => this.#stream()))) this.#state.textContent = "Failed";
  }

  async #stream() {
    const body = form({ ...this.#fields, preview: true, file: this.#file });
    const response = await call("ocr", { method: "POST", body, headers: { Accept: "application/x-ndjson" }, signal: this.#abort.signal });
    this.#linkTrace(response.headers.get("X-Trace-ID"));
    const pages = [];
    for await (const { preview, mathml, pages_total, ...line } of jsonLines(response)) {
      if (line.done && line.error) throw new Error(line.error.message);
      if (line.done) {
        const { schema_version, request_id, file, status, warnings, pages_failed, pages_low_confidence } = line;
        this.#result = { schema_version, request_id, file, status, pages_low_confidence, warnings, pages, text: pages.map((page) => page.text).join("\f") };
        this.#state.textContent = `${pages.length} page${pages.length > 1 ? "s" : ""} read${pages_failed ? `, ${pages_failed} with errors` : ""}`;
        if (pages_low_confidence) this.#state.textContent += `, ${pages_low_confidence} doubtful`;
        return this.#enableButtons();
      }
      pages.push(line);
      this.element.append(pageView(line, preview, mathml));
      this.#state.textContent = `Reading… ${pages.length} of ${pages_total}`;
    }
    throw new Error("The connection broke before the last page. Send the file again.");
  }

  async #linkTrace(traceId) {
    if (!traceId) return;
    const stats = await call("stats").then((response) => response.json()).catch(() => null);
    const jaeger = (stats?.settings.jaeger_url ?? `http://${location.hostname}:16686`).replace(/\/$/, "");
    this.#actions.prepend(html("a", { href: `${jaeger}/trace/${traceId}`, target: "_blank", rel: "noreferrer" }, "Trace"));
  }

  #enableButtons() {
    this.#download.disabled = !this.#result;
    this.#copy.disabled = !this.#result || this.#format.value === "pdf";
  }

  async #exported() {
    const format = this.#format.value;
    const result = new File([JSON.stringify(this.#result)], "result.json");
    const original = format === "pdf" && { file: this.#file, password: this.#fields.password };
    return call("export", { method: "POST", body: form({ format, result, ...original }) });
  }

  async #copyResult() {
    if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS or on localhost. Use Download.");
    await navigator.clipboard.writeText(await (await this.#exported()).text());
    this.#copy.textContent = "Copied";
    setTimeout(() => (this.#copy.textContent = "Copy"), 1500);
  }

  async #downloadResult() {
    const download = `${this.#file.name}.${this.#format.value.replace("chunks", "chunks.jsonl")}`;
    const href = URL.createObjectURL(await (await this.#exported()).blob());
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async #showingErrors(action) {
    this.#problem.replaceChildren();
    try {
      await action();
      return true;
    } catch (error) {
      this.#problem.append(note(error instanceof TypeError ? "The connection broke. Try again." : error.message, "error"));
      return false;
    }
  }
}
