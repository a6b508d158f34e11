import json

import pytest


def test_a_possible_link_is_neither_wrong_nor_needed(lopside, tmp_path):
    (tmp_path / "gold").write_text("0-0 1-1 2?2 3p3\n\n0-1\n")
    (tmp_path / "links").write_text("0-0 0-0 2-2 1-3\n0-1\n\n")
    figures = json.loads(lopside("evaluate gold --links links --json"))
    assert figures == pytest.approx(
        {"aer": 100 - 300 / 7, "precision": 50, "recall": 100 / 3}, abs=0.01
    )


@pytest.mark.parametrize(
    ("gold", "message"),
    [("0-0\n1-1\n", "2 lines"), ("\n", "gold has no links"), ("0:0\n", "gold, line 1")],
)
def test_links_that_do_not_fit_are_refused(lopside, tmp_path, gold, message):
    (tmp_path / "gold").write_text(gold)
    (tmp_path / "links").write_text("0-0\n")
    assert message in lopside("evaluate gold --links links", status=1)
