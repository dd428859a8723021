"""XML read without entities or outside references, into elements that know their lines."""

import re
from dataclasses import dataclass, field
from typing import Any
from xml.sax import ContentHandler, SAXParseException

import defusedxml.sax
from defusedxml import DefusedXmlException

from bnlatent.support import limits
from bnlatent.support.errors import BnlatentError


@dataclass
class Element:
    """Tags and the names of attributes are in lower case."""

    tag: str
    line: int
    attributes: dict[str, str]
    children: "list[Element]" = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> "list[Element]":
        return [child for child in self.children if child.tag in tags]

    def texts(self, *tags: str) -> list[str]:
        return [child.text for child in self.all(*tags)]

    def only(self, tag: str) -> str | None:
        found = self.all(tag)
        if len(found) > 1:
            raise BnlatentError(f"line {found[1].line}: <{tag}> is given twice. Remove one.")
        return found[0].text if found else None


class _Builder(ContentHandler):
    def __init__(self) -> None:
        super().__init__()
        self.open = [Element("", 0, {})]

    def setDocumentLocator(self, locator: Any) -> None:
        self.where = locator

    def startElement(self, name: str, attrs: Any) -> None:
        element = Element(
            name.lower(), self.where.getLineNumber(), {k.lower(): v for k, v in attrs.items()}
        )
        if len(self.open) > limits.NESTING:
            raise BnlatentError(
                f"line {element.line}: nesting passes the limit of {limits.NESTING}."
            )
        self.open[-1].children.append(element)
        self.open.append(element)

    def endElement(self, name: str) -> None:
        self.open.pop()

    def characters(self, content: str) -> None:
        self.open[-1].pieces.append(content)


def root_of(content: bytes) -> Element:
    builder = _Builder()
    # JavaBayes wrote its declaration in capitals, which XML forbids.
    content = re.sub(rb"\A\s*+<\?XML[^>\n]*+>", b"", content)
    try:
        defusedxml.sax.parseString(content, builder)
    except SAXParseException as error:
        raise BnlatentError(
            f"line {error.getLineNumber()}: not valid XML: {error.getMessage()}."
        ) from None
    except DefusedXmlException:
        line = builder.where.getLineNumber()
        raise BnlatentError(
            f"line {line}: entities and outside references are not read. Remove them."
        ) from None
    except BnlatentError:
        raise
    except (LookupError, ValueError) as error:
        raise BnlatentError(f"line 1: {error}. Save the file as UTF-8.") from None
    return builder.open[0].children[0]
