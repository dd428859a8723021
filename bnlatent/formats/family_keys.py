"""The keys of a declaration that choose a node's family and set its options."""

from collections.abc import Mapping
from dataclasses import fields as fields_of
from typing import Any

from bnlatent.families import FAMILIES, Family, FamilyError
from bnlatent.formats import ranges
from bnlatent.network.values import Place, is_list
from bnlatent.support.errors import suggestion

_FIELDS = {
    "trials": "trials",
    "inactive": "inactive",
    "highest_first": "highest_first",
    "columns": "measures",
    "covariance": "covariance",
    "shared_covariance": "shared_covariance",
}
KEYS = ("family", *_FIELDS)


def declared_family(fields: Mapping[str, Any], place: Place, index: str | None) -> Family:
    name = _choice(fields.get("family", "categorical"), list(FAMILIES), place / "family")
    taken = {field.name for field in fields_of(FAMILIES[name])}
    options = {}
    for key in (key for key in _FIELDS if key in fields):
        if _FIELDS[key] not in taken:
            raise (place / key).error(f"a {name} node takes no `{key}`. Set its `family`.")
        options[_FIELDS[key]] = _option(key, fields[key], place / key, index)
    try:
        return FAMILIES[name](**options)
    except FamilyError as fault:
        raise (place / "family").error(str(fault)) from None


def _option(key: str, value: Any, place: Place, index: str | None) -> Any:
    if key == "columns":
        names = ranges.spelled_out(place.names(value), place)
        return place.names([ranges.with_index(name, index) for name in names])
    if key == "covariance":
        return _choice(value, ["full", "diagonal"], place)
    if key == "inactive":
        return tuple(map(place.text, value if is_list(value) else [value]))
    if key in ("shared_covariance", "highest_first"):
        return place.flag(value)
    text = place.text(value)
    is_number = text.replace(".", "").lstrip("-").isdecimal()
    return place.whole(value, 2**53) if is_number else ranges.with_index(text, index)


def _choice(value: Any, choices: list[str], place: Place) -> str:
    text = place.text(value).lower().replace("_", "-")
    if text not in choices:
        raise place.error(f"unknown {place.path[-1]} {value!r}. {suggestion(text, choices)}")
    return text


def family_entry(family: Family) -> dict[str, Any]:
    entry = {} if family.name == "categorical" else {"family": family.name}
    values = {f.name: v for f in fields_of(family) if (v := getattr(family, f.name)) != f.default}
    options = {key: values[name] for key, name in _FIELDS.items() if name in values}
    return entry | {k: list(v) if isinstance(v, tuple) else v for k, v in options.items()}
