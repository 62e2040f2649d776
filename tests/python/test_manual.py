"""The Python in the README and the docs runs. CONTRIBUTING.md says how to write an example."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
examples_in = runpy.run_path(str(ROOT / "tools/doc_examples.py"))["examples_in"]

# Their kernels need a GPU, so test_coop*.py and test_cute*.py compile them and run them there.
OF_KERNELS = ("numba.md", "cute.md")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if page.name not in OF_KERNELS and any(examples_in(page, "python"))
]

ONE_RANK = {
    "RANK": "0",
    "WORLD_SIZE": "1",
    "MASTER_ADDR": "127.0.0.1",
    "MASTER_PORT": "0",
    "GLOO_SOCKET_IFNAME": "lo",
}


def run_examples(page, capsys):
    names = {"__name__": "__main__"}
    for example in examples_in(page, "python"):
        exec(example.given, names)
        # The blank lines make a traceback point into the page.
        exec(compile("\n" * (example.line - 1) + example.code, page, "exec"), names)
        printed = capsys.readouterr().out.splitlines()
        for line in example.prints:
            assert line in printed, f"{page.name}:{example.line} did not print {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in ONE_RANK.items():
        monkeypatch.setenv(name, value)
    run_examples(page, capsys)


@pytest.mark.parametrize(
    ("code", "error", "words"),
    [
        ("wf.cumsum([1, 2], no_such_option=1)", TypeError, "no_such_option"),
        ("print(wf.cumsum([1, 2]))  # prints: [1 2]", AssertionError, "page.md:3 did not print"),
    ],
)
def test_a_planted_fault_is_noticed(code, error, words, tmp_path, capsys):
    page = tmp_path / "page.md"
    page.write_text(f"<!-- given: import warpfold as wf -->\n```python\n{code}\n```\n")
    with pytest.raises(error, match=words):
        run_examples(page, capsys)
