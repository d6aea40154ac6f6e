// The caller's slowest requests, and where the time of one of them went.
import { button, byId, count, duration, html, keepList } from "./dom.js";
import { traceLink } from "./server.js";

const STEPS = {
  upload: "Receiving the upload",
  inspect: "Opening the file",
  unpack: "Unpacking it",
  pages: "Reading its pages",
  export: "Writing the result",
  "wait.queue_place": "Waiting for a place in the queue",
  "wait.disk": "Waiting until pages can be stored",
  "wait.window": "Waiting for batch mates",
  "wait.engine_room": "Waiting behind other pages",
  "wait.worker": "Waiting for a worker",
  "wait.slot": "Waiting for a seat on vLLM",
  "wait.vllm_queue": "Waiting in vLLM's queue",
  text_layer: "Taking the PDF's text",
  render: "Decoding the picture",
  orient: "Finding the way up",
  detect: "Finding the lines",
  recognise: "Recognising them",
  reread: "Reading missed text",
  bars: "Finding redactions",
  turn: "Reading turned text",
  barcodes: "Looking for barcodes",
  marks: "Finding rules and drawings",
  words: "Making words",
  encode: "Encoding the picture",
  vllm_request: "Generating in vLLM",
  parse: "Parsing the answer",
  layout: "Laying out",
  assemble: "Making blocks",
  check: "Checking the result",
  other: "All else",
};

const rows = new Map();

const failureOf = ({ error }) => (error === "cancelled" ? "given up" : `failed: ${error.replaceAll("_", " ")}`);

// Each row has its name, its value, the value in words, and perhaps a kind.
export function bars(entries) {
  const most = Math.max(...entries.map(([, value]) => value));
  const row = ([name, value, text, kind = "good"]) => {
    const bar = html("div", { class: `bar ${kind}` });
    bar.style.width = `${(100 * value) / most}%`;
    return html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      html("td", { class: "track" }, bar),
      html("td", {}, text),
    );
  };
  return entries.length
    ? html("table", { class: "plain bars" }, ...entries.map(row))
    : html("p", { class: "soft" }, "None yet.");
}

export function showRequests(requests) {
  keepList(
    byId("requests"),
    rows,
    requests,
    (request) => `${request.request_id} ${request.started_at}`,
    (request) => {
      const element = button("", () => pick(request, element), { class: "request", "aria-pressed": "false" });
      const failed = request.error ? failureOf(request) : request.pages_failed && `${request.pages_failed} failed`;
      const kind = [request.job_id ? "in a job" : "upload", request.pages && count(request.pages, "page"), failed];
      element.append(
        html("strong", {}, duration(request.total_ms)),
        html("span", {}, request.file),
        html("small", { class: failed ? "failed" : null }, kind.filter(Boolean).join(", ")),
      );
      return { element };
    },
  );
}

async function pick(request, picked) {
  for (const { element } of rows.values()) element.setAttribute("aria-pressed", element === picked);
  const steps = ({ steps_ms }) =>
    bars(
      Object.entries(steps_ms).map(([name, ms]) => [
        STEPS[name] ?? name,
        ms,
        duration(ms),
        name.startsWith("wait.") ? "waiting" : "good",
      ]),
    );
  const [page, links] = [
    request.slowest_page,
    html("p", { class: "row" }, html("small", {}, `Request ${request.request_id}`)),
  ];
  const which = request.pages > 1 ? "Its slowest page" : "Its page";
  byId("request").replaceChildren(
    html("p", {}, html("strong", {}, request.file), ` took ${duration(request.total_ms)}`),
    steps(request),
    ...(request.pages
      ? [html("p", {}, `${which}, number ${page.number}, took ${duration(page.total_ms)}`), steps(page)]
      : []),
    links,
  );
  byId("request").scrollIntoView({ block: "nearest" });
  if (request.job_id) links.append(html("a", { href: `#jobs/${request.job_id}` }, "Open the job"));
  const href = await traceLink(request.trace_id);
  if (href) links.append(html("a", { href, target: "_blank", rel: "noreferrer" }, "Open in Jaeger"));
}
