import pytest

from ocrmill.ocr import Options, PageTask, Source
from ocrmill.ocr.pipeline import read_page


@pytest.fixture
def read(saved):
    """The real embedded models, called as a worker calls them."""

    def read_bytes(content, number=1, highres=None, password=None, text_layer=True, threads=1, models=None, **options):
        source = Source(saved(content), highres and saved(highres, "highres"), password)
        return read_page(models, PageTask(source, number, Options(**options), text_layer), threads)

    return read_bytes
