"""Tells when jobs should end, from the pages that they have left and the way in which they take turns."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import accumulate

from ocrmill.app.store.tasks import Progress


class Outlook:
    def __init__(self, jobs: Iterable[Progress], shares: Mapping[str, float]) -> None:
        pages: dict[str, list[int]] = defaultdict(list)
        for job in jobs:
            pages[job.tenant].append(job.pages_left)
        self._of_tenant = {tenant: sorted(counts) for tenant, counts in pages.items()}
        self._sums = {tenant: [0, *accumulate(counts)] for tenant, counts in self._of_tenant.items()}
        self._shares = {tenant: shares.get(tenant, 1) for tenant in pages}

    def pages_until_done(self, job: Progress) -> float:
        """Counts the pages, of all jobs, that will be read before this one ends.

        Each other job of its tenant gets as many turns as it needs, and each other tenant as many as those together,
        in proportion to its share.
        """
        counts = self._of_tenant[job.tenant]
        shorter = bisect(counts, job.pages_left)
        turns = (self._sums[job.tenant][shorter] + job.pages_left * (len(counts) - shorter)) / self._shares[job.tenant]
        return sum(min(sums[-1], turns * self._shares[tenant]) for tenant, sums in self._sums.items())
