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
        f"<div style='position: absolute; left: {100 * (index + 0.25) / count}%; bottom: {size}%'>{size}</div>"
        for index, size in enumerate(heights * write.maybe(0.4))
    )
    frame = f"height: {height * 1.3}em; border-left: 0.6pt solid; border-bottom: 0.6pt solid"
    inner = spread(down, "flex-direction: column; justify-content: space-between; text-align: right")
    inner += f"<div style='position: relative'>{_picture(shapes, frame)}{values}</div><div></div>"
    inner += spread(across, "justify-content: space-around; text-align: center; gap: 0.6em")
    plot = f"<div style='display: grid; grid-template-columns: auto 1fr; gap: 0.4em'>{inner}</div>"
    legend = [write.name(1, 4) for _ in range(write.among(0, 0, 1, 2, 3, 4))]
    keys = spread(legend, f"justify-content: center; gap: 0.2em 2em; flex-wrap: wrap; margin: {write.random()}em 0")
    style = f"font-size: {write.uniform(0.6, 0.95)}em; line-height: 1.1; break-inside: avoid; text-align: left"
    return region("figure", write.among(plot + keys, plot + keys, keys + plot), style)
