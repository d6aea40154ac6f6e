"""The results of a container's pages, wherever they are read."""

from ocrmill.ocr import READER_VERSION, Contents, EngineName, Notice, OcrmillError, Page, Source
from ocrmill.ocr.decode.typeset import typeset_page

MEMBER_SKIPPED = "member_skipped"


def needs_no_engine(source: Source, number: int) -> bool:
    part = source.contents and source.contents.find(number)[0]
    return bool(part and (part.is_typeset or part.error))


def known_page(source: Source, number: int, engine: EngineName) -> Page:
    """Gives a page that needs no engine: typeset text, or the place of a member that failed. This may block."""
    try:
        own, own_number = source.locate(number)
        return typeset_page(own.path, own_number).model_copy(update={"reader_version": READER_VERSION})
    except OcrmillError as error:
        return Page.failed(number, engine, error)


def place_in(contents: Contents, page: Page, number: int) -> Page:
    """Gives a member's page its number in the container, its part, and what there is to say of that."""
    part, offset = contents.find(number)
    page.number, page.part, prefix = number, part.name, f"{part.name}: " if part.name else ""
    if page.error:
        page.error = Notice(code=page.error.code, message=prefix + page.error.message)
    for code, message in part.warnings if number == offset + 1 else ():
        page.warn(code, prefix + message)
    for skipped in contents.parts if number == contents.first_page else ():
        if skipped.why_skipped:
            page.warn(MEMBER_SKIPPED, f"{skipped.name} was skipped. {skipped.why_skipped}")
    return page
