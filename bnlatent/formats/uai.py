"""The format of the UAI competitions. It has no names, so nodes are var_0, var_1 and so on."""

import bisect
import functools
import itertools

from bnlatent.formats.export import Abilities, exported
from bnlatent.formats.sketch import Problems, Sketch, assembled, defined
from bnlatent.network.network import BayesNet
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError

_ABILITIES = Abilities("UAI", r"(?s).*", r"(?s).*", has_properties=False, needs_tables=True)


class _Words:
    """The format is a run of counts, each followed by that many items, which no grammar can say."""

    def __init__(self, text: str) -> None:
        lines = [line.partition("#")[0].split() for line in text.split("\n")]
        self._words = list(itertools.chain.from_iterable(lines))
        self._ends = list(itertools.accumulate(map(len, lines)))
        self._at = 0

    @property
    def line(self) -> int:
        return bisect.bisect_right(self._ends, min(self._at, len(self._words) - 1)) + 1

    @property
    def is_done(self) -> bool:
        return self._at == len(self._words)

    def take(self, count: int, what: str) -> list[str]:
        if self._at + count > len(self._words):
            raise BnlatentError(f"line {self.line}: the file ends before {what} does.")
        self._at += count
        return self._words[self._at - count : self._at]

    def whole(self, what: str, most: int) -> int:
        line, (word,) = self.line, self.take(1, what)
        if not (word.isdecimal() and len(word) < 19 and int(word) <= most):
            raise BnlatentError(
                f"line {line}: {what} must be a whole number within the limit of {most:,}, "
                f"not {word!r:.30}."
            )
        return int(word)


def read(text: str, problems: Problems) -> BayesNet:
    words = _Words(text)
    if (kind := words.take(1, "the preamble")[0].upper()) != "BAYES":
        raise BnlatentError(
            f"line 1: only BAYES files hold a Bayesian network, and this says {kind!r:.30}."
        )
    sketches, room = {}, limits.STATES
    for number in range(words.whole("the number of variables", limits.NODES)):
        line, size = (
            words.line,
            words.whole("a number of states", min(room, limits.NUMBERED_STATES)),
        )
        sketches[f"var_{number}"] = Sketch(
            f"var_{number}", line, [str(state) for state in range(size)]
        )
        room -= size
    order = []
    for _ in range(words.whole("the number of functions", len(sketches))):
        line, size = words.line, words.whole("the size of a scope", len(sketches))
        scope = [f"var_{words.whole('a variable', len(sketches) - 1)}" for _ in range(size)]
        order.append(defined(sketches, scope[-1:] + scope[:-1], line))
    for sketch in order:
        sketch.table_line, size = words.line, words.whole("a table's size", limits.TABLE_CELLS)
        sketch.table = functools.partial(
            sketch.listed, words.take(size, f"the table of {sketch.name!r}")
        )
    if not words.is_done:
        raise BnlatentError(f"line {words.line}: there is more after the last table. Remove it.")
    return assembled(Sketch("", 1), sketches, problems)


def write(network: BayesNet) -> str:
    nodes = exported(network, _ABILITIES)[1]
    numbers = {node.name: str(number) for number, node in enumerate(nodes)}
    lines = ["BAYES", str(len(nodes)), " ".join(str(len(n.states)) for n in nodes), str(len(nodes))]
    for node in nodes:
        scope = [numbers[each.name] for each in (*node.parents, node)]
        lines.append(" ".join([str(len(scope)), *scope]))
    for node in nodes:
        rows = node.rows()
        lines += ["", str(len(rows) * len(node.states)), *rows]
    return "\n".join([*lines, ""])
