"""The explicit forms of `experiment.md`. Everything else in it is prose for the model."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ari_shared.base.errors import BadInput
from ari_shared.base.text import one_line
from ari_shared.contracts.inputs import Goal, Repository, UserCommand
from ari_shared.science import goal_values as values
from ari_shared.science.goal_design import COMMAND, share_command, stated_design, stated_hypotheses
from ari_shared.science.goal_metrics import direction_in_prose, is_metric_heading, stated_metrics
from ari_shared.science.outline import Line, Outline, Section, outline, plain, plain_title
from ari_shared.science.reported import NUMBER

MAX_GOAL_BYTES = 200_000
_HEADINGS = {
    "goal": r"(research )?goal|(研究)?目[標标]",
    "files": r"((provided|local) )?files?|提供ファイル|提供文件",
    "test files": r"((final|held out) )?test files?|テストファイル|测试文件",
    "requirements": r"(python )?requirements|依存パッケージ|依存関係|依赖包?",
    "workflow": r"required workflow|必須ワークフロー|必需工作流",
    "rules": r"rules|constraints|ルール|制約|规则|约束",
    "baseline": r"baseline( command| script| code| program)?|ベースライン|基线",
    "evaluation": r"(evaluation|evaluator|scorer|scoring|grader|grading)( command| script| code| program)?"
    r"|評価|评估|评价",
    "repository": r"(git |code )?repo(sitory)?|リポジトリ|仓库",
    "design": r"((study|experimental|experiment) )?design|実験計画|实验设计",
    "hypotheses": r"hypothes[ei]s|仮説|假设",
}
_NEAR_HEADINGS = {"evaluation": r"\b(evaluat|scor|grad(e|ing)|judg)", "baseline": r"\b(baseline|starting)"}
"""These count only over a `Command:`."""
_EXAMPLE = re.compile(r"(?i)\b(example|e\.g|such as|like (this|so)|format|submi|do not|don't|never)")
_ABOUT_TESTS = re.compile(
    r"(?i)^\W*(final )?test(ing)? (data|sets?|splits?|f\w+s)\b|h[eo]ld.?out|テストデータ|测试(数据|集)"
)
SAYS_HIDDEN = re.compile(
    r"(?i)\bwithheld\b|\bhidden( (test|data|set|split|file|label|answer|eval|from)|\W*$|\s*[),])"
    r"|(\bnot|n't|\bnever) (be )?(give|show|see|shar)\w*(( (it|them|th[ei]se?))?\W*$|.*\b(agent|model|search|ari)\b)"
)
"""Not `hidden layers`, nor `do not share these outside the lab`."""
_LIST_OF_PACKAGES = re.compile(r"(?:-r )?(\S+\.txt|\S*(?:/|env|conda|req|pyproject|pixi)\S*\.(?:toml|ya?ml))")
"""`ruamel.yaml` is a package."""
_OWN_LABELS = {"baseline": "baseline( command)?", "evaluation": "(evaluation|scorer|scoring)( command)?"}
_FILES = r"(held out |hidden )?files?|held out|answers|ファイル|文件"
_REQUIREMENT = re.compile(r"[A-Za-z0-9][\w.-]*(\[[\w,. -]+\])?\s*([<>=!~]=?=?\s*[\w.*+!]+\s*,?\s*)*(;.*)?", re.ASCII)
_PYTHON = re.compile(r"(?i)python[\d.]*(?![\w.-])")
_PROGRAM = re.compile(r"(python[\d.]*|bash|sh|make|node|Rscript|julia) \S|\./\S")
_PREPARING = "(build|compile|set ?up|install|prepare)( command)?"
_ENVIRONMENT = "(python |conda |virtual )?environment|v?env|環境|环境"


class _Reader:
    def __init__(self, document: Outline) -> None:
        self.document, self.notices = document, list[str]()
        self.kinds = dict[str, list[Section]]()
        """A section holds those below it, unless they are of a kind themselves."""
        above = list[tuple[str | None, int]]()
        for section in document.sections[1:]:
            above = [one for one in above if one[1] < section.level]
            kind, parent = _kind(section), above[-1][0] if above else None
            if kind == "files" and parent in _OWN_LABELS and not plain_title(section.title).startswith("provided"):
                kind = None
            if owner := kind or parent:
                self.kinds.setdefault(owner, []).append(section)
            above.append((owner if section.level > 1 else None, section.level))

    def lines(self, kind: str, *, nested: bool = True) -> list[Line]:
        return [line for one in self.kinds.get(kind, []) if nested or _kind(one) == kind for line in one.lines]

    def text(self, kind: str) -> str:
        parts = (one.body if _kind(one) else f"{one.title}:\n{one.body}" for one in self.kinds.get(kind, []))
        return "\n\n".join(parts).strip()

    def hint(self, name: str, pattern: str, expected: str) -> str | None:
        for comment in self.document.comments:
            if match := re.fullmatch(rf"{name}\s*[:：=]\s*(.*)", comment, re.I | re.DOTALL):
                if not re.fullmatch(pattern, match[1], re.I):
                    raise BadInput(f"`{name}: {one_line(match[1], 40)}` in the goal must be {expected}")
                return match[1]
        return None

    def metrics(self) -> tuple[list[str], str | None, bool | None]:
        found = stated_metrics(self.document.lines, self.lines("metrics", nested=False))
        keyword = self.hint("metric_keyword", r"\w+", "one name")
        if found and not found[0].name and not keyword:  # the second must not take its place
            self.notices.append(f"this is read as prose, not as a metric's name: {one_line(found[0].text, 60)}")
            found = []
        names = list(dict.fromkeys(metric.name for metric in found if metric.name))
        if hinted := self.hint("higher_is_better", "true|false|yes|no", "true or false"):
            return names, keyword, hinted.lower() in ("true", "yes")
        if not (primary := keyword or next(iter(names), None)):
            return names, keyword, None
        higher = next((metric.higher for metric in found if metric.name == primary), None)
        return names, keyword, direction_in_prose(self.document.lines, primary) if higher is None else higher

    def files(self, kind: str) -> list[str]:
        names = values.listed_names(self.document.lines, "provided files?" if kind == "files" else _HEADINGS[kind])
        for section in self.kinds.get(kind, []):
            entries, is_group = values.items(section.lines), False
            for line in entries:
                is_below = line.depth > entries[0].depth or _kind(section) != kind
                found = [name for name in values.files_in(line) if not is_below or re.search(r"\w[./]", name)]
                if line.depth <= entries[0].depth:
                    is_group = not found or (line.source.rstrip("*").endswith(":") and "." not in found[0])
                elif not is_group:
                    continue  # what is indented below a file describes it
                if values.is_nothing(line.source) or (is_group and line.source.rstrip("*").endswith(":")):
                    continue
                names += found
                if not found and not is_below:
                    self.prose(kind, "a file", line)
        return list(dict.fromkeys(names))

    def requirements(self) -> list[str]:
        found = []
        for line in values.items(
            [one for one in self.lines("requirements", nested=False) if not re.fullmatch(_ENVIRONMENT, one.label)]
        ):
            item = values.name_in(line.source)
            parts = [item] if _REQUIREMENT.fullmatch(item) else values.names_in(line.source)
            if values.is_nothing(line.source):
                continue
            if file := _LIST_OF_PACKAGES.fullmatch(item):
                raise BadInput(f"`## Requirements` names the file {file[1]}; list its packages there, one to a line")
            are_packages = parts and all(_REQUIREMENT.fullmatch(one) and not _PYTHON.match(one) for one in parts)
            if are_packages and not line.label and not line.source.endswith("."):
                found += parts
            else:
                self.prose("requirements", "a package", line)
        return found

    def environment(self) -> str | None:
        for line, *_ in values.labelled(self.lines("requirements"), _ENVIRONMENT):
            if values.is_path(name := values.name_in(line.source)) and not values.is_nothing(name):
                return name
            self.prose("requirements", "an environment's path", line)
        return None

    def prose(self, kind: str, expected: str, line: Line) -> None:
        heading = "Provided Files" if kind == "files" else kind.title()
        self.notices.append(f"in `## {heading}`, this is read as prose, not as {expected}: {one_line(line.source, 60)}")

    def command(self, kind: str) -> UserCommand | None:
        """A `Command:`, or else the only thing in the section that can be nothing but a command."""
        lines = self.lines(kind)
        command = values.command_of(lines, f"{COMMAND}|{_OWN_LABELS[kind]}") if lines else None
        if lines and command and not values.labelled(lines, COMMAND) and not _PROGRAM.match(command):
            command = None
        self.require_one(kind, "command")
        if not command:
            anywhere = [
                one[0] for one in values.labelled(self.document.lines, _OWN_LABELS[kind]) if "`" in one[0].source
            ]
            unlabelled = list(dict.fromkeys(_evident_commands([*lines, *anywhere])))
            command = unlabelled[0] if len(unlabelled) == 1 else None
        if not command:
            if lines:
                self.notices.append(f"`## {kind.title()}` names no `Command:`, so it is read as prose")
            return None
        bare = (values.name_in(line.source) for line in lines if line.listed)
        steps = [command, *command.split(" && ")]
        listed = [name for name in bare if re.fullmatch(r"[^:]*(\.[A-Za-z]\w*|/)", name) and name not in steps]
        return UserCommand(command=command, files=list(dict.fromkeys([*values.listed_names(lines, _FILES), *listed])))

    def require_one(self, kind: str, label: str) -> None:
        if len({values.command_in(one[0]) for one in values.labelled(self.lines(kind), label)}) > 1:
            raise BadInput(f"`## {kind.title()}` has more than one `{label.title()}:`; keep one, or join them with &&")

    def repository(self) -> Repository | None:
        lines = self.lines("repository")
        self.require_one("repository", "measure")
        self.require_one("repository", "check")
        path = values.value_of(lines, "path|url|repo(sitory)?|パス|路径")
        if not path:
            if values.labelled(lines, "measure|check|protected"):
                raise BadInput("`## Repository` needs a `Path:`, which is a checkout or a git URL")
            return None
        whole = plain(values.labelled(lines, "path|url|repo(sitory)?|パス|路径")[0][0].source)
        # The @ of `git@host:name` and `https://user@host/name` comes before the path.
        at = re.fullmatch(
            r"((?:\w+://[^/]*/|[\w.-]+@[\w.-]+:|(?!\w+://|[\w.-]+@[\w.-]+:)).*?)\s*(?<!/)@\s*([^\s@:]+)", path
        )
        apart = re.match(rf"{re.escape(path)}\s*@\s*(\S+)", whole)
        ref = at[2] if at else apart[1] if apart else values.value_of(lines, "ref|branch|commit|tag")
        return Repository(
            path=at[1] if at else path,
            ref=ref,
            measure=values.command_of(lines, "(measure|benchmark)( command)?|測定|测量"),
            check=values.command_of(lines, "(check|test)( command)?|tests|検査|检查")
            or values.command_of(lines, "checks"),
            protected=values.listed_names(lines, "protect(ed)?( files| paths)?|保護|保护"),
        )

    def stray_commands(self, goal: Goal) -> None:
        used = [one.command for one in (goal.baseline, goal.evaluation, goal.design) if one]
        used += [goal.repository.measure, goal.repository.check] if goal.repository else []
        running = [one for kind in (*_OWN_LABELS, "repository", "design") for one in self.kinds.get(kind, [])]
        for section in self.document.sections:
            labels = "command|コマンド|命令" + (f"|{_PREPARING}" if section in running else "")
            for found in values.labelled(section.lines, labels):
                command = values.command_in(found[0])
                if not any(f" && {command} && " in f" && {one} && " for one in used):
                    where = f"under `{one_line(section.title, 40)}`" if section.title else "before any heading"
                    self.notices.append(f"{where}, `{one_line(command, 60)}` is read as prose, and is not run")


def parse_goal(text: str) -> Goal:
    _require_words(text)
    document = outline(text)
    read = _Reader(document)
    names, keyword, higher = read.metrics()
    minimum = read.hint("min_expected_metric", NUMBER, "a number with a decimal point, not a comma")
    partition, cpus = values.value_of(document.lines, "partition"), values.value_of(document.lines, "max ?cpus")
    if cpus and not (cpus.isdecimal() and int(cpus)):
        raise BadInput(f"`Max CPUs: {cpus}` in the goal must be a whole number above 0")
    partition = partition if partition and re.fullmatch(r"[\w.,-]+", partition) else None
    design, hypotheses = stated_design(read.lines("design")), stated_hypotheses(read.lines("hypotheses"))
    goal = Goal(
        text=text,
        title=_title(document),
        provided_files=read.files("files"),
        requirements=read.requirements(),
        metric_names=names,
        metric_keyword=keyword,
        higher_is_better=higher,
        min_expected_metric=float(minimum.replace(",", "")) if minimum else None,
        required_workflow=read.text("workflow"),
        rules=read.text("rules"),
        baseline=read.command("baseline"),
        evaluation=read.command("evaluation"),
        correctness=read.hint("correctness", r".+", "an expression on one line"),
        partition=partition,
        max_cpus=int(cpus) if cpus else None,
        wants_batch=bool(partition or re.search(r"\b(slurm|sbatch|srun)\b", without_comments(text), re.I)),
        repository=read.repository(),
        test_files=read.files("test files"),
        design=design,
        hypotheses=hypotheses,
        environment=read.environment(),
    )
    share_command(goal)
    is_contest = goal.baseline or goal.repository
    goal.is_question = not is_contest and bool(design or (hypotheses and "design" in read.kinds))
    read.stray_commands(goal)
    goal.notices = read.notices
    return goal


def parse_description(text: str) -> Goal:
    """For work that is done already, where a README's commands, files and packages are only prose."""
    _require_words(text)
    document = outline(text)
    read = _Reader(document)
    names, keyword, higher = read.metrics()
    stated = {"metric_names": names, "metric_keyword": keyword, "higher_is_better": higher, "rules": read.text("rules")}
    return Goal.model_validate({"text": text, "title": _title(document), **stated})


def _require_words(text: str) -> None:
    if not re.search(r"\w", without_comments(text)):
        raise BadInput("the goal is empty; say in a few lines what to find out and what to measure")


def listed_as_tests(text: str) -> dict[str, str]:
    """Files under a heading or an introduction that speaks of test data or of hiding, each with those words."""
    found: dict[str, str] = {}
    for section in outline(text).sections[1:]:
        above, depth = section.title if section.level > 1 else "", 0
        for line in section.lines:
            if line.code is None and plain(line.source).endswith(":"):
                above, depth = plain(line.source).removesuffix(":"), line.depth
            elif line.listed and line.depth > depth and (_ABOUT_TESTS.search(above) or SAYS_HIDDEN.search(above)):
                found |= dict.fromkeys(values.files_in(line), above)
    return found


def prose_of(text: str) -> str:
    """For quoting: the goal without its comments and headings."""
    return re.sub(r"(?m)^[ \t]*#.*", "", without_comments(text)).strip()


def without_comments(text: str) -> str:
    return re.sub(r"<!--.*?(-->|\Z)", "", text, flags=re.DOTALL)


def _kind(section: Section) -> str | None:
    title = plain_title(section.title)
    if is_metric_heading(title):
        return "metrics"
    exact = (kind for kind, pattern in _HEADINGS.items() if re.fullmatch(pattern, title))
    near = (kind for kind, pattern in _NEAR_HEADINGS.items() if re.search(pattern, title))
    has_command = section.level > 1 and values.labelled(section.lines, COMMAND)
    return next(exact, None) or (next(near, None) if has_command else None)


def _title(document: Outline) -> str:
    first = next((section for section in document.sections if section.title), None)
    if first and not _kind(first):
        return one_line(first.title, 120)
    rows = (row for section in document.sections for row in section.body.splitlines())
    return one_line(next((row for row in rows if re.search(r"\w", row)), "Experiment"), 120)


def _evident_commands(lines: list[Line]) -> Iterator[str]:
    """A program's name comes first, or a block of shell stands alone. What is offered as an example is none."""
    prose = [line for line in lines if line.code is None and not line.listed]
    for before, line in pairwise([Line(""), *lines]):
        if line.code is None:
            if not _EXAMPLE.search(re.sub(r"`[^`]*`", "", line.source)):
                yield from filter(_PROGRAM.match, re.findall(r"`([^`]+)`", line.source))
        elif values.is_shell(line) and not _EXAMPLE.search(before.source):
            command = values.command_in(line)
            if _PROGRAM.match(command) or (line.code and not prose):
                yield command
