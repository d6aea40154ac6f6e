// The options of a read, as a form and as the fields of a request.
import { html, withHelp } from "./dom.js";

const OPTIONS = [
  { name: "pages", label: "Pages", hint: "all" },
  { name: "lang", label: "Languages", hint: "such as ru,en" },
  { name: "separator", label: "Separator", hint: "such as PATCHT" },
  {
    name: "recognize_math",
    label: "Math",
    choices: { "": "engine's choice", true: "as LaTeX", false: "as plain text" },
  },
  {
    name: "verify",
    label: "Check a model",
    choices: { "": "server's choice", off: "off", ink: "against the ink", full: "in full" },
  },
  {
    name: "text_layer",
    label: "A PDF's own text",
    choices: { "": "server's choice", auto: "use it", never: "ignore it" },
  },
  { name: "keep", label: "As a job", choices: { "": "if it is long", always: "always", never: "never" } },
  { name: "with_bboxes", label: "Boxes", usual: true },
  { name: "skip_text_detection", label: "One line or region", usual: false },
];

const HELP = {
  pages: "Such as 1,3-5. It applies once.",
  lang: "Leave it empty, and each page tells.",
  separator: "The barcode of sheets that part a stack.",
  recognize_math: "LaTeX needs a model on a GPU.",
  verify: "How a GPU model's answer is checked.",
  text_layer: "Ignore it if it comes out as nonsense.",
  keep: "The server keeps a job if you close this tab.",
  with_bboxes: "Needed for crops and searchable PDFs.",
  skip_text_detection: "For a picture that is cut to its text.",
};

export const optionControls = (fields = {}) =>
  OPTIONS.map((option) => withHelp(labelled(option, fields), HELP[option.name]));

function labelled({ name, label, hint, choices, usual }, fields) {
  if (usual != null)
    return html("label", {}, html("input", { name, type: "checkbox", checked: fields[name] ?? usual }), ` ${label}`);
  const value = String(fields[name] ?? "");
  const control = choices
    ? html(
        "select",
        { name },
        ...Object.entries(choices).map(([choice, text]) =>
          html("option", { value: choice, selected: choice === value }, text),
        ),
      )
    : html("input", { name, value, placeholder: hint, size: Math.max(6, hint.length - 2) });
  return html("label", {}, `${label} `, control);
}

export const chosenOptions = ({ elements }) =>
  Object.fromEntries(
    OPTIONS.map(({ name, usual }) => [name, usual == null ? elements[name].value.trim() : elements[name].checked]),
  );

// Names what is not as usual, so that no option applies unseen.
export function describeOptions(fields) {
  const unusual = OPTIONS.filter(({ name, usual = "" }) => name !== "keep" && (fields[name] ?? usual) !== usual);
  return unusual.map(
    ({ name, label, choices, usual }) =>
      `${label}: ${usual == null ? (choices?.[fields[name]] ?? fields[name]) : usual ? "no" : "yes"}`,
  );
}

export function readAgainForm(fields, read) {
  const onsubmit = (event) => {
    event.preventDefault();
    read(chosenOptions(event.target));
  };
  const form = html(
    "form",
    { class: "options", onsubmit },
    ...optionControls(fields),
    html("button", { class: "primary" }, "Read again"),
  );
  return html("details", { class: "again" }, html("summary", {}, "Read with other options"), form);
}
