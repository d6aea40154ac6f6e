"""Draws photographs and charts. The element of the class `picture` is what layout finds in pixels."""

from scripts.synthetic.documents.theme import region
from scripts.synthetic.documents.words import Author


def _picture(shapes: str, style: str) -> str:
    drawing = f"<svg viewBox='0 0 100 100' preserveAspectRatio=none width=100% height=100%>{shapes}</svg>"
    return f"<div class=picture style='{style}'>{drawing}</div>"


def photograph(write: Author, height: float) -> str:
    blots = "".join(
        f"<circle cx={write.randrange(100)} cy={write.randrange(100)} r={write.randint(3, 18)} "
        f"fill='#{write.randrange(4096):03x}' />"
        for _ in range(40)
    )
    shapes = f"<rect width=100 height=100 fill='#678' />{blots}"
    return region("figure", _picture(shapes, f"height: {height}em"), "break-inside: avoid")


def logo(write: Author) -> str:
    """Gives words that belong to a picture."""
    names = [write.name(1, 2, write.one_of("upper|title")) for _ in range(write.randint(1, 3))]
    lines = "".join(f"<div style='font-size: {write.uniform(0.7, 2.4)}em'>{name}</div>" for name in names)
    return region("figure", lines, f"line-height: 1; white-space: nowrap; font-weight: {write.among(400, 700)}")


def diagram(write: Author, height: float) -> str:
    """Scatters labels around a drawing, as a pie chart, a map or a flow chart has them."""
    places = write.sample([(x, y) for x in (0, 25, 50, 75) for y in range(0, 90, 22)], write.randint(3, 12))
    share, frame = write.among(0, 0, 0.9), write.among("", "", "border: 0.6pt solid; padding: 0.3em")
    labels = "".join(
        f"<div style='position: absolute; left: {x + write.uniform(0, 4)}%; top: {y + write.uniform(0, 8)}%; "
        f"max-width: 22%; {frame}'>{write.name(1, 3)}{f'<br>{write.percent()}' * write.maybe(share)}</div>"
        for x, y in places
    )
    inset = write.uniform(0, 25)
    ring = "<circle cx=50 cy=50 r=48 fill=#bcd stroke=black stroke-width=0.6 />"
    ring += "<path d='M2 50H98M20 20 80 80' stroke=black />"
    inner = _picture(ring, f"position: absolute; inset: {inset / 2}% {inset}%") + labels
    style = f"position: relative; height: {height + 9}em; font-size: {write.uniform(0.6, 1)}em; line-height: 1.1"
    return region("figure", inner, f"{style}; break-inside: avoid; text-align: center")


def chart(write: Author, height: float) -> str:
    def spread(texts: list[str], style: str) -> str:
        return f"<div style='display: flex; {style}'>{''.join(f'<div>{text}</div>' for text in texts)}</div>"

    count, step, unit = write.randint(3, 9), write.among(1, 2, 5, 10, 0.5, 200), write.one_of("|||%")
    scale = [f"{step * index:g}{unit}" for index in range(write.randint(3, 9))]
    first = write.randint(1990, 2020)
    names = write.among([str(first + index) for index in range(count)], [write.name(1, 2) for _ in range(count)])
    down, across = (names, scale) if write.maybe(0.25) else (scale[::-1], names)
    heights = [write.randint(10, 85) for _ in range(count)]
    bars = "".join(
        f"<rect x={100 * (index + 0.2) / count} y={100 - size} width={60 / count} height={size} fill='#47a' />"
        for index, size in enumerate(heights)
    )
    points = " ".join(f"{index * 4},{write.randint(10, 90)}" for index in range(26))
    shapes = write.among(bars, f"<polyline points='{points}' fill=none stroke=black stroke-width=0.6 />")
    values = "".join(
        f"<div style='position: absolute; left: {100 * (index + 0.25) / count}%; bottom: {size * part}%'>"
        f"{write.randint(1, 99)}{unit}</div>"
        for part in write.among([], [], [1], [1], [0.1, 0.9], [0, 0.5, 1])
        for index, size in enumerate(heights)
    )
    frame = f"height: {height * 1.3}em; border-left: 0.6pt solid; border-bottom: 0.6pt solid"
    inner = spread(down, "flex-direction: column; justify-content: space-between; text-align: right")
    inner += f"<div style='position: relative'>{_picture(shapes, frame)}{values}</div><div></div>"
    inner += spread(across, "justify-content: space-around; text-align: center; gap: 0.6em")
    plot = f"<div style='display: grid; grid-template-columns: auto 1fr; gap: 0.4em'>{inner}</div>"
    plot += f"<div style='text-align: center; margin-top: 0.4em'>{write.name()}</div>" * write.maybe(0.3)
    legend = [write.name(1, 4) for _ in range(write.among(0, 0, 1, 2, 3, 4, 8))]
    in_rows = f"display: grid; grid-template-columns: repeat({write.randint(1, 4)}, auto);" * write.maybe(0.5)
    keys = spread(legend, f"{in_rows} justify-content: center; gap: 0.2em 2em; margin: {write.uniform(0, 2)}em 0")
    listed = spread(legend, "flex-direction: column; justify-content: space-evenly; max-width: 35%")
    beside = f"<div style='display: flex; gap: 1.5em'><div style='flex: 1'>{plot}</div>{listed}</div>"
    look = f"text-align: center; margin-bottom: 0.5em; font-weight: {write.among(400, 700)};"
    look += f"font-size: {write.uniform(1, 1.4)}em"
    title = f"<div style='{look}'>{write.name(2, 8)}</div>" * write.maybe(0.25)
    style = f"font-size: {write.uniform(0.6, 1)}em; line-height: 1.1; break-inside: avoid; text-align: left"
    return region("figure", title + write.among(plot + keys, plot + keys, keys + plot, beside), style)
