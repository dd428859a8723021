"""The result of a check, in text and for programs."""

from typing import Any

from bnlatent.assessment.checking import Check
from bnlatent.reporting.text import frame_text, number, paragraph
from bnlatent.support.errors import plural

_MOST_COLUMNS = 200


def check_text(result: Check) -> str:
    verdict = f"{plural(len(result.problems), 'problem')}:" if result.problems else "No problems."
    sections = ["\n".join([verdict, *(paragraph(each, "- ") for each in result.problems)])]
    if result.columns is not None:
        sections.append(frame_text(result.columns, most_rows=_MOST_COLUMNS))
    if result.notes:
        sections.append("\n".join(paragraph(note, "- ") for note in result.notes[:_MOST_COLUMNS]))
    if result.cost:
        rows, pieces, seconds, megabytes = result.cost
        scope = plural(rows, "row") if result.columns is not None else "a row without blanks"
        sections.append(
            f"{number(result.parameters)} parameters in {plural(pieces, 'piece')}.\n"
            f"The planned cost for {scope} is about {seconds * 1e3:,.2f} ms an iteration on one "
            f"core, and {megabytes:,.1f} MB.\nA search takes a few thousand iterations."
        )
    return "\n\n".join(sections)


def check_data(result: Check) -> dict[str, Any]:
    return {
        "problems": result.problems,
        "notes": result.notes,
        "parameters": result.parameters,
        "columns": None if result.columns is None else result.columns.to_dict("index"),
        "cost": result.cost and result.cost._asdict(),
    }
