"""Copy the part of a finished checkpoint that replay, the dashboard, the gate and `ari status` read.

python scripts/record_example.py CHECKPOINT examples/recorded
"""

import json
import shutil
import sys
from pathlib import Path

from ari_orchestrator.exports.reading.nodes import node_detail
from ari_shared.store.study import Study
from ari_shared.store.workspace import Workspace

KEPT = (
    "launch_config.json", "meta.json", "inputs.json", "experiment.md", "workflow.yaml", "metric_contract.json",
    "machine.json", "python_environment.json", "journal/*.jsonl", "journal/*.lease", "tree.json", "confirmation.json",
    "trials/*/*", "objects/base", "changes.patch", "cost_trace.jsonl", "idea.json", "lineage_decisions.jsonl",
    "memory/nodes/*/*", "science_data.json", "manuscript.json", "paper_names.json", "full_paper.tex", "full_paper.pdf",
    "refs.bib", "paper_claim_links_final.json",
    "related_refs.json", "fig_*.png", "fig_*.pdf", "figures_manifest.json", "response_to_reviewers.md",
    "evaluation/claim_evidence_hard_gate_final.json", "evaluation/evidence_grounded_semantic_review_post_refine.json",
    "review_report.json", "vlm_review.json", "reproducibility_report.json", "ors_grade.json", "ors_graded_tree.json",
    "records/node_*/agent/turn*.json", "records/node_*/agent/tool*.json",
    "records/node_*/evaluate/evaluate_node.reply.json",
)  # fmt: skip


def kept_files(source: Path) -> set[Path]:
    run = Workspace.around(source).run(source.name)
    study, store = Study(run), run.snapshots
    jobs = {job.job_id for node_id in study.nodes for job in node_detail(study, node_id).jobs}
    measured = [node.measurement for node in study.nodes.values() if node.measurement]
    jobs |= {one.check_job_id for one in measured if one.check_job_id}
    trials = [trial for analysis in study.results for trial in analysis.trials]
    jobs |= {job for trial in trials for job in (trial.job_id, trial.source_job_id)}
    test = [study.inputs.test.given, study.inputs.test.scorer] if study.inputs.test else []
    snapshots = {one.snapshot for one in (*study.inputs.file_sets, *test, *study.nodes.values())} | {store.base}
    snapshots |= {one for receipt in map(study.receipt, jobs) for one in (receipt.request.snapshot, receipt.output)}
    replayed = {node.code for node in study.nodes.values()} | {trial.recipe.snapshot for trial in trials}
    objects = {one for one in snapshots | replayed if one}
    objects |= {
        entry.sha256
        for one in objects
        for name, entry in store.entries(one).items()
        if store.has(entry) and (one in replayed or not (entry.compiled or name.endswith(".pyc")))
    }
    found = {path for pattern in KEPT for path in source.glob(pattern)}
    found |= {path for job_id in jobs for path in run.job_dir(job_id).iterdir()}
    return found | set(map(store.object_path, objects))


if __name__ == "__main__":
    source, target = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    target.mkdir(parents=True)
    for path in kept_files(source):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    for journal in target.glob("journal/*.jsonl"):  # only an error's message names the folder that it was made in
        lines = journal.read_text().splitlines(keepends=True)
        journal.write_text("".join(line for line in lines if str(source) not in line))
    inputs = json.loads((target / "inputs.json").read_text())
    if inputs.get("repository"):  # its folder on this machine means nothing elsewhere
        inputs["repository"]["place"] = Path(inputs["repository"]["place"]).name
        (target / "inputs.json").write_text(json.dumps(inputs, indent=2) + "\n")
