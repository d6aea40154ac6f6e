// A page's picture, set upright, with boxes over it.
import { button, html, svg } from "./dom.js";
import { attempt } from "./problem.js";

const rectangle = ([left, top, right, bottom], attributes) =>
  svg("rect", { x: left, y: top, width: right - left, height: bottom - top, ...attributes });

const grown = (bbox, margin) => bbox.map((edge, index) => edge + (index < 2 ? -margin : margin));

const MIN_DRAG = 6; // In pixels of the screen. Less is a click.

export class Sheet {
  loaded; // This promise is kept once the picture has come, or has failed to.
  size; // Of the picture of a page that failed.
  #page;
  #turn;
  #url;
  #isClosed;
  #outlines = svg("g", { class: "outlines" });
  #marks = svg("g");
  #frame = html("div", { class: "frame" });

  // `onDrag` gets the box that the pointer was dragged over.
  constructor(page, fetchPicture, onDrag) {
    // A page that failed has no size, and its picture is shown by itself.
    [this.#page, this.#turn] = [page, new DOMMatrix().rotate(-page.rotation)];
    const [picture, problem] = [
      page.width ? this.#picture() : html("img", { alt: `Page ${page.number}` }),
      html("div"),
    ];
    const zoom = button("Zoom", () => this.#toggleZoom(zoom), {
      class: "zoom",
      "aria-pressed": "false",
      hidden: !page.width,
    });
    this.#frame.append(
      page.width
        ? this.#drawing([0, 0, page.width, page.height], `Page ${page.number}`, picture, this.#outlines, this.#marks)
        : picture,
    );
    this.#frame.hidden = !page.width;
    this.element = html("div", { class: "sheet" }, problem, this.#frame, zoom);
    if (page.width) this.#listenForDrags(onDrag);
    this.loaded = attempt(problem, async (password) => {
      const blob = await fetchPicture(password).catch((error) => {
        if (!(page.as_read ?? page).error) throw error; // Otherwise the page's own error says why.
      });
      if (!blob || this.#isClosed) return;
      picture.setAttribute(page.width ? "href" : "src", (this.#url = URL.createObjectURL(blob)));
      this.#frame.hidden = false;
      const image = Object.assign(new Image(), { src: this.#url });
      await image.decode().catch(() => {});
      if (!page.width && image.naturalWidth > 9) this.size = [image.naturalWidth, image.naturalHeight];
    });
  }

  close() {
    this.#isClosed = true;
    URL.revokeObjectURL(this.#url);
  }

  // Draws a box for each part that has a place, and gives each part with its box.
  outline(parts) {
    const boxes = parts.map(({ polygon, bbox }) =>
      polygon ? svg("polygon", { points: polygon.join(" ") }) : bbox && rectangle(bbox),
    );
    this.#outlines.replaceChildren(...boxes.filter(Boolean));
    return parts.map((part, index) => [part, boxes[index]]);
  }

  mark(hits, doubts) {
    const boxes = (places, kind, margin) =>
      places
        .filter(({ bbox }) => bbox)
        .map(({ bbox, isCurrent }) =>
          rectangle(grown(bbox, margin), { class: `${kind}${isCurrent ? " current" : ""}` }),
        );
    // A doubt's outline keeps clear of the writing that is to be checked.
    this.#marks.replaceChildren(...boxes(doubts, "doubt", this.#page.width / 130), ...boxes(hits, "hit", 0));
  }

  reveal() {
    this.#marks.querySelector(".current")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // Gives that part of the picture, to stand beside the text that is typed for it.
  crop(bbox) {
    if (!bbox || !this.#url) return null;
    const margin = Math.min(bbox[2] - bbox[0], bbox[3] - bbox[1], this.#page.width / 30) / 4;
    return this.#drawing(grown(bbox, margin), "This text on the page", this.#picture());
  }

  // Gives a doubt's place with its surroundings, which help to tell its letters, or else the whole page.
  enlarged(bbox) {
    if (!this.#url) return null;
    const { width, height, rotation } = this.#page;
    if (!width) return html("img", { src: this.#url, alt: "The page" });
    if (!bbox) return this.#drawing([0, 0, width, height], "The page", this.#picture());
    const type = Math.min(bbox[rotation % 180 ? 2 : 3] - bbox[rotation % 180 ? 0 : 1], Math.max(width, height) / 40);
    const [along, across] = [2.5 * type, 0.45 * type];
    const [x, y] = rotation % 180 ? [across, along] : [along, across];
    const around = [bbox[0] - x, bbox[1] - y, bbox[2] + x, bbox[3] + y];
    return this.#drawing(
      around,
      "This doubt on the page",
      this.#picture(),
      rectangle(grown(bbox, type / 6), { class: "around" }),
    );
  }

  #listenForDrags(onDrag) {
    const [{ width, height }, drawing] = [this.#page, this.#frame.firstChild];
    const pointOf = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.#outlines.getScreenCTM().inverse());
      return [Math.round(Math.min(Math.max(x, 0), width)), Math.round(Math.min(Math.max(y, 0), height))];
    };
    let start, box, outline;
    drawing.addEventListener("pointerdown", (event) => {
      if (event.pointerType !== "touch" && !event.button) [start, box] = [event, null]; // A finger scrolls.
    });
    drawing.addEventListener("pointermove", (event) => {
      if (!event.buttons) start = null;
      if (
        !start ||
        Math.min(Math.abs(event.clientX - start.clientX), Math.abs(event.clientY - start.clientY)) < MIN_DRAG
      )
        return;
      drawing.setPointerCapture(event.pointerId);
      const [one, other] = [pointOf(start), pointOf(event)];
      box = [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(one[axis], other[axis])));
      outline?.remove();
      this.#marks.append((outline = rectangle(box, { class: "around" })));
    });
    drawing.addEventListener("pointerup", () => {
      if (start && box) onDrag(box);
      start = null;
    });
  }

  #picture() {
    return svg("image", {
      href: this.#url,
      width: this.#page.width,
      height: this.#page.height,
      preserveAspectRatio: "none",
    });
  }

  #drawing([left, top, right, bottom], label, ...children) {
    const [one, other] = [
      [left, top],
      [right, bottom],
    ].map(([x, y]) => this.#turn.transformPoint({ x, y }));
    const viewBox = [
      Math.min(one.x, other.x),
      Math.min(one.y, other.y),
      Math.abs(one.x - other.x),
      Math.abs(one.y - other.y),
    ].join(" ");
    const clip = svg(
      "svg",
      {
        x: left,
        y: top,
        width: right - left,
        height: bottom - top,
        viewBox: [left, top, right - left, bottom - top].join(" "),
      },
      ...children,
    );
    return svg(
      "svg",
      { viewBox, role: "img", "aria-label": label },
      svg("g", { transform: `rotate(${-this.#page.rotation})` }, clip),
    );
  }

  #toggleZoom(zoom) {
    const isZoomed = this.#frame.classList.toggle("zoomed");
    zoom.setAttribute("aria-pressed", isZoomed);
    this.#frame.tabIndex = isZoomed ? 0 : -1; // The keyboard must be able to scroll it.
    this.reveal();
  }
}
