"""One typed or exported value, whichever way it is spelled."""

import logging
import math
import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from mmengine.logging import print_log

# What NumPy, pandas, R and spreadsheets write for no value, in lower case.
MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "none", "null"})
# And what people type where they know no name.
_NO_LABEL = MISSING | {"-", "?", "unknown"}
_SPREADSHEET_ERRORS = re.compile(r"#(?:DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!)")
# An exponent needs its sign, since 12e3 may be part of a hash.
_NUMERAL = re.compile(r"-?\d{1,30}(?:\.0*)?|-?\d(?:[.,]\d{1,30})?[eE]\+\d\d?")


def number_or_nan(cell: str) -> float:
    try:
        return float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


def whole_number(value: object, meaning: str) -> int:
    """Takes 7, 7.0, '007' and '7e0'."""
    if type(value) is int:
        return value
    if not (number := number_or_nan(str(value))).is_integer():
        raise ValueError(f"{meaning} must be a whole number, got {value!r:.80}")
    return int(number)


def refuse_rounded(cell: str, number: float, meaning: str) -> None:
    """A spreadsheet saves 169712345678 as 1.69712E+11, and so merges it with its neighbours."""
    digits, has_exponent, _ = cell.lower().partition("e")
    if has_exponent and number >= 10 ** max(6, sum(map(str.isdecimal, digits))):
        raise ValueError(f"{meaning} {cell} has been rounded, as spreadsheets do. Save all its digits.")


def plain_name(text: str) -> str:
    """Without the differences that nobody sees: kinds and runs of spaces, and accents as separate characters."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def plain_label(cell: str) -> str:
    """An id or a name: '7' for 007, 7.0 and 7E+00, and '' for no value."""
    text = plain_name(cell).replace("\N{MINUS SIGN}", "-")
    if _SPREADSHEET_ERRORS.fullmatch(text):
        raise ValueError(f"{text} is a spreadsheet's error, not a name. Mend its formula.")
    if _NUMERAL.fullmatch(text) and (number := Decimal(text.replace(",", "."))) == int(number):
        refuse_rounded(text, float(number), "the id")
        return str(int(number))
    return "" if text.lower() in _NO_LABEL else text


def warn_of_case_twins(names: Iterable[str], origin: object) -> None:
    """Ann and ann may be a slip or two ids, so they stay apart, but not silently."""
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            message = f"{origin}: {first!r} and {name!r} differ only in letter case, and count as two."
            print_log(f"{message} If they are one, spell them alike.", "current", logging.WARNING)
            return
