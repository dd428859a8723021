"""Ids, times and steps. The right value is that of the same rows with every step written out."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from cases import latent_classes, network

import bnlatent as bl

CHAIN = bl.example("poisson-hmm")
FULL = bl.sample(CHAIN, 20, steps=14)
PATCHY = FULL.sample(frac=0.6, random_state=0).sort_index()
START = pd.Timestamp("2023-12-25")
WAVES = np.array([0, 1, 3, 6, 12, 18, 24, 36, 48, 60, 72, 84, 96, 120])
CLOCKS = {
    "weeks in days": lambda t: 7 * t,
    "twelfths": lambda t: (2020 + t / 12).round(3),
    "nanoseconds": lambda t: 1_700_000_000_000_000_000 + t,
    "waves": lambda t: WAVES[t],
    "durations": lambda t: pd.to_timedelta(t, "h"),
    "ends of months": lambda t: pd.date_range(START, periods=14, freq="ME")[t],
    "quarters": lambda t: pd.period_range("2020Q1", periods=14, freq="Q")[t],
    "a change of clocks": lambda t: pd.date_range("2024-03-25", periods=14, tz="Europe/London")[t],
    "the same as text": lambda t: CLOCKS["a change of clocks"](t).astype(str),
    "ordered names": lambda t: pd.Categorical.from_codes(t, list("nmlkjihgfedcba"), ordered=True),
}
for spelling in ("%d/%m/%y", "%m-%d-%Y", "%d.%m.%Y %H:%M", "%b %d, %Y", "%d-%b-%y", "%Y/%m/%d"):
    CLOCKS[spelling] = lambda t, s=spelling: pd.date_range(START, periods=14)[t].strftime(s)
for spelling in ("%a %d/%m/%Y", "%d%b%Y"):
    CLOCKS[spelling] = lambda t, s=spelling: pd.date_range(START, periods=14)[t].strftime(s)
CLOCKS["quarters as text"] = lambda t: CLOCKS["quarters"](t).astype(str)
CLOCKS["year and week"] = lambda t: np.r_[202346:202353, 202401:202408][t]
CLOCKS["hours of a day"] = lambda t: [f"{hour + 7}:30" for hour in t]
CLOCKS["%B %Y"] = lambda t: CLOCKS["ends of months"](t).strftime("%B %Y")


def score(data, **options):
    return bl.log_likelihood(CHAIN, data, "sequence", "time", **options).sum()


def written_out(data):
    filled = FULL.assign(count=data["count"])
    begun = filled["count"].notna().groupby(filled["sequence"]).cummax()
    return bl.log_likelihood(CHAIN, filled[begun], "sequence").sum()


@pytest.mark.parametrize("data", [FULL, PATCHY], ids=["full", "patchy"])
@pytest.mark.parametrize("clock", CLOCKS)
def test_a_shared_grid_in_any_unit(clock, data):
    timed = data.assign(time=CLOCKS[clock](data["time"].to_numpy()))
    assert score(timed.sample(frac=1, random_state=1)) == pytest.approx(written_out(data))


def irregular(kind):
    rng, own = np.random.default_rng(0), PATCHY["sequence"]
    days = {
        "own weekday": 7 * PATCHY["time"] + own % 7,
        "a day early or late": 7 * PATCHY["time"] + rng.integers(-1, 2, len(PATCHY)),
        "any hour": PATCHY["time"] + rng.random(len(PATCHY)),
    }
    return PATCHY.assign(time=START + pd.to_timedelta(days[kind], "D"))


@pytest.mark.parametrize(
    ("kind", "step"),
    [("own weekday", "week"), ("a day early or late", "7D"), ("any hour", pd.Timedelta(days=1))],
)
def test_other_times_need_a_step(kind, step):
    with pytest.raises(bl.BnlatentError, match="step="):
        score(irregular(kind))
    assert score(irregular(kind), step=step) == pytest.approx(written_out(PATCHY))


def test_line_numbers_of_interleaved_sequences_are_no_grid():
    order = FULL["time"] + np.random.default_rng(0).random(len(FULL))
    log = FULL.assign(time=order.rank())
    with pytest.raises(bl.BnlatentError, match="step="):
        score(log)
    assert score(log, step="row") == pytest.approx(written_out(FULL))


def test_a_week_that_everyone_missed():
    data = FULL[FULL["time"] != 5]
    assert score(data) == pytest.approx(written_out(data))
    weekly = data.assign(time=7 * data["time"])
    with pytest.raises(bl.BnlatentError, match="step="):
        score(weekly)
    assert score(weekly, step=7) == pytest.approx(written_out(data))
    assert score(weekly, step="wave") == pytest.approx(score(weekly, step="row"))


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([0, 7, 10.5], {"step": 7}, "row 2.*0.5 steps after"),
        ([0, 7, 14], {"step": "7D"}, "a number above 0"),
        (["2024-01-01", "2024-01-20", "2024-03-01"], {"step": "month"}, "row 1.*0 steps"),
        (["2024-01-01", "2024-01-20", "2024-03-01"], {"step": 7}, "a period"),
        (["01/02/2024", "02/02/2024", "03/02/2024"], {}, "day_first"),
        (["13/02/2024", "02/14/2024", "15/02/2024"], {}, "row 1.*no date"),
        (["Jan", "Feb", "Mar"], {}, "'Jan' is no time"),
        (["24/01/30", "24/01/31", "24/02/01"], {}, "two readings"),
        (["31/12/67", "31/12/68", "31/12/69"], {"day_first": True}, "century"),
        (["2024-01-01", "2024-03-01", "2024-07-01"], {"step": "2m"}, "a period"),
        ([3, 3, 1], {"step": "row"}, "repeats"),
    ],
)
def test_times_that_are_refused(times, options, message):
    with pytest.raises(bl.BnlatentError, match=message):
        score(FULL[:3].assign(time=times), **options)


def test_the_order_of_day_and_month_is_said_once(tmp_path):
    path = tmp_path / "d.csv"
    path.write_text("sequence,time,count\n1,02/01/2024,30\n1,01/02/2024,14\n1,01/03/2024,12\n")
    for day_first, counts in [(True, [30, 14, 12]), (False, [14, 12, 30])]:
        expected = bl.log_likelihood(CHAIN, pd.DataFrame({"count": counts}), True).sum()
        assert score(bl.read_data(path, CHAIN, day_first=day_first), step="row") == expected
        assert score(bl.read_data(path, CHAIN), step="row", day_first=day_first) == expected


def test_an_index_of_dates():
    data = FULL[:14].set_axis(pd.date_range(START, periods=14, name="day"))
    with pytest.raises(bl.BnlatentError, match="time="):
        bl.log_likelihood(CHAIN, data[::-1], True)
    assert bl.log_likelihood(CHAIN, data[::-1], True, "day").equals(
        bl.log_likelihood(CHAIN, data, True)
    )


def test_partitions_agree_on_the_step():
    data = FULL[(FULL["sequence"] < 10) | (FULL["time"] % 2 == 0)]
    parts = dd.concat([dd.from_pandas(each, 1) for _, each in data.groupby(data["sequence"] < 10)])
    assert score(parts).compute() == pytest.approx(written_out(data))


@pytest.mark.parametrize(
    ("ids", "outcome"),
    [
        (["1.1", "1.10"], 2),
        (["007", "7"], 2),
        ([" a", "a "], 1),
        (["NA", "EU"], 2),
        (["aB3xQ", "Ab3xq"], 2),
        (["Smith", "smith"], "one or two"),
        (["7", "NA"], "where a sequence's id must be"),
        (["7", "#REF!"], "spreadsheet"),
        ([2.0**60, 2.0**61], "rounds"),
    ],
)
def test_ids(ids, outcome):
    data = FULL[:2].assign(sequence=ids)
    if isinstance(outcome, int):
        assert len(bl.log_likelihood(CHAIN, data, "sequence")) == outcome
    else:
        with pytest.raises(bl.BnlatentError, match=outcome):
            bl.log_likelihood(CHAIN, data, "sequence")


def test_sequences_must_join_the_hidden_nodes_of_some_network():
    mixture = latent_classes(["count"], 2, family="poisson")
    with pytest.raises(bl.BnlatentError, match="joins nothing"):
        bl.fit(mixture, FULL, sequence="sequence")
    table = bl.compare({"chain": CHAIN, "mixture": mixture}, FULL, sequence="sequence", folds=0)
    assert table["bic"].idxmin() == "chain"
    assert bl.fit(network(count={"family": "poisson"}), FULL, sequence="sequence").sequences == 20
