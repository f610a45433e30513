"""A session's stimuli as pictures that fit the screen."""

from collections.abc import Mapping

from PIL import Image, ImageOps

from feargen.errors import FeargenError
from feargen.stimuli.kinds import Canvas, Stimulus


def fitted_pictures(
    stimuli: Mapping[str, Stimulus], canvas: Canvas, width_px: float, height_px: float
) -> dict[str, Image.Image]:
    """Pictures without a size in mm are reduced if need be, all alike, since size may be what differs."""
    pictures = {name: stimulus.picture(canvas) for name, stimulus in stimuli.items()}
    fits = {name: min(width_px / each.width, height_px / each.height) for name, each in pictures.items()}
    free = [name for name, stimulus in stimuli.items() if not stimulus.true_to_size]
    tightest = min(fits.keys() - free, key=lambda name: fits[name], default=None)
    if tightest is not None and fits[tightest] < 1:
        needed, room = (
            " × ".join(f"{side_px / canvas.px_per_mm:.0f}" for side_px in size_px)
            for size_px in (pictures[tightest].size, (width_px, height_px))
        )
        noun = stimuli[tightest].noun
        raise FeargenError(
            f"The largest {noun}, {tightest}, needs {needed} mm, and this screen has {room} mm for it. "
            f"Use a larger screen or smaller {noun}s, or calibrate again if that is wrong."
        )
    zoom = min([1, *(fits[name] for name in free)])
    return pictures | {name: ImageOps.scale(pictures[name], zoom, Image.Resampling.LANCZOS) for name in free}
