// A job's state and actions, as a row of the list or the head of its own view.
import { button, count, duration, html, moment, note, setText } from "./dom.js";
import { downloadBar } from "./download.js";
import { attempt } from "./problem.js";
import { call, callForJson, clockOffset, Failure, passwordHeader, passwordsOf } from "./server.js";

export class JobSummary {
  #job;
  #title = html("a");
  #state = html("span", { class: "soft" });
  #progress = html("progress", { "aria-label": "Pages done" });
  #counts = html("span", { class: "warning" });
  #times = html("small", { class: "wide" });
  #problem = html("div", { class: "wide" });
  #retry;

  // `onChange` is told of a retry or a deletion.
  constructor(job, onChange, hasBoxes = true) {
    const path = `jobs/${job.id}`;
    const fetch = async (fields, signal, password) => {
      await this.beforeDownload?.();
      return call(`${path}/result?${new URLSearchParams(fields)}`, {
        signal,
        headers: passwordHeader(...passwordsOf(job.id, password)),
      });
    };
    this.retry = async (password) => {
      this.update(await callForJson(`${path}/retry`, { method: "POST", headers: passwordHeader(password) }));
      passwordsOf(job.id, password);
      onChange("retried");
    };
    // The server reads what it can, and passes over a locked file without a word.
    const retryAll = async (password) => {
      await this.retry(password);
      const locked = (await callForJson(`${path}/files`)).files.filter((file) => file.is_locked);
      if (locked.length) throw Object.assign(new Failure("password_required", ""), { file: locked[0].name });
      this.#problem.append(note("The failed pages are read again. One that is damaged will fail again, and says so."));
    };
    const remove = async () => {
      await call(path, { method: "DELETE" });
      onChange("deleted");
    };
    this.downloads = downloadBar({ fetch, hasBoxes, mayCopy: job.files === 1 });
    this.#retry = button("Retry failed pages", () => attempt(this.#problem, retryAll));
    this.#title.href = `#${path}`;
    this.#title.append(job.name + (job.files > 1 ? ` and ${count(job.files - 1, "more file")}` : ""));
    this.actions = html(
      "div",
      { class: "row end" },
      this.#retry,
      button("Delete", () => this.#mayDelete() && attempt(this.#problem, remove)),
    );
    this.element = html(
      "header",
      { class: "row" },
      html("h2", {}, this.#title),
      this.#state,
      this.#progress,
      this.#counts,
      this.actions,
      this.#times,
      this.#problem,
    );
    this.update(job);
  }

  update(job) {
    this.#job = job;
    const isDone = job.status === "done";
    const left = job.expected_finish_at && Math.max(1, job.expected_finish_at - Date.now() / 1000 - clockOffset);
    const outlook = job.held
      ? `held: ${job.held.message}`
      : left
        ? `about ${duration(Math.round(left) * 1000).replace(".0", "")} left`
        : job.status;
    setText(
      this.#state,
      isDone
        ? `${count(job.pages_total, "page")}, done`
        : `${job.pages_done.toLocaleString("en")} of ${count(job.pages_total, "page")}, ${outlook}`,
    );
    setText(
      this.#counts,
      [job.doubts_left && count(job.doubts_left, "doubt"), job.pages_failed && `${job.pages_failed} failed`]
        .filter(Boolean)
        .join(", "),
    );
    const times = [
      `Job ${job.id}`,
      `handed in ${moment(job.created_at)}`,
      job.pages_corrected && `${count(job.pages_corrected, "page")} corrected`,
      job.pages_checked && `${count(job.pages_checked, "page")} checked`,
      job.expires_at &&
        `kept until ${moment(job.expires_at)}${job.pages_corrected ? ", when the corrections go too" : ""}`,
      job.webhook && `webhook ${job.webhook.status}`,
    ];
    setText(this.#times, times.filter(Boolean).join(" · "));
    Object.assign(this.#progress, { hidden: isDone, max: job.pages_total, value: job.pages_done });
    this.#retry.hidden = !job.pages_failed;
    this.downloads.enable(isDone);
  }

  #mayDelete() {
    const { name, files, pages_corrected, pages_checked } = this.#job;
    const what =
      files > 1 ? `all ${files.toLocaleString("en")} files of this job (“${name}” and ${files - 1} more)` : `“${name}”`;
    const reviewed = Math.max(pages_corrected, pages_checked) ? " Your corrections and checks go too." : "";
    return confirm(`Delete ${what}, with the text that was read?${reviewed} This cannot be undone.`);
  }
}
