"""Expanding what could hide a number: macros, conditionals and other files."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ari_evaluator.gate.tokens import Source, Stream, Token, spelled, tokenize
from ari_shared.errors import BadInput

Reader = Callable[[str], str | None]
"""The text of a file beside the paper, or None if there is none."""

MAX_EXPANDED_TOKENS = 1_000_000
_NEW_COMMAND = ("\\newcommand", "\\renewcommand", "\\providecommand", "\\DeclareRobustCommand", "\\newrobustcmd")
_DOCUMENT_COMMAND = ("\\NewDocumentCommand", "\\RenewDocumentCommand", "\\DeclareDocumentCommand")
_NOT_CONDITIONALS = ("\\iff", "\\ifthenelse")
_BARE_FILE_NAME = re.compile(r"[\w./-]+")


@dataclass(frozen=True)
class Macro:
    body: list[Token]
    defaults: list[list[Token] | None] = field(default_factory=list)
    """One for each argument: None if it is required."""


@dataclass
class Expansion:
    tokens: list[Token] = field(default_factory=list)
    included: dict[str, str] = field(default_factory=dict)
    problems: list[tuple[Token, str]] = field(default_factory=list)
    """Places where the gate cannot tell what is printed."""


def expand(text: str, read: Reader) -> Expansion:
    return _Expander(text, read).run()


class _Expander:
    def __init__(self, text: str, read: Reader) -> None:
        self.stream = Stream(tokenize(Source(None, text)))
        self.read = read
        self.result = Expansion()
        self.macros: dict[str, Macro] = {}
        self.switches = {"\\iffalse": False, "\\iftrue": True}
        self.conditionals: list[bool] = []
        """For each open one, whether it is known to be true. Of the others, both branches are read."""
        self.expanded = 0

    def run(self) -> Expansion:
        while self.stream:
            token = self.stream.pop()
            if token.literal or not token.text.startswith("\\") or not self._obey(token):
                self.result.tokens.append(token)
            if self.expanded > MAX_EXPANDED_TOKENS:
                self.result.problems.append((token, "a macro or an \\input here never stops expanding"))
                break
        return self.result

    def _obey(self, token: Token) -> bool:
        name, stream = token.text, self.stream
        if name in self.macros:
            self._call(token, self.macros[name])
        elif name in ("\\input", "\\include", "\\subfile", "\\InputIfFileExists"):
            self._input(token)
        elif name in ("\\begin", "\\end"):
            return self._environment(token)
        elif name == "\\usepackage":
            stream.optional()
            for package in spelled(stream.argument()).split(","):
                self._include(token, [f"{package.strip()}.sty"])
        elif name == "\\csname":
            stream.push([self._named(token)])
        elif name == "\\expandafter" and stream:
            first = stream.pop()
            stream.push([first, self._named(token)] if stream.take("\\csname") else [first])
        else:
            return self._define(name) or self._branch(name)
        return True

    def _named(self, token: Token) -> Token:
        name = spelled(self.stream.until("\\endcsname"))
        return self.stream.call(token)._replace(text=f"\\{name}")

    def _define(self, command: str) -> bool:
        stream = self.stream
        if command in _NEW_COMMAND:
            stream.take("*")
            name, defaults = spelled(stream.argument()).strip(), self._signature()
            body = stream.argument()
            if command != "\\providecommand" or name not in self.macros:
                self._keep(name, Macro(body, defaults))
        elif command in _DOCUMENT_COMMAND:
            name, kinds = spelled(stream.argument()).strip(), re.sub(r"\{.*?\}", "", spelled(stream.argument()))
            self._keep(name, Macro(stream.argument(), [None if k == "m" else [] for k in kinds if k.isalpha()]))
        elif command in ("\\def", "\\gdef", "\\edef", "\\xdef"):
            name, parameters = spelled(stream.argument()), spelled(stream.until("{"))
            self._keep(name, Macro(stream.until("}"), [None] * parameters.count("#")))
        elif command == "\\let":
            name = spelled(stream.argument())
            stream.take("=")
            meaning = stream.argument()
            # The copy keeps its meaning even if the original is redefined in terms of it.
            original = [token._replace(text=f"{token.text} ") if len(token.text) > 1 else token for token in meaning]
            self._keep(name, self.macros.get(spelled(meaning)) or Macro(original))
        elif command in ("\\newenvironment", "\\renewenvironment"):
            name, defaults = spelled(stream.argument()), self._signature()
            self._keep(f"begin {name}", Macro(stream.argument(), defaults))
            self._keep(f"end {name}", Macro(stream.argument()))
        else:
            return False
        return True

    def _signature(self) -> list[list[Token] | None]:
        count, default = spelled(self.stream.optional() or []).strip(), self.stream.optional()
        return [default, *[None] * (int(count) - 1)] if count in tuple("123456789") else []

    def _keep(self, name: str, macro: Macro) -> None:
        """A style's own version of a standard command is made of internals that mean nothing here."""
        if not any(token.text.startswith("\\@") and len(token.text) > 2 for token in macro.body):
            self.macros[name] = macro

    def _call(self, token: Token, macro: Macro) -> None:
        arguments = []
        for default in macro.defaults:
            given = self.stream.argument() if default is None else self.stream.optional()
            arguments.append(default or [] if given is None else given)
        call = self.stream.call(token) if arguments else token
        body, expansion = Stream(macro.body), []
        while body:
            part = body.pop()
            if part.means("#") and body and (part := body.pop()).text in tuple("123456789"):
                expansion += arguments[int(part.text) - 1] if int(part.text) <= len(arguments) else []
            else:
                expansion.append(call._replace(text=part.text, literal=part.literal))
        self.expanded += len(expansion) + 10
        self.stream.push(expansion)

    def _environment(self, token: Token) -> bool:
        """One token stands for `\\begin{name}`."""
        name = spelled(self.stream.argument()).strip()
        if macro := self.macros.get(f"{token.text[1:]} {name}"):
            self._call(token, macro)
        else:
            self.result.tokens.append(self.stream.call(token)._replace(text=f"{token.text}{{{name}}}"))
        return True

    def _branch(self, name: str) -> bool:
        if name == "\\newif":
            self.switches[spelled(self.stream.argument())] = False
        elif (switch := re.fullmatch(r"\\(\w+)(true|false)", name)) and f"\\if{switch[1]}" in self.switches:
            self.switches[f"\\if{switch[1]}"] = switch[2] == "true"
        elif _is_conditional(name):
            if self.switches.get(name, True) or self._skip("\\else", "\\fi") == "\\else":
                self.conditionals.append(self.switches.get(name, False))
        elif name in ("\\else", "\\fi") and self.conditionals:
            if name == "\\fi" or (self.conditionals[-1] and self._skip("\\fi")):
                self.conditionals.pop()
        else:
            return False
        return True

    def _skip(self, *ends: str) -> str:
        depth = 0
        while self.stream:
            name = self.stream.pop().text
            if depth == 0 and name in ends:
                return name
            depth += (_is_conditional(name) and name not in self.macros) - (name == "\\fi")
        return ""

    def _input(self, token: Token) -> None:
        braced = self.stream.next_is("{")
        name = spelled(self.stream.argument()).strip() if braced else self.stream.take_pattern(_BARE_FILE_NAME)
        call = self.stream.call(token)
        if not self._include(call, [f"{name}.tex", name]) and name != "glyphtounicode":
            self.result.problems.append((call, f"the file {name} is not beside the paper"))

    def _include(self, token: Token, names: list[str]) -> bool:
        for name in names:
            try:
                text = self.read(name)
            except BadInput as error:
                self.result.problems.append((token, str(error)))
                return True
            if text is not None:
                self.result.included[name] = text
                self.expanded += len(text) + 1000
                self.stream.push(list(tokenize(Source(name, text))))
                return True
        return False


def _is_conditional(name: str) -> bool:
    return name.startswith("\\if") and name not in _NOT_CONDITIONALS
