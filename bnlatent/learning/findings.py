"""What a user should know before trusting a fit, in words."""

from collections.abc import Iterator

import numpy as np

from bnlatent.engine.methods import Method
from bnlatent.families.estimator import UNREACHED
from bnlatent.learning.labels.symmetry import StateGroup
from bnlatent.learning.model import Iterate, Model
from bnlatent.network.node import describe_cells
from bnlatent.queries.posteriors import STUCK, TOLERATED_SHARE, marginals, stuck_chains
from bnlatent.support.arrays import Bools, Floats
from bnlatent.support.errors import BnlatentError, listing, plural
from bnlatent.support.findings import Finding, Kind

_EMPTY_SHARE = 1e-4  # with less, and under half a case, a state is on its way to nothing
_EMPTY_CASES = 0.5  # in vast data a tiny share can still be real cases
_EQUAL = 2e-3  # of a cell's scale: EM brings two states that data cannot part no closer than this
_EQUAL_AS_GIVEN = 1e-12  # rounding
_MOST_DESCRIBED = 4  # rows, which fill two lines
_CHAIN_ROWS, _CHAIN_DRAWS = 100, 400  # enough to see a twentieth of the rows stuck, in a second
_STUCK_SHARE = 5 * TOLERATED_SHARE  # so few rows measure it only roughly
_AT_BOUND = 1e-6  # of a cell's scale: the M-step puts it there exactly, and acceleration nearly


def of_start(model: Model, groups: list[StateGroup], is_only_start: bool) -> Iterator[Finding]:
    given = model.space.given() / model.space.scale
    for group in _plain(groups) if model.has_tables else ():
        if alike := _alike(group, given, np.ones_like(given), _EQUAL_AS_GIVEN):
            outcome = (
                "EM cannot separate states that begin equal: change a table, or leave starts unset"
                if is_only_start
                else "EM cannot separate states that begin equal, so random starts were tried too"
            )
            yield Finding(
                Kind.SYMMETRIC_START,
                f"The start is symmetric: the given tables are the same for the states "
                f"{alike} of {_subject(group)}. {outcome}.",
            )


def of_result(model: Model, iterate: Iterate, groups: list[StateGroup]) -> Iterator[Finding]:
    row_counts = iterate.row_counts - model.space.prior_counts
    for _, finding in model.space.findings(iterate.theta, iterate.statistics):
        yield finding
    if model.prior and (others := [repr(owner) for owner, _ in model.space.without_pseudo_counts]):
        yield Finding(
            Kind.IDLE_PRIOR,
            f"`prior` adds to counts of states, so it does not apply to {listing(others)}.",
        )
    for group in _plain(groups):
        sizes = group.sizes(row_counts)
        shares = sizes / max(np.sum(sizes), UNREACHED)
        is_empty = (shares < _EMPTY_SHARE) & (shares * model.weight < _EMPTY_CASES)
        if is_empty.any() and not is_empty.all():
            names = listing(np.array(group.states)[is_empty])
            yield Finding(
                Kind.EMPTY_STATE,
                f"State {names} of {_subject(group)} is empty: no row is in it. Use fewer states.",
            )
        if alike := _alike(group, iterate.theta / model.space.scale, row_counts, _EQUAL, is_empty):
            yield Finding(
                Kind.EQUAL_STATES,
                f"The states {alike} of {_subject(group)} ended up equal: its children behave the "
                "same in them, so their separate shares mean nothing.",
            )
    yield from _unreached(model, row_counts)
    yield from _at_bounds(model, iterate.theta, row_counts)


def of_chains(model: Model, theta: Floats, hidden: list[str]) -> Iterator[Finding]:
    """Tries fresh Gibbs chains on some of the rows."""
    network = model.network.with_tables(model.layout.tables(theta))
    some = model.rows.take(slice(None, None, len(model.rows) // _CHAIN_ROWS + 1))
    method = Method("gibbs", _CHAIN_DRAWS)
    try:
        found = marginals(
            network, some, dict.fromkeys(hidden), None, nodes=model.nodes, method=method
        )
    except BnlatentError as error:
        yield Finding(Kind.STUCK_CHAINS, str(error))
        return
    shares = {
        name: float((each.disagreement > STUCK).mean())
        for name, each in found.items()
        if each.disagreement is not None
    }
    if stuck := [name for name, share in shares.items() if share > _STUCK_SHARE]:
        yield Finding(Kind.STUCK_CHAINS, stuck_chains(stuck, max(shares.values())))


def _at_bounds(model: Model, theta: Floats, row_counts: Floats) -> Iterator[Finding]:
    """Only the bounds that the user set, and not 0 or 1."""
    space, marked = model.space, {}
    bounds = np.array([space.lower, space.upper])
    is_near = np.abs(bounds - theta) <= _AT_BOUND * space.scale
    is_set = (bounds != 0) & (~space.holds_chances | (bounds != 1))
    sits = (is_near & is_set).any(axis=0) & space.free & (row_counts > UNREACHED)
    for key, block in model.layout.blocks.items():
        if (cells := model.layout.table(sits, key)).any():
            marked[block] = cells
    if marked:
        yield Finding(
            Kind.AT_BOUND,
            f"These estimates sit at a bound, so the bound and not the data decides them: "
            f"{describe_cells(marked)}.",
        )


def _plain(groups: list[StateGroup]) -> list[StateGroup]:
    return [group for group in groups if not group.regressions]


def _subject(group: StateGroup) -> str:
    return f"hidden node {listing(map(repr, group.nodes), 3)}"


def _alike(
    group: StateGroup,
    theta: Floats,
    row_counts: Floats,
    within: float,
    skipped: Bools | None = None,
) -> str:
    """The first set of states in which all children have the same rows, as far as data reached."""
    states = len(group.states)
    values, weights = (
        np.hstack([group.by_state(each, *child).reshape(states, -1) for child in group.children])
        for each in (theta, row_counts)
    )
    reached = weights > _EMPTY_SHARE * weights.mean()
    usable = np.ones(states, bool) if skipped is None else ~skipped
    for state in np.flatnonzero(usable):
        comparable = reached & reached[state]
        close = (np.abs(values - values[state]) <= within) | ~comparable
        same = close.all(axis=1) & comparable.any(axis=1) & usable
        if same.sum() > 1:
            return listing(np.array(group.states)[same])
    return ""


def _unreached(model: Model, row_counts: Floats) -> Iterator[Finding]:
    described: list[str] = []
    total = 0
    for key, block in model.layout.blocks.items():
        is_free = model.layout.table(model.space.free, key).any(axis=1)
        rows = np.flatnonzero((model.layout.table(row_counts, key)[:, 0] <= UNREACHED) & is_free)
        total += len(rows)
        described += [
            f"{block.title} ({block.describe_row(row)})" if block.levels else block.title
            for row in rows[: _MOST_DESCRIBED - len(described)]
        ]
    if total:
        more = f" and {total - len(described):,} more" if total > len(described) else ""
        yield Finding(
            Kind.UNREACHED_ROWS,
            f"No data reached {plural(total, 'table row')}: {'; '.join(described)}{more}. "
            "Such a row is no estimate: it follows its prior or given values, or else is uniform.",
        )
