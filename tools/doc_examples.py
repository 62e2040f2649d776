"""Takes the examples out of Markdown pages, for the tests. CONTRIBUTING.md has the convention.

As a command, it writes the C++ of some pages into a folder and prints the files' names. Beside each
whole program is a .prints file, with the lines that its output must have.
"""

import argparse
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_BLOCK = re.compile(
    r"(?:^ *<!-- (?P<directive>given|unchecked): (?P<argument>[^\n]+) -->\n+)?"
    r"^ *```(?P<language>\S*)[^\n]*\n(?P<code>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)
_OTHER_NAMES = {"c++": "cpp", "cu": "cpp", "cuda": "cpp", "py": "python"}

_PRINTS = re.compile(r"(?://|#) prints: (.*)")
_INCLUDE = re.compile(r"^#include.*\n", re.MULTILINE)
_COMMENT = re.compile(r"//.*")
_NEEDS_NVCC = re.compile(r"\b(?:wf::gpu|wf::nccl_shards|cuda[A-Z]\w+|cub::\w+|thrust::device\w*)\b")
_DEVICE_CODE = re.compile(r"\b(?:threadIdx|wf::this_\w+)\b")

# What cannot stand inside a function: its first line, those indented, and its closing brace.
_DEFINITION = re.compile(
    r"^(?:template\b.*\n)?(?:struct|class|namespace|void|__global__|__device__|WF_\w+)\b.*\n"
    r"(?:(?: .*)?\n)*(?:\}.*\n)?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Example:
    page: Path
    line: int
    code: str
    given: str

    @property
    def prints(self) -> list[str]:
        return _PRINTS.findall(self.code)

    @property
    def is_program(self) -> bool:
        return "int main(" in self.code

    @property
    def needs_nvcc(self) -> bool:
        return bool(_NEEDS_NVCC.search(_COMMENT.sub("", self.given + "\n" + self.code)))


def examples_in(page: Path, language: str) -> Iterator[Example]:
    text = page.read_text(encoding="utf-8")
    for block in _BLOCK.finditer(text):
        is_wanted = _OTHER_NAMES.get(block["language"], block["language"]) == language
        if is_wanted and block["directive"] != "unchecked":
            line = text.count("\n", 0, block.start("code")) + 1
            yield Example(page, line, textwrap.dedent(block["code"]), block["argument"] or "")


def placed(example: Example, code: str, lines_before: int = 0) -> str:
    """So that the compiler's messages point into the page."""
    return f'#line {example.line + lines_before} "{example.page}"\n{code}'


def matches_in(example: Example, pattern: re.Pattern[str]) -> str:
    return "".join(
        placed(example, found[0], example.code.count("\n", 0, found.start()))
        for found in pattern.finditer(example.code)
    )


def wrapped(fragment: Example, number: int) -> str:
    """The statements go in an inline function that nothing calls, so they cost no machine code."""
    statements = fragment.code
    for pattern in (_INCLUDE, _DEFINITION):
        statements = pattern.sub(lambda found: "\n" * found[0].count("\n"), statements)
    qualifier = "WF_DEVICE " if _DEVICE_CODE.search(statements) else ""
    return (
        f"namespace docs::fragment_{number} {{\n"
        + matches_in(fragment, _DEFINITION)
        + placed(fragment, f"{qualifier}inline void statements({fragment.given}) {{{{\n", -2)
        + placed(fragment, statements)
        + "}}}\n"
    )


def joined(fragments: list[Example], with_includes_of: list[Example]) -> str:
    includes = "".join(matches_in(example, _INCLUDE) for example in with_includes_of)
    bodies = "".join(wrapped(fragment, number) for number, fragment in enumerate(fragments))
    return includes + '#include "docs/context.hpp"\n' + bodies if fragments else ""


def files_of(pages: list[Path]) -> dict[str, str]:
    """Headers take most of the time to compile. So a page's fragments follow its first program in
    one file, and the few that need nvcc share one file among all pages."""
    files: dict[str, str] = {}
    for_nvcc: list[Example] = []
    on_their_pages: list[Example] = []
    for page in pages:
        examples = list(examples_in(page, "cpp"))
        fragments = [example for example in examples if not example.is_program]
        for_host = joined(
            [fragment for fragment in fragments if not fragment.needs_nvcc],
            [example for example in examples if not example.needs_nvcc],
        )
        if own := [fragment for fragment in fragments if fragment.needs_nvcc]:
            for_nvcc += own
            on_their_pages += examples
        programs = [example for example in examples if example.is_program]
        for number, program in enumerate(programs, start=1):
            name = f"{page.stem.lower()}_{number}"
            files[f"{name}.prints"] = "".join(f"{line}\n" for line in program.prints)
            if program.needs_nvcc:
                files[f"{name}.cu"] = placed(program, program.code)
            else:
                files[f"{name}.cpp"] = placed(program, program.code) + for_host
                for_host = ""
        if for_host:
            files[f"{page.stem.lower()}.cpp"] = for_host
    if for_nvcc:
        files["for_nvcc.cu"] = joined(for_nvcc, on_their_pages)
    return files


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("pages", type=Path, nargs="+")
    arguments = parser.parse_args()
    for name, text in files_of(arguments.pages).items():
        file = arguments.folder / name
        if not file.exists() or file.read_text(encoding="utf-8") != text:  # or it is built again
            file.write_text(text, encoding="utf-8")
        print(name)


if __name__ == "__main__":
    main()
