"""Page results made by hand, and what the formats make of them."""

import io

from ocrmill.ocr import Page, Source
from ocrmill.ocr.formats.export import Export, write
from ocrmill.ocr.formats.names import BINARY, FormatOptions


def page_of(*blocks, **fields):
    page = Page(**{"number": 1, "status": "ok", "engine": "vllm", "width": 800, "height": 400} | fields)
    page.set_blocks(list(blocks))
    return page


def exported_with_warnings(format, *pages, path=None, source=None, name="scan.png", **options):
    export = Export(pages, name, "id", source or Source(path), options=FormatOptions(**options))
    warnings = write(export, format, out := io.BytesIO())
    return out.getvalue() if format in BINARY else out.getvalue().decode(), [warning.code for warning in warnings]


def exported(*arguments, **options):
    return exported_with_warnings(*arguments, **options)[0]
