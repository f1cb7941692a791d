"""Plays recorded curves to Optuna's pruners on four slots, and prints how many epochs each lets each trial train."""
import heapq
import json
import sys

import optuna

SLOTS = 4
optuna.logging.set_verbosity(optuna.logging.ERROR)


def replay(pruner, trials):
    study = optuna.create_study(pruner=pruner)
    epochs, asked, reports = [0] * len(trials), [], []

    def train(index, now):
        heapq.heappush(reports, (now + trials[index]["seconds"] / len(trials[index]["curve"]), index))

    def start_next(now):
        if len(asked) < len(trials):
            asked.append(study.ask())
            train(len(asked) - 1, now)

    for _ in range(SLOTS):
        start_next(0)
    while reports:
        now, index = heapq.heappop(reports)
        trial, curve = asked[index], trials[index]["curve"]
        epochs[index] += 1
        value = float(curve[epochs[index] - 1])
        trial.report(value, epochs[index])
        if epochs[index] == len(curve):
            study.tell(trial, value)
        elif trial.should_prune():
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            train(index, now)
            continue
        start_next(now)
    return epochs


trials = json.load(open(sys.argv[1]))
json.dump({
    # These settings give it drover's rungs, at 3 and 9 of 27 epochs.
    "halving": replay(optuna.pruners.SuccessiveHalvingPruner(min_resource=3, reduction_factor=3), trials),
    "median": replay(optuna.pruners.MedianPruner(), trials),
}, sys.stdout)
