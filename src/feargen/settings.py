"""Checking the settings of a TOML file, with one plain message for whatever is wrong."""

from collections.abc import Callable, Hashable
from functools import cache
from itertools import takewhile
from typing import Any, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from feargen.errors import FeargenError

_COMPLAINTS = {
    "missing": "is missing; add it",
    "extra_forbidden": "is not a setting; check its spelling and its section",
    "bool_type": "must be true or false, in lower case and without quotes",
    "int_type": "must be a whole number, without quotes",
    "float_type": "must be a number such as 2.5, without quotes",
    "date_type": "must be a date such as 2027-01-31, without quotes",
    "string_type": "must be text in quotes",
    "tuple_type": "must be a list in square brackets",
    "model_type": "must be a [section]",
    "dict_type": "must be a [section]",
}


class Section(BaseModel):
    # Strict, because `shocks = true` or a misspelt key must never pass for something else.
    # Deferred, so that a section is prepared once, as a part of its file, and only if that is read.
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


def check_version(settings: dict[str, Any], source: str, kind: str, newest: int, get_one: str) -> None:
    """Refuse a file without a format version, naming the command `get_one`, and one that is too new."""
    version = settings.get("format_version")
    if version is None:
        raise FeargenError(
            f"{source} is not a {kind}: it does not start with format_version = {newest}. "
            f"Get one to edit with: {get_one}"
        )
    if isinstance(version, int) and version > newest:
        raise FeargenError(
            f"{source} has format version {version}, and this feargen reads version {newest}. Update feargen."
        )


def validate[Model](
    model: type[Model],
    settings: dict[str, Any],
    source: str,
    *,
    complain: Callable[[str, ErrorDetails], str | None] = lambda key, problem: None,
    context: dict[str, Any] | None = None,
) -> Model:
    """Build a `Section` or a dataclass. `complain` may give better words to follow a wrong key's name."""

    def explain(problem: ErrorDetails) -> str:
        names = takewhile(lambda part: isinstance(part, str) and part != "[key]", problem["loc"])
        key = ".".join(map(str, names))
        if problem["type"] == "value_error":
            reason = str(problem["ctx"]["error"])
            return f"in {key}, {reason}" if key else reason
        if problem["type"] in ("missing", "too_long") and isinstance(problem["input"], list):
            return f"{key} must be two numbers, as in [7, 10]"
        usual = _COMPLAINTS.get(problem["type"], problem["msg"].partition(" ")[2])
        return f"{key} {complain(key, problem) or usual}"

    try:
        adapter: TypeAdapter[Model] = _adapter(cast(Hashable, model))
        return adapter.validate_python(settings, context=context)
    except ValidationError as error:
        # A misspelt key is both unknown and missing; the unknown one shows where to look.
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise FeargenError(f"{source}: {'. '.join(dict.fromkeys(map(explain, problems[:3])))}.") from None


@cache
def _adapter(model: Any) -> TypeAdapter[Any]:
    if issubclass(model, Section):
        model.model_rebuild()  # Or it would be prepared twice, once here and once to be dumped.
    return TypeAdapter(model)
