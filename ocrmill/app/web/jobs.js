// The list of the caller's jobs.
import { byId, html, keepList } from "./dom.js";
import { JobSummary } from "./job.js";
import { showLasting } from "./problem.js";
import { ask } from "./server.js";

const AT_A_TIME = 25;
const rows = new Map();
let [offset, asking, answered] = [0, 0, 0];

function row(job) {
  if (!job.id)
    return {
      element: html(
        "p",
        { class: "verdict" },
        job.search
          ? "No job has that in its id or in a file's name."
          : "There are no jobs. Hand in a long document or a folder under Read, or use POST /jobs.",
      ),
    };
  const summary = new JobSummary(job, refreshJobs);
  summary.actions.prepend(summary.downloads.element);
  return {
    element: html("article", { class: "card document job" }, summary.element),
    update: (now) => summary.update(now),
  };
}

export async function refreshJobs() {
  try {
    const [asked, search] = [++asking, byId("job-search").value.trim()];
    const { jobs } = await ask(`jobs?${new URLSearchParams({ limit: AT_A_TIME + 1, offset, search })}`);
    if (asked < answered) return;
    answered = asked;
    if (!jobs.length && offset) return turn(-1);
    keepList(
      byId("jobs"),
      rows,
      jobs.length ? jobs.slice(0, AT_A_TIME) : [{ search }],
      (job) => job.id ?? Boolean(search),
      row,
    );
    [byId("newer-jobs").hidden, byId("older-jobs").hidden] = [!offset, jobs.length <= AT_A_TIME];
    showLasting(byId("jobs-problem"), null);
    byId("jobs").classList.remove("stale");
  } catch (error) {
    showLasting(byId("jobs-problem"), error, refreshJobs);
    byId("jobs").classList.add("stale");
    if (error.code === "unauthorized") keepList(byId("jobs"), rows, [], (job) => job.id, row);
  }
}

function turn(step) {
  offset += step * AT_A_TIME;
  return refreshJobs();
}

byId("newer-jobs").addEventListener("click", () => turn(-1));
byId("older-jobs").addEventListener("click", () => turn(1));
byId("job-search").addEventListener("input", () => turn(-offset / AT_A_TIME));
