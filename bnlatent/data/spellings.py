"""When two pieces of text are one value, and when text stands for a blank."""

import itertools
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal

BLANK_WORDS = frozenset({"", "na", "n/a", "nan", "?", ".", "<na>", "#n/a"})
FEW_STATES = 100
"""More than this many values are ids, in which letter case and leading zeros may matter."""
NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
SPREADSHEET_FAULT = re.compile(r"#(DIV/0!|NAME\?|[A-Z]{3,7}!)|=[A-Z]+[(0-9].*")
"""An error in a cell, or a formula in place of its value."""

_LONGEST_BLANK_WORD = max(map(len, BLANK_WORDS))
_FULL_WIDTH = 0xFEE0  # from an ASCII character to its twin on East Asian keyboards
_PLAIN_CHARACTERS = {
    **{ord(each) + _FULL_WIDTH: each for each in string.ascii_letters + string.digits},
    **dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff")),  # these take no room
}
_TRUTH = {"false": "0", "true": "1"}
_SHORT_WORDS = frozenset({"no", "ok", "on", "up", "ja", "si", "sí", "да"})
"""Common answers of two letters. Anything else so short is taken for a code, such as Aa or mW."""
_TOKEN = re.compile(r"[^\W_]+(?:['\N{RIGHT SINGLE QUOTATION MARK}][^\W_]+)?")
_GENOTYPE = re.compile(r"((.)\2)+")
_PUNCTUATION = re.compile(r"(?<=[^\W\d_])([-_ '\N{RIGHT SINGLE QUOTATION MARK}]+(?=[^\W\d_])|\.$)")
_MIXED_CASE = re.compile(r"[a-z][0-9]*[A-Z]")
_MIXED_SHARE = 0.25  # of ids: most random codes such as aB3xQ use case, and few typed ones do


def tidy(text: str) -> str:
    """Without stray spaces or unseen marks, and with each letter and accent written in one way."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_PLAIN_CHARACTERS))
    return " ".join(text.split())


def folded(text: str) -> str:
    return tidy(text).casefold()


def plain(text: str) -> str:
    """1.0 is 1 written by a program that had blanks to hold, but 01 and 1.10 may be codes."""
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", tidy(text)) if "." in text else tidy(text)


def meaning(text: str) -> Decimal | str:
    """What `1`, `1.0` and `TRUE` have in common."""
    text = _TRUTH.get(folded(text), tidy(text))
    return Decimal(text) if NUMBER.fullmatch(text) else text


def outline(text: str) -> Decimal | str:
    """What `non-smoker` and `Non smoker.` share, or `01` and `1`: they may be one value."""
    return meaning(_PUNCTUATION.sub("", folded(text)))


def is_blank_word(text: str) -> bool:
    stripped = text.strip()
    return len(stripped) <= _LONGEST_BLANK_WORD and stripped.casefold() in BLANK_WORDS


def na_among_codes(texts: Sequence[str]) -> str | None:
    """The spelling of NA that stands among codes like it, as North America does beside EU."""
    pairs = {text for text in map(str.strip, texts) if len(text) == 2 and text.isalpha()}
    codes = {text for text in pairs if text.casefold() not in {"na", *_SHORT_WORDS}}
    cases = {(text.islower(), text.isupper()) for text in codes}
    alike = (
        t for t in sorted(pairs) if t.casefold() == "na" and (t.islower(), t.isupper()) in cases
    )
    return next(alike, "Na" if "Na" in pairs else None)


def is_one_word(spellings: Iterable[str]) -> bool:
    """Whether they differ only as `Male`, `male` and `MALE` do, where case carries no meaning."""
    return all(_differ_as_typed(*pair) for pair in itertools.combinations(set(spellings), 2))


def _differ_as_typed(first: str, second: str) -> bool:
    if first.casefold() != second.casefold():
        return False
    pairs = zip(_TOKEN.findall(first), _TOKEN.findall(second), strict=False)
    differing = [token for pair in pairs if pair[0] != pair[1] for token in pair]
    are_ordinary = all(
        each in (each.lower(), each.upper(), each.capitalize()) for each in differing
    )
    return are_ordinary and any(_is_word(token.casefold()) for token in differing)


def _is_word(token: str) -> bool:
    is_code = len(token) < 3 or any(map(str.isdigit, token)) or _GENOTYPE.fullmatch(token)
    return token in _SHORT_WORDS or not is_code


def has_telling_case(text: str) -> bool:
    """Whether it holds a code such as `Aa` or `mW`, which nobody types so by accident."""
    tokens = _TOKEN.findall(text)
    is_prose = any(_is_word(token.casefold()) for token in tokens)
    return not is_prose and any(token not in (token.lower(), token.upper()) for token in tokens)


def case_twins(ids: Sequence[str]) -> tuple[str, str] | None:
    """Two distinct ids that only letter case tells apart, unless case is plainly part of ids."""
    keys = [text.casefold() for text in ids]
    twins = len(keys) - len(set(keys))
    if not twins or (len(ids) > FEW_STATES and twins > _MIXED_SHARE * len(ids)):
        return None
    if sum(bool(_MIXED_CASE.search(text)) for text in ids) > _MIXED_SHARE * len(ids):
        return None
    first: dict[str, str] = {}
    pairs = ((first.setdefault(key, text), text) for key, text in zip(keys, ids, strict=True))
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


def are_codes(texts: Sequence[str], codes: Sequence[str]) -> list[bool]:
    """Which texts are one of some codes for a blank. `Na` is not `NA`, but `99.0` is `99`."""
    numbers = {meaning(code) for code in codes if NUMBER.fullmatch(code)}
    words = {folded(code): tidy(code) for code in codes}

    def is_code(text: str) -> bool:
        if NUMBER.fullmatch(text):
            return meaning(text) in numbers
        return folded(text) in words and (text in codes or is_one_word([text, words[folded(text)]]))

    return [is_code(tidy(text)) for text in texts]
