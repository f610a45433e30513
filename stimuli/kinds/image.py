"""Image files: `F1 = { image = "faces/1.png", value = 0 }`, with an optional `width_mm`."""

import hashlib
import io
import warnings
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, ClassVar

from PIL import Image, ImageOps
from pydantic import Field

from feargen.stimuli.kinds import Canvas, FileName, Stimulus

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
_LONGEST_SIDE_PX = 4096


class ImageFile(Stimulus):
    noun: ClassVar[str] = "image"
    image: FileName
    width_mm: Annotated[float, Field(ge=1, le=1000)] | None = None

    @property
    def file(self) -> str:
        return self.image

    @property
    def true_to_size(self) -> bool:
        return self.width_mm is not None

    def check_file(self, content: bytes) -> None:
        _pixels_hash(content)

    def appearance(self, files: Mapping[str, bytes]) -> object:
        return (_pixels_hash(files[self.image]) if self.image in files else self.image, self.width_mm)

    def picture(self, canvas: Canvas) -> Image.Image:
        picture = _decoded(canvas.files[self.image])
        if self.width_mm is None:
            return picture
        zoom = self.width_mm * canvas.px_per_mm / picture.width
        return ImageOps.scale(picture, zoom, Image.Resampling.LANCZOS)


@lru_cache(maxsize=100)
def _pixels_hash(content: bytes) -> tuple[tuple[int, int], bytes]:
    picture = _decoded(content)
    return picture.size, hashlib.sha256(picture.tobytes()).digest()


def _decoded(content: bytes) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):
            stored = Image.open(io.BytesIO(content), formats=_FORMATS)
            # Cameras store a photo lying on its side, with a note of which way is up.
            upright = ImageOps.exif_transpose(stored) if max(stored.size) <= _LONGEST_SIDE_PX else None
    except Exception as error:  # A damaged file can raise almost anything.
        raise ValueError(f"is damaged, or is none of {', '.join(_FORMATS)}; save it again as PNG") from error
    if upright is None:
        raise ValueError(f"is over {_LONGEST_SIDE_PX} pixels wide or high; save a smaller one")
    if upright.mode.startswith(("I", "F")):
        # Converting these would turn nearly every grey into white.
        raise ValueError("has more than 8 bits of grey; save it with 8")
    return upright.convert("RGBA")


KIND = ImageFile
