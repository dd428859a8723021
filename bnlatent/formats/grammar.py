"""What the readers of text formats share: parsing, comments, and nested blocks of attributes."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import lark

from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError

STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
C_COMMENTS = r"//[^\n]*+|/\*[\s\S]*?(?:\*/|\Z)"

_BLOCKS = rf"""
    start: _item*
    _item: block | attribute | ";"
    block: TEXT "{{" _item* "}}"
    attribute: TEXT "=" VALUE? ("{{" _item* "}}")? ";"
    TEXT: /[^\s{{}}=;"][^{{}}=;"]*+/
    VALUE: /(?=[^\s;{{}}])(?:{STRING}|[^;"{{}}]++)++/
    %ignore /\s+/
"""


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr")


def parsed(text: str, grammar: str, comments: str, title: str, string: str = STRING) -> Any:
    """Comments go first, leaving their lines, so that a whole list of numbers can be one token."""

    def kept(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else " " + "\n" * found[0].count("\n")

    try:
        return _parser(grammar).parse(re.sub(f"{string}?|{comments}", kept, text))
    except lark.UnexpectedInput as error:
        line, at = max(error.line or 1, 1), getattr(error, "token", None)
        found = getattr(error, "char", None) or (at and str(at).split("\n")[0][:30])
        problem = f"{found!r} is out of place" if found else "the file ends too soon"
        raise BnlatentError(
            f"line {line}: not valid {title}: {problem}. Check semicolons, quotes and brackets."
        ) from None


@dataclass
class Section:
    """`words { name = value; ... }`, the shape of both Hugin's files and Netica's."""

    header: str
    line: int
    attributes: dict[str, str]
    sections: "list[Section]"

    @property
    def words(self) -> list[str]:
        return self.header.partition("(")[0].split()


def sections(text: str, comments: str, title: str) -> list[Section]:
    def section(header: str, line: int, items: list[Any], depth: int) -> Section:
        if depth > limits.NESTING:
            raise BnlatentError(f"line {line}: nesting passes the limit of {limits.NESTING}.")
        found = Section(header.strip(), line, {}, [])
        for item in items:
            name, *rest = item.children
            if item.data == "block":
                found.sections.append(section(name, name.line, rest, depth + 1))
            elif name.strip() in found.attributes:
                raise BnlatentError(
                    f"line {name.line}: {name.strip()!r} is given twice. Remove one."
                )
            else:
                value = rest[0] if rest and isinstance(rest[0], str) else ""
                if _runs_on(value):
                    raise BnlatentError(
                        f"line {name.line}: not valid {title}: the value of {name.strip()!r} "
                        "runs into the next. Check semicolons, quotes and brackets."
                    )
                found.attributes[name.strip()] = value.strip()
        return found

    return section("", 1, parsed(text, _BLOCKS, comments, title).children, 0).sections


def _runs_on(value: str) -> bool:
    """`=` compares inside the brackets of an expression. Outside them, a semicolon is missing."""
    if "=" not in value:
        return False
    depth = 0
    for mark in re.findall(rf"{STRING}|[()=]", value):
        if mark == "(":
            depth += 1
        elif mark == ")":
            depth -= 1
        elif mark == "=" and depth <= 0:
            return True
    return depth != 0


def entries_of(value: str) -> list[str]:
    """The items between a list's commas, where an empty one keeps its place: `(, "b")`."""
    inside = value.removeprefix("(").removesuffix(")")
    if not inside.strip():
        return []
    entries: list[list[str]] = [[]]
    for word in re.findall(rf'{STRING}|,|[^\s,"]+', inside):
        if word == ",":
            entries.append([])
        else:
            entries[-1].append(_unquoted(word))
    return [" ".join(words).strip() for words in entries]


def words_of(value: str) -> list[str]:
    """The items of a value, whatever its brackets and commas, with strings unquoted."""
    if '"' not in value:
        return value.replace("(", " ").replace(")", " ").replace(",", " ").split()
    return [_unquoted(word) for word in re.findall(rf'{STRING}|[^\s(),"]+', value)]


def _unquoted(word: str) -> str:
    if word[0] != '"':
        return word
    escapes = {"n": "\n", "t": "\t"}
    joined = re.sub(r"\\\r?\n\s*+(?:\\\|)?", "", word[1:-1])
    return re.sub(r"\\([\s\S])", lambda found: escapes.get(found[1], found[1]), joined)


def text_of(value: str) -> str:
    return " ".join(words_of(value))


def row_lengths(value: str) -> set[int]:
    """How many numbers the innermost brackets of a value hold."""
    return {len(words_of(row)) for row in re.findall(r"\(([^()]*+)\)", value)}
