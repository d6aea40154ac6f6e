// The list of the caller's jobs.
import { byId, html, keepList } from "./dom.js";
import { JobSummary } from "./job.js";
import { showLasting } from "./problem.js";
import { ask } from "./server.js";

const AT_A_TIME = 25;
const rows = new Map();
let offset = 0;

function row(job) {
  if (!job.id)
    return {
      element: html(
        "p",
        { class: "verdict" },
        "There are no jobs. Hand in a long document or a folder under Read, or use POST /jobs.",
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
    const asked = offset;
    const { jobs } = await ask(`jobs?limit=${AT_A_TIME + 1}&offset=${offset}`);
    if (asked !== offset) return;
    if (!jobs.length && offset) return turn(-1);
    keepList(byId("jobs"), rows, jobs.length ? jobs.slice(0, AT_A_TIME) : [{}], (job) => job.id, row);
    [byId("newer-jobs").hidden, byId("older-jobs").hidden] = [!offset, jobs.length <= AT_A_TIME];
    showLasting(byId("jobs-problem"), null);
    byId("jobs").classList.remove("stale");
  } catch (error) {
    showLasting(byId("jobs-problem"), error, refreshJobs);
    byId("jobs").classList.add("stale");
  }
}

function turn(step) {
  offset += step * AT_A_TIME;
  return refreshJobs();
}

byId("newer-jobs").addEventListener("click", () => turn(-1));
byId("older-jobs").addEventListener("click", () => turn(1));
