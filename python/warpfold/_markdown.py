"""Markdown in which text from a file stays text. The benchmark's runner shares it."""

import re

# An underscore between letters or digits marks nothing, and a bare address would become a link.
_MARKUP = r"[\\`*\[\]<>|&~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
_BEFORE_MARKUP = re.compile(f"(?={_MARKUP})", re.I)
_LIST_MARK = re.compile(r"^(\d+(?=[.)])|(?=[-+=]))")
_KEPT_AT_EACH_END = 200


def printable(text: str) -> str:
    """One line of bounded length, with nothing that steers a terminal."""
    if len(text) > 2 * _KEPT_AT_EACH_END + len(" ... "):
        text = f"{text[:_KEPT_AT_EACH_END]} ... {text[-_KEPT_AT_EACH_END:]}"
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def escaped(text: str) -> str:
    return _BEFORE_MARKUP.sub(r"\\", printable(text))


def bullets(lines: list[str]) -> str:
    plain = (_LIST_MARK.sub(r"\1\\", escaped(line.strip())) for line in lines)
    return "\n".join(f"- {line}" for line in plain)


def table(names: dict[str, list[str]], figures: dict[str, list[str]]) -> str:
    """Each dictionary maps headings to columns. Names align left and figures right."""
    columns = []
    for is_name, part in ((True, names), (False, figures)):
        for heading, cells in part.items():
            texts = [escaped(text) for text in (heading, *cells)]
            width = max([4, *(len(text) for text in texts if len(text) <= 100)])
            pad = str.ljust if is_name else str.rjust
            texts.insert(1, "-" * width if is_name else "-" * (width - 1) + ":")
            columns.append([pad(text, width) for text in texts])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))
