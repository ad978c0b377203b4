// Each reason to believe a run, or not to, in a line: `[tone, claim, detail]`.

import { h, sign, toneOf } from "./dom.js";
import { count, isLive, number, percent, pValue, sentence } from "./format.js";

function reruns({ run: info, reruns: arms }, notYet) {
  const best = arms.find((arm) => arm.node_id === info.best?.node_id);
  if (info.gain === null) return ["idle", `Reruns: ${notYet}`, "The best of many noisy measurements flatters itself."];
  if (!info.gain) return ["warn", "No gain survives fresh reruns", "No finalist beat the baseline by more than the noise."];
  return ["good", "The gain survives fresh reruns", best?.p_value != null && `${count(best.values.length, "rerun")} against the baseline's, ${pValue(best.p_value)}.`];
}

function gate(found, notYet) {
  if (!found.gate_status) return ["idle", `Paper's numbers: ${notYet}`];
  if (!found.gate_is_current) return ["warn", "The paper changed after it was checked", "Compile it again to have its numbers checked."];
  const traced = `${count(found.verified_numbers, "number")} in the paper trace to results`;
  if (found.gate_errors) return ["bad", `The claim gate found ${count(found.gate_errors, "error")}`, `${traced}.`];
  if (found.gate_warnings) return ["warn", `The claim gate has ${count(found.gate_warnings, "warning")}`, `${traced}.`];
  return found.verified_numbers ? ["good", traced, "The gate computed each again."] : ["idle", "The gate verified no number"];
}

function reproduction(found, notYet) {
  if (!found.reproduction) return ["idle", `Reproduction: ${notYet}`];
  const score = found.ors_score == null ? "" : `, ORS ${percent(found.ors_score)}`;
  return [toneOf(found.reproduction), sentence(found.reproduction) + score, sentence(found.reproduction_reason)];
}

function review(found, notYet) {
  if (!found.review_decision) return ["idle", `Review: ${notYet}`];
  const score = found.review_score == null ? "" : `, score ${number(found.review_score)}`;
  const tone = /reject/i.test(found.review_decision) ? "warn" : /accept/i.test(found.review_decision) ? "good" : "idle";
  return [tone, `Review: ${found.review_decision.replaceAll("_", " ")}${score}`, `A model's opinion, by the ${found.review_venue || "venue's"} rubric.`];
}

function honesty({ run: info, nodes, verdicts: found, legacy }) {
  const flags = nodes.find((node) => node.id === info.best?.node_id)?.flags;
  if (legacy) return ["warn", "No job receipts", "These results come from ARI 0.9 or were imported."];
  if (flags) return ["warn", `The evaluator has ${count(flags, "doubt")} about the best node`];
  if (found.has_scorer) return ["good", "Your own scorer gave the values"];
  return ["idle", "The programs measure themselves", "A receipt proves origin, not honesty: read the code."];
}

export function verdicts(run, overview) {
  const notYet = isLive(overview.run) ? "not yet" : "not checked";
  const best = overview.run.best ? run.link("tree", overview.run.best.node_id) : run.link("tree");
  const lines = [
    [reruns(overview, notYet), best],
    [gate(overview.verdicts, notYet), run.link(overview.verdicts.gate_errors ? "checks" : "paper")],
    [reproduction(overview.verdicts, notYet), run.link("checks", "reproduction")],
    [review(overview.verdicts, notYet), run.link("checks", "review")],
    [honesty(overview), best],
  ];
  return h("ul.checks", lines.map(([[tone, claim, detail], href], at) =>
    h("li", sign(tone), h("div", h("a.strong", { href, "data-key": `verdict ${at}` }, claim), detail && h("small.clamp", { title: detail }, detail))),
  ));
}
