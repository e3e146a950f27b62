"""What the float backbone's tensors do on sample pictures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from beltsort.arrays import Array, Picture
from beltsort.graders.onnx_session import open_session
from beltsort_tools.export.densenet import Conv, Step
from beltsort_tools.export.float_model import float_backbone

_PATCHES_PER_PICTURE = 48


@dataclass(frozen=True)
class ChannelStatistics:
    lows: Array
    highs: Array
    means: Array


def measure_activity(
    steps: Sequence[Step], looks: Iterable[Picture]
) -> tuple[dict[str, ChannelStatistics], dict[str, Array]]:
    """For each convolution, its output's channels and, unless it is depthwise, its input's covariance."""
    convs = [step for step in steps if isinstance(step, Conv)]
    mixing = [conv for conv in convs if not conv.depthwise]
    names = list(dict.fromkeys([conv.name for conv in convs] + [conv.source for conv in mixing]))
    session = open_session(float_backbone(steps, names))
    random = np.random.default_rng(0)
    summaries: dict[str, list[Array]] = defaultdict(list)
    patches: dict[str, list[Array]] = defaultdict(list)
    for look in looks:
        tensors = dict(zip(names, session.run(None, {"pictures": look[None]}), strict=True))
        for conv in convs:
            values = tensors[conv.name].reshape(len(conv.weight), -1)
            summaries[conv.name].append(
                np.array([values.min(axis=1), values.max(axis=1), values.mean(axis=1)])
            )
        for conv in mixing:
            windows = sliding_window_view(tensors[conv.source][0], conv.weight.shape[1:])[0]
            rows, columns = windows.shape[:2]
            places = np.divmod(random.permutation(rows * columns)[:_PATCHES_PER_PICTURE], columns)
            patches[conv.name].append(windows[places].reshape(len(places[0]), -1))
    channels = {}
    for name, summary in summaries.items():
        lows, highs, means = np.array(summary, np.float64).transpose(1, 0, 2)
        channels[name] = ChannelStatistics(
            np.minimum(lows.min(axis=0), 0), np.maximum(highs.max(axis=0), 0), means.mean(axis=0)
        )
    return channels, {name: np.cov(np.concatenate(each).T) for name, each in patches.items()}
