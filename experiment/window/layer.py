"""Pictures, text and rectangles drawn in one call. As PsychoPy stimuli they would take most of a frame."""

from dataclasses import dataclass

import pyglet
from PIL import Image, ImageOps
from pyglet import gl

from feargen.experiment.text.typesetting import Place
from feargen.experiment.window.surface import Colour, Surface

_SHAPES, _IMAGES = pyglet.graphics.OrderedGroup(0), pyglet.graphics.OrderedGroup(1)


@dataclass(frozen=True)
class Box:
    """A rectangle, by its centre."""

    x: float
    y: float
    width: float
    height: float

    def holds(self, x: float, y: float) -> bool:
        return abs(x - self.x) <= self.width / 2 and abs(y - self.y) <= self.height / 2


class Layer:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._batch = pyglet.graphics.Batch()
        self._images: list[pyglet.sprite.Sprite] = []

    def fill(self, box: Box, colour: Colour) -> None:
        left, bottom = round(box.x - box.width / 2), round(box.y - box.height / 2)
        right, top = left + max(round(box.width), 1), bottom + max(round(box.height), 1)
        corners = (left, bottom, right, bottom, right, top, left, top)
        self._batch.add(4, gl.GL_QUADS, _SHAPES, ("v2f", corners), ("c3B", colour * 4))

    def write(self, text: str, place: Place, x: float, y: float, colour: Colour) -> None:
        """Centre a text on this point, or as near to it as the screen's edges allow."""
        if not text:
            return
        ink = self._surface.typesetter.image(text, place)
        image = Image.new("RGB", ink.size, colour)
        image.putalpha(ink)
        reach = max((self._surface.width - ink.width) / 2 - self._surface.unit / 2, 0)
        self.paste(image, min(max(x, -reach), reach), y)

    def paste(self, image: Image.Image, x: float, y: float) -> None:
        """Centre an RGBA image on this point, pixel for pixel."""
        left, bottom = round(x - image.width / 2), round(y - image.height / 2)
        texture = pyglet.image.ImageData(*image.size, "RGBA", ImageOps.flip(image).tobytes()).get_texture()
        # Nothing is scaled, so smoothing between pixels would only cost time.
        gl.glBindTexture(texture.target, texture.id)
        for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
            gl.glTexParameteri(texture.target, setting, gl.GL_NEAREST)
        self._images.append(pyglet.sprite.Sprite(texture, left, bottom, batch=self._batch, group=_IMAGES))

    def draw(self) -> None:
        surface = self._surface
        gl.glPushMatrix()
        gl.glLoadIdentity()
        gl.glScalef(2 / surface.width, 2 / surface.height, 1)
        gl.glTranslatef(surface.width % 2 / 2, surface.height % 2 / 2, 0)
        # PsychoPy may leave both texture units on.
        for unit in (gl.GL_TEXTURE1, gl.GL_TEXTURE0):
            gl.glActiveTexture(unit)
            gl.glDisable(gl.GL_TEXTURE_2D)
        self._batch.draw()
        gl.glPopMatrix()
