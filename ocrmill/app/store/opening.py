"""Opens the storage that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from importlib.util import find_spec

from ocrmill.app.settings import Settings
from ocrmill.app.store.data_folder import DataFolder
from ocrmill.app.store.storage import Storage
from ocrmill.app.teams import Teams
from ocrmill.ocr import OcrmillError


@asynccontextmanager
async def open_storage(settings: Settings, teams: Teams) -> AsyncIterator[Storage]:
    if not is_shared(settings):
        with closing(DataFolder(settings, teams)) as folder:
            yield folder
        return
    from ocrmill.app.store.shared import shared_storage  # It needs the extras.

    async with shared_storage(settings, teams) as storage:
        yield storage


def is_shared(settings: Settings) -> bool:
    """Raises if sharing is asked for, and something is missing for it."""
    if not (settings.database_url or settings.files_url):
        return False
    if not (settings.database_url and settings.files_url):
        raise OcrmillError(
            "bad_settings", "Replicas share a database and a bucket. Give --database-url and --files-url."
        )
    if not all(map(find_spec, ("psycopg", "psycopg_pool", "aiobotocore"))):
        raise OcrmillError(
            "bad_settings", "--database-url needs two extras. In the ocrmill folder, run: pip install '.[postgres,s3]'"
        )
    return True
