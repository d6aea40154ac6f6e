// The live view of the batcher, drawn from /stats.
import { drawCharts } from "./charts.js";
import { byId, duration, html, setText } from "./dom.js";
import { showLasting } from "./problem.js";
import { bars, showRequests } from "./requests.js";
import { ask, Failure } from "./server.js";

const OPTION_WORDS = {
  "skip_text_detection=false": "whole pages",
  "skip_text_detection=true": "one region",
  "recognize_math=false": "no math",
  "recognize_math=true": "math",
  "with_bboxes=false": "no boxes",
  "with_bboxes=true": "boxes",
};

let freshAt;

export async function refreshBatcher() {
  let failure;
  try {
    const [stats, { requests }] = await Promise.all([ask("stats?batches=600"), ask("stats/requests")]);
    freshAt = new Date();
    byId("live").hidden = false;
    setText(byId("bottleneck"), stats.bottleneck);
    showFigures(stats);
    drawCharts(stats);
    byId("sizes").replaceChildren(
      bars(
        Object.entries(stats.batch_sizes).map(([size, batches]) => [
          `Size ${size}`,
          batches,
          batches.toLocaleString("en"),
        ]),
      ),
    );
    showOptionSets(stats.by_options);
    showRequests(requests);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    failure = new Failure(
      error.code,
      freshAt ? `Stale: these figures are from ${freshAt.toLocaleTimeString()}. ${error.message}` : error.message,
    );
    byId("live").hidden = !freshAt;
  }
  showLasting(byId("stale"), failure, refreshBatcher);
  byId("live").classList.toggle("stale", Boolean(failure));
}

function showFigures(stats) {
  const { recent } = stats;
  const latency = ({ pages, latency_ms }) => (pages ? duration(latency_ms.p95) : "–");
  const figures = {
    "Pages per second": stats.pages_per_second,
    "In flight": stats.in_flight,
    Waiting: stats.waiting,
    "Pages left in jobs": stats.backlog_job_pages.toLocaleString("en"),
    "Backlog's time": stats.backlog_seconds ? duration(stats.backlog_seconds * 1000) : "–",
    "Uploads, p95": latency(recent.uploads),
    "Jobs, p95": latency(recent.jobs),
    "Mean batch size": stats.avg_batch_size,
  };
  const tile = ([name, value]) => html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, String(value)));
  byId("figures").replaceChildren(...Object.entries(figures).map(tile));
}

function showOptionSets(sets) {
  const row = (tag, ...cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, String(cell))));
  const rows = Object.entries(sets).map(([name, set]) =>
    row(
      "td",
      name
        .split(",")
        .map((part) => OPTION_WORDS[part] ?? part)
        .join(", "),
      set.total_pages,
      set.avg_batch_size,
      duration(set.queue_ms.p95),
      duration(set.process_ms.p95),
    ),
  );
  const table = html(
    "table",
    { class: "plain" },
    row("th", "Options", "Pages", "Mean batch", "Queue, p95", "Engine, p95"),
    ...rows,
  );
  byId("option-sets").replaceChildren(rows.length ? table : html("p", { class: "soft" }, "None yet."));
}
