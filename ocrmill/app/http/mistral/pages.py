"""Our page results in Mistral's shape. This runs in a worker, for it may crop figures."""

from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from ocrmill.app.http.mistral.schema import OcrRequest, OcrResponse, UsageInfo
from ocrmill.app.http.mistral.word_scores import word_scores
from ocrmill.ocr import WORD, Block, Limits, Page, PageTask, Source, Word, writing_to_disk
from ocrmill.ocr.decode.pdfs import RENDER_DPI
from ocrmill.ocr.formats.markdown import block_markdown, note_text, page_markdown, part_marker
from ocrmill.ocr.formats.markdown_escaping import escaped
from ocrmill.ocr.formats.markdown_tables import html_table, pipe_table
from ocrmill.ocr.formats.pictures import crop_uris
from ocrmill.ocr.structure.document import Structure, structures
from ocrmill.ocr.structure.flow import Note, Part, Passage, flow, without_found_lines
from ocrmill.ocr.structure.hyphens import Spelling

_BLOCK_TYPES = {
    "title": "title",
    "heading": "title",
    "list_item": "list",
    "caption": "caption",
    "page_header": "header",
    "page_footer": "footer",
    "table": "table",
    "formula": "equation",
    "code": "code",
    "figure": "image",
}
_CORNERS = ("top_left_x", "top_left_y", "bottom_right_x", "bottom_right_y")


def write_response(pages: Iterable[Page], asked: OcrRequest, source: Source, limits: Limits, target: Path) -> None:
    """Writes the reply a page at a time, for a long document with its pictures would not fit in memory."""
    translator, page_count = _Translator(asked, source, limits), 0
    with writing_to_disk(), target.open("w", encoding="utf-8") as out:
        out.write('{"pages":[')
        for page_count, page in enumerate(chain.from_iterable(map(translator.pages, structures(pages))), start=1):
            out.write("," * (page_count > 1) + to_json(page).decode())
        usage = UsageInfo(pages_processed=page_count, doc_size_bytes=source.path.stat().st_size)
        rest = OcrResponse(model=asked.model or "ocrmill", pages=[], usage_info=usage)
        out.write("]," + rest.model_dump_json(exclude={"pages"})[1:])


class _Translator:
    """Translates a document's pages in turn, and numbers the figures and tables through all of them."""

    def __init__(self, asked: OcrRequest, source: Source, limits: Limits) -> None:
        self._asked, self._source, self._limits, self._spelling = asked, source, limits, Spelling()
        self._image_count = 0
        self._table_numbers = count()
        self._words: dict[int, list[Word]] = {}  # These are the present page's, by their block's id.

    def pages(self, structure: Structure) -> Iterator[dict[str, Any]]:
        """Translates one part. The apps keep only the Markdown, so that names it."""
        self._spelling = structure.spelling
        for index, page in enumerate(structure):
            yield self._page(page, f"{part_marker(page.part)}\n\n" if page.part and not index else "")

    def _page(self, page: Page, marker: str) -> dict[str, Any]:
        blocks = without_found_lines(page, page.blocks)
        self._words = {id(block): _words(as_read) for block, as_read in zip(blocks, page.blocks, strict=True)}
        asked, page = self._asked, page.model_copy(update={"blocks": blocks})
        names = {id(block): name for block in page.blocks if (name := self._file_name(block))}
        figures = [block for block in page.blocks if id(block) in names and not block.cells]
        tables = [block for block in page.blocks if id(block) in names and block.cells]
        is_extracted = {"page_header": asked.extract_header, "page_footer": asked.extract_footer}

        def link(block: Block) -> str | None:
            name = names.get(id(block))
            if not name:
                return None
            if block.cells:
                return f"[{name}]({name})"
            return f"![{name}]({name})\n{block_markdown(block, self._spelling)}".rstrip()

        body = [block for block in page.blocks if not is_extracted.get(block.label)]
        markdown, scores = marker + page_markdown(body, link, self._spelling), None
        if asked.confidence_scores_granularity:
            in_markdown = [block for block in body if not (block.cells and id(block) in names)]
            scores = self._page_scores(page, in_markdown, markdown)
        if page.status == "low_confidence":  # The apps that call this show or index the Markdown, and nothing else.
            reasons = escaped(" ".join(dict.fromkeys(doubt.cause for doubt in page.doubts)))
            markdown = f"{markdown}\n\n> Page {page.number} may be incomplete or wrong. {reasons}".lstrip()
        elif page.error:
            markdown = f"{markdown}\n\n{note_text(Note(page.number, page.status, page.error))}".lstrip()
        result = {
            "index": page.number - 1,
            "markdown": markdown,
            "dimensions": {"dpi": round(page.dpi or RENDER_DPI), "width": page.width, "height": page.height},
            "images": self._images(page, figures, names),
            "tables": [self._table(block, names[id(block)]) for block in tables],
            "hyperlinks": [],
            "confidence_scores": scores,
        }
        for label, wanted in is_extracted.items():
            text = "\n".join(block_markdown(block, self._spelling) for block in page.blocks if block.label == label)
            result[label.removeprefix("page_")] = text if wanted and text else None
        if asked.include_blocks:
            kept = [block for block in page.blocks if block.text or id(block) in names]
            result["blocks"] = [self._block(block, names.get(id(block))) for block in kept]
        return result

    def _file_name(self, block: Block) -> str | None:
        """Names the next table or figure, if this block is one that the caller wants apart from the Markdown."""
        asked = self._asked
        if block.cells and asked.table_format:
            return f"tbl-{next(self._table_numbers)}.{'html' if asked.table_format == 'html' else 'md'}"
        left, top, right, bottom = block.bbox or (0, 0, 0, 0)
        is_large_enough = min(right - left, bottom - top) >= (asked.image_min_size or 1)
        if block.label == "figure" and is_large_enough and self._image_count != asked.image_limit:
            self._image_count += 1
            return f"img-{self._image_count - 1}.jpeg"
        return None

    def _images(self, page: Page, figures: list[Block], names: dict[int, str]) -> list[dict[str, Any]]:
        images = [{"id": names[id(block)], **_corners(block), "image_base64": None} for block in figures]
        if figures and self._asked.include_image_base64:
            task = PageTask(self._source, page.number, limits=self._limits)
            uris = crop_uris(task, page.width, [block.bbox for block in figures if block.bbox])
            return [image | {"image_base64": uri} for image, uri in zip(images, uris, strict=True)]
        return images

    def _table(self, block: Block, name: str) -> dict[str, Any]:
        format = self._asked.table_format
        content = html_table(block) if format == "html" else pipe_table(block)
        table: dict[str, Any] = {"id": name, "format": format, "content": content}
        if self._asked.confidence_scores_granularity == "word":
            table["word_confidence_scores"] = word_scores(self._words[id(block)], content)
        return table

    def _block(self, block: Block, name: str | None) -> dict[str, Any]:
        kind = "text" if block.label == "figure" and not name else _BLOCK_TYPES.get(block.label, "text")
        result = {"type": kind, "content": block_markdown(block, self._spelling), **_corners(block)}
        if name:
            result[f"{kind}_id"] = name
        if self._asked.confidence_scores_granularity == "block":
            lowest = min(
                (word.confidence for word in self._words[id(block)] if word.confidence is not None), default=None
            )
            result["confidence_scores"] = {
                "average_content_confidence_score": block.confidence,
                "minimum_content_confidence_score": lowest,
            }
        return result

    def _page_scores(self, page: Page, in_markdown: list[Block], markdown: str) -> dict[str, Any]:
        known = [
            word.confidence for block in page.blocks for word in self._words[id(block)] if word.confidence is not None
        ]
        average = page.confidence if page.confidence is not None else float(page.status == "blank")
        scores: dict[str, Any] = {
            "average_page_confidence_score": average,
            "minimum_page_confidence_score": min(known, default=average),
        }
        if self._asked.confidence_scores_granularity == "word":
            passages = [item for item in flow(Part(0, block) for block in in_markdown) if isinstance(item, Passage)]
            words = [word for passage in passages for _, block in passage.parts for word in self._words[id(block)]]
            scores["word_confidence_scores"] = word_scores(words, markdown)
        return scores


def _words(block: Block) -> list[Word]:
    """Lists a block's words. An engine that gives no words lends each of them its block's confidence."""
    return block.words or [Word(text=text, confidence=block.confidence) for text in WORD.findall(block.text)]


def _corners(block: Block) -> dict[str, Any]:
    return dict(zip(_CORNERS, block.bbox or (0, 0, 0, 0), strict=True))
