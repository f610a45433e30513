"""Outline circles: `S1 = 50.8`, or `S1 = { circle = 50.8, value = 1 }`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, model_validator

from feargen.stimuli.kinds import Canvas, Stimulus

if TYPE_CHECKING:
    from PIL.Image import Image

Diameter = Annotated[float, Field(ge=1, le=1000)]


class Circle(Stimulus):
    noun: ClassVar[str] = "circle"
    circle: Diameter

    @model_validator(mode="before")
    @classmethod
    def _value_is_diameter(cls, settings: Any) -> Any:
        return {"value": settings.get("circle"), **settings} if isinstance(settings, dict) else settings

    @property
    def diameter_mm(self) -> float:
        return self.circle

    def picture(self, canvas: Canvas) -> Image:
        """An outline centred on the diameter. Graphics drivers would round and cap a line's width."""
        import numpy as np  # Checking a protocol needs neither.
        from PIL import Image

        diameter_px, outline_px = self.circle * canvas.px_per_mm, canvas.outline_mm * canvas.px_per_mm
        half_px = math.ceil((diameter_px + outline_px) / 2) + 1
        centres = np.arange(-half_px, half_px) + 0.5
        off_px = np.abs(np.hypot(centres[:, None], centres) - diameter_px / 2)
        coverage = np.clip(outline_px / 2 + 0.5 - off_px, 0, 1)
        picture = Image.new("RGB", coverage.shape, canvas.foreground)
        picture.putalpha(Image.fromarray(np.round(coverage * 255).astype(np.uint8)))
        return picture


KIND = Circle
