"""To and from pgmpy's `DiscreteBayesianNetwork`. pgmpy is slow to import, so that is put off."""

from typing import Any

import numpy as np

from bnlatent.network.network import BayesNet
from bnlatent.network.node import BlockId, Node
from bnlatent.network.tables import checked_table
from bnlatent.network.values import Place
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError
from bnlatent.support.spelling import text_of


def to_pgmpy(network: BayesNet) -> Any:
    """Tied nodes get a copy of their table, inputs a uniform one, and noisy nodes a full one."""
    from pgmpy.models import DiscreteBayesianNetwork

    network.require_static("Conversion to pgmpy")
    for node in (node for node in network.declared() if node.holds_numbers):
        raise BnlatentError(
            f"Node {node.name!r} holds numbers, and pgmpy's network takes only states."
        )
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(network.nodes)
    model.add_edges_from(network.graph.edges)
    model.latents = set(network.hidden)
    tabled = [name for owner, members in network.ties.items() for name in members
              if network[owner].table is not None]  # fmt: skip
    model.add_cpds(*(tabular_cpd(network, name, network.as_categorical(name)) for name in tabled))
    for node in network.declared():
        if tabled and node.input and node.states:
            uniform = np.full((1, len(node.states)), 1 / len(node.states))
            model.add_cpds(tabular_cpd(network, node.name, uniform))
    return model


def tabular_cpd(network: BayesNet, name: str, table: Floats) -> Any:
    from pgmpy.factors.discrete import TabularCPD

    parents = list(network[name].parents)
    states = {each: list(network.states(each)) for each in (name, *parents)}
    sizes = [len(states[parent]) for parent in parents]
    return TabularCPD(name, len(states[name]), table.T.copy(), parents, sizes, states)


def from_pgmpy(model: Any) -> BayesNet:
    """A latent without a table gets two states, as it does in pgmpy."""
    from pgmpy.models import DiscreteBayesianNetwork

    if not isinstance(model, DiscreteBayesianNetwork):
        raise BnlatentError(f"Expected a DiscreteBayesianNetwork, not a {type(model).__name__}.")
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    states = {name: names for cpd in cpds.values() for name, names in cpd.state_names.items()}
    states |= {name: cpd.state_names[name] for name, cpd in cpds.items()}
    latents, nodes = model.latents, []
    for name in model.nodes:
        place = Place(("nodes", str(name), "states"))
        parents = cpds[name].variables[1:] if name in cpds else list(model.predecessors(name))
        if set(parents) != set(model.predecessors(name)):
            raise place.error("its CPD's evidence differs from its parents in the graph.")
        known = states.get(name, [0, 1] if name in latents else None)
        declared = None if known is None else place.names([text_of(state) for state in known])
        nodes.append(Node(str(name), declared, tuple(map(str, parents)), hidden=name in latents))
    network = BayesNet(nodes, "" if model.name in (None, "unknown") else str(model.name))
    tables: dict[BlockId, Floats] = {
        (str(name), "table"): table_of_cpd(cpd, network) for name, cpd in cpds.items()
    }
    return network.with_tables(tables)


def table_of_cpd(cpd: Any, network: BayesNet) -> Floats:
    """A CPD's values with axes and states in the network's order, matched by name."""
    name = str(cpd.variable)
    place, axes = Place(("nodes", name, "table")), {str(each): each for each in cpd.variables}
    wanted = [*network[name].parents, name]
    if set(axes) != set(wanted):
        raise place.error("its CPD's evidence differs from its parents in the graph.")
    values = np.asarray(cpd.values, float).transpose([list(axes).index(each) for each in wanted])
    for axis, each in enumerate(wanted):
        theirs = {text_of(state): at for at, state in enumerate(cpd.state_names[axes[each]])}
        if set(theirs) != set(network.states(each)):
            raise place.error(f"its CPD names other states of {each!r} than the rest of the model.")
        values = values.take([theirs[state] for state in network.states(each)], axis)
    if not np.isfinite(values).all():
        raise place.error("its CPD holds a value that is not a number.")
    return checked_table(values.reshape(-1, values.shape[-1]), network.block(name), place)
