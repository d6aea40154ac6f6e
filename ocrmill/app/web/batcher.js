// The live view of the batcher, drawn from /stats.
import { byId, duration, html, svg } from "./dom.js";
import { call } from "./server.js";

const SPANS_MS = [20_000, 60_000, 240_000]; // the shortest that shows all the batches is used
const [LEFT, TOP, BOTTOM] = [36, 10, 168];

export async function refreshBatcher() {
  const stats = await (await call("stats?batches=600")).json();
  const now = stats.time * 1000; // the server's clock, which the batches are on
  const batches = stats.batches
    .map((batch) => ({ ...batch, start: Date.parse(batch.start), end: Date.parse(batch.end) }))
    .filter((batch) => batch.end > now - SPANS_MS.at(-1))
    .sort((a, b) => a.start - b.start);
  const period = { now, span: SPANS_MS.find((span) => now - (batches[0]?.start ?? now) <= span) ?? SPANS_MS.at(-1) };
  if (byId("bottleneck").textContent !== stats.bottleneck) byId("bottleneck").textContent = stats.bottleneck;
  showFigures(stats);
  drawTimeline(batches, period);
  const depth = (name) => depthPoints([...batches, { ...stats, start: now, end: now }], name);
  drawSeries("depth", period, "polyline", { good: depth("in_flight"), waiting: depth("waiting") });
  drawSeries("latency", period, "circle", {
    good: batches.map((batch) => [batch.end, (batch.oldest_wait_ms + batch.duration_ms) / 1000]),
    waiting: batches.map((batch) => [batch.end, batch.oldest_wait_ms / 1000]),
  });
}

// Depth is known only as each batch leaves. While no batch runs, it is zero.
function depthPoints(batches, name) {
  let busyUntil = Infinity;
  return batches.flatMap((batch, index) => {
    const isBusyNow = index === batches.length - 1 && batch.in_flight; // the last entry is the present
    const idle = batch.start - busyUntil > 500 && !isBusyNow;
    const points = [...(idle ? [[busyUntil, 0], [batch.start, 0]] : []), [batch.start, batch[name]]];
    busyUntil = index ? Math.max(busyUntil, batch.end) : batch.end;
    return points;
  });
}

function showFigures(stats) {
  const { recent } = stats;
  const figures = {
    "Pages per second": stats.pages_per_second,
    "In flight": stats.in_flight,
    Waiting: stats.waiting,
    Backlog: stats.backlog_pages + (stats.backlog_seconds ? `, ${duration(stats.backlog_seconds * 1000)}` : ""),
    "Mean batch size": stats.avg_batch_size,
    [`Uploads, p95 of ${recent.seconds} s`]: recent.uploads.pages ? duration(recent.uploads.latency_ms.p95) : "–",
    [`Jobs, p95 of ${recent.seconds} s`]: recent.jobs.pages ? duration(recent.jobs.latency_ms.p95) : "–",
    Requests: stats.total_requests,
  };
  const tile = ([name, value]) => html("div", { class: "card" }, html("dt", {}, name), html("dd", {}, String(value)));
  byId("figures").replaceChildren(...Object.entries(figures).map(tile));
}

// Clears a chart, draws its time axis, and returns the x of a moment.
function timeAxis(chart, { now, span }) {
  const x = (time) => LEFT + (chart.clientWidth - LEFT - 14) * Math.max(0, 1 - (now - time) / span);
  chart.replaceChildren();
  for (let ago = 0; ago <= span; ago += span / 4) {
    const at = x(now - ago);
    chart.append(svg("line", { x1: at, x2: at, y1: TOP, y2: BOTTOM }));
    chart.append(svg("text", { x: at, y: BOTTOM + 16, "text-anchor": "middle" }, ago ? `−${ago / 1000} s` : "now"));
  }
  return x;
}

function drawTimeline(batches, period) {
  const chart = byId("timeline");
  const x = timeAxis(chart, period);
  const laneEnds = [];
  const lanes = batches.map((batch) => {
    const free = laneEnds.findIndex((end) => end <= batch.start + 10);
    const lane = free < 0 ? laneEnds.length : free;
    laneEnds[lane] = batch.end;
    return lane;
  });
  const height = Math.min(34, (BOTTOM - TOP) / laneEnds.length);
  batches.forEach((batch, index) => {
    const [left, y] = [x(batch.start), TOP + lanes[index] * height];
    const width = Math.max(2, x(batch.end) - left - 1);
    const kind = batch.failures ? "failed" : batch.class === "bulk" ? "bulk" : "good";
    const about = `Batch ${batch.batch_id}: ${batch.size} page(s) in ${duration(batch.duration_ms)}; left on "${batch.reason}"`;
    chart.append(svg("rect", { x: left, y, width, height: height * 0.85, rx: 2, class: kind, "stroke-width": 0 }, svg("title", {}, about)));
    if (width > 10 && height > 14) {
      chart.append(svg("text", { x: left + width / 2, y: y + height * 0.425 + 4, class: "size", "text-anchor": "middle" }, String(batch.size)));
    }
  });
}

function drawSeries(id, period, shape, series) {
  const chart = byId(id);
  const x = timeAxis(chart, period);
  const highest = Math.ceil(Math.max(1, ...Object.values(series).flat().map(([, value]) => value)));
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / highest;
  for (const value of [0, highest]) chart.append(svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, String(value)));
  for (const [kind, points] of Object.entries(series)) {
    const placed = points.map(([time, value]) => [x(time), y(value)]);
    if (shape === "polyline") chart.append(svg(shape, { points: placed.join(" "), class: kind }));
    else chart.append(...placed.map(([cx, cy]) => svg(shape, { cx, cy, r: 2, class: kind })));
  }
}
