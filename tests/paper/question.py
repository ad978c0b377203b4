"""A study with invented values: calibration helps one model and harms the other, and one cell fails."""

import random

from ari_paper.writing.naming import Name
from ari_shared.base import files
from ari_shared.contracts.designs import Design, Factor, Hypothesis, Level, Prediction
from ari_shared.contracts.evaluation import MetricContract
from ari_shared.contracts.events import DesignConcluded, DesignDeclared
from ari_shared.contracts.inputs import FileSet, Goal, Inputs, RunMeta
from ari_shared.contracts.trials import Recipe, Trial
from ari_shared.science.statistics import analyse
from ari_shared.science.trials import schedule
from ari_shared.store.designs import add_trials, write_conclusion
from tests.support.system import empty_run
from tests.support.trees import write_journal

STATED = {
    "H1": "Calibration lowers the log-loss of naive Bayes on every dataset.",
    "H2": "Isotonic regression is worse than Platt scaling at 25%, and the gap shrinks with size.",
    "H3": "Calibration lowers the log-loss of random forests.",
    "H4": "Platt scaling changes the accuracy on wine.",
}
GOAL = "# When does calibration help?\n\nWe use 5 seeds and two models.\n\n" + "\n".join(STATED.values())
FACTORS = {
    "method": ["none", "platt", "isotonic"],
    "model": ["nb", "rf"],
    "dataset": ["wine", "digits"],
    "size": ["25%", "100%"],
}
_CALLED = {
    "method": "calibrator", "size": "calibration-set size", "log_loss": "log-loss",
    "method=none": "no calibration", "method=platt": "Platt scaling", "method=isotonic": "isotonic regression",
    "model=nb": "naive Bayes", "model=rf": "the random forest", "size=25%": "25% of the pool",
    "size=100%": "the whole pool",
}  # fmt: skip
NAMES = [
    *(Name(key=key, name=name) for key, name in _CALLED.items()),
    Name(key="dataset", name="dataset", link="on"),
    Name(key="model", name="model", link="for"),
]


def values(cell, noise):
    calibrated, small = cell["method"] != "none", (cell["method"], cell["size"]) == ("isotonic", "25%")
    loss = {"nb": 1.2 - 0.8 * calibrated, "rf": 0.2 + 0.1 * calibrated}[cell["model"]] + 0.2 * small
    accuracy = 0.93 - 0.04 * (cell["method"] == "isotonic")
    return {"log_loss": loss + noise.gauss(0, 0.01), "accuracy": accuracy + noise.gauss(0, 0.004)}


def question_run(runtime, **blocks):
    def predicted(level, expects, against="none", metric="log_loss", minus_where=None, **where):
        named = {"metric": metric, "factor": "method", "level": level, "against": against}
        return Prediction(**named, expects=expects, where=where, minus_where=minus_where)

    predictions = {
        "H1": [predicted("platt", "lower", model="nb", dataset=one) for one in FACTORS["dataset"]],
        "H2": [predicted("isotonic", "higher", "platt", minus_where={"size": "100%"}, size="25%")],
        "H3": [predicted("platt", "lower", model="rf")],
        "H4": [predicted("platt", "different", metric="accuracy", dataset="wine")],
    }
    treatment, *conditions = (Factor(name=k, levels=[Level(name=one) for one in v]) for k, v in FACTORS.items())
    design = Design(
        name="study", fingerprint="f", purpose="study", treatment=treatment, conditions=conditions,
        recipe=Recipe(command="", snapshot=None), seeds=[1, 2, 3, 4, 5], metrics=["log_loss", "accuracy"],
        higher_is_better={"log_loss": False, "accuracy": True},
        hypotheses=[Hypothesis(id=id, text=text, predictions=predictions[id]) for id, text in STATED.items()],
    )  # fmt: skip
    noise, fragile = random.Random(1), ("isotonic", "rf", "wine", "25%", 2)
    trials = [
        Trial(
            measurements=values(cell, noise), recipe=design.recipe, job_id="", levels=cell, seed=seed,
            rows={"sizes": [{"n_fit": {"wine": 42, "digits": 134}[cell["dataset"]], "wrong": 70 + seed}]},
            problem="ValueError: only 1 class" * ((*cell.values(), seed) == fragile),
        )
        for cell, seed in schedule(design)
    ]  # fmt: skip
    run = empty_run(runtime, **blocks)
    add_trials(run, design, trials)
    write_conclusion(run, design, analyse(design, trials))
    write_journal(run, [DesignDeclared(design=design), DesignConcluded(design_id=design.id, verdicts={})])
    goal = Goal(text=GOAL, title="When does calibration help?")
    files.write_json(run.file("inputs.json"), Inputs(goal=goal, provided=FileSet()))
    files.write_json(run.file("metric_contract.json"), MetricContract(key="log_loss", higher_is_better=False))
    files.write_json(run.file("meta.json"), RunMeta(run_id=run.id, supplied=True))
    return run
