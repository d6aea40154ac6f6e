// What was handed in: a short file is read here and now, and long work is sent as a job.
import { button, count, html, megabytes, setText } from "./dom.js";
import { downloadBar } from "./download.js";
import { describeOptions, readAgainForm } from "./options.js";
import { problem } from "./problem.js";
import { call, callForJson, Failure, form, jsonLines, post, traceLink, unreachable } from "./server.js";
import { markUnsaved } from "./unsaved.js";
import { Viewer } from "./viewer.js";

export const [FEW_FILES, FEW_PAGES] = [5, 10];
const FEW_BYTES = 20 * 2 ** 20;
const AT_ONCE = 3; // Browsers allow six connections, and pictures and downloads need some too.

export const isLong = (files, { keep }) =>
  keep === "always" || (keep !== "never" && files.some((file) => file.size > FEW_BYTES));

// Passwords last only as long as this tab, since the server keeps none. A key is a job's id, or that and a file's index.
export const jobPasswords = new Map();

const waiting = [];
let sending = 0;

function sendNext() {
  while (waiting.length && sending < AT_ONCE) {
    sending++;
    waiting
      .shift()()
      .finally(() => {
        sending--;
        sendNext();
      });
  }
}

export class Submission {
  #files;
  #twins;
  #fields;
  #isAlone;
  #password;
  #idempotencyKey;
  #viewer;
  #downloads;
  #total;
  #ending;
  #timer;
  #pages = [];
  #corrections = { made: 0, exported: 0, saved: 0 }; // One may be made while a download is under way.
  #abort = new AbortController();
  #state = html("span", { class: "soft", role: "status" });
  #progress = html("progress", { "aria-label": "Progress" });
  #links = html("span", { class: "row" });
  #problem = html("div");
  #body = html("div");

  constructor(files, twins, { password, ...fields }, isAlone) {
    [this.#files, this.#twins, this.#fields, this.#password, this.#isAlone] = [files, twins, fields, password, isAlone];
    const more =
      files.length > 1 ? ` and ${count(files.length - 1, "more file")}` : twins.length ? ` with ${twins[0].name}` : "";
    const actions = html(
      "div",
      { class: "row end" },
      this.#links,
      button("Remove", () => this.#remove()),
    );
    const header = html(
      "header",
      { class: "row" },
      html("h2", {}, files[0].name + more),
      this.#state,
      this.#progress,
      actions,
    );
    this.element = html("article", { class: "card document" }, header, this.#problem, this.#body);
  }

  // Starts afresh, with these options or those that it has.
  start(fields = this.#fields) {
    if (!this.#mayLoseCorrections()) return;
    [this.#fields, this.#pages, this.#ending, this.#total] = [fields, [], null, null];
    this.#idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#viewer?.close();
    this.#viewer = null;
    const about = describeOptions(fields).join(" · ");
    this.#body.replaceChildren(
      html(
        "div",
        { class: "about" },
        about && html("small", {}, about),
        readAgainForm(fields, (chosen) => this.start(chosen)),
      ),
    );
    this.#send();
  }

  #send() {
    this.#stop();
    const { signal } = (this.#abort = new AbortController());
    this.#problem.replaceChildren();
    this.#show("Waiting…", true);
    markUnsaved(signal, true);
    const isJob = this.#files.length > 1 || isLong(this.#files, this.#fields);
    waiting.push(async () => {
      try {
        if (!signal.aborted && (isJob || (await this.#read(signal)) === "is long")) await this.#submitJob(signal);
      } catch (error) {
        if (!signal.aborted) this.#fail(error);
      } finally {
        markUnsaved(signal, false);
      }
    });
    sendNext();
  }

  #form(more) {
    const { keep, ...fields } = this.#fields;
    return form({ ...fields, password: this.#password, ...more, file: this.#files, highres_file: this.#twins });
  }

  async #read(signal) {
    this.#show("Reading…", true);
    const body = this.#form({ preview: true, pages: pagesAfter(this.#pages.at(-1)?.number ?? 0, this.#fields.pages) });
    const response = await call("ocr", { method: "POST", body, headers: { Accept: "application/x-ndjson" }, signal });
    traceLink(response.headers.get("X-Trace-ID")).then(
      (href) => href && this.#links.replaceChildren(html("a", { href, target: "_blank", rel: "noreferrer" }, "Trace")),
    );
    for await (const lines of jsonLines(response)) {
      for (const { preview, pages_total, ...line } of lines) {
        if (line.done && line.error) throw new Failure(line.error.code, line.error.message);
        if (line.done) return this.#finish(line);
        this.#total ??= pages_total;
        if (this.#total > FEW_PAGES && this.#fields.keep !== "never") return "is long"; // Only now is its length known.
        this.#addPage(line, preview);
      }
      this.#show(`Reading… ${this.#pages.length} of ${this.#total}`, true, this.#pages.length / this.#total);
    }
    throw unreachable();
  }

  #addPage(page, preview) {
    // A browser can keep a blob on its disk, and a string only in memory.
    const picture =
      preview &&
      new Blob([Uint8Array.from(atob(preview.split(",")[1]), (char) => char.charCodeAt(0))], { type: "image/jpeg" });
    const index = this.#pages.push(page) - 1;
    if (!this.#viewer) {
      this.#downloads = downloadBar({
        hasBoxes: this.#fields.with_bboxes,
        fetch: (...asked) => this.#export(...asked),
        onSaved: () => this.#count({ saved: this.#corrections.exported }),
      });
      this.#viewer = new Viewer(this.#source(), this.#downloads.element);
      this.#body.append(this.#viewer.element);
    }
    this.#downloads.enable(false);
    this.#viewer.total = this.#total;
    this.#viewer.add([{ ...page, file_index: 0, index, picture }]);
  }

  #source() {
    return {
      page: async ({ index }) => this.#pages[index],
      picture: async ({ picture }) => picture,
      correct: async ({ index }, correction) => {
        const page = new File([JSON.stringify(this.#pages[index])], "page.json");
        this.#pages[index] = await callForJson("correct", { method: "POST", body: form({ ...correction, page }) });
        this.#count({ made: this.#corrections.made + 1 });
        return this.#pages[index];
      },
    };
  }

  #finish(ending) {
    this.#ending = ending;
    this.#downloads.enable(true);
    this.#showDone();
  }

  #showDone() {
    const unsaved = this.#hasUnsavedCorrections ? " · your corrections are only in this tab until you download" : "";
    if (this.#ending) this.#show(`${count(this.#pages.length, "page")} read${unsaved}`, false);
  }

  async #submitJob(signal) {
    const onProgress = (sent, total) =>
      this.#show(
        sent < total ? `Sending as a job… ${megabytes(sent)} of ${megabytes(total)}` : "Storing the job…",
        true,
        sent / total,
      );
    this.#show("Sending as a job…", true);
    const job = await post("jobs", this.#form(), { "Idempotency-Key": this.#idempotencyKey }, signal, onProgress);
    jobPasswords.set(job.id, this.#password);
    this.#show(`Kept as a job of ${count(job.pages_total, "page")}. You may close this tab.`, false);
    this.#links.replaceChildren(html("a", { href: `#jobs/${job.id}`, class: "button primary" }, "Open the job"));
    if (this.#isAlone && location.hash === "#read") location.hash = `jobs/${job.id}`;
  }

  #fail(error) {
    if (this.#pages.length && this.#pages.length === this.#total) return this.#finish({}); // Only the closing line was lost.
    const retry = (password) => {
      this.#password = password ?? this.#password;
      this.#send();
    };
    const isBusy = error.retrySeconds > 0 && error.code !== "disk_full";
    const mayBeAJob = isBusy && !this.#pages.length && this.#files.length === 1 && !isLong(this.#files, this.#fields);
    const asJob = mayBeAJob && button("Send as a job", () => this.start({ ...this.#fields, keep: "always" }));
    this.#problem.replaceChildren(problem(error, retry, asJob));
    if (isBusy) this.#timer = setTimeout(retry, error.retrySeconds * 1000);
    const stopped = `Stopped after ${this.#pages.length} of ${count(this.#total ?? 0, "page")}. Save these, or try again for the rest.`;
    this.#show(
      this.#pages.length
        ? stopped
        : isBusy
          ? `The server is busy. Trying again in ${error.retrySeconds} s.`
          : "Not read",
      false,
    );
    if (this.#pages.length) this.#downloads.enable(true);
  }

  async #export({ format, ...options }, signal) {
    await this.#viewer.saveDraft();
    this.#count({ exported: this.#corrections.made });
    const pages = this.#pages.map(({ mathml, ...page }) => page);
    const status = this.#ending && !pages.some((page) => page.error) ? "ok" : "partial";
    const name = this.#files[0].name.split("/").at(-1) + (this.#ending ? "" : `.to-page-${pages.at(-1).number}`);
    const result = { schema_version: 1, request_id: this.#ending?.request_id ?? "", file: name, status, pages };
    const original = (format === "pdf" || options.figures) && {
      file: this.#twins[0] ?? this.#files[0],
      password: this.#password,
    };
    const body = form({ format, ...options, ...original, result: new File([JSON.stringify(result)], "result.json") });
    return call("export", { method: "POST", body, signal });
  }

  #show(state, isBusy, share) {
    setText(this.#state, state);
    this.#progress.hidden = !isBusy;
    if (share == null) this.#progress.removeAttribute("value");
    else this.#progress.value = share;
  }

  get #hasUnsavedCorrections() {
    return this.#corrections.made > this.#corrections.saved;
  }

  #count(corrections) {
    Object.assign(this.#corrections, corrections);
    markUnsaved(this, this.#hasUnsavedCorrections);
    this.#showDone();
  }

  #mayLoseCorrections() {
    const hasAny = this.#hasUnsavedCorrections || this.#viewer?.hasDraft;
    if (hasAny && !confirm("Your corrections have not been downloaded, and will be lost. Go on?")) return false;
    this.#count({ saved: this.#corrections.made });
    return true;
  }

  #stop() {
    this.#abort.abort();
    clearTimeout(this.#timer);
  }

  #remove() {
    if (!this.#mayLoseCorrections()) return;
    this.#stop();
    this.#viewer?.close();
    this.element.remove();
  }
}

// Cuts a range such as 1,3-9 down to the pages after this one.
function pagesAfter(number, range) {
  if (!number) return range;
  const parts = (range || "1-")
    .split(",")
    .filter((part) => part.trim())
    .map((part) => {
      const [first, last = first] = part.split(/[-–]/).map((end) => Number(end) || Infinity);
      return last > number && `${Math.max(first, number + 1)}-${last === Infinity ? "" : last}`;
    });
  return parts.filter(Boolean).join(",");
}
