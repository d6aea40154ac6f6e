// Calls to the server. Whatever goes wrong becomes a Failure, whose message can be shown.
import { byId } from "./dom.js";

const ANSWER_MS = 4000; // A server that takes longer over a small question is taken to hang.
const SAVE_MS = 15_000;

export class Failure extends Error {
  constructor(code, message, retrySeconds = 0) {
    super(message);
    Object.assign(this, { code, retrySeconds });
  }
}

export const unreachable = () => new Failure("unreachable", "The server cannot be reached, or the connection broke.");

export function passwordHeader(...passwords) {
  const given = [...new Set(passwords.filter(Boolean))];
  return given.length ? { "X-PDF-Password": given.map(encodeURIComponent).join(",") } : {};
}

// Passwords last only as long as this tab, since the server keeps none.
const passwordsByJob = new Map();

// Gives all that were given for a job, the latest first, after remembering one more.
export function passwordsOf(id, given) {
  if (given) passwordsByJob.set(id, [given, ...(passwordsByJob.get(id) ?? []).filter((other) => other !== given)]);
  return passwordsByJob.get(id) ?? [];
}

// The server's clock less ours, in seconds, since its times are compared with the present.
export let clockOffset = 0;

function keyHeader() {
  const key = byId("key").value.trim();
  if (/[^\x21-\x7e]/.test(key))
    throw new Failure("unauthorized", "An API key has only ASCII characters, and no spaces.");
  return key ? { Authorization: `Bearer ${key}` } : {};
}

function refusal(status, reply, retryAfter) {
  if (status === 401)
    return new Failure(
      "unauthorized",
      byId("key").value.trim() ? "This API key is wrong." : "This server needs an API key.",
    );
  return new Failure(
    reply?.error?.code ?? "unreachable",
    reply?.error?.message ?? `The server answered ${status}.`,
    Number(retryAfter),
  );
}

function broken(error) {
  if (error.name === "AbortError") throw error;
  throw error.name === "TimeoutError" ? new Failure("unreachable", "The server does not answer.") : unreachable();
}

// A browser gives the same error for a file that it cannot read as for a server that it cannot reach.
async function checkFiles(body) {
  for (const file of [...(body?.values() ?? [])].filter((value) => value instanceof File)) {
    await file
      .slice(0, 1)
      .arrayBuffer()
      .catch(() => {
        throw new Failure(
          "file_gone",
          `${file.name} was moved, changed or deleted after you chose it. Choose it again.`,
        );
      });
  }
}

export async function call(path, options = {}) {
  const response = await fetch(path, {
    cache: "no-store",
    ...options,
    headers: { ...options.headers, ...keyHeader() },
  }).catch(async (error) => {
    if (error.name === "TypeError") await checkFiles(options.body);
    broken(error);
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null), response.headers.get("Retry-After"));
}

export const callForJson = async (path, options) => (await call(path, options)).json().catch(broken);

export const saveEdit = (path, method, fields) =>
  callForJson(path, { method, body: form(fields), signal: AbortSignal.timeout(SAVE_MS) });

export async function ask(path) {
  const response = await call(path, { signal: AbortSignal.timeout(ANSWER_MS) });
  const offset = (Date.parse(response.headers.get("Date")) - Date.now()) / 1000;
  clockOffset = Math.abs(offset) > 3 ? offset : 0; // The header has only whole seconds.
  return response.json().catch(broken);
}

let settings;
export async function serverSettings() {
  return (settings ??= await ask("stats"));
}

// Only XMLHttpRequest tells how far an upload has come.
export function post(path, body, headers, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    request.open("POST", path);
    for (const header of Object.entries({ ...headers, ...keyHeader() })) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded, total);
    request.onerror = () => checkFiles(body).then(() => reject(unreachable()), reject);
    request.onabort = () => reject(signal.reason);
    request.onload = () =>
      request.status < 300
        ? resolve(request.response)
        : reject(refusal(request.status, request.response, request.getResponseHeader("Retry-After")));
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

// A list gives its field several times.
export function form(fields) {
  const data = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) data.append(name, value);
  }
  return data;
}

async function* chunksOf(body) {
  const reader = body.getReader();
  try {
    for (let part; !(part = await reader.read().catch(broken)).done;) yield part.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

// Yields the lines that came together as one list, so that thousands of them cost few redrawings.
export async function* jsonLines(response) {
  let pending = "";
  for await (const text of chunksOf(response.body.pipeThrough(new TextDecoderStream()))) {
    const lines = (pending + text).split("\n");
    pending = lines.pop();
    if (lines.length) yield lines.map((line) => JSON.parse(line));
  }
}

export async function blobOf(response, onProgress = () => {}) {
  const [parts, total] = [[], Number(response.headers.get("Content-Length"))];
  let loaded = 0;
  for await (const part of chunksOf(response.body)) {
    parts.push(part);
    onProgress((loaded += part.length), total);
  }
  return new Blob(parts, { type: response.headers.get("Content-Type") });
}

export async function traceLink(traceId) {
  const jaeger = traceId && (await serverSettings().catch(() => null))?.jaeger_url;
  return jaeger && `${jaeger.replace(/\/$/, "")}/trace/${traceId}`;
}
