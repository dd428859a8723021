"""States from the data: what has one reading is read, and what has two is refused."""

import numpy as np
import pandas as pd
import pytest
from cases import network

import bnlatent as bl


def states(values, node=None, **options):
    net = network(q=node or {})
    return bl.fit(net, pd.DataFrame({"q": values}), **options).network.states("q")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["Male", "male ", "MALE", "No", "no"], ("male", "no")),
        (["Not at all", "NOT AT ALL", "not  at all", "Don't know", "DON'T KNOW"], 2),
        (["Type A", "TYPE A", "Type B"], ("Type A", "Type B")),
        (["A", "A-", "A+"], ("A", "A-", "A+")),
        (["low", "\uff4cow", "lo\u200bw"], ("low",)),
        (["+", "-"], ("-", "+")),
        (["yes", "no", "NA"], ("no", "yes")),
        (["hi", "lo", "NA"], ("hi", "lo")),
        (["1", "1.0", "2"], ("1", "2")),
        (pd.Categorical(["Male", "male", "NA", "?"]), ("?", "Male", "NA", "male")),
        (pd.Categorical(range(300)), 300),
        (list(range(11)), 11),
    ],
)
def test_one_reading(values, expected):
    found = states(values)
    assert (len(found) if isinstance(expected, int) else found) == expected


@pytest.mark.parametrize(
    "values",
    [
        ["AA", "Aa"],
        ["AABB", "aabb"],
        ["AaBb", "AABB"],
        ["mW", "MW"],
        ["M", "m"],
        ["BRCA1", "Brca1"],
        ["Type A", "Type a"],
        ["01", "1"],
        ["1.5", "1.50"],
        ["TRUE", "1"],
        ["non-smoker", "non smoker"],
        ["EU", "NA"],
        ["Cl", "Na"],
        ["yes", "NULL"],
        ["yes", "-"],
        ["yes", "#REF!"],
    ],
)
def test_two_readings_are_refused_until_states_settle_them(values):
    with pytest.raises(bl.BnlatentError, match="`states`") as refusal:
        states(values)
    assert repr(values[1]) in str(refusal.value)
    fitted = bl.fit(network(q={"states": values}), pd.DataFrame({"q": values})).network
    assert fitted.table("q").iloc[0].tolist() == [0.5, 0.5]


def test_a_code_in_mixed_case_matches_only_itself():
    assert states(["mw", "MW", "Kw "], {"states": ["MW", "Kw"]}) == ("MW", "Kw")
    with pytest.raises(bl.BnlatentError, match="'mW' is not a state"):
        states(["mW", "MW"], {"states": ["MW", "kW"]})


def test_a_code_for_a_blank_takes_only_itself():
    assert states(["Cl", "Na", "NA"], {"states": ["Cl", "Na"]}, missing="NA") == ("Cl", "Na")
    assert states(pd.Categorical(["a", "A", "?"]), missing=["?", "a"]) == ("A",)
    assert states([1.0, 2.0, 99.0], missing={"q": 99}) == ("1", "2")
    with pytest.raises(bl.BnlatentError, match=r"'NA' is not a state.*missing="):
        states(["Cl", "Na", "NA"], {"states": ["Cl", "Na"]})


@pytest.mark.parametrize("stray", ["Cm", "NA"])
def test_a_category_is_neither_merged_nor_blanked_into_declared_states(stray):
    with pytest.raises(bl.BnlatentError, match=f"'{stray}' is not a state"):
        states(pd.Categorical(["CM", stray]), {"states": ["CM", "GM"]})


@pytest.mark.parametrize("values", [np.arange(18, 50).repeat(20), np.linspace(0, 1, 15).repeat(9)])
def test_many_numbers_are_not_states(values):
    for column in (values, values.astype(str)):
        with pytest.raises(bl.BnlatentError, match="measurements"):
            states(column)


def test_whole_numbers_in_an_input_are_ids_unless_a_child_could_take_them_as_numbers():
    data = pd.DataFrame({"k": np.arange(600) % 60, "y": np.arange(600) % 7 % 2})
    child = {"states": 2, "parents": ["k"]}
    assert bl.fit(network(k={"input": True}, y=child), data).parameters == 60
    with pytest.raises(bl.BnlatentError, match="numeric: true"):
        bl.fit(network(k={"input": True}, y=child | {"family": "logit"}), data)


def test_one_id_among_many_in_another_case():
    net = network(k={"input": True}, y={"states": 2, "parents": ["k"]})
    data = pd.DataFrame({"k": [f"P{number}" for number in range(300)], "y": 0})
    fitted = bl.fit(net, data, prior=1).network
    stray = pd.DataFrame({"k": ["p7"], "y": 0})
    with pytest.raises(bl.BnlatentError, match="'P7' and 'p7'"):
        bl.fit(net, pd.concat([data, stray]))
    with pytest.raises(bl.BnlatentError, match="'P7' and 'p7'"):
        bl.log_likelihood(fitted, stray)


def noisy(cause, effect, **keys):
    net = network(c={}, y={"family": "noisy-max", "parents": ["c"], **keys})
    fitted = bl.fit(net, pd.DataFrame({"c": cause, "y": effect})).network
    return fitted.states("c")[0], fitted.states("y")[0]


def test_the_off_state_of_a_noisy_node():
    ordered = pd.Categorical(["exposed", "unexposed"], ["unexposed", "exposed"], ordered=True)
    assert noisy(["exposed", "none"], ["failed", "no"]) == ("none", "no")
    assert noisy(ordered, [True, False]) == ("unexposed", "False")
    assert noisy(["exposed", "unexposed"], [1, 0], inactive="unexposed")[1] == "0"
    for cause, effect in [
        (pd.Categorical(["exposed", "unexposed"]), [1, 0]),
        ([1, 2], [1, 0]),
        ([1, 0], ["ill", "well"]),
        ([1, 0, 1], ["high", "low", "none"]),
    ]:
        with pytest.raises(bl.BnlatentError, match=r"which is off.*`states`"):
            noisy(cause, effect)
