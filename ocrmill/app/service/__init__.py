"""Every way in reads its pages through this one service."""

from ocrmill.app.service.feeder import Feeder
from ocrmill.app.service.files import Exporter, FileInspector
from ocrmill.app.service.page_stream import PageStream
from ocrmill.app.service.request import ReadRequest, new_id
from ocrmill.app.service.service import Service
from ocrmill.app.service.spool import spool_pages

__all__ = ["Exporter", "Feeder", "FileInspector", "PageStream", "ReadRequest", "Service", "new_id", "spool_pages"]
