"""Predict a CSV file with a model from `lockstep export`, and write what `lockstep predict` would.

    python predict_onnx.py model.onnx new.csv > predictions.csv

It needs onnxruntime and pandas. Numbers have decimal points, and dates are in ISO 8601.
"""

import argparse
import json
import sys
from typing import Any

import numpy.typing as npt
import onnxruntime
import pandas as pd

BATCH_ROWS = 4096


def as_input(cells: "pd.Series[str]", kind: str) -> npt.NDArray[Any]:
    """Turn a column of text, with NaN where it is missing, into what the graph takes."""
    if kind == "category":
        return cells.fillna("").to_numpy(dtype=object)
    if kind == "number":
        return cells.astype("float64").to_numpy()
    dated = cells.str.replace(r"^(?=\d\d:)", "1970-01-01 ", regex=True)  # for a time of day
    times = pd.to_datetime(dated, format="ISO8601", utc=True)
    return (times - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds().to_numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description="Predict a CSV file with an exported model.")
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--separator", default=",")
    args = parser.parse_args()

    session = onnxruntime.InferenceSession(args.model)
    metadata = session.get_modelmeta().custom_metadata_map
    inputs, classes = json.loads(metadata["inputs"]), json.loads(metadata.get("classes", "[]"))

    # The graph knows which labels mean a missing category. pandas would take "None" for one too.
    missing = ["", "NA", "N/A", "NaN", "null", "None", "?"]
    batches = pd.read_csv(
        args.data,
        sep=args.separator,
        skipinitialspace=True,
        dtype=str,
        keep_default_na=False,
        na_values={i["column"]: missing for i in inputs if i["type"] != "category"},
        chunksize=BATCH_ROWS,
    )
    for number, rows in enumerate(batches):
        outputs = session.run(None, {i["name"]: as_input(rows[i["column"]], i["type"]) for i in inputs})
        columns = {"prediction": outputs[0]}
        for index, name in enumerate(classes):
            columns[f"probability_{name}"] = outputs[1][:, index]
        pd.DataFrame(columns).to_csv(sys.stdout, header=number == 0, index=False)


if __name__ == "__main__":
    main()
