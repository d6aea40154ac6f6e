"""The tables that both databases have."""

from ocrmill.app.store.database import Database
from ocrmill.app.store.jobs import JobTable
from ocrmill.app.store.pages import PageTable
from ocrmill.app.store.passwords import PasswordTable
from ocrmill.app.store.tasks import TaskTable
from ocrmill.app.store.tenants import TenantTable


class Store(Database):
    def __init__(self) -> None:
        super().__init__()
        self.pages, self.jobs, self.tasks = PageTable(self), JobTable(self), TaskTable(self)
        self.passwords, self.tenants = PasswordTable(self), TenantTable(self)
