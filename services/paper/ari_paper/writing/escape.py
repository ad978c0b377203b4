"""Any text as LaTeX that prints it and does nothing else."""

import re
import unicodedata

from pylatexenc.latexencode import unicode_to_latex

from ari_shared.config.paper import Language

_SPECIAL = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": r"\textasciigrave{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}
_LOCAL_PATH = re.compile(r"(?<![\w:/.)\]}])(?:file://|~)?/(?!usr/|bin/|proc/|sys/|dev/)(?:[\w.@-]+/){2,}")
_NEEDS_OTHER_FONTS = re.compile(r"\\(?:cyr|CYR|text(?!quote|e[mn]dash|ellipsis|bullet|dagger|trademark|euro)|ding)")
_SYMBOLS = {
    "−": r"\ensuremath{-}",
    "‐": "-",
    "‑": "-",
    "•": r"\textbullet{}",
    "€": r"\texteuro{}",
    "→": r"\ensuremath{\rightarrow}",
    "←": r"\ensuremath{\leftarrow}",
}
_CHARSETS = {"ja": "shift_jis", "zh": "gb2312"}
_KNOWN_MATH = frozenset(
    """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho sigma tau
    upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega times cdot div pm mp
    le leq ge geq ne neq ll gg approx sim simeq equiv propto in notin subset subseteq supset supseteq cup cap setminus
    emptyset varnothing forall exists neg land lor wedge vee oplus otimes odot circ ast star to rightarrow leftarrow
    Rightarrow Leftarrow leftrightarrow Leftrightarrow longrightarrow uparrow downarrow mapsto gets implies iff infty
    partial nabla sum prod int surd ell top perp mid nmid prime ldots cdots dots vdots ddots langle rangle lfloor
    rfloor lceil rceil lvert rvert lVert rVert vert Vert lesssim gtrsim checkmark sqrt frac tfrac dfrac binom left right
    big Big bigg Bigg bigl bigr Bigl Bigr bigcup bigcap log ln lg exp sin cos tan tanh min max arg inf sup lim det dim
    gcd Pr bmod pmod mod operatorname text textrm textit textbf texttt mathrm mathbf mathit mathsf mathtt mathcal mathbb
    boldsymbol hat widehat bar overline underline tilde widetilde vec dot ddot overbrace underbrace overset underset
    substack quad qquad limits displaystyle not colon nonumber notag begin end""".split()  # noqa: SIM905
)
_MATH_ENVIRONMENTS = re.compile(r"\\(?:begin|end)\{(?:aligned|gathered|cases|array|[pbv]?matrix)\}")


def clean(text: str) -> str:
    """Without control characters or anybody's folders."""
    text = _LOCAL_PATH.sub("…/", unicodedata.normalize("NFC", text))
    return "".join(c if c in "\n\t" or not unicodedata.category(c).startswith("C") else "" for c in text)


def escape(text: str) -> str:
    return "".join(_SPECIAL.get(character, character) for character in clean(text))


def escape_code(text: str) -> str:
    """For a typewriter font, so that what is copied from the page is what was typed."""
    return re.sub(r"([-,])(?=\1)", r"\1{}", escape(text)).replace("'", r"\textquotesingle{}")


def is_safe_math(source: str) -> bool:
    """Only commands that set mathematics: none that reads a file, defines a macro or hides text."""
    bare = _MATH_ENVIRONMENTS.sub("", source)
    commands = set(re.findall(r"\\([A-Za-z]+)", bare))
    bare = re.sub(r"\\.", "", bare, flags=re.DOTALL)
    plain = commands <= _KNOWN_MATH - {"begin", "end"} and not re.search(r"[%#$]|\^\^|\\$|\n\s*\n", bare)
    return plain and balanced(bare) and source.count("\\begin{") == source.count("\\end{")


def balanced(source: str) -> bool:
    depth = 0
    for brace in re.findall(r"\\.|[{}]", source):
        depth += {"{": 1, "}": -1}.get(brace, 0)
        if depth < 0:
            return False
    return depth == 0


def is_printable(text: str, language: Language) -> bool:
    """False for text that is mostly in a script for which this language's paper has no font."""
    return sum(_spelling(character, language) == "?" for character in text) * 10 <= len(text)


def declarations(text: str, language: Language) -> list[str]:
    """Preamble lines that let pdfLaTeX print the characters in `text`, which can then stay readable in the source."""
    spellings = ((character, _spelling(character, language)) for character in sorted(set(text)))
    return [f"\\DeclareUnicodeCharacter{{{ord(c):04X}}}{{{latex}}}" for c, latex in spellings if latex is not None]


def _spelling(character: str, language: Language) -> str | None:
    """None when LaTeX already knows it."""
    if character < "\x80" or "\xa0" <= character <= "\xff" or character in "–—‘’“”…":
        return None
    if character >= "\u3000" and language in _CHARSETS and character.encode(_CHARSETS[language], "ignore"):
        return None
    kind, _, _ = unicodedata.decomposition(character).partition(" ")
    plain = unicodedata.normalize("NFKC", character).replace("−", "-")
    if kind in ("<sub>", "<super>") and plain.isascii():
        return f"\\text{'sub' if kind == '<sub>' else 'super'}script{{{escape(plain)}}}"
    latex: str = unicode_to_latex(character, unknown_char_policy="keep", unknown_char_warning=False)
    formula = re.fullmatch(r"\\ensuremath\{(.*)\}", latex)
    accented = re.fullmatch(r"\{?\\(?:[`'^\"~=.]|[uvHckr](?=\{)|[lL]\b|oe|OE|i\b).*", latex)
    if latex.isascii() and (is_safe_math(formula[1]) if formula else accented) and not _NEEDS_OTHER_FONTS.search(latex):
        return latex
    base = unicodedata.normalize("NFKD", character).encode("ascii", "ignore").decode()
    return escape(base) or _SYMBOLS.get(character, "?")
