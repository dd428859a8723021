"""Guards against changes that leave every answer valid, but make fits slower or poorer.

Any order of elimination gives the same probabilities, and any local optimum is a converged fit, so
tests of correctness cannot see either get worse. Nothing here reads a clock.
"""

from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from cases import nested, network

import bnlatent as bl

# The work that is planned for one iteration

HEADROOM = 1.25  # lets a change trade a little work on one network for a gain on others
PLANNED_ROWS = 2000  # enough that the rows' work outweighs the fixed cost of an iteration
BLANK_SHARE = 0.1  # as in the benchmarks; blanks make the order matter for observed nodes too


def random_network(parents, hidden, states):
    """A network with these parents for each node, and with random tables."""
    rng, nodes = np.random.default_rng(0), {}
    for name, own in parents.items():
        table = rng.dirichlet(np.ones(states), size=(states,) * len(own))
        nodes[name] = {
            "states": states,
            "parents": own,
            "hidden": name in hidden,
            "table": nested(table),
        }
    return network(**nodes)


def published_network(name):
    """A network that ships with pgmpy, in which every third node with children is hidden."""
    folder = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
    net = bl.load(folder / f"{name}.bif.gz")
    with_children = sorted(node for node in net.nodes if net.graph.out_degree(node))
    declaration = net.to_dict()
    for node in with_children[::3]:  # no random choice, so that the figures below stay valid
        declaration["nodes"][node]["hidden"] = True
    return bl.Network.from_dict(declaration)


def hidden_chain():
    """Hidden nodes in a line, each with an observed child. It is cheapest from the ends inwards."""
    length, states = 30, 6  # each needless variable in a step makes it six times the work
    parents = {f"h{at}": [f"h{at - 1}"] if at else [] for at in range(length)}
    children = {f"seen_{name}": [name] for name in parents}
    return random_network(parents | children, hidden=parents, states=states)


def hidden_grid():
    """Hidden nodes in a square, each with an observed child. Its loops punish a poor order."""
    side, states = 5, 2  # small enough that even a poor order can be planned
    parents = {}
    for row, column in np.ndindex(side, side):
        above_and_left = [(row - 1, column), (row, column - 1)]
        parents[f"h{row}_{column}"] = [f"h{r}_{c}" for r, c in above_and_left if min(r, c) >= 0]
    children = {f"seen_{name}": [name] for name in parents}
    return random_network(parents | children, hidden=parents, states=states)


# Each figure is what `bl.check` planned when it was recorded. It comes from counting the plan's
# arithmetic, so it is the same on every machine. When the planner improves, record the lower one.
@pytest.mark.parametrize(
    ("build", "recorded_microseconds"),
    [
        pytest.param(partial(published_network, "alarm"), 121, id="alarm"),
        pytest.param(partial(published_network, "insurance"), 323, id="insurance"),
        pytest.param(partial(published_network, "hepar2"), 616, id="hepar2"),
        pytest.param(partial(published_network, "win95pts"), 490, id="win95pts"),
        pytest.param(hidden_chain, 4086, id="chain"),
        pytest.param(hidden_grid, 1846, id="grid"),
    ],
)
def test_planned_work_stays_under_its_ceiling(build, recorded_microseconds):
    net = build()
    checked = bl.check(net, bl.sample(net, PLANNED_ROWS, seed=0, missing=BLANK_SHARE))
    assert not checked.problems
    planned_microseconds = checked.cost.seconds * 1e6
    assert planned_microseconds <= HEADROOM * recorded_microseconds


# The optimum that the search reaches


def shortfalls(truth, data, seeds):
    """For each seed, the log-likelihood by which a fit without tables trails EM from the truth."""
    yardstick = bl.fit(truth, data, starts=1, progress=False).log_likelihood
    nodes = truth.to_dict()["nodes"]
    untaught = network(**{name: node | {"table": None} for name, node in nodes.items()})
    fits = [bl.fit(untaught, data, seed=seed, progress=False) for seed in seeds]
    return np.array([yardstick - fit.log_likelihood for fit in fits])


def noisy_table(usual_states, states):
    """A child's table: for each of its parent's states, one usual state and a little noise."""
    noise = 0.1  # little enough that a lost hidden state costs many log units
    return nested((1 - noise) * np.eye(states)[usual_states] + noise / states)


def uneven_classes():
    """One hidden node with many states, from common to rare, and observed children."""
    classes = 16  # with fewer, fresh starts alone often succeed; with more, moves often fail
    children, states = 10, 4  # enough patterns to tell the classes apart
    shares = 0.8 ** np.arange(classes)  # from 21% of the rows down to 0.7%
    rng = np.random.default_rng(0)
    nodes = {"c": {"hidden": True, "states": classes, "table": nested(shares / shares.sum())}}
    for number in range(children):
        table = noisy_table(rng.integers(states, size=classes), states)
        nodes[f"x{number}"] = {"states": states, "parents": ["c"], "table": table}
    return network(**nodes)


def linked_clusters():
    """A line of clusters. Each is a hidden node and its children, and one child leads on."""
    clusters = 30  # more than a search of the whole network has the time to mend one by one
    states = 5  # enough that a hidden node has poor optima of its own
    children = 3  # the fewest that identify a hidden node by themselves
    concentration = 10 * 0.6 ** np.arange(states)  # some states are rare, and so easily lost
    rng, nodes, parents = np.random.default_rng(0), {}, []
    for number in range(clusters):
        hidden, link = f"h{number}", f"link{number}"
        table = nested(rng.dirichlet(concentration, size=(2,) * len(parents)))
        nodes[hidden] = {"hidden": True, "states": states, "parents": parents, "table": table}
        for child in range(children):
            table = noisy_table(rng.permutation(states), states)
            nodes[f"x{number}_{child}"] = {"states": states, "parents": [hidden], "table": table}
        table = nested(rng.dirichlet([2, 2], size=states))  # a weak link, so clusters stay distinct
        nodes[link] = {"states": 2, "parents": [hidden], "table": table}
        parents = [link]
    return network(**nodes)


def test_the_search_finds_rare_classes():
    """This needs moves, such as merging two hidden states and splitting a third.

    From a random start, EM tends to spend two states on a common class and none on a rare one.
    """
    truth = uneven_classes()
    data = bl.sample(truth, 1500, seed=0)  # about ten rows of the rarest class
    missed_by = shortfalls(truth, data, seeds=range(10))
    same_optimum = 0.5  # the best optima lie within 0.2 of each other, and the next about 1 below
    # Of 60 seeds, 58 got there with moves and 8 without. At those rates, asking for 7 of 10 gives
    # the wrong verdict for under one stream of random numbers in a thousand.
    assert np.sum(missed_by < same_optimum) >= 7, missed_by.round(1)


def test_the_search_gets_many_hidden_nodes_right_at_once():
    """This needs the search by clusters, which works on each hidden node's surroundings apart.

    A start for the whole network nearly always gets some of its hidden nodes wrong.
    """
    truth = linked_clusters()
    # Blanks in the links tie all the clusters into one problem. Without them, each would be
    # fitted by itself anyway. A thousand rows give a typical rare state about fifty.
    data = bl.sample(truth, 1000, seed=0, missing=0.05)
    missed_by = shortfalls(truth, data, seeds=range(3))  # the median forgives one unlucky seed
    most_shortfall = 20  # it is under 1 with clusters, and over 100 without
    assert np.median(missed_by) < most_shortfall, missed_by.round(1)
