import pytest

from ocrmill.ocr.networks.threads import in_groups, using_threads


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("count", [0, 1, 3, 17, 100])
def test_results_keep_their_order_and_groups_stay_small(count, threads):
    def doubled(group):
        assert 0 < len(group) <= 16
        return [2 * item for item in group]

    with using_threads(threads):
        assert in_groups(doubled, range(count)) == list(range(0, 2 * count, 2))
