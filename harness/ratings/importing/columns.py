"""Which columns of a rating file hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from cyclopts import Parameter

from witbench.harness.ratings.scales import FUNNINESS, JOKER_QUESTIONS
from witbench.harness.tables.headers import column_key


@Parameter(name="*", group="Reading a file")
@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """What a file's headers do not say.

    Args:
        scale: 1-5, 0-2, ppo, yes-no, joker, pairwise, or a range such as 0-10.
        text_column: The text that was rated; for votes, the two texts, with a comma between.
        prompt_column: The set-up, topic or source that was shown with it.
        rating_column: The rating or vote; with a column for each rater, all of them, with commas.
        rater_column: Who rated.
        system_column: The system that wrote the text; for votes, the two.
        id_column: The item's id.
        rater_name: The rater of a file that names none. The default is the file's name.
        system_name: The system of a file that names none.
        files_are: What several files that name no raters or systems stand for, one each.
        question: What was rated, if not funniness; of JOKER's judgements, the one to read.
        anonymous: The file names no raters, and a repeated text is another person's rating.
    """

    scale: str | None = None
    text_column: str | None = None
    prompt_column: str | None = None
    rating_column: str | None = None
    rater_column: str | None = None
    system_column: str | None = None
    id_column: str | None = None
    rater_name: str | None = None
    system_name: str | None = None
    files_are: Literal["raters", "systems"] | None = None
    question: str | None = None
    anonymous: Annotated[bool, Parameter(negative="")] = False


# Each list is in order of preference. Beside an `output`, a `punchline` or `fr` is the reference.
_TEXT = (
    "output completion generation translation traduction punchline french fr textfr text joke "
    "fulljoke joketext sentence response текст шутка анекдот texte blague"
)
_CONTEXT = "setup prompt context topic english en texten input тема"
_SYSTEM = "system model systemname modelname runid method система модель système modèle"
_RATER = (
    "rater raterid annotator annotatorid workerid worker judge evaluator grader scorer "
    "participant participantid user userid оценщик разметчик annotateur évaluateur"
)
_ITEM = "code itemid jokeid sampleid iden item id"
_VALUE = (
    "rating funniness score funny humorrating humourrating humorscore humourscore grade оценка "
    "meanrating meanscore meanfunniness meangrade avgrating avgscore averagerating averagescore "
    "mean average avg humor humour value label note"
)
_VOTE = "winner vote choice preference preferred better"
_SIDES = [("a", "b"), ("1", "2"), ("left", "right")]
_ONE_RATERS = re.compile(
    r"(?:score|rating|rater|annotator|judge|worker|evaluator|funniness|grade|оценка|note)"
    r"(?P<who>\d+|[a-z])(?:score|rating)?|[ra]\d+"
)
_RANGE = re.compile(r"[{(\[]\s*(-?\d+)\s*(?:(?:,\s*-?\d+\s*)*,|-|–|\.\.)\s*(-?\d+)\s*[})\]]")
_MTURK = re.compile(r"^(?:input|answer)\.", re.IGNORECASE)


@dataclass(frozen=True)
class Slot:
    """The columns, by `column_key`, of one of the ratings in each row. None stands for none."""

    value: str
    text: str | None = None
    context: str | None = None
    system: str | None = None
    item: str | None = None
    rater: str | None = None
    rival: str | None = None
    rival_system: str | None = None
    own_rater: str = ""
    """The rater whose column `value` is."""
    question: str = FUNNINESS
    scale: str | None = None
    """The scale that the headers imply."""

    @property
    def columns(self) -> list[str]:
        sides = [self.text, self.system, self.rival, self.rival_system]
        return [key for key in (self.value, self.context, self.item, self.rater, *sides) if key]


def find_slots(cells: Sequence[str], options: FileOptions) -> list[Slot]:
    """Find the ratings of a row from a header. There are none if a named column is missing."""
    headers = _Headers(cells, options)
    slots = headers.votes() or headers.judgements() or headers.numbered() or headers.plain()
    if not options.text_column and not any(slot.text for slot in slots):
        slots = headers.same_fields([slot.value for slot in slots]) or slots
    usable = [s for s in slots if (s.text or s.item or s.system) and s.text != s.value]
    named = {
        "text": options.text_column,
        "context": options.prompt_column,
        "rater": options.rater_column,
        "system": options.system_column,
        "item": options.id_column,
    }
    if any(name and not getattr(slot, role) for slot in usable for role, name in named.items()):
        return []
    return usable


def twin_columns(slots: Sequence[Slot]) -> list[str]:
    """Find two columns of one rater, such as `annotator1` and `score1`, which are ambiguous."""
    seen: dict[str, str] = {}
    for slot in slots:
        if (found := _ONE_RATERS.fullmatch(slot.own_rater)) and found["who"]:
            if found["who"] in seen:
                return [seen[found["who"]], slot.value]
            seen[found["who"]] = slot.value
    return []


def _is_one_raters(name: str, header: str) -> bool:
    """`grader` and `scores` are not the columns of raters R and S."""
    found = _ONE_RATERS.fullmatch(name)
    return bool(found and not (found["who"] in ("r", "s") and header.strip().isalpha()))


def _name(header: str) -> str:
    return column_key(_RANGE.sub("", _MTURK.sub("", header.strip())))


def _listed(names: str | None) -> list[str]:
    return [_name(name) for name in _RANGE.sub("", names).split(",")] if names else []


def _by_name(cells: Sequence[str], prefix: str, *given: str | None) -> dict[str, str]:
    """Of headers with one name, keep the one given in full, or else the one with the prefix."""
    in_full = {column_key(name) for names in given for name in (names or "").split(",")}

    def preference(cell: str) -> tuple[bool, bool]:
        return column_key(cell) in in_full, cell.strip().casefold().startswith(prefix)

    in_order = dict.fromkeys(filter(None, map(_name, cells)), "")
    return in_order | {_name(cell): cell for cell in sorted(cells, key=preference) if _name(cell)}


class _Headers:
    def __init__(self, cells: Sequence[str], options: FileOptions) -> None:
        # MTurk's `Input.X` and `Answer.X` have one name. The first was shown, the second answered.
        shown = (options.text_column, options.prompt_column, options.system_column)
        self.cells = _by_name(cells, "answer.", options.rating_column)
        self.shown = _by_name(cells, "input.", *shown, options.rater_column, options.id_column)
        self.options = options
        self.chosen = _listed(options.rating_column)

    def find(self, given: str | None, known: str, *endings: str) -> str | None:
        names = (name + end for end in endings or [""] for name in _listed(given) or known.split())
        return next((column_key(self.shown[name]) for name in names if name in self.shown), None)

    def slot(self, name: str, number: str = "") -> Slot:
        options, header = self.options, self.cells[name]
        limits = _RANGE.search(header)
        return Slot(
            value=column_key(header),
            text=self.find(options.text_column, _TEXT, number),
            context=self.find(options.prompt_column, _CONTEXT, number, ""),
            system=self.find(options.system_column, _SYSTEM, number, ""),
            item=self.find(options.id_column, _ITEM, number),
            rater=self.find(options.rater_column, _RATER),
            question=options.question or FUNNINESS,
            scale=f"{limits[1]}..{limits[2]}" if limits else None,
        )

    def plain(self) -> list[Slot]:
        """One rating a row, or a column for each rater; a mean beside those is passed over."""
        each = [name for name, header in self.cells.items() if _is_one_raters(name, header)]
        one = [name for name in _VALUE.split() if name in self.cells][:1]
        names = self.chosen or (each if len(each) > 1 else one or each)
        if not set(names) <= set(self.cells):
            return []
        if len(names) == 1:
            return [self.slot(names[0])]
        if len(texts := _listed(self.options.text_column)) > 1:
            # Each rating column is then of its own text, and no rater's.
            fits = len(texts) == len(names) and set(texts) <= set(self.shown)
            return [self.of_text(*pair) for pair in zip(names, texts, strict=True)] if fits else []
        return [replace(self.slot(name), own_rater=name) for name in names]

    def of_text(self, name: str, text: str) -> Slot:
        number = re.sub(r"\D", "", text)
        return replace(self.slot(name, number), text=column_key(self.shown[text]))

    def same_fields(self, values: Sequence[str]) -> list[Slot]:
        """MTurk's `Answer.X` as the rating of `Input.X`. `values` are the ratings found."""
        return [
            self.of_text(name, name)
            for name, header in self.cells.items()
            if header != self.shown[name]
            and _MTURK.match(header)
            and (column_key(header) in values or not (values or self.chosen))
        ]

    def numbered(self) -> list[Slot]:
        """Several items a row, as in an MTurk batch: `Input.text1` with `Answer.rating1`."""
        split = (re.fullmatch(r"(\D+)(\d+|[ab])", name) for name in self.cells)
        slots = [
            self.slot(found[0], found[2])
            for found in split
            if found and found[1] in (self.chosen or _VALUE.split())
        ]
        return slots if all(slot.text or slot.item for slot in slots) else []

    def judgements(self) -> list[Slot]:
        slots = [
            replace(self.slot(_name(question)), question=question, scale="joker")
            for question in JOKER_QUESTIONS
            if _name(question) in self.cells and _name(question) in (self.chosen or self.cells)
        ]
        # A lone `valid` beside a rating is more likely some other mark.
        wanted = self.options.scale == "joker" or (not self.options.scale and not self.plain())
        return slots if wanted else []

    def votes(self) -> list[Slot]:
        name = next((name for name in self.chosen or _VOTE.split() if name in self.cells), None)
        text, rival = self.sides(self.options.text_column, [*_TEXT.split(), ""])
        system, rival_system = self.sides(self.options.system_column, _SYSTEM.split())
        if not name or not (text or system) or len(self.chosen) > 1:
            return []
        slot = replace(self.slot(name), text=text, rival=rival, scale="pairwise")
        return [replace(slot, system=system, rival_system=rival_system)]

    def sides(self, given: str | None, known: list[str]) -> tuple[str, str] | tuple[None, None]:
        names = _listed(given)
        pairs = [[name + a, name + b] for name in names or known for a, b in _SIDES]
        pairs += [[f"left{name}", f"right{name}"] for name in names or known]
        for pair in [names] if len(names) == 2 else pairs:
            if set(pair) <= set(self.cells):
                return column_key(self.shown[pair[0]]), column_key(self.shown[pair[1]])
        return None, None
