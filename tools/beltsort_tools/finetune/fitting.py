"""The training loop: seeded, and resumable after any epoch."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from beltsort.arrays import Array
from beltsort.files.text import write_atomically
from beltsort.graders.subject import Input
from beltsort_tools.finetune.augment import augment_all
from beltsort_tools.finetune.network import JointNetwork
from beltsort_tools.training.lessons import balancing_weights
from beltsort_tools.training.study import Progress

BATCH = 32
_SIZES_PX = (96, 128, 96, 160)
"""One backbone serves both looks, so it trains on their sizes in turn."""
_LEARNING_RATE = 5e-4
_SMOOTHING = 0.05
_IMITATION_WEIGHT = 3.0


@dataclass(frozen=True)
class Examples:
    inputs: Sequence[Input]
    pictures: Array
    """Lessons x inputs x a square picture."""
    allowed: Array
    shapes: Array
    log_masses: Array
    """Standardised, as the shapes are. NaN for an item that was not weighed."""
    teacher: Array | None


def fit_network(
    network: JointNetwork,
    examples: Examples,
    rows: Array,
    epochs: int,
    seed: int,
    checkpoint: Path,
    progress: Progress,
) -> None:
    device = next(network.parameters()).device
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(trainable, weight_decay=0.05, fused=True)
    first_epoch = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, device, weights_only=True)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        first_epoch = state["epoch"]
    weights = np.zeros(len(examples.allowed), np.float32)
    weights[rows] = balancing_weights(examples.allowed[rows])
    steps = max(len(rows) // BATCH, 1)
    network.train()
    for epoch in range(first_epoch, epochs):
        random = np.random.default_rng([seed, epoch])
        torch.manual_seed(seed * epochs + epoch)
        order = random.permutation(rows)
        for step in range(steps):
            progress("Fine-tuning", epoch * steps + step, epochs * steps)
            done = (epoch * steps + step + 1) / (epochs * steps)
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / 0.03, 1, (1.01 - done) / 0.7)
            batch, size_px = order[step * BATCH :][:BATCH], _SIZES_PX[step % len(_SIZES_PX)]
            looks = np.array(
                [augment_all(examples.pictures[row], examples.inputs, size_px, random) for row in batch]
            )
            optimiser.zero_grad()
            _loss(network, examples, batch, looks, weights[batch], device).backward()
            optimiser.step()
        saved = io.BytesIO()
        torch.save(
            {"network": network.state_dict(), "optimiser": optimiser.state_dict(), "epoch": epoch + 1}, saved
        )
        write_atomically(checkpoint, saved.getvalue())
    progress("Fine-tuning", epochs * steps, epochs * steps)
    network.eval()


def _loss(
    network: JointNetwork,
    examples: Examples,
    batch: Array,
    looks: Array,
    weights: Array,
    device: torch.device,
) -> torch.Tensor:
    """The paper's sum of cross-entropy and squared mass error, plus the imitation of the teacher."""

    def tensor(values: Array) -> torch.Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(device)

    logits, log_masses, imitation = network(
        list(map(tensor, looks.swapaxes(0, 1))), tensor(examples.shapes[batch])
    )
    log_shares = logits.log_softmax(1)
    log_allowed = log_shares.masked_fill(~tensor(examples.allowed[batch]), -1e4).logsumexp(1)
    loss: torch.Tensor = -(
        ((1 - _SMOOTHING) * log_allowed + _SMOOTHING * log_shares.mean(1)) * tensor(weights)
    ).mean()
    true = tensor(examples.log_masses[batch])
    if (weighed := true.isfinite()).any():
        loss = loss + (log_masses[weighed] - true[weighed]).square().mean()
    if examples.teacher is not None:
        loss = (
            loss
            + _IMITATION_WEIGHT
            * (1 - torch.cosine_similarity(imitation, tensor(examples.teacher[batch]))).mean()
        )
    return loss
