"""The server's state with that of its storage, as /readyz, /stats and /metrics give it."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ocrmill.app.service import Service, status
from ocrmill.app.store import Storage
from ocrmill.app.teams import team_of
from ocrmill.ocr import OcrmillError

_FOLDERS = re.compile(r"(?<!\S)[~.]*/\S*/")


class Overview(Collector):
    def __init__(self, service: Service, storage: Storage) -> None:
        self._service, self._storage, self._quota = service, storage, storage.quota

    def job_trouble(self, tenant: str) -> OcrmillError | None:
        """Tells why the tenant's jobs are held or refused, though uploads may be read."""
        return self._service.hold_reason or self._quota.full_reason(tenant)

    def stats(self, tenant: str) -> dict[str, Any]:
        """Gives /stats. A team's has its own counts, and no paths, settings or other teams."""
        service, settings = self._service, self._service.settings
        state = status.stats(service, self._storage.replicas)
        if full := self._quota.full_reason(tenant):
            state["bottleneck"] = f"{full} {state['bottleneck']}" if service.backlog_pages else full.message
        state |= {"retention_hours": settings.retention_hours, "jaeger_url": settings.jaeger_url}
        if not team_of(tenant):
            state["disk"] = {
                "free_bytes": self._storage.spool.free_bytes(),
                "used_bytes": self._quota.used_bytes,
                "quota_bytes": round(self._quota.limit_bytes),
            }
            teams = {team_of(each): self._of_team(each) for each in service.teams.shares}
            return state | {"teams": teams, "teams_file_fault": service.teams.fault}
        del state["settings"]
        if (reason := service.unavailable_reason) and reason.code == "engine_unavailable":
            state["bottleneck"] = "Nothing is being read: the engine is down."  # The reason may name a path.
        state["model"] = _FOLDERS.sub("", state["model"])
        return state | {"team": {"name": team_of(tenant), **self._of_team(tenant)}}

    def collect(self) -> Iterator[Metric]:
        service, storage, quota, teams = self._service, self._storage, self._quota, self._service.teams
        for name, value in (status.gauges(service) | {"ready": service.unready_reason is None}).items():
            yield _gauge(name, f"`{name}` of /stats.", value)
        yield _gauge("backlog_job_pages", "Pages left in jobs, on all replicas.", service.unread_job_pages())
        yield _gauge("replicas", "Servers that share the store.", storage.replicas)
        yield _gauge("jobs_held", "1 while pages of jobs cannot be stored.", service.hold_reason is not None)
        yield _gauge("disk_free_bytes", "Room on the disk of --data-dir.", storage.spool.free_bytes())
        yield _gauge("disk_used_bytes", "What counts against --disk-quota-mb.", quota.used_bytes)
        yield _gauge("disk_quota_bytes", "--disk-quota-mb.", quota.limit_bytes)
        parts = {part: outage is None for part, outage in storage.outages.items()}
        yield _gauges("store_up", "1 while that part of the shared store answers.", "part", parts)
        stored = Counter(dict.fromkeys(map(team_of, teams.shares), 0))
        for tenant, size in quota.by_tenant.items():
            stored[team_of(tenant)] += size
        yield _gauges("stored_bytes", "A team's files and finished results.", "team", stored or {"": 0})
        limits = {team_of(tenant): size for tenant, size in teams.quota_bytes.items()}
        yield _gauges("team_quota_bytes", "A team's disk_quota_mb.", "team", limits)
        if teams.path:
            yield _gauge("teams_file_ok", "0 while --teams-file is faulty.", teams.fault is None)

    def _of_team(self, tenant: str) -> dict[str, Any]:
        limit = self._service.teams.quota_bytes.get(tenant)
        return {
            **self._service.recorder.of_team(team_of(tenant)),
            "stored_bytes": self._quota.by_tenant.get(tenant, 0),
            "quota_bytes": limit and round(limit),
        }


def _gauge(name: str, about: str, value: float) -> Metric:
    return GaugeMetricFamily(f"ocrmill_{name}", about, value)


def _gauges(name: str, about: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"ocrmill_{name}", about, labels=[label])
    for label_value, value in values.items():
        family.add_metric([label_value], value)
    return family
