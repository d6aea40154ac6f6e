"""What each tenant has stored, and handing that over to another."""

from collections.abc import Mapping

from ocrmill.app.store.database import Table, in_batches, marks


class TenantTable(Table):
    def stored_bytes(self) -> list[tuple[str, int, int]]:
        """Gives each tenant, the size of its files, and that of its finished jobs' results."""
        rows = self._db.sql(
            """SELECT tenant, sum(files), sum(results) FROM (
                   SELECT tenant, sum(bytes) AS files, sum(result_bytes) AS results FROM jobs GROUP BY tenant
                   UNION ALL SELECT tenant, sum(bytes), 0 FROM uploads GROUP BY tenant
               ) AS sizes GROUP BY tenant"""
        )
        return [(tenant, int(files), int(results)) for tenant, files, results in rows]

    def hand_over(self, heirs: Mapping[str, str]) -> None:
        """Gives the jobs and files of each of these tenants to its heir."""
        for some in in_batches(list(heirs), 2):
            found = (f"SELECT tenant FROM {table} WHERE tenant IN ({marks(some)})" for table in ("jobs", "uploads"))
            for (tenant,) in self._db.sql(" UNION ".join(found), *some, *some):
                self._rename(tenant, heirs[tenant])

    def _rename(self, tenant: str, heir: str) -> None:
        with self._db.transaction():
            self._db.sql(
                "UPDATE jobs SET idempotency_key = NULL "
                "WHERE tenant = ? AND idempotency_key IN (SELECT idempotency_key FROM jobs WHERE tenant = ?)",
                *(tenant, heir),
            )
            for table in ("jobs", "rounds", "tasks", "uploads"):
                self._db.sql(f"UPDATE {table} SET tenant = ? WHERE tenant = ?", heir, tenant)
