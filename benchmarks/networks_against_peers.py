"""An EM iteration on the standard workload, against pyAgrum and pgmpy."""

import tempfile
from pathlib import Path

import pyagrum as gum
from pgmpy.parameter_estimator import DiscreteEM
from timing import our_iteration, per_iteration, show
from workload import standard, without_tables

ROWS, PEER_ROWS = 10_000, 200


def pyagrum_iteration(network, data):
    """pyAgrum gets states by number, since it rejects some published names."""
    template = gum.BayesNet()
    for name in network:
        labels = [f"s{state}" for state in range(len(network.states(name)))]
        template.add(gum.LabelizedVariable(name, name, labels))
    for arc in network.graph.edges:
        template.addArc(*arc)
    template.generateCPTs()
    cells = data.apply(lambda column: column.cat.codes.map(lambda c: "?" if c < 0 else f"s{c}"))
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "rows.csv")
        cells.reindex(columns=network.nodes, fill_value="?").to_csv(path, index=False)

        def run(iterations):
            learner = gum.BNLearner(path, template, ["?"])
            learner.useSmoothingPrior(1e-3)
            learner.useEM(1e-12)
            learner.EMsetMaxIter(iterations)
            learner.learnParameters(template)
            assert learner.EMnbrIterations() == iterations

        return per_iteration(run, 1, 3)


def pgmpy_iteration(network, data):
    cards = {name: len(network.states(name)) for name in network.hidden}

    def run(iterations):
        estimator = DiscreteEM(latent_card=cards, max_iter=iterations, atol=0, show_progress=False)
        estimator.fit(without_tables(network).to_pgmpy(), data.astype(object))

    return per_iteration(run, 1, 3)


def microseconds_a_row(peer, network, data):
    network = without_tables(network)
    few = data[:PEER_ROWS]
    ours = our_iteration(network, data, 201) / len(data)
    ours_on_few = our_iteration(network, few, 2001) / len(few)
    theirs = peer(network, few) / len(few)
    return [theirs * 1e6, ours * 1e6, round(theirs / ours), round(theirs / ours_on_few)]


if __name__ == "__main__":
    header = ["µs a row: peer", "bnlatent", "ratio", f"ratio with {PEER_ROWS} rows for both"]
    names = ["alarm", "insurance", "hepar2", "win95pts"]
    rows = [[name, *microseconds_a_row(pyagrum_iteration, *standard(name, ROWS))] for name in names]
    show("Against pyAgrum", ["network", *header], rows)
    complete = standard("alarm", ROWS, hidden_share=2 / 37, missing=0)
    rows = [["alarm", *microseconds_a_row(pgmpy_iteration, *complete)]]
    show("Against pgmpy: two hidden nodes and no blanks", ["network", *header], rows)
