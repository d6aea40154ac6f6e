"""The tables together."""

from pathlib import Path

from ocrmill.app.store.database import Database
from ocrmill.app.store.jobs import JobTable
from ocrmill.app.store.outputs import OutputTable
from ocrmill.app.store.pages import PageTable


class Store(Database):
    def __init__(self, folder: Path, is_exclusive: bool = False) -> None:
        super().__init__(folder, is_exclusive)
        self.pages, self.jobs, self.outputs = PageTable(self), JobTable(self), OutputTable(self)
