import json
from pathlib import Path

import pytest

from mtcore.formats.links import read_links
from reorder.permutations import read_orders
from reorder.quality import order_quality

REFERENCE = Path(__file__).parents[1] / "reference"


@pytest.mark.parametrize("heuristic", ["intersect", "grow-diag-final-and", "union"])
def test_quality_equals_the_figures_recorded_from_the_yardstick(heuristic):
    links = read_links(REFERENCE / f"moses-reference/{heuristic}.links")
    ours = order_quality(read_orders(REFERENCE / "orders/train.orders"), links)._asdict()
    theirs = json.loads((REFERENCE / "orders/quality.json").read_text())[heuristic]
    assert {name: round(value, 1) for name, value in ours.items()} == theirs
