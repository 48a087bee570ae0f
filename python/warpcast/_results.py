"""Results. Their fields are those of the command line's JSON; the commonest are declared, for type checkers."""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, overload

from . import _core
from ._errors import InputError


class Record(dict[str, Any]):
    """An object of the JSON: a dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        if self.get("status") == "error" and not name.startswith("_"):
            raise AttributeError(f"there is no {name}, because the case failed: {self['message']}")
        raise AttributeError(f"there is no field '{name}'; there are {', '.join(self)}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class Site(Record):
    source: str
    callers: list[str]
    text: str
    space: str
    op: str
    array: str
    cost_share: float
    instructions: int
    transactions: int
    ideal_transactions: int
    wavefronts: int
    ideal_wavefronts: int
    bytes_used: int
    bytes_moved: int
    l1_hit_rate: float | None


class Finding(Record):
    kind: str
    source: str
    message: str
    advice: str
    speedup: float | None


class Model(Record):
    name: str
    description: str
    compute_capability: str
    checked_on_hardware: bool
    hash: str


class _Predicted:
    name: str
    gpu: str
    status: str
    code: str
    time_us: float
    cycles: int
    limiter: str
    sampled: bool
    warp_instructions: int
    counters: dict[str, float]
    sites: list[Site]
    findings: list[Finding]
    resources: list[Record]
    launch: Record
    occupancy: Record
    traffic: Record
    notes: list[str]


class Prediction(Record, _Predicted):
    """One case on one GPU."""


def parse(text: str, **kinds: type[Record]) -> Record:
    """`kinds` gives the class of the items in each list of that name."""

    def record(pairs: list[tuple[str, Any]]) -> Record:
        return Record(
            (key, [*map(kinds[key], value)] if key in kinds and isinstance(value, list) else value)
            for key, value in pairs
        )

    return json.loads(text, object_pairs_hook=record)


def _framed(page: str) -> str:
    """A frame keeps the page's styles and scripts apart from the notebook's."""
    quoted = page.replace("&", "&amp;").replace('"', "&quot;")
    return f'<iframe sandbox="allow-scripts" style="width:100%;height:40em;border:0" srcdoc="{quoted}"></iframe>'


class _Result:
    def __init__(self, json_text: str, text: str, html: str = "") -> None:
        self._json, self._text, self._html = json_text, text, html

    def to_json(self) -> str:
        """What the command prints with --json."""
        return self._json

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Result) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._json, self._text, self._html)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._field(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._whole]

    @cached_property
    def _whole(self) -> Record:
        return parse(self._json)

    def _field(self, name: str) -> Any:
        return getattr(self._whole, name)


class _Page(_Result):
    def to_html(self) -> str:
        """What the command writes with --html: one page that works offline."""
        return self._html

    def _repr_html_(self) -> str:
        return _framed(self.to_html())


def _field_of_only(results: list[Any], name: str, where: str) -> Any:
    if len(results) > 1 and any(name in one for one in results):
        raise AttributeError(f"there are {len(results)} results, each with its own {name}; find them in .{where}")
    return getattr(results[0], name)


class Report(_Page, _Predicted):
    """What `predict` gives: a sequence of predictions. If there is only one, the report has its fields too."""

    results: list[Prediction]
    models: list[Model]

    def __len__(self) -> int:
        return len(self._whole.results)

    def __iter__(self) -> Iterator[Prediction]:
        return iter(self.results)

    @overload
    def __getitem__(self, key: int) -> Prediction: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: int | str) -> Any:
        return self._field(key) if isinstance(key, str) else self.results[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(self._whole.results[0] if len(self) == 1 else [])]

    @cached_property
    def _whole(self) -> Record:
        return parse(self._json, results=Prediction, sites=Site, findings=Finding, models=Model)

    def _field(self, name: str) -> Any:
        return self._whole[name] if name in self._whole else _field_of_only(self._whole.results, name, "results")


class Explanation(_Page):
    """What `explain` gives."""

    name: str
    sites: list[Record]


class Measurement(_Result):
    """What `measure` gives. If it has only one case, it has that case's fields too."""

    device: str
    cases: dict[str, Record]
    notes: list[str]
    time_us: float
    warm_time_us: float

    def _field(self, name: str) -> Any:
        whole = Record({"notes": []} | self._whole)
        return whole[name] if name in whole else _field_of_only([*whole.cases.values()], name, "cases")


class Validation(_Page):
    """What `validate` gives."""

    summary: Record
    results: list[Record]
    notes: list[str]


class Table(list[Record]):
    """What `sweep` gives: its rows, fastest first, with a field for each axis and counter as in the CSV."""

    def __init__(self, json_text: str) -> None:
        self._json = json_text
        whole = parse(json_text)
        self.axes: list[str] = whole.axes
        super().__init__(map(self._flat, whole.results))

    @staticmethod
    def _flat(row: Record) -> Record:
        flat = Record(rank=row.rank, name=row.name) | row.point | row | row.get("counters", {})
        return Record(
            {key: value for key, value in flat.items() if key not in ("counters", "point_index", "case_index")}
        )

    @property
    def best(self) -> Record:
        """The row of rank 1. Raises InputError if every point failed, or has a hazard."""
        for row in self:
            if row.rank == 1:
                return row
        reasons = (row.get("message") or ", ".join(row.hazards) for row in self)
        raise InputError(f"no point has a rank: {next(reasons, 'there is none')}")

    def to_json(self) -> str:
        return self._json

    def to_csv(self) -> str:
        return _core.render_sweep(self._json, "csv")

    def to_html(self) -> str:
        return _core.render_sweep(self._json, "html")

    def __repr__(self) -> str:
        return _core.render_sweep(self._json, "text").rstrip("\n")

    def _repr_html_(self) -> str:
        return _framed(self.to_html())
