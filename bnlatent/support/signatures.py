"""Lets help() and editors show the keywords that a function takes as `**keywords`."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from typing import Any


def show_keywords(function: Callable[..., Any], record: type[Any]) -> None:
    """Put the fields of a dataclass into a function's signature."""
    signature = inspect.signature(function)
    own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
    added = [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default)
        for field in fields(record)
        if field.name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
