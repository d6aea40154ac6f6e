// The charts of the Batcher view, over time.
import { byId, count, duration, svg } from "./dom.js";

export const BATCHES = 600;

const SPANS_MS = [20_000, 60_000, 240_000]; // The shortest that shows all the batches is used.
const [LEFT, TOP, BOTTOM] = [36, 10, 168];
const REASONS = {
  full: "it was full",
  window: "its oldest page had waited long enough",
  room: "the engine had no more room",
  cost: "it held a worker's share",
  priority: "it went ahead of a job",
  drain: "the server was stopping",
};

let pointedAt;

export function drawCharts(stats) {
  const now = stats.time * 1000; // The batches are on the server's clock.
  const batches = stats.batches
    .map((batch) => ({ ...batch, start: Date.parse(batch.start), end: Date.parse(batch.end) }))
    .filter((batch) => batch.end > now - SPANS_MS.at(-1))
    .sort((a, b) => a.start - b.start);
  const depths = stats.depths.map((row) => ({ ...row, time: row.time * 1000, until: row.until * 1000 }));
  const busy = depths.find(
    (row, at) => row.most_in_flight + row.most_waiting && (depths[at + 1]?.time ?? now) > now - SPANS_MS.at(-1),
  );
  const first = Math.min(batches[0]?.start ?? now, busy?.time ?? now);
  const period = { now, span: SPANS_MS.find((span) => now - first <= span) ?? SPANS_MS.at(-1) };
  // The server sends only so many batches. What came before them is unknown, and not idle.
  const knownFrom = stats.batches.length >= BATCHES && Date.parse(stats.batches[0].end);
  drawTimeline(batches, { ...period, knownFrom });
  const depth = (name) => depthPoints(depths, name, stats[name], period);
  drawSeries("depth", period, "polyline", { good: depth("in_flight"), waiting: depth("waiting") });
  const latency = (name) =>
    batches
      .filter((batch) => batch.class === name)
      .map((batch) => [batch.end, (batch.oldest_wait_ms + batch.duration_ms) / 1000]);
  drawSeries("latency", { ...period, knownFrom }, "circle", { bulk: latency("bulk"), good: latency("interactive") });
}

const describe = (batch) =>
  `Batch ${batch.batch_id}: ${count(batch.size, "page")} of ${batch.class === "bulk" ? "a job" : "uploads"}, after up to ${duration(batch.oldest_wait_ms)} in the queue, ` +
  `read in ${duration(batch.duration_ms)}. It left because ${REASONS[batch.reason]}.`;

// The tooltip is no part of the chart, which is drawn anew each second.
// It stays with its batch until the pointer moves on.
function onPointer({ target, type, pointerType, offsetX }) {
  const [tooltip, about] = [byId("tooltip"), type === "pointerleave" ? null : target.dataset.about];
  if (type === "pointerleave" ? pointerType === "touch" : !about && type === "pointermove") return;
  [tooltip.hidden, tooltip.textContent, pointedAt] = [!about, about, about && Number(target.dataset.id)];
  tooltip.style.left = `${Math.max(0, Math.min(offsetX - 140, byId("timeline").clientWidth - 280))}px`;
  for (const bar of byId("timeline").querySelectorAll("rect")) bar.classList.toggle("lit", bar === target);
}

for (const type of ["pointermove", "pointerdown", "pointerleave"]) byId("timeline").addEventListener(type, onPointer);

// Gives steps: each row has its peak while it lasts, and then the value that it ended with, until the next.
function depthPoints(rows, name, present, { now, span }) {
  let level = 0;
  const points = [[now - span, 0]];
  for (const row of rows) {
    const peak = row.until < now - span ? row[name] : row[`most_${name}`];
    points.push([row.time, level], [row.time, peak], [row.until, peak], [row.until, (level = row[name])]);
  }
  const firstShown = points.findIndex(([time], at) => at && time >= now - span);
  const shown = firstShown < 0 ? [] : points.slice(firstShown);
  return [[now - span, shown[0]?.[1] ?? level], ...shown, [now, level], [now, present]];
}

// Clears a chart, draws its time axis, and returns the x of a moment.
function timeAxis(chart, { now, span, knownFrom }) {
  const x = (time) => LEFT + (chart.clientWidth - LEFT - 14) * Math.max(0, 1 - (now - time) / span);
  chart.replaceChildren();
  for (let ago = 0; ago <= span; ago += span / 4) {
    const at = x(now - ago);
    chart.append(svg("line", { x1: at, x2: at, y1: TOP, y2: BOTTOM }));
    chart.append(svg("text", { x: at, y: BOTTOM + 16, "text-anchor": "middle" }, ago ? `−${ago / 1000} s` : "now"));
  }
  if (knownFrom > now - span) {
    const width = x(knownFrom) - LEFT;
    chart.append(svg("path", { d: `M${LEFT} ${TOP}h${width}V${BOTTOM}H${LEFT}z`, class: "unknown" }));
    if (width > 90) chart.append(svg("text", { x: LEFT + 8, y: TOP + 18 }, `Before the last ${BATCHES}`));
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
    chart.append(
      svg("rect", {
        x: left,
        y,
        width,
        height: height * 0.85,
        rx: 2,
        class: `${kind}${batch.batch_id === pointedAt ? " lit" : ""}`,
        "data-about": describe(batch),
        "data-id": batch.batch_id,
      }),
    );
    if (width > 10 && height > 14) {
      chart.append(
        svg(
          "text",
          { x: left + width / 2, y: y + height * 0.425 + 4, class: "size", "text-anchor": "middle" },
          String(batch.size),
        ),
      );
    }
  });
}

function drawSeries(id, period, shape, series) {
  const chart = byId(id);
  const x = timeAxis(chart, period);
  const highest = Math.ceil(
    Math.max(
      1,
      ...Object.values(series)
        .flat()
        .map(([, value]) => value),
    ),
  );
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / highest;
  for (const value of [0, highest])
    chart.append(svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, String(value)));
  for (const [kind, points] of Object.entries(series)) {
    const placed = points.map(([time, value]) => [x(time), y(value)]);
    if (shape === "polyline") chart.append(svg(shape, { points: placed.join(" "), class: kind }));
    else chart.append(...placed.map(([cx, cy]) => svg(shape, { cx, cy, r: 2, class: kind })));
  }
}
