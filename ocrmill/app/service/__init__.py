"""Every way in reads its pages through this one service."""

from ocrmill.app.service.feeder import Feeder
from ocrmill.app.service.files import QUICK_BYTES, QUICK_PAGES, Exporter, FileInspector, spool_pages
from ocrmill.app.service.page_stream import PageStream
from ocrmill.app.service.request import ReadRequest, new_id
from ocrmill.app.service.service import Service
