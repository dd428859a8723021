"""Networks as each release saved them must keep opening with the same values."""

from pathlib import Path

import pandas as pd
import pytest

import bnlatent as bl

FILES = [
    pytest.param(listing.parent, entry, id=f"{listing.parent.name}/{entry.network}")
    for listing in sorted((Path(__file__).parents[1] / "released").glob("*/expected.tsv"))
    for entry in pd.read_csv(listing, sep="\t", keep_default_na=False).itertuples()
]


def test_every_stored_network_is_listed():
    folder = Path(__file__).parents[1] / "released"
    stored = {path for path in folder.glob("*/*") if path.suffix not in (".csv", ".tsv")}
    assert stored and stored == {each.values[0] / each.values[1].network for each in FILES}


@pytest.mark.parametrize(("folder", "entry"), FILES)
def test_a_stored_network_opens_with_its_values(folder, entry):
    net = bl.load(folder / entry.network)
    data = bl.read_data(folder / entry.data, net)
    scores = bl.log_likelihood(net, data, sequence=entry.sequence or None)
    assert bl.count(net).total == entry.parameters
    assert net.hidden == entry.hidden.split()
    assert scores.sum() == pytest.approx(entry.log_likelihood, abs=1e-9)
