"""What the command line advises for a doubtful page. A doubt's own message says only what is wrong."""

from ocrmill.ocr import Page
from ocrmill.ocr.languages import SCRIPTS
from ocrmill.ocr.networks.catalogue import how_to_install

_BY_ENGINE = {
    "embedded": "Scan more finely, or use --engine vllm or auto.",
    "vllm": "Try --engine auto or embedded, or another --model.",
    "text_layer": "Use --text-layer never, or --engine vllm or auto.",
}


def remedies_for(page: Page) -> list[str]:
    if not page.doubts:
        return []
    if lacking := [script for script, names in page.recognisers.items() if not names and script in SCRIPTS]:
        return [f"For {script}: {how_to_install(script)}" for script in lacking]
    # Ukrainian that is read as Russian looks like a poor scan.
    other_language = [
        f"If {names[0]} is not for the page's language, install Tesseract's model for that."
        for names in page.recognisers.values()
        if names
    ]
    return [*other_language, _BY_ENGINE[page.engine]]
