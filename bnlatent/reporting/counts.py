"""Parameter counts in text, for one network or several side by side."""

import itertools
from collections.abc import Mapping
from typing import Any

from bnlatent.network.counting import Count, cost_of_another, count
from bnlatent.network.independence import Independence, extra_assumptions
from bnlatent.network.network import BayesNet
from bnlatent.reporting.text import aligned, number, paragraph
from bnlatent.support.errors import about, listing

_LONGEST_RUN = 8
_GROWTH = (1, 2, 5, 10)


def counts_data(networks: Mapping[str, BayesNet], grow: str | None) -> list[dict[str, Any]]:
    entries = []
    for label, network in networks.items():
        with about(label):
            counted = count(network)
            entry = {"network": label, "total": counted.total, "parameters": counted.total}
            entry["by_node"] = {name: node._asdict() for name, node in counted.nodes.items()}
            if grow:
                entry["each_further_node"] = cost_of_another(network, grow)
        entries.append(entry)
    return entries


def counts_text(networks: Mapping[str, BayesNet], grow: str | None) -> str:
    entries = counts_data(networks, grow)
    counts = {label: count(network) for label, network in networks.items()}
    sections = [_breakdown(counts)]
    smallest = min(counts, key=lambda label: counts[label].total)
    for label in counts:
        if saved := counts[label].total - counts[smallest].total:
            claims = extra_assumptions(networks[smallest], networks[label])
            lead = f"{smallest} needs {number(saved)} fewer parameters than {label}."
            lines = [paragraph(lead + (" In return it assumes that:" if claims else ""))]
            sections.append("\n".join(lines + [paragraph(_in_words(c), "- ") for c in claims]))
    if grow:
        costs = [entry["each_further_node"] for entry in entries]
        rows: list[list[Any]] = [[f"nodes like {grow}", *networks], ["each adds", *costs]]
        for more in _GROWTH:
            totals = (entry["total"] + more * entry["each_further_node"] for entry in entries)
            rows.append([f"total with {more} more", *totals])
        sections.append(aligned(rows))
    return "\n\n".join(sections)


def _breakdown(counts: Mapping[str, Count]) -> str:
    def cells(name: str) -> list[Any]:
        found = [each.nodes.get(name) for each in counts.values()]
        pairs = [(node.arithmetic, node.parameters) if node else ("", None) for node in found]
        return [cell for pair in pairs for cell in pair]

    rows: list[list[Any]] = [["node", *(cell for label in counts for cell in (label, ""))]]
    names = dict.fromkeys(name for each in counts.values() for name in each.nodes)
    for shown, group in itertools.groupby(names, cells):
        run = list(group)
        if len(run) <= _LONGEST_RUN:
            rows += [[name, *shown] for name in run]
        else:
            times = [
                cell and (cell * len(run) if isinstance(cell, int) else f"{len(run)} nodes: {cell}")
                for cell in shown
            ]
            rows.append([f"{run[0]} ... {run[-1]}", *times])
    rows.append(["total", *(cell for each in counts.values() for cell in ("", each.total))])
    return aligned(rows)


def _in_words(claim: Independence) -> str:
    several = len(claim.nodes) > 1
    targets = (["each other"] if several else []) + (
        [listing(claim.others)] if claim.others else []
    )
    given = f", given {listing(claim.given)}" if claim.given else ""
    verb = "are" if several else "is"
    return f"{listing(claim.nodes)} {verb} independent of {' and of '.join(targets)}{given}."
