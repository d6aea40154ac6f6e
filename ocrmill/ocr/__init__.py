"""Files to pages, pages to text, text to output formats. These names are the vocabulary that all stages share."""

from ocrmill.ocr.errors import (
    EngineBusy,
    EngineUnavailable,
    OcrmillError,
    cannot_open,
    disk_full,
    shutting_down,
    too_large,
    writing_to_disk,
)
from ocrmill.ocr.results import (
    INCOMPLETE,
    SCHEMA_VERSION,
    Block,
    Box,
    Cell,
    Document,
    EngineName,
    Label,
    Line,
    Notice,
    Page,
    Polygon,
    Timing,
    Word,
    cell_grid,
    document_status,
    joined_reasons,
    mean_confidence,
    table_text,
    without_places,
)
from ocrmill.ocr.tasks import InspectedFile, Limits, Options, PageTask, Source, Verify, parse_page_ranges, select_pages
from ocrmill.ocr.typography import (
    BULLET,
    CJK_RANGES,
    LIST_MARKER,
    ORDINAL_ENDINGS,
    PAGE_NUMBER,
    TICKED,
    UNTICKED,
    is_cjk,
    lowered,
    raised,
)
