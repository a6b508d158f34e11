"""Models that format version 1 saved must keep opening, and keep giving the same results.

Each was trained on the demo grammar. Never replace these files: add those of a later version.
"""

import json
from pathlib import Path

import pytest

import lopside

FOLDER = Path(__file__).with_name("format_1") / "models"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())


@pytest.mark.parametrize("name", RECORDED["reordered"])
def test_a_saved_reorderer_gives_its_recorded_orders(name):
    model = lopside.Reorderer.load(FOLDER / f"{name}.lop")
    assert model.reorder(RECORDED["german"]) == RECORDED["reordered"][name] != RECORDED["german"]


@pytest.mark.parametrize("name", RECORDED["scores"])
def test_a_saved_word_model_gives_its_recorded_scores(name):
    model = lopside.load_word_model(FOLDER / f"{name}.lop")
    english, german = ([line.split() for line in RECORDED[side]] for side in ("english", "german"))
    assert model.score(english, german) == pytest.approx(RECORDED["scores"][name], abs=1e-2)
    (ordered,) = lopside.order(RECORDED["english"][:1], [model], source=RECORDED["german"][:1])
    assert sorted(ordered.split()) == sorted(english[0])
