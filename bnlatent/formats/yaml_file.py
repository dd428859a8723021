"""Our own format. Every scalar is read as text, so `no`, `None` and `01` stay what was typed."""

import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from bnlatent.formats import ranges
from bnlatent.formats.declaration import declaration_of, declared_network
from bnlatent.network.network import BayesNet
from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError, DeclarationError

# YAML would take the braces of `[x{i}]` for a mapping, so private-use characters stand in.
_BRACED = re.compile(f"{ranges.RANGE.pattern}|{ranges.INDEX.pattern}")
_OPEN, _CLOSE = "\U0010fff0", "\U0010fff1"
_MOST_PROBLEMS = 100
_TABLE_KEYS = {"table", "initial", "fixed", "min", "max", "prior", "confidence"}
_STRAY_MARKS = {
    "\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the non-breaking spaces here with ordinary ones.",
    "```": "Remove the lines of backticks.",
}


class _Lined(dict[str, Any]):
    """A mapping that knows the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


@dataclass
class _Open:
    """A list or mapping that is still being read."""

    content: Any = field(default_factory=list)
    anchor: str | None = None
    key: str | None = None
    values: int = 0

    def add(self, value: Any, values: int, line: int) -> None:
        self.values += values
        if isinstance(self.content, list):
            self.content.append(value)
        elif self.key is not None:
            self.content[self.key], self.key = value, None
        elif not isinstance(value, str):
            raise BnlatentError(f"line {line}: a key must be a name, not a list or a mapping.")
        elif value in self.content:
            first = self.content.lines[value]
            raise BnlatentError(f"line {line}: {value!r} repeats line {first}. Remove one of them.")
        else:
            self.key, self.content.lines[value] = value, line


def read(text: str, problems: list[str] | None) -> BayesNet:
    try:
        content = _parse(_BRACED.sub(lambda found: _OPEN + found[0][1:-1] + _CLOSE, text))
    except yaml.MarkedYAMLError as error:
        raise BnlatentError(_syntax_message(error, text)) from None
    except yaml.YAMLError as error:
        raise BnlatentError(f"this is not a YAML file: {str(error).splitlines()[0]}.") from None
    doubtful: set[str] = set()  # nodes whose tables may look wrong only for an earlier fault
    while True:
        try:
            return declared_network(content)
        except DeclarationError as error:
            message = f"line {_line_of(error.path, content)}: {error}"
            if (
                problems is None
                or len(problems) >= _MOST_PROBLEMS
                or not _left_out(error.path, content)
            ):
                raise BnlatentError(message) from None
            node, key = [*error.path, "", ""][1:3]
            if node not in doubtful or key not in _TABLE_KEYS:
                problems.append(message)
            if key not in _TABLE_KEYS:
                doubtful.add(node)


def _left_out(path: tuple[str, ...], content: Any) -> bool:
    """Take a faulty key out, so that reading can go on to the next fault."""
    keys = path[:3]
    if len(keys) == 2 or keys[:1] in ((), ("format",)) or keys == ("nodes",):
        return False
    for key in keys[:-1]:
        content = content.get(key) if isinstance(content, dict) else None
    return isinstance(content, dict) and content.pop(keys[-1], None) is not None


def write(network: BayesNet) -> str:
    return yaml.dump(
        declaration_of(network),
        Dumper=yaml.CSafeDumper,
        default_flow_style=None,
        sort_keys=False,
        allow_unicode=True,
        width=100,
    )


def _parse(text: str) -> Any:
    stack = [_Open()]
    anchors: dict[str, tuple[Any, int]] = {}
    aliased = 0
    for event in yaml.parse(text, yaml.CBaseLoader):
        line = event.start_mark.line + 1 if event.start_mark else 0
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value, values = event.value.replace(_OPEN, "{").replace(_CLOSE, "}"), 1
            anchor = event.anchor
        elif isinstance(event, yaml.CollectionStartEvent):
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            stack.append(_Open(_Lined() if is_mapping else [], event.anchor))
            if len(stack) > limits.NESTING:
                raise BnlatentError(f"line {line}: nesting passes the limit of {limits.NESTING}.")
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            closed = stack.pop()
            value, values, anchor = closed.content, closed.values + 1, closed.anchor
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise BnlatentError(
                    f"line {line}: *{event.anchor} has no &{event.anchor} above it."
                )
            (value, values), anchor = anchors[event.anchor], None
            aliased += values
            if aliased > limits.ALIASED_VALUES:
                most = f"{limits.ALIASED_VALUES:,} values"
                raise BnlatentError(f"line {line}: aliases expand past the limit of {most}.")
        else:
            continue
        if anchor:
            anchors[anchor] = value, values
        stack[-1].add(value, values, line)
    documents = [document for document in stack[0].content if document != ""]
    if len(documents) > 1:
        raise BnlatentError("the file holds several YAML documents. Keep one network in a file.")
    return documents[0] if documents else {}


def _line_of(path: tuple[str, ...], content: Any) -> int:
    line = 1
    for key in path:
        if not isinstance(content, _Lined) or key not in content:
            break
        line, content = content.lines[key], content[key]
    return line


def _syntax_message(error: yaml.MarkedYAMLError, text: str) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    begun = error.context_mark.line if error.context_mark else line
    since = f" in what begins on line {begun + 1}" if begun != line else ""
    nearby = "".join(text.split("\n")[max(line - 1, 0) : line + 1])
    remedies = (advice for mark, advice in _STRAY_MARKS.items() if mark in nearby)
    remedy = next(remedies, "Check indents, colons and brackets.")
    return f"line {line + 1}: not valid YAML: {error.problem}{since}. {remedy}"
