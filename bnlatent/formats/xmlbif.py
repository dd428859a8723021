"""XMLBIF. Version 0.3 lists a node's own state fastest, and earlier versions list it slowest."""

from xml.sax.saxutils import escape

from bnlatent.formats.export import Abilities, Exported, exported
from bnlatent.formats.safe_xml import Element
from bnlatent.formats.sketch import Problems, Sketch, assembled, by_name, defined
from bnlatent.network.network import BayesNet
from bnlatent.network.node import Block
from bnlatent.support.arrays import Floats
from bnlatent.support.errors import BnlatentError

_TEXT = r"[\w!-~]++( [\w!-~]++)*+"
_ABILITIES = Abilities("XMLBIF", _TEXT, _TEXT)


def read(root: Element, problems: Problems) -> BayesNet:
    networks = root.all("network")
    if len(networks) != 1:
        raise BnlatentError(
            f"line {root.line}: the file must hold one <NETWORK>, not {len(networks)}."
        )
    title = Sketch(networks[0].only("name") or "", root.line, properties=_properties(networks[0]))
    sketches = by_name([_variable(element) for element in networks[0].all("variable")])
    for element in networks[0].all("definition", "probability"):
        names = [element.only("for") or "", *element.texts("given")]
        is_early = element.tag == "probability" and root.attributes.get("version") != "0.3"
        _define(defined(sketches, names, element.line), element, is_early)
    return assembled(title, sketches, problems)


def _properties(element: Element) -> dict[str, str]:
    pairs = (text.partition("=") for text in element.texts("property"))
    return {key.strip(): value.strip() for key, _, value in pairs}


def _variable(element: Element) -> Sketch:
    states = element.texts("outcome", "value")
    sketch = Sketch(
        element.only("name") or "", element.line, states, properties=_properties(element)
    )
    kind = element.attributes.get("type") or element.only("type") or "nature"
    if kind.lower() not in ("nature", "discrete", "chance"):
        raise sketch.error(f"only discrete chance nodes can be read, not one of type {kind!r}.")
    return sketch


def _define(sketch: Sketch, element: Element, is_early: bool) -> None:
    def words(holder: Element) -> list[str]:
        return (holder.only("table") or "").replace(",", " ").split()

    def table(block: Block) -> Floats | None:
        rows = [(entry.texts("value"), words(entry), entry.line) for entry in element.all("entry")]
        rest = sketch.listed(words(element), block, is_early) if words(element) else None
        for default in element.all("default") if rest is None else ():
            rest = sketch.numbers(words(default), len(sketch.states), default.line)
        return sketch.keyed(rows, rest, block) if rows or rest is not None else None

    sketch.table = table


def write(network: BayesNet) -> str:
    title, nodes = exported(network, _ABILITIES)
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines += [f"<NAME>{title.name}</NAME>", *_property_lines(title)]
    for node in nodes:
        lines += ['<VARIABLE TYPE="nature">', f"  <NAME>{escape(node.name)}</NAME>"]
        lines += [f"  <OUTCOME>{escape(state)}</OUTCOME>" for state in node.states]
        lines += [*_property_lines(node), "</VARIABLE>"]
    for node in nodes:
        lines += ["<DEFINITION>", f"  <FOR>{escape(node.name)}</FOR>"]
        lines += [f"  <GIVEN>{escape(parent.name)}</GIVEN>" for parent in node.parents]
        lines += [] if node.table is None else [f"  <TABLE>{' '.join(node.rows())}</TABLE>"]
        lines.append("</DEFINITION>")
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _property_lines(node: Exported) -> list[str]:
    return [f"  <PROPERTY>{key} = {value}</PROPERTY>" for key, value in node.properties.items()]
