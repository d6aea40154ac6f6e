"""Measures what is stored against --disk-quota-mb and each team's own quota."""

from collections.abc import Callable

from ocrmill.app.store.store import Store
from ocrmill.app.teams import Teams, team_of
from ocrmill.ocr import OcrmillError

_ALL = None  # This stands for all tenants together.


class Quota:
    def __init__(self, store: Store, quota_mb: float, teams: Teams, database_bytes: Callable[[], int]) -> None:
        self.limit_bytes = quota_mb * 2**20
        self.used_bytes = 0
        self.by_tenant: dict[str, int] = {}
        self._store, self._teams, self._database_bytes = store, teams, database_bytes
        self._refused_at: dict[str | None, int] = {}  # So much was in use when an upload last found no room.

    def measure(self) -> None:
        self.used_bytes, self.by_tenant = self._sizes()

    def fits(self, tenant: str, wanted_bytes: int) -> bool:
        scopes = self._scopes(tenant, self.used_bytes, self.by_tenant.get(tenant, 0))
        return all(used + wanted_bytes <= limit for _, used, limit in scopes)

    def check(self, tenant: str, wanted_bytes: int) -> None:
        """Raises unless so much more fits, by the last measurement."""
        self._check(tenant, wanted_bytes, self.used_bytes, self.by_tenant.get(tenant, 0))

    def check_added(self, tenant: str, size: int) -> None:
        """Raises if what the caller's transaction has added does not fit.

        Uploads that arrive together each fit alone, so they lock one row, and are checked in turn.
        """
        self._store.sql("SELECT 1 FROM facts WHERE name = 'id' FOR UPDATE")
        used, by_tenant = self._sizes()
        self._check(tenant, size, used - size, by_tenant[tenant] - size)
        self.used_bytes, self.by_tenant = used, by_tenant
        for scope in (_ALL, tenant):
            self._refused_at.pop(scope, None)

    def full_reason(self, tenant: str) -> OcrmillError | None:
        """Tells why the tenant's uploads find no room, if none is left or the last one found none."""
        for scope, used, limit in self._scopes(tenant, self.used_bytes, self.by_tenant.get(tenant, 0)):
            if used >= min(limit, self._refused_at.get(scope, limit)):
                return _no_room(scope, limit)
        return None

    def _sizes(self) -> tuple[int, dict[str, int]]:
        rows = self._store.tenants.stored_bytes()
        all_results = max(self._database_bytes(), sum(results for _, _, results in rows))
        by_tenant = {tenant: files + results for tenant, files, results in rows}
        return sum(files for _, files, _ in rows) + all_results, by_tenant

    def _scopes(self, tenant: str, used: int, own: int) -> list[tuple[str | None, int, float]]:
        own_limit = self._teams.quota_bytes.get(tenant)
        return [*([(tenant, own, own_limit)] if own_limit else []), (_ALL, used, self.limit_bytes)]

    def _check(self, tenant: str, wanted_bytes: int, used: int, own: int) -> None:
        for scope, in_use, limit in self._scopes(tenant, used, own):
            if wanted_bytes > limit:  # No wait would help.
                message = f"This is larger than all of {_name_of(scope, limit)}. Split it, or have that raised."
                raise OcrmillError("file_too_large", message)
            if in_use + wanted_bytes > limit:
                if 2 * in_use > limit:  # Below that it was a large upload, and the quota is far from full.
                    self._refused_at[scope] = in_use
                raise _no_room(scope, limit)


def _name_of(scope: str | None, limit: float) -> str:
    return f"the {limit / 2**20:g} MB that the team {team_of(scope)} may store" if scope else "--disk-quota-mb"


def _no_room(scope: str | None, limit: float) -> OcrmillError:
    message = f"There is no room for new jobs and files under {_name_of(scope, limit)}."
    return OcrmillError("disk_full", f"{message} Delete finished jobs, or have that raised.", 60)
