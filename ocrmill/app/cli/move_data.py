"""`ocrmill move-data`: brings a single server's jobs and stored files into the store that replicas share."""

from contextlib import closing

from ocrmill.app.settings import Settings
from ocrmill.app.store.data_folder import DataFolder
from ocrmill.app.store.opening import is_shared
from ocrmill.app.store.storage import data_dir_of
from ocrmill.app.teams import Teams
from ocrmill.ocr import OcrmillError


async def move_data_command(settings: Settings) -> int:
    path = data_dir_of(settings)
    if not is_shared(settings):
        raise OcrmillError("bad_settings", "Say where the data goes, with --database-url and --files-url.")
    if not (path / "store.sqlite").exists():
        raise OcrmillError("bad_settings", f"{path} is no server's data folder. Name one with --data-dir.")
    from ocrmill.app.store.moving import Move  # These need the extras.
    from ocrmill.app.store.shared import connect

    with closing(DataFolder(settings, Teams())) as folder:
        async with connect(settings) as (store, bucket):
            move = Move(folder, store, bucket)
            await move.run()
    counts = move.counts
    print(f"Moved {counts['jobs']} job(s) with {counts['pages']} page(s), and {counts['uploads']} stored file(s).")
    if counts["there already"]:
        print(f"{counts['there already']} had been moved before.")
    print(f"{path} still has them all. Delete it once the replicas serve them.")
    return 0
