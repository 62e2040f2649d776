"""Builds one site from the docs pages and the comments of the C++ and Python calls.

Doxygen reads the headers, and Sphinx imports the package, which must be on the path. Any warning,
such as a link to a heading that is gone, fails the build.
"""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include" / "warpfold"
SETTINGS = ROOT / "tools" / "site"

PUBLIC_NAMESPACE = re.compile(r"^namespace warpfold(::fast)? \{", re.MULTILINE)
PRIVATE_NAMESPACE = re.compile(
    r"^namespace ([\w:]*detail[\w:]*) \{$.*?^\}  // namespace \1$", re.MULTILINE | re.DOTALL
)
# Sphinx lets only one page have a namespace. No caller writes these macros or parameters.
UNSHOWN = re.compile(
    r"^namespace warpfold \{$|^\}  // namespace warpfold$"
    r"|^(///.*\n)*#define WF_(DETAIL_|REPORTS)(.*\\\n)*.*"
    r"|,\s*(detail::if_\w+|s(td|tl)::enable_if_t)<[^;{]*?> = 0",
    re.MULTILINE,
)

# The public names below the top folder come with many headers, so they have a page for each folder.
FOLDER_TITLES = {
    "algorithm": "Axes and segments",
    "group": "Groups",
    "hw": "Threads and short floats",
    "number": "Numbers",
    "op": "Operators and options",
    "runtime": "Backends, views and errors",
}
# These modules export groups as objects, so Sphinx would not find their methods.
GROUP_CLASSES = {
    "warpfold.coop": "warpfold._languages.numba._groups.Group",
    "warpfold.cute": "warpfold._languages.cute.groups.Group",
}


def copy_pages(source: Path) -> None:
    """With all that they link to."""
    for name in ("CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "README.md"):
        shutil.copy(ROOT / name, source)
    for name in ("docs", "examples"):
        shutil.copytree(ROOT / name, source / name)


def directive(name: str, argument: str = "", body: str = "") -> str:
    return f"```{{{name}}} {argument}\n{body}\n```\n"


def cpp_pages(work: Path) -> dict[str, str]:
    """By name. Doxygen reads one file for each, and leaves its XML in `work`."""
    openings: dict[str, str] = {}
    (work / "headers").mkdir()
    for header in [*sorted(HEADERS.glob("*.hpp")), *sorted(HEADERS.glob("*/**/*.hpp"))]:
        comment, _, code = PRIVATE_NAMESPACE.sub("", header.read_text()).partition("#pragma once")
        if not PUBLIC_NAMESPACE.search(code) or header.name == "version.hpp":
            continue
        if header.parent == HEADERS:
            name, title = f"cpp_{header.stem}", f"`<warpfold/{header.name}>`"
            openings[name] = f"# {title}\n\n" + re.sub(r"^// ?", "", comment, flags=re.MULTILINE)
        else:
            folder = header.relative_to(HEADERS).parts[0]
            name = f"cpp_{folder}_names"
            openings[name] = f"# {FOLDER_TITLES[folder]}\n\n"
        with (work / "headers" / f"{name}.hpp").open("a") as file:
            file.write(UNSHOWN.sub("", code).replace("warpfold::fast", "fast"))
    subprocess.run(["doxygen", SETTINGS / "Doxyfile"], cwd=work, check=True)
    return {
        name: f"{text}\nThese names are in `wf::`.\n\n" + directive("doxygenfile", f"{name}.hpp")
        for name, text in openings.items()
    }


def python_pages() -> dict[str, str]:
    pages = {}
    files = sorted((ROOT / "python" / "warpfold").glob("[!_]*.py"))
    for module in ["warpfold", *[f"warpfold.{file.stem}" for file in files]]:
        body = f".. automodule:: {module}\n"
        if module in GROUP_CLASSES:
            body += f".. autoclass:: {GROUP_CLASSES[module]}"
        pages[module.replace(".", "_")] = f"# `{module}`\n\n" + directive("eval-rst", body=body)
    return pages


def write_reference(source: Path, pages: dict[str, str]) -> None:
    """The README becomes the home page, and its table of docs gives the manual's order."""
    (source / "reference").mkdir()
    for name, text in pages.items():
        (source / "reference" / f"{name}.md").write_text(text)

    home = source / "README.md"
    manual = dict.fromkeys(re.findall(r"\]\(([\w/-]+)\.md\)", home.read_text().split("## Docs")[1]))
    contents = {
        "Manual": list(manual),
        "Python reference": [f"reference/{it}" for it in pages if it.startswith("warpfold")],
        "C++ reference": [f"reference/{it}" for it in pages if it.startswith("cpp_")],
    }
    with home.open("a") as file:
        for caption, listed in contents.items():
            body = "\n".join([":hidden:", f":caption: {caption}", "", *listed])
            file.write("\n" + directive("toctree", body=body))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets the site in html/")
    work = parser.parse_args().folder.resolve()
    source = work / "source"
    for name in ("headers", "html", "source", "xml"):
        shutil.rmtree(work / name, ignore_errors=True)
    source.mkdir(parents=True)
    copy_pages(source)
    write_reference(source, python_pages() | cpp_pages(work))
    options = ["--quiet", "--fail-on-warning", f"--conf-dir={SETTINGS}"]
    options += [f"--define=breathe_projects.warpfold={work / 'xml'}"]
    built = subprocess.run(
        [sys.executable, "-m", "sphinx", *options, source, work / "html"], check=False
    )
    if built.returncode == 0:
        shutil.copy(work / "html" / "README.html", work / "html" / "index.html")
    return built.returncode


if __name__ == "__main__":
    sys.exit(main())
