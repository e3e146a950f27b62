"""A larger network whose view of each picture the backbone learns to imitate."""

import numpy as np
import torch
from transformers import AutoModel

from beltsort.arrays import Array
from beltsort_tools.export.densenet import MEAN_RGB, SPREAD_RGB
from beltsort_tools.training.study import Progress

TEACHER_MODEL = "facebook/dinov2-small"


def teacher_embeddings(pictures: Array, device: torch.device, progress: Progress) -> Array:
    """Centred, so that imitating them means telling the pictures apart."""
    model = AutoModel.from_pretrained(TEACHER_MODEL).to(device).eval()
    rows: list[Array] = []
    with torch.inference_mode():
        for picture in pictures:
            progress("Asking the teacher", len(rows) + 1, len(pictures))
            pixels = torch.from_numpy((picture[:, :, ::-1] - MEAN_RGB) / SPREAD_RGB).permute(2, 0, 1)
            tokens = model(pixels[None].to(device)).last_hidden_state[0]
            rows.append(torch.cat([tokens[0], tokens[1:].mean(0)]).cpu().numpy())
    return np.asarray(np.array(rows) - np.mean(rows, axis=0))
