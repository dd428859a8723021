"""Netica's DNE files, which are read but not written."""

import itertools

import numpy as np

from bnlatent.formats.grammar import C_COMMENTS, Section, sections, text_of, words_of
from bnlatent.formats.sketch import Problems, Sketch, assembled, by_name
from bnlatent.network.network import Network
from bnlatent.network.node import Block
from bnlatent.support import limits
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError, listing, warn


def read(text: str, problems: Problems) -> Network:
    nets = [part for part in sections(text, C_COMMENTS, "Netica DNE") if part.words[:1] == ["bnet"]]
    if len(nets) != 1:
        raise BnlatentError(f"line 1: the file must hold one `bnet`, not {len(nets)}.")
    title = Sketch(
        nets[0].words[-1], nets[0].line, description=text_of(nets[0].attributes.get("comment", ""))
    )
    parts = [part for part in nets[0].sections if part.words[:1] == ["node"]]
    parents = {name for part in parts for name in words_of(part.attributes.get("parents", ""))}
    # Constants that are no parents are titles, or inputs to equations that made the tables.
    parts = [p for p in parts if p.attributes.get("kind") != "CONSTANT" or p.words[-1] in parents]
    if found := [p.words[-1] for p in parts if {"evidence", "likelihood"} & set(p.attributes)]:
        warn(
            f"The findings saved for {listing(found)} are not part of the network, "
            "and are left out."
        )
    return assembled(title, by_name([_node(part) for part in parts]), problems)


def _node(part: Section) -> Sketch:
    given = {key: words_of(value) for key, value in part.attributes.items()}
    sketch = Sketch(part.words[-1], part.line, parents=given.get("parents", []))
    sketch.description = " ".join(given.get("title", ()))
    sketch.description *= sketch.description != sketch.name
    if given.get("kind", ["NATURE"]) != ["NATURE"] or "(" in part.header:
        raise sketch.error("only nature nodes that inherit from no class can be read.")
    if {"delays", "persist"} & set(given):
        raise sketch.error("it has time delays. Have Netica expand the network in time, and save.")
    if "equation" in given and not {"probs", "functable"} & set(given):
        raise sketch.error("it has an equation but no table. Have Netica make the table, and save.")
    sketch.states = _states(sketch, given)

    def table(block: Block) -> Floats | None:
        rows, columns = block.dimensions
        if "probs" in given and len(given["probs"]) == rows * (columns - 1):
            most = sketch.numbers(given["probs"], rows * (columns - 1)).reshape(rows, columns - 1)
            with np.errstate(over="ignore"):  # older files leave out each row's last number
                return np.column_stack([most, np.maximum(1 - most.sum(axis=1), 0)])
        if "probs" in given:
            return sketch.listed(given["probs"], block)
        numbered = {f"#{code}": state for code, state in enumerate(sketch.states)}
        words = [numbered.get(word, word) for word in given.get("functable", ())]
        return sketch.outcomes(words, block) if words else None

    sketch.table = table
    return sketch


def _states(sketch: Sketch, given: dict[str, list[str]]) -> list[str]:
    levels, count = given.get("levels", []), "".join(given.get("numstates", ()))
    if named := given.get("states") or given.get("statetitles"):
        return named
    if levels:
        is_continuous = given.get("discrete") == ["FALSE"]
        return list(map(" to ".join, itertools.pairwise(levels))) if is_continuous else levels
    if count.isdecimal() and len(count) < 9 and int(count) <= limits.NUMBERED_STATES:
        return [str(state) for state in range(int(count))]
    raise sketch.error(
        "it has no states or levels. Only discrete or discretised nodes can be read."
    )
