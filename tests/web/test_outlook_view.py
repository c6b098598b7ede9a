import pytest
from streamlit.testing.v1 import AppTest


def what_is_left(folder, low, high, drawn):
    from dataclasses import replace

    from ed_assist import Project
    from ed_assist.review.estimator import Left
    from ed_assist.web import outlook_view

    project = Project(folder)
    counts = project.queue.status()
    left = Left(estimate=50, low=low, high=min(high, counts.cards_left))
    outlook = replace(counts.outlook, left=left, drawn=drawn)
    outlook_view.show(project, replace(counts, outlook=outlook))


@pytest.mark.parametrize(
    ("low", "high", "drawn", "shown"),
    [
        (0, 10**6, 5, "Most are unlikely"),
        (0, 90, 5, "That is a 95% interval"),
        (10, 10**6, 5, "That is a 95% interval"),
        (10, 90, 30, "The 95% interval is 10 to 90"),
    ],
)
def test_an_interval_is_shown_once_it_rules_something_out(project, low, high, drawn, shown):
    page = AppTest.from_function(what_is_left, args=(project.folder, low, high, drawn))
    assert page.run(timeout=60).text[0].value.startswith(shown)
