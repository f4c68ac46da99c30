"""Predicts a CSV file of numbers with pandas and PyTorch, and prints the seconds that took, imports aside.

Usage: python predict.py DATA OUT WIDTH...
"""

import json
import sys
import time
from itertools import pairwise

import pandas as pd
import torch  # type: ignore[import-not-found]

CHUNK_ROWS = 2048  # keeps a layer's outputs in cache


def main(data: str, out: str, widths: list[int]) -> None:
    layers = [m for shape in pairwise(widths) for m in (torch.nn.Linear(*shape), torch.nn.ReLU())]
    network = torch.nn.Sequential(*layers[:-1], torch.nn.Softmax(dim=1))
    center, scale = torch.zeros(widths[0]), torch.ones(widths[0])

    start = time.perf_counter()
    table = pd.read_csv(data, dtype="float32", usecols=range(widths[0]))
    with torch.inference_mode():
        chunks = torch.tensor(table.to_numpy()).split(CHUNK_ROWS)
        probabilities = torch.cat([network((rows - center) / scale) for rows in chunks]).numpy()
    result = pd.DataFrame(probabilities).add_prefix("probability_")
    result.insert(0, "prediction", probabilities.argmax(axis=1))
    result.to_csv(out, index=False)
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], [int(width) for width in sys.argv[3:]])
