// The looks that a slip's marked words can have. Each takes the word's text last.
#set document(date: none)
#set text(top-edge: 0.85em, bottom-edge: -0.25em)
#set par(leading: 0.3em, spacing: 0.7em)

#let blank(said) = text("_" * (said.len() + 4))
#let ruled-blank(said) = box(width: 0.5em * (said.len() + 4), stroke: (bottom: 0.5pt), hide[x])

// Each glyph is an object of its own, as in a browser's PDF. The value stands a little above its underscores.
#let typed(lift, said) = {
  let apart(said) = said.clusters().map(box).join()
  apart("_" * (said.len() + 8))
  place(top + left, dx: 0.5em, dy: -lift, text(0.9em, apart(said)))
}

// The old value stays in the PDF's text, under a patch.
#let patched(old, colour, said) = box(width: 9em, {
  old
  place(top + left, rect(width: 100%, height: 1.1em, outset: 1pt, fill: colour))
  place(top + left, said)
})

// As in LaTeX's listings, each token is spread over columns that are wider than its letters.
#let in-columns(pitch, said) = for token in said.matches(regex("\\w+|\\W")) {
  box(width: pitch * token.text.len(), h(1fr) + token.text.clusters().join(h(1fr)) + h(1fr))
}

#let boxed(side, said) = box(grid(
  columns: (side,) * said.len(), rows: side, align: center + horizon, stroke: 0.6pt, ..said.clusters(),
))

// The 5 by 7 dots of each character: a row to a digit, in base 32.
#let pins = (
  A: "ehhvhhh", B: "uhhuhhu", C: "ehggghe", D: "uhhhhhu", E: "vgguggv", F: "vgguggg", G: "ehgnhhf", H: "hhhvhhh",
  I: "e44444e", J: "72222ic", K: "hikokih", L: "ggggggv", M: "hrllhhh", N: "hhpljhh", O: "ehhhhhe", P: "uhhuggg",
  Q: "ehhhlid", R: "uhhukih", S: "fgge11u", T: "v444444", U: "hhhhhhe", V: "hhhhha4", W: "hhhllla", X: "hha4ahh",
  Y: "hhha444", Z: "v1248gv", "0": "ehjlphe", "1": "4c4444e", "2": "eh1248v", "3": "v2421he", "4": "26aiv22",
  "5": "vgu11he", "6": "68guhhe", "7": "v124888", "8": "ehhehhe", "9": "ehhf12c", ".": "00000cc", ",": "0000c48",
)
#let dotted(grey, radius, said) = for character in said {
  box(width: 0.78em, height: 1.2em, for (y, digit) in pins.at(character).clusters().enumerate() {
    let row = "0123456789abcdefghijklmnopqrstuv".position(digit)
    for x in range(5).filter(x => row.bit-and(16.bit-rshift(x)) > 0) {
      place(dx: x * 0.13em, dy: y * 0.16em, circle(radius: radius, fill: luma(grey)))
    }
  })
}

// A pen's stroke is a list of points, in sides of the box.
#let tick-box(side, strokes, said) = box(width: side, height: side, stroke: 0.06em, baseline: 0.1em, {
  for points in strokes {
    let (start, ..rest) = points.map(((x, y)) => (x * side, y * side))
    place(curve(stroke: 0.09em, curve.move(start), ..rest.map(curve.line)))
  }
})

#let logo(number, side, said) = box(width: side, height: side, (
  grid(columns: 2, gutter: 0.08 * side, ..(square(size: 0.46 * side, fill: luma(60)),) * 4),
  square(size: side, stroke: 0.1 * side, inset: 0pt, align(center + horizon, circle(radius: side / 4, fill: black))),
  square(size: side, fill: black, inset: 0pt, align(center + horizon, text(0.7 * side, white, strong[K]))),
  square(size: side, stroke: 0.07 * side, inset: 0pt, polygon(fill: black, (0%, 100%), (50%, 30%), (100%, 100%))),
).at(number))
