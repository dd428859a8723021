"""The Bayesian Interchange Format, as bnlearn, aGrUM and JavaBayes write it."""

import itertools
import re
from typing import Any

from bnlatent.formats.export import IDENTIFIER, Abilities, Exported, exported
from bnlatent.formats.grammar import C_COMMENTS, parsed
from bnlatent.formats.sketch import Problems, Row, Sketch, assembled, by_name, defined
from bnlatent.network.network import BayesNet
from bnlatent.network.node import Block
from bnlatent.support.arrays import Floats

_STRING = r'"[^"\n]*+"'
_LIST = rf'\((?:{_STRING}|[^()";]++)*+\)'
_GRAMMAR = rf"""
    start: (network | variable | probability | ";")*
    network: NETWORK NAME? "{{" PROPERTY* "}}"
    variable: "variable" NAME "{{" (PROPERTY | type)* "}}"
    type: TYPE STATES? ";"?
    probability: "probability" HEAD "{{" (PROPERTY | ROWS | TABLE | DEFAULT)* "}}"
    NETWORK: "network"
    NAME: /{_STRING}|[^\s{{}}";][^{{}}";\n]*+/
    TYPE: /type\s++\w++\s*+(\[[^\]]*+\])?/
    STATES: /\{{(?:{_STRING}|[^{{}}";]++)*+\}}/
    HEAD: /{_LIST}/
    ROWS: /(?:{_LIST}[^;(){{}}]*+;\s*+)++/
    TABLE: /table\b[^;(){{}}]*+;/
    DEFAULT: /default\b[^;(){{}}]*+;/
    PROPERTY: /property\b(?:{_STRING}|[^;\n"{{}}]++)*+;?/
    %ignore /\s+/
"""
_ROW = re.compile(rf"({_LIST})([^;]*+);(\s*+)")

# BIF has no one grammar, so we write only the names that pgmpy and pyAgrum both read.
_NO_KEYWORD = "(?!(?:network|variable|probability|property|table|default|type|discrete)$)"
# pyAgrum takes ASCII only, and reads `1e`, `1.` and `1-` as the start of a number.
_WORD = _NO_KEYWORD + r"(?:[0-9]+(?![eE]))?[A-Za-z_][A-Za-z0-9_.-]*"
# pgmpy finds keywords inside names: in `defaulted` it sees `default` and the number `e`.
_NO_ROW_INSIDE = r"(?!.*(?:table|default)[-.0-9eE])"
_BLOCK_KEYWORDS = "variable|probability"
_ABILITIES = Abilities(
    "BIF",
    node_names=_NO_ROW_INSIDE + _WORD,
    state_names=f"{_WORD}|-?[0-9]+",
    network_names=f"(?!.*(?:{_BLOCK_KEYWORDS})){_NO_KEYWORD}{IDENTIFIER}",
    ignores_case=True,
)


def read(text: str, problems: Problems) -> BayesNet:
    items = parsed(text, _GRAMMAR, C_COMMENTS, "BIF", _STRING).children
    title = Sketch("", 1)
    for tokens in (item.children for item in items if item.data == "network"):
        title.name = "".join(_bare(token) for token in tokens if token.type == "NAME")
        title.properties = _properties(tokens)
    sketches = by_name([_variable(*item.children) for item in items if item.data == "variable"])
    for head, *entries in (item.children for item in items if item.data == "probability"):
        _define(
            defined(sketches, _names(head[1:-1].replace("|", " | "), False), head.line), entries
        )
    return assembled(title, sketches, problems)


def _bare(name: str) -> str:
    return name.strip().strip('"')


def _names(text: str, may_hold_spaces: bool = True) -> list[str]:
    """Names are set apart by commas, or where there are none by spaces."""
    if '"' in text or not may_hold_spaces:
        return [_bare(name) for name in re.findall(rf'{_STRING}|[^\s,|"]+', text)]
    return (
        [name.strip() for name in text.split(",") if name.strip()] if "," in text else text.split()
    )


def _properties(tokens: list[Any]) -> dict[str, str]:
    texts = (token[8:] for token in tokens if getattr(token, "type", "") == "PROPERTY")
    pairs = (re.sub('[=";]', " ", text).split(None, 1) for text in texts)
    return {pair[0]: "".join(pair[1:]).strip() for pair in pairs if pair}


def _variable(name: Any, *parts: Any) -> Sketch:
    sketch = Sketch(_bare(name), name.line, properties=_properties(list(parts)))
    for kind, *states in (part.children for part in parts if not isinstance(part, str)):
        words = re.findall(r"\w+", kind)
        if words[1] != "discrete" or sketch.states:
            raise sketch.error(f"it must have one type, `discrete`, but has `{kind}`.")
        sketch.states = _names(states[0][1:-1]) if states else []
        if words[2:] and words[2:] != [str(len(sketch.states))]:
            raise sketch.error(f"`{kind}` does not match the {len(sketch.states)} states listed.")
    return sketch


def _define(sketch: Sketch, entries: list[Any]) -> None:
    if function := _properties(entries).get("function"):
        raise sketch.error(
            f"its rows are terms of the function {function!r}, and BIF does not say how they "
            "combine. Export full tables, or declare it in YAML as noisy-max."
        )
    whole = [entry for entry in entries if entry.type in ("TABLE", "DEFAULT")]

    def table(block: Block) -> Floats | None:
        rows = [
            row
            for each in entries
            if each.type == "ROWS"
            for row in _rows(each, len(sketch.parents))
        ]
        if len(whole) > 1:
            raise sketch.error(
                "it has more than one `table` or `default`. Keep one.", whole[1].line
            )
        rest = None
        for entry in whole:
            words = entry[len(entry.type) : -1].replace(",", " ").split()
            if entry.type == "TABLE":
                rest = sketch.listed(words, block, child_slowest=True)
            else:
                rest = sketch.numbers(words, len(sketch.states), entry.line)
        return sketch.keyed(rows, rest, block) if rows or whole else None

    sketch.table = table


def _rows(token: Any, parents: int) -> list[Row]:
    rows: list[Row] = []
    line = token.line
    for keys, numbers, space in _ROW.findall(token):
        names = [_bare(keys[1:-1])] if parents == 1 and "," not in keys else _names(keys[1:-1])
        rows.append((names, numbers.replace(",", " ").split(), line))
        line += keys.count("\n") + numbers.count("\n") + space.count("\n")
    return rows


def write(network: BayesNet) -> str:
    title, nodes = exported(network, _ABILITIES)
    lines = [f"network {title.name} {{", *_property_lines(title), "}"]
    for node in nodes:
        kind = f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        lines += [f"variable {node.name} {{", kind, *_property_lines(node), "}"]
    for node in nodes:
        given = (" | " if node.parents else "") + ", ".join(parent.name for parent in node.parents)
        lines.append(f"probability ( {node.name}{given} ) {{")
        if node.table is not None:
            settings = itertools.product(*(parent.states for parent in node.parents))
            keys = (f"({', '.join(each)})" if each else "table" for each in settings)
            lines += [f"  {key} {row};" for key, row in zip(keys, node.rows(", "), strict=True)]
        lines.append("}")
    return "\n".join([*lines, ""])


def _property_lines(node: Exported) -> list[str]:
    """pgmpy would begin a block at a keyword in a description, so its first letter is escaped."""

    def escaped(keyword: re.Match[str]) -> str:
        return f"~{ord(keyword[0][0]):X}{keyword[0][1:]}"

    return [
        f'  property {key} = "{re.sub(_BLOCK_KEYWORDS, escaped, value)}";'
        for key, value in node.properties.items()
    ]
