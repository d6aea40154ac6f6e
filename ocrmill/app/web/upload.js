// What was handed in: a short file is read here and now, and long work is sent as a job.
import { button, count, html, megabytes, setText } from "./dom.js";
import { describeOptions, readAgainForm } from "./options.js";
import { problem } from "./problem.js";
import { UploadResult } from "./result.js";
import { call, form, passwordsOf, post, traceLink } from "./server.js";
import { markUnsaved } from "./unsaved.js";

export const [FEW_FILES, FEW_PAGES] = [5, 10];
const FEW_BYTES = 20 * 2 ** 20;
const AT_ONCE = 3; // Browsers allow six connections, and pictures and downloads need some too.

export const isLong = (files, { keep }) =>
  keep === "always" || (keep !== "never" && files.some((file) => file.size > FEW_BYTES));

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

// Sends files to the server, and shows on a card how that goes.
export class Submission {
  #files;
  #twins;
  #fields;
  #isAlone;
  #password;
  #idempotencyKey;
  #result;
  #earlier; // This finished result stays on the screen until the one that is being read is whole.
  #place;
  #timer;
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

  // Starts afresh, with these options and this password, or those that it has.
  start(fields = this.#fields, password = this.#password) {
    const shown = this.#earlier ?? this.#result;
    if (shown && !shown.mayLoseCorrections()) return;
    [this.#fields, this.#password] = [fields, password];
    this.#idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    this.#earlier = shown?.isFinished ? shown : null;
    if (this.#result !== this.#earlier) this.#result?.close();
    const about = describeOptions(fields).join(" · ");
    const again = readAgainForm(fields, (chosen) => this.start(chosen));
    this.#place = html("div", {}, html("div", { class: "about" }, about && html("small", {}, about), again));
    const { keep, ...readWith } = fields;
    const result = new UploadResult({
      name: this.#files[0].name,
      hasBoxes: fields.with_bboxes,
      place: this.#place,
      original: () => ({ file: this.#files, highres_file: this.#twins, password: result.password }),
      readWith,
      onChange: () => this.#showDone(result),
      readAgain: (given) => this.start(fields, given),
    });
    this.#result = result;
    if (!this.#earlier) this.#body.replaceChildren(this.#place);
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
    const result = Object.assign(this.#result, { password: this.#password });
    const body = this.#form({ preview: true, pages: pagesAfter(result.pages.at(-1)?.number ?? 0, this.#fields.pages) });
    const response = await call("ocr", { method: "POST", body, headers: { Accept: "application/x-ndjson" }, signal });
    traceLink(response.headers.get("X-Trace-ID")).then(
      (href) => href && this.#links.replaceChildren(html("a", { href, target: "_blank", rel: "noreferrer" }, "Trace")),
    );
    const mostPages = this.#fields.keep === "never" ? Infinity : FEW_PAGES;
    const onProgress = (done, total) => this.#show(`Reading… ${done} of ${total}`, true, done / total);
    return result.receive(response, mostPages, onProgress);
  }

  #showDone(result) {
    const { pages, isFinished, hasUnsavedCorrections } = result;
    if (!isFinished || (result !== this.#result && !this.#progress.hidden)) return;
    if (this.#earlier && result === this.#result) {
      this.#earlier.close();
      this.#earlier = null;
      this.#body.replaceChildren(this.#place);
    }
    const failed = pages.filter((page) => page.status === "failed").length;
    const unsaved = hasUnsavedCorrections ? " · your corrections are only in this tab until you download" : "";
    this.#show(`${count(pages.length - failed, "page")} read${failed ? `, ${failed} failed` : ""}${unsaved}`, false);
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
    passwordsOf(job.id, this.#password);
    this.#show(`Kept as a job of ${count(job.pages_total, "page")}. You may close this tab.`, false);
    this.#links.replaceChildren(html("a", { href: `#jobs/${job.id}`, class: "button primary" }, "Open the job"));
    if (this.#isAlone && location.hash === "#read") location.hash = `jobs/${job.id}`;
  }

  #fail(error) {
    const { pages, total } = this.#result;
    if (pages.length && pages.length === total) return this.#result.finish({}); // Only the closing line was lost.
    const retry = (password) => {
      this.#password = password ?? this.#password;
      this.#send();
    };
    const isBusy = error.retrySeconds > 0 && error.code !== "disk_full";
    const mayBeAJob = isBusy && !pages.length && this.#files.length === 1 && !isLong(this.#files, this.#fields);
    const asJob = mayBeAJob && button("Send as a job", () => this.start({ ...this.#fields, keep: "always" }));
    this.#problem.replaceChildren(problem(error, retry, asJob));
    if (isBusy) this.#timer = setTimeout(retry, error.retrySeconds * 1000);
    const notRead = this.#earlier ? "Not read again. This is the earlier result." : "Not read";
    const stopped = `Stopped after ${pages.length} of ${count(total ?? 0, "page")}. Save these, or try again for the rest.`;
    this.#show(
      pages.length && !this.#earlier
        ? stopped
        : isBusy
          ? `The server is busy. Trying again in ${error.retrySeconds} s.`
          : notRead,
      false,
    );
    if (pages.length) this.#result.allowDownloads();
  }

  #show(state, isBusy, share) {
    setText(this.#state, state);
    this.#progress.hidden = !isBusy;
    if (share == null) this.#progress.removeAttribute("value");
    else this.#progress.value = share;
  }

  #stop() {
    this.#abort.abort();
    clearTimeout(this.#timer);
  }

  #remove() {
    if (!(this.#earlier ?? this.#result).mayLoseCorrections()) return;
    this.#stop();
    this.#earlier?.close();
    this.#result.close();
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
