"""Takes from the data the states that a network leaves undeclared."""

from typing import Any

from bnlatent.data.states import FEW_STATES, Distinct, states_from
from bnlatent.network.network import Network
from bnlatent.support.errors import BnlatentError, listing


def with_states(network: Network, distinct: dict[str, Distinct]) -> Network:
    """Nodes that index one tied table get the same states."""
    if all(node.states or node.is_numeric for node in network.declared()):
        return network
    changes: dict[str, dict[str, Any]] = {}
    for group in network.alike:
        lacking = [name for name in group if not (network[name].states or network[name].is_numeric)]
        declared = [states for name in group if (states := network[name].states)]
        if lacking:
            states = declared[0] if declared else _found_states(network, lacking, distinct)
            changes |= {name: {"states": states} for name in lacking}
    return network.changed(changes)


def _found_states(
    network: Network, names: list[str], distinct: dict[str, Distinct]
) -> tuple[str, ...]:
    columns = [distinct[name] for name in names if name in distinct]
    states = states_from(columns)
    rows = sum(len(column.positions) for column in columns)
    if columns and not rows:
        raise BnlatentError("the data has no rows.")
    if not states:
        raise BnlatentError(f"node {names[0]!r} has no values to take states from. Declare them.")
    for state in (s for s in states if s[-1] == "." and s[:-1] in states[:FEW_STATES]):
        raise BnlatentError(
            f"column {names[0]!r} has both {state[:-1]!r} and {state!r}. Spell them alike, or "
            "declare its `states` if both are meant."
        )
    is_like_ids = len(states) > FEW_STATES or len(states) > max(20, rows // 2)
    if is_like_ids and not all(network[name].input for name in names):
        raise BnlatentError(
            f"column {names[0]!r} has {len(states):,} different values ({listing(states, 3)}), "
            "like measurements or ids. Give the node a numeric `family`, make it an `input`, "
            "group the values, or declare its `states` if so many are meant."
        )
    return states
