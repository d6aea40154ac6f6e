// The live view of the batcher, drawn from /stats.
import { BATCHES, drawCharts } from "./charts.js";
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
    const [stats, { requests }] = await Promise.all([ask(`stats?batches=${BATCHES}`), ask("stats/requests")]);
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
    if (error.code === "unauthorized") freshAt = null; // The figures were for another key.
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
  const refusals = Object.values(recent.refusals).reduce((sum, refused) => sum + refused, 0);
  const hasVllm = "vllm_running" in stats;
  const figures = {
    "Pages per second": stats.pages_per_second,
    "In flight": stats.in_flight,
    Waiting: stats.waiting,
    "Pages left in uploads": (stats.backlog_pages - stats.backlog_job_pages).toLocaleString("en"),
    "Pages left in jobs": stats.backlog_job_pages.toLocaleString("en"),
    "Backlog's time": stats.backlog_seconds ? duration(stats.backlog_seconds * 1000) : "–",
    "Uploads, p95": recent.uploads.requests ? duration(recent.uploads.request_ms.p95) : "–",
    "A job's page, p95": recent.jobs.pages ? duration(recent.jobs.latency_ms.p95) : "–",
    "Refused in the last minute": refusals.toLocaleString("en"),
    "Mean batch size": stats.avg_batch_size,
    ...(hasVllm && { "Running in vLLM": stats.vllm_running, "Queued in vLLM": stats.vllm_waiting }),
    ...("vllm_kv_cache_usage" in stats && { "vLLM's cache in use": `${Math.round(stats.vllm_kv_cache_usage * 100)}%` }),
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
