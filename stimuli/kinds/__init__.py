"""Kinds of stimulus. Each module here is one kind, with a `KIND`, and is named as its key in a protocol."""

from __future__ import annotations

import importlib
import math
import pkgutil
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import AfterValidator, Field

from feargen.settings import Section

if TYPE_CHECKING:
    from PIL.Image import Image


def _inside_folder(name: str) -> str:
    # A whole path would hold on one computer only, and be stored in every session file.
    name = name.replace("\\", "/")
    if name.startswith("/") or ":" in name or ".." in name.split("/") or not name.isprintable():
        raise ValueError(
            'name a file in the protocol\'s folder or below it, with forward slashes, such as "faces/1.png"'
        )
    return name


FileName = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_inside_folder)]


@dataclass(frozen=True)
class Canvas:
    """What a stimulus may need in order to draw itself. `files` holds the contents of files by name."""

    px_per_mm: float
    foreground: tuple[int, ...]
    outline_mm: float
    files: Mapping[str, bytes]


class Stimulus(Section):
    """The settings of one stimulus. `value` is its place on the protocol's dimension."""

    noun: ClassVar[str]
    value: Annotated[float, Field(ge=-1e9, le=1e9)]

    @property
    def file(self) -> str | None:
        """The file that it needs, which is read, checked and hashed when the protocol loads."""
        return None

    @property
    def diameter_mm(self) -> float:
        return math.nan

    @property
    def true_to_size(self) -> bool:
        """Whether its size in mm matters. If not, it may be reduced to fit the screen."""
        return True

    def check_file(self, content: bytes) -> None:
        """Raise ValueError, with a remedy, if the file cannot be shown."""

    def appearance(self, files: Mapping[str, bytes]) -> object:
        """Equal for two stimuli that look the same. `files` may lack its file."""
        return {name: setting for name, setting in self if name != "value"}

    @abstractmethod
    def picture(self, canvas: Canvas) -> Image:
        """The stimulus in the screen's pixels, as RGBA."""


def kind_names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def find_kind(name: str) -> type[Stimulus]:
    """The kind with one of `kind_names`."""
    return importlib.import_module(f"{__name__}.{name}").KIND
