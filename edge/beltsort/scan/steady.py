"""Holds the belt still in a clip from a hand-held camera, by following what lies around it."""

import cv2
import numpy as np

from beltsort.arrays import Array, Picture
from beltsort.site.geometry import Box

_WORKING_PX = 480
_MIN_LANDMARKS = 10


class Steadier:
    def __init__(self, box: Box) -> None:
        self._box = box
        self._warp = np.eye(2, 3)
        self._reference: tuple[Array, Array] | None = None
        self._reference_warp = np.eye(3)
        self._since_reference: Array = np.eye(2, 3)

    def belt(self, picture: Picture) -> Picture:
        """The box as it lay in the first frame."""
        x, y, width, height = self._box
        if width * height < 0.8 * picture.shape[0] * picture.shape[1]:
            self._follow(picture)
        corners = np.array([[x, y, 1], [x + width, y + height, 1]]).T
        if np.abs(self._warp @ corners - corners[:2]).max() < 0.3:
            return picture[y : y + height, x : x + width]
        matrix = np.column_stack([self._warp[:, :2], self._warp @ corners[:, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(picture, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)

    def _follow(self, picture: Picture) -> None:
        shrink = -(-max(picture.shape[:2]) // _WORKING_PX)
        size = (picture.shape[1] // shrink, picture.shape[0] // shrink)
        grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)[: size[1] * shrink, : size[0] * shrink]
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        # Tracking compares grey levels, and a phone keeps changing its exposure.
        grey = cv2.convertScaleAbs(grey, alpha=110 / max(cv2.mean(grey)[0], 1))
        if self._reference is not None:
            before, landmarks = self._reference
            guesses = cv2.transform(landmarks, self._since_reference)
            found, tracked, _ = cv2.calcOpticalFlowPyrLK(
                before,
                grey,
                landmarks,
                guesses,
                winSize=(15, 15),
                maxLevel=2,
                flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            )
            if tracked.sum() >= _MIN_LANDMARKS:
                kept = tracked[:, 0] > 0
                motion, agree = cv2.estimateAffinePartial2D(
                    landmarks[kept], found[kept], ransacReprojThreshold=0.7
                )
                if motion is not None and agree.sum() >= max(_MIN_LANDMARKS, 0.4 * len(landmarks)):
                    self._since_reference = motion
                    self._warp = (motion * (1, 1, shrink)) @ self._reference_warp
                    if agree.mean() > 0.6:
                        return
        self._take_reference(grey, shrink)

    def _take_reference(self, grey: Array, shrink: int) -> None:
        x, y, width, height = (side // shrink for side in self._box)
        around = np.ones_like(grey)
        around[max(y - 4, 0) : y + height + 4, max(x - 4, 0) : x + width + 4] = 0
        landmarks = cv2.goodFeaturesToTrack(grey, 60, 0.02, _WORKING_PX / 25, mask=around)
        self._reference = None if landmarks is None else (grey, landmarks)
        self._reference_warp = np.vstack([self._warp, (0, 0, 1)])
        self._since_reference = np.eye(2, 3)
