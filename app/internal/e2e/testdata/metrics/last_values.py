"""Prints the last value of each name in the libraries' files in a folder, as Python reads them."""
import csv
import json
import pathlib
import sys

from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray


def last_values(folder):
    values = {}
    for path in sorted(folder.rglob("*.tfevents.*")):
        for event in EventFileLoader(str(path)).Load():
            for value in event.summary.value:
                array = make_ndarray(value.tensor)
                if array.ndim == 0:
                    values[value.tag] = array.item()
    for path in folder.rglob("metrics.csv"):
        for row in csv.DictReader(path.open()):
            values.update({name: float(cell) for name, cell in row.items() if cell})
    for path in sorted(folder.rglob("trainer_state.json"), key=lambda path: path.stat().st_size):
        for entry in json.load(path.open())["log_history"]:
            values.update(entry)
    for path in folder.rglob("metrics.json"):
        values.update({"final/" + name: value for name, value in json.load(path.open())["final"].items()})
    return values


json.dump(last_values(pathlib.Path(sys.argv[1])), sys.stdout)
