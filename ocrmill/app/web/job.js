// A job's state and actions, as a row of the list or the head of its own view.
import { button, count, duration, html, moment, setText } from "./dom.js";
import { downloadBar } from "./download.js";
import { attempt } from "./problem.js";
import { call, callForJson, clockOffset, jobPasswords, passwordHeader } from "./server.js";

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
      if (password) jobPasswords.set(job.id, password);
      return call(`${path}/result?${new URLSearchParams(fields)}`, {
        signal,
        headers: passwordHeader(jobPasswords.get(job.id)),
      });
    };
    this.retry = async (password) => {
      this.update(await callForJson(`${path}/retry`, { method: "POST", headers: passwordHeader(password) }));
      if (password) jobPasswords.set(job.id, password);
      onChange("retried");
    };
    const remove = async () => {
      await call(path, { method: "DELETE" });
      onChange("deleted");
    };
    this.downloads = downloadBar({ fetch, hasBoxes, mayCopy: job.files === 1 });
    this.#retry = button("Retry failed pages", () => attempt(this.#problem, this.retry));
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
      [
        job.pages_low_confidence && `${job.pages_low_confidence} doubtful`,
        job.unsure_words && count(job.unsure_words, "unsure word"),
        job.pages_failed && `${job.pages_failed} failed`,
      ]
        .filter(Boolean)
        .join(", "),
    );
    const times = [
      `Handed in ${moment(job.created_at)}`,
      job.pages_corrected && `${count(job.pages_corrected, "page")} corrected`,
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
    const { name, pages_corrected } = this.#job;
    const corrections = pages_corrected ? `, and the corrections on ${count(pages_corrected, "page")}` : "";
    return confirm(`Delete the job “${name}” with its files and text${corrections}? This cannot be undone.`);
  }
}
