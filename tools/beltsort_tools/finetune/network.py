"""The joint DenseNet+BPNN in PyTorch."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from beltsort_tools.export.densenet import BLOCK_LAYERS, EMBEDDING_SIZE, GROWTH, MEAN_RGB, SPREAD_RGB, Weights

_FROZEN = ("conv0", "norm0", "denseblock1", "transition1")
"""Edges and colours need no retraining, and skipping them saves a third of the time."""


class _DenseLayer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm1 = nn.BatchNorm2d(channels)
        self.conv1 = nn.Conv2d(channels, 4 * GROWTH, 1, bias=False)
        self.norm2 = nn.BatchNorm2d(4 * GROWTH)
        self.conv2 = nn.Conv2d(4 * GROWTH, GROWTH, 3, padding=1, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        narrow = self.conv1(self.norm1(features).relu_())
        return torch.cat([features, self.conv2(self.norm2(narrow).relu_())], 1)


class _Transition(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels)
        self.conv = nn.Conv2d(channels, channels // 2, 1, bias=False)


class Trunk(nn.Module):
    """DenseNet-121 from byte pictures to the embedding, with timm's parameter names."""

    def __init__(self, weights: Weights) -> None:
        super().__init__()
        parts: dict[str, nn.Module] = {
            "conv0": nn.Conv2d(3, 64, 7, 2, 3, bias=False),
            "norm0": nn.BatchNorm2d(64),
        }
        channels = 64
        for block, count in enumerate(BLOCK_LAYERS, 1):
            layers = ((f"denselayer{n + 1}", _DenseLayer(channels + n * GROWTH)) for n in range(count))
            parts[f"denseblock{block}"] = nn.Sequential(OrderedDict[str, nn.Module](layers))
            channels += count * GROWTH
            if block < len(BLOCK_LAYERS):
                parts[f"transition{block}"] = _Transition(channels)
                channels //= 2
        self.features = nn.ModuleDict({**parts, "norm5": nn.BatchNorm2d(channels)})
        self.load_state_dict({name: torch.tensor(weights[name]) for name in self.state_dict()})
        for name in _FROZEN:
            self.features[name].requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        for name in _FROZEN:
            self.features[name].eval()
        mean, spread = (torch.from_numpy(each).to(pictures.device) for each in (MEAN_RGB, SPREAD_RGB))
        features = ((pictures.flip(3) - mean) / spread).permute(0, 3, 1, 2)
        features = self.features["norm0"](self.features["conv0"](features)).relu_()
        features = nn.functional.max_pool2d(features, 3, 2, 1)
        taps = []
        for name, part in self.features.items():
            if isinstance(part, _Transition):
                taps.append(part.norm(features).relu_())
                features = part.conv(nn.functional.avg_pool2d(taps[-1], 2))
            elif name.startswith("denseblock"):
                features = part(features)
        taps.append(self.features["norm5"](features).relu_())
        return torch.cat([tap.mean((2, 3)) for tap in taps[1:]], 1)


class JointNetwork(nn.Module):
    """One trunk per kind of picture, joined at their embeddings."""

    def __init__(self, trunks: Sequence[Trunk], grade_count: int, teacher_size: int, shape_size: int) -> None:
        super().__init__()
        self.trunks = nn.ModuleList(trunks)
        size = EMBEDDING_SIZE * len(trunks)
        self.standardise = nn.BatchNorm1d(size, eps=1e-3, affine=False)
        self.grade = nn.Linear(size, grade_count)
        self.imitate = nn.Linear(size, max(teacher_size, 1))
        inputs = shape_size + grade_count
        self.bpnn = nn.Sequential(nn.Linear(inputs, 2 * inputs + 1), nn.ReLU(), nn.Linear(2 * inputs + 1, 1))

    def forward(self, pictures: Sequence[Tensor], shapes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Grade logits, standardised log mass, and the guess at the teacher's embedding."""
        embedding = self.standardise(self.embed(pictures))
        logits = self.logits(embedding)
        mass = self.bpnn(torch.cat([shapes, logits.softmax(1)], 1))[:, 0]
        return logits, mass, self.imitate(embedding)

    def embed(self, pictures: Sequence[Tensor]) -> Tensor:
        return torch.cat([trunk(each) for trunk, each in zip(self.trunks, pictures, strict=True)], 1)

    def logits(self, standardised: Tensor) -> Tensor:
        return torch.div(self.grade(nn.functional.dropout(standardised, 0.2, self.training)), 2)
