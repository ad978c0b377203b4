"""A paper as text: read from PDF, LaTeX or Markdown, and searched for quotes."""

import re
from collections.abc import Collection
from pathlib import Path

from ari_shared.base.errors import BadInput, NotFound
from ari_shared.base.pdf import pdf_text
from ari_shared.base.text import MAX_TEXT_BYTES, read_text
from ari_shared.latex.tokens import without_comments
from ari_shared.store import layout
from ari_shared.store.workspace import Run

MIN_WORDS = 20
_INPUT = re.compile(r"\\(?:input|include)\{([^{}]+)\}")
_CONTROLS = {"\b": "b", "\f": "f", "\n": "n", "\r": "r", "\t": "t"}


def read_paper(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".pdf" and not path.is_file():
        raise NotFound(f"{path} does not exist")
    text = pdf_text(path.read_bytes(), str(path)) if suffix == ".pdf" else read_text(path)
    if suffix == ".tex":
        text = _with_inputs(text, path.parent.resolve(), (path.resolve(),))
    if len(text.split()) < MIN_WORDS and len(text.strip()) < 10 * MIN_WORDS:
        hint = "; a scanned PDF needs OCR first" if suffix == ".pdf" else ""
        raise BadInput(f"{path} holds too little text to be a paper{hint}")
    return text


def _with_inputs(text: str, folder: Path, above: tuple[Path, ...]) -> str:
    """Only files inside the paper's own folder are read, since the text goes to a model's provider."""
    size = 0

    def included(command: re.Match[str]) -> str:
        nonlocal size
        for name in (f"{command[1]}.tex", command[1]):
            path = (folder / name).resolve()
            if path.suffix == ".tex" and path.is_relative_to(folder) and path.is_file() and path not in above:
                part = _with_inputs(read_text(path), folder, (*above, path))
                if (size := size + len(part)) > MAX_TEXT_BYTES:
                    raise BadInput(f"{above[0]} with its inputs is larger than {MAX_TEXT_BYTES:,} bytes")
                return part
        return command[0]

    return _INPUT.sub(included, without_comments(text))


def of_run(run: Run) -> str:
    for name in (layout.ORS_PAPER, layout.PAPER_TEX):
        if run.file(name).exists():
            return read_text(run.file(name))
    raise NotFound(f"run {run.id} has no {layout.PAPER_TEX} yet; `ari paper` writes it")


def readable(paper: str) -> str:
    """What a model is shown. Comments, and so the claim anchors, are no part of what a reader gets."""
    return without_comments(paper) if "\\begin{document}" in paper else paper


def main_text(paper: str) -> str:
    """Of a paper that ARI wrote: without its preamble and its appendix, which lists the code."""
    return readable(paper).split("\\begin{document}", 1)[-1].partition("\\appendix")[0].replace("{}", "")


def passages(paper: str, quotes: Collection[str]) -> str:
    """The paragraphs that hold the quotes, or all of the paper if one is in none."""
    wanted, paragraphs = {plain(quote) for quote in quotes}, re.split(r"\n\s*\n", paper)
    places = [next((at for at, one in enumerate(paragraphs) if quote in plain(one)), -1) for quote in wanted]
    if "" in wanted or -1 in places:
        return paper
    return "\n\n[...]\n\n".join(paragraphs[at] for at in sorted(set(places)))


def plain(text: str) -> str:
    """The form in which texts are compared. LaTeX's `{}` prints nothing."""
    return " ".join(text.lower().replace("{}", "").split())


class Quotes:
    def __init__(self, paper: str) -> None:
        self._paper = paper
        self._forms = {plain(paper), plain(readable(paper))}

    def found(self, quote: str) -> bool:
        return bool(plain(quote)) and any(plain(quote) in form for form in self._forms)

    def with_backslashes(self, text: str) -> str:
        r"""A model that writes `\times` or `\beta` in JSON gets a tab or a backspace. Put the command back."""

        def restore(found: re.Match[str]) -> str:
            command = f"\\{_CONTROLS[found[1]]}{found[2]}"
            is_command = found[1] in "\b\f" or re.search(re.escape(command) + "(?![A-Za-z])", self._paper)
            return command if is_command else found[0]

        return re.sub("([\b\f\n\r\t])([A-Za-z]+)", restore, text)
