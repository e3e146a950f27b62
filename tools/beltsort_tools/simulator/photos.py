"""Real photos as items."""

from collections.abc import Sequence

import cv2
import numpy as np

from beltsort.arrays import Mask
from beltsort.files.pictures import scaled_to
from beltsort.graders.mass_table import MassTable
from beltsort_tools.simulator.sprites import MAX_ITEM_MM, Sprite
from beltsort_tools.training.lessons import Lesson

_MIN_PHOTO_MM = 130
"""A photo shows a whole bottle or box, so it gets the size of the stream's largest items."""
_MOST_G_PER_M2 = 1300
"""A glass bottle's own mass is more than the simulated jets can move."""


class PhotoSource:
    """Deals every photo once before it deals any again."""

    def __init__(self, lessons: Sequence[Lesson]) -> None:
        self._lessons = lessons
        self._deck: list[int] = []

    def __call__(self, random: np.random.Generator) -> Sprite:
        self._deck = self._deck or random.permutation(len(self._lessons)).tolist()
        lesson = self._lessons[self._deck.pop()]
        subject = lesson.load()
        picture = scaled_to(subject.picture, random.uniform(_MIN_PHOTO_MM, MAX_ITEM_MM))
        mask: Mask = np.ones(picture.shape[:2], np.uint8)
        if subject.mask is not None:
            mask = cv2.resize(subject.mask, picture.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        mass_g = (
            cv2.countNonZero(mask) / 1e6 * min(MassTable({}).lookup(lesson.grade).g_per_m2, _MOST_G_PER_M2)
        )
        return Sprite(lesson.grade, picture, mask, mass_g)
