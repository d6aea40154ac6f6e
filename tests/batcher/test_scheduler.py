from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrmill.batcher.scheduler import Entry, Room, Scheduler

PLENTY = Room(100)


def filled(*entries, batch=4, queue=100):
    scheduler = Scheduler(batch, queue)
    assert all(scheduler.add(entry) for entry in entries)
    return scheduler


def one_by_one(scheduler, count):
    return [scheduler.next_batch(0, Room(1)).entries[0] for _ in range(count)]


def test_a_full_batch_leaves_at_once():
    scheduler = filled(*(Entry(key="a", window=9) for _ in range(5)))
    entries, reason = scheduler.next_batch(0, PLENTY)
    assert (len(entries), reason) == (4, "full")
    assert scheduler.next_batch(0, PLENTY) is None


def test_the_window_counts_from_the_oldest_arrival():
    scheduler = filled(Entry(key="a", arrived=1, window=2), Entry(key="a", arrived=2.5, window=2))
    assert scheduler.next_due() == 3
    assert scheduler.next_batch(2.9, PLENTY) is None
    entries, reason = scheduler.next_batch(3, PLENTY)
    assert (len(entries), reason) == (2, "window")


def test_interleaved_option_sets_still_make_full_batches_with_a_window_of_zero():
    scheduler = filled(*(Entry(key=index % 8) for index in range(64)), batch=8)
    assert [len(scheduler.next_batch(0, PLENTY).entries) for _ in range(8)] == [8] * 8


def test_no_batch_forms_without_room():
    assert filled(Entry(key="a")).next_batch(99, Room(0)) is None


def test_full_pages_leave_alone_and_without_waiting():
    scheduler = filled(Entry(key="a", window=9), Entry(key="a", window=9))
    entries, reason = scheduler.next_batch(0, Room(8, cost=1))
    assert (len(entries), reason) == (1, "cost")


def test_draining_ends_the_window():
    scheduler = filled(Entry(key="a", window=9))
    scheduler.draining = True
    assert scheduler.next_batch(0, PLENTY).reason == "drain"


def test_a_bulk_backlog_takes_no_place_of_an_upload():
    scheduler = filled(Entry(key="a", bulk=True), Entry(key="a"), queue=1)
    assert not scheduler.add(Entry(key="b"))


def test_an_upload_does_not_sit_out_its_window_while_bulk_work_takes_the_room():
    upload = Entry(key="a", window=9)
    assert filled(Entry(key="a", bulk=True), upload).next_batch(0, PLENTY) == ([upload], "priority")


def test_bulk_work_keeps_its_share():
    scheduler = filled(*(Entry(key="a", bulk=bulk) for bulk in (True, False) for _ in range(100)))
    assert sum(entry.bulk for entry in one_by_one(scheduler, 100)) in (9, 10)


def test_occasional_uploads_always_go_first():
    scheduler = filled(*(Entry(key="a", bulk=True) for _ in range(100)))
    for _ in range(50):
        scheduler.add(Entry(key="a"))
        assert [entry.bulk for entry in one_by_one(scheduler, 2)] == [False, True]


def test_tenants_then_documents_take_turns():
    owners = [("x", 1)] * 3 + [("x", 2)] * 3 + [("y", 3)] * 3
    scheduler = filled(*(Entry(key="a", tenant=tenant, stream=stream) for tenant, stream in owners))
    assert [entry.stream for entry in one_by_one(scheduler, 6)] == [1, 3, 2, 3, 1, 3]


entries = st.builds(
    Entry, key=st.integers(0, 3), window=st.sampled_from([0, 1, 5]), cost=st.sampled_from([0.05, 0.4, 1]),
    bulk=st.booleans(), tenant=st.integers(0, 2), stream=st.integers(0, 2),
)  # fmt: skip
rooms = st.builds(Room, st.integers(0, 6), st.sampled_from([0.5, 1, 99]))


@given(st.lists(entries | rooms | st.integers(0, 20), max_size=80), st.integers(1, 5), st.integers(1, 10))
def test_every_entry_settles_once_and_no_batch_mixes_or_passes_a_limit(events, batch_size, queue_size):
    scheduler, added, settled = Scheduler(batch_size, queue_size), [], Counter()

    def take(now, room):
        if departure := scheduler.next_batch(now, room):
            batch = departure.entries
            assert len({(entry.key, entry.bulk) for entry in batch}) == 1
            assert len(batch) <= min(batch_size, room.items)
            assert len(batch) == 1 or sum(entry.cost for entry in batch) <= room.cost
            settled.update(batch)
        return departure

    for now, event in enumerate(events):
        if isinstance(event, Entry):
            event.arrived, was_full = now, scheduler.waiting(event.bulk) == queue_size
            assert scheduler.add(event) != was_full
            (settled.update if was_full else added.extend)([event])
        elif isinstance(event, Room):
            take(now, event)
        elif event < len(added) and added[event] in scheduler:
            scheduler.remove(added[event])
            settled[added[event]] += 1
    while take(1000, Room(1)):
        pass
    assert settled == Counter(event for event in events if isinstance(event, Entry))


@given(entries, st.lists(entries, min_size=1, max_size=6), st.integers(1, 4))
def test_no_option_set_starves_under_a_flood_of_others(victim, flood, room):
    victim.key = "rare"
    scheduler = filled(victim, queue=10_000)
    for now in range(3000):
        for entry in flood * room:
            scheduler.add(Entry(**vars(entry) | {"arrived": now, "cost": 1})) if scheduler.waiting(
                entry.bulk
            ) < 40 else None
        departure = scheduler.next_batch(now, Room(room))
        if departure and victim in departure.entries:
            break
    assert now < 400


@pytest.mark.parametrize("room", [1, 2, 8])
@pytest.mark.parametrize("other_key", ["same", "other"])
def test_tenants_get_turns_by_their_shares_and_save_none_up(room, other_key):
    scheduler, taken = Scheduler(8, 5000, shares={"large": 3}), []
    for _ in range(1500):
        scheduler.add(Entry(key="same", tenant="large"))
    for _ in range(400 // room):
        scheduler.next_batch(0, Room(room))
    for _ in range(500):
        scheduler.add(Entry(key=other_key, tenant="small"))
    while len(taken) < 800:
        taken += [entry.tenant for entry in scheduler.next_batch(0, Room(room)).entries]
    assert taken.count("small") == pytest.approx(200, abs=10) and taken[:80].count("small") < 32
