// What a run spent, and on what.

import { h } from "./dom.js";
import { compact, count, dollars, duration, isQuestion, sentence, spent, stageName } from "./format.js";
import { facts, meter, table } from "./parts.js";

export function cost({ run: info, working_seconds, stages, replay }) {
  if (replay)
    return [
      h("p.muted", "Nothing. The original run spent:"),
      cost({ run: { ...info, cost: replay.original_cost, budget_usd: null }, stages: [] }),
    ];
  const {
    total_cost_usd: usd,
    total_tokens,
    unpriced_tokens,
    cached_tokens,
    call_count,
    by_purpose,
    by_model,
  } = info.cost;
  const running = stages.filter((stage) => stage.status === "running").map((stage) => stageName(stage.name));
  const row = ([name, share]) => [
    name,
    meter(usd ? share.cost_usd / usd : share.tokens / total_tokens),
    usd ? dollars(share.cost_usd) : compact(share.tokens),
  ];
  const shares = (title, parts) =>
    h(
      ".plain",
      table(
        [title, "", usd ? "#Cost" : "#Tokens"],
        parts.sort(([, a], [, b]) => b.cost_usd - a.cost_usd || b.tokens - a.tokens).map(row),
      ),
    );
  return [
    h(
      "p.headline",
      spent(info.cost),
      usd > 0 && info.budget_usd != null && h("small", ` of ${dollars(info.budget_usd)}`),
    ),
    facts([
      ["Time", working_seconds > 0 && duration(working_seconds)],
      [
        "Model",
        !call_count
          ? "No call is recorded"
          : `${count(call_count, "call")}, ${compact(total_tokens)} tokens${unpriced_tokens ? `; ${usd ? compact(unpriced_tokens) : "all"} at an unknown price` : ""}`,
      ],
      ["Cached", cached_tokens > 0 && `${compact(cached_tokens)} tokens, at a lower price`],
      [
        "Nodes",
        !isQuestion(info) &&
          info.nodes_planned > 0 &&
          `${info.nodes_finished} of ${info.nodes_planned} finished, ${info.nodes_valid} valid${info.merges ? `; ${count(info.merges, "merge")}` : ""}`,
      ],
      ["Now", info.status === "running" && running.join(", ")],
    ]),
    call_count > 0 &&
      shares(
        "Where it went",
        Object.entries(by_purpose).map(([name, share]) => [sentence(name), share]),
      ),
    Object.keys(by_model).length > 1 && shares("By model", Object.entries(by_model)),
  ];
}
