"""Tells when jobs should end, from the pages that they have left and the way in which they take turns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass
class Progress:
    tenant: str
    pages_left: int


def pages_until_done(job: Progress, jobs: Iterable[Progress]) -> int:
    """Counts the pages, of all jobs, that will be read before this one ends. `jobs` includes it."""
    of_tenant: dict[str, int] = defaultdict(int)
    for other in jobs:  # A tenant's other jobs each get as many turns as this one needs.
        of_tenant[other.tenant] += (
            min(other.pages_left, job.pages_left) if other.tenant == job.tenant else other.pages_left
        )
    return sum(min(pages, of_tenant[job.tenant]) for pages in of_tenant.values())
