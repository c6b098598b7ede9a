from ed_assist.runtime.progress import RemainingTime


def time_left(*reports):
    """The phrase after these reports, each of which is (seconds since the start, share done)."""
    now = 0
    remaining = RemainingTime(lambda: now)
    for seconds, done in reports:
        now = seconds
        remaining.update(done)
    return remaining.in_words()


def test_the_remaining_time_follows_the_rate_of_progress():
    assert time_left((0, 0.1), (10, 0.5)) == "under a minute left"
    assert time_left((0, 0.1), (60, 0.55)) == "about 1 minute left"
    assert time_left((0, 0.01), (60, 0.02)) == "about 2 hours left"


def test_a_slow_download_before_the_first_progress_does_not_count():
    assert time_left((0, 0), (900, 0.1), (960, 0.2)) == "about 8 minutes left"


def test_nothing_is_estimated_before_some_progress_has_been_measured():
    assert time_left((600, 0)) == time_left((0, 0.1), (1, 0.2)) == ""
    assert time_left((0, 0.1), (600, 0.1)) == ""
