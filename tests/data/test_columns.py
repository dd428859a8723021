import numpy as np
import pandas as pd
import pytest
from cases import network
from numpy.testing import assert_allclose

import bnlatent as bl


def one_node(states):
    return network(x={"states": states, "table": [0.25, 0.75]})


COLUMNS = [
    (["a", "b"], pd.Series(["b", None, "a"], dtype=object)),
    (["a", "b"], pd.Series(["b", None, "a"], dtype="string[pyarrow]")),
    (["a", "b"], pd.Series([" B", "n/a", "a "])),
    (["a", "b"], pd.Series(pd.Categorical(["b", None, "a"], ["unused", "b", "a"]))),
    (["FALSE", "TRUE"], pd.Series([True, None, False], dtype="boolean")),
    (["FALSE", "TRUE"], pd.Series([True, None, False], dtype="bool[pyarrow]")),
    (["0", "1"], pd.Series([True, np.nan, False], dtype=object)),
    (["1", "2"], pd.Series([2.0, np.nan, 1.0])),
    (["1", "2"], pd.Series([2, None, 1], dtype="Int8")),
    (["1", "2"], pd.Series([2, None, 1], dtype="int64[pyarrow]")),
    (["01", "1.10"], pd.Series([1.1, None, 1], dtype="float32")),
    (["None", "NA"], pd.Series(["NA", "", "None"])),
]


@pytest.mark.parametrize(("states", "column"), COLUMNS)
def test_any_dtype_matches_by_name(states, column):
    net, data = one_node(states), column.to_frame("x")
    assert_allclose(np.exp(bl.log_likelihood(net, data)), [0.75, 1, 0.25])
    filled = bl.impute(net, data)
    assert filled.x.dtype == column.dtype or column.dtype == object
    assert filled.x.tolist() == [column[0], column[0], column[2]]


@pytest.mark.parametrize(
    ("column", "states"),
    [
        (["q10", "q2", None, "q1"], ("q1", "q2", "q10")),
        ([10.0, -1.0, np.nan, 2.5], ("-1", "2.5", "10")),
        (pd.Categorical(["lo", "hi"], ["lo", "mid", "hi"]), ("lo", "mid", "hi")),
        (["Yes", "yes ", "YES", "None", "NA"], ("None", "yes")),
    ],
)
def test_states_from_data(column, states):
    assert bl.fit(network(x={}), pd.DataFrame({"x": column})).network.states("x") == states


def test_tied_nodes_agree_on_their_states():
    data = pd.DataFrame({"a": ["x", "y"], "b": ["y", "z"]})
    fitted = bl.fit(network(a={}, b={"same_as": "a"}), data).network
    assert fitted.table("b").iloc[0].to_dict() == {"x": 0.25, "y": 0.5, "z": 0.25}


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"x": ["a", "c"]}, {}, r"row 1, column 'x': 'c' is not a state.*a, b"),
        ({"xx": ["a"]}, {}, r"no column 'x'.*Did you mean 'xx'"),
        ({"x": ["a", "b"], "w": [1, -1]}, {"weights": "w"}, r"row 1, column 'w': -1"),
        ({"x": ["a", "b"], "w": [1, None]}, {"weights": "w"}, r"row 1, column 'w': a blank"),
        ({"x": ["a", "b"], "w": ["1", "two"]}, {"weights": "w"}, r"'two' is not a number"),
        ({"x": ["a", "b"]}, {"weights": [1]}, r"2 numbers"),
        ({"x": [None, None]}, {}, r"no usable rows"),
        ({"x": []}, {}, r"no usable rows"),
        ({"x": ["a"]}, {"weights": [0]}, r"no usable rows"),
        ({"x": ["a"]}, {"hidden": ["y"]}, r"no node 'y'"),
    ],
)
def test_bad_data(data, options, message):
    with pytest.raises(bl.BnlatentError, match=message):
        bl.fit(one_node(["a", "b"]), pd.DataFrame(data), **options)


def test_measurements_do_not_become_states():
    with pytest.raises(bl.BnlatentError, match="500 different values"):
        bl.fit(network(x={}), pd.DataFrame({"x": np.linspace(0, 1, 500)}))


def test_an_input_needs_a_value():
    net = network(site={"input": True}, x={"parents": ["site"]})
    with pytest.raises(bl.BnlatentError, match=r"row 1, column 'site'.*input"):
        bl.fit(net, pd.DataFrame({"site": ["a", None], "x": [0, 1]}))
