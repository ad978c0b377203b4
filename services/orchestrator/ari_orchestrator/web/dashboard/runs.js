// The list of runs.

import { get, poll, runLink } from "./api.js";
import { h, onChange, put } from "./dom.js";
import { change, isLive, isQuestion, moment, quantity, spent, words } from "./format.js";
import { badge, card, empty, problem, table } from "./parts.js";

const PAGE = 50;

function result(info) {
  if (isQuestion(info)) {
    const { hypotheses, concluded, progress } = info.study;
    return concluded
      ? hypotheses.map((one) => `${one.id} ${one.verdict}`).join(", ") || "A study"
      : `${progress.done} of ${progress.total} trials`;
  }
  if (!info.best) return h("span.muted", "–");
  const values = [change(info) && `${quantity(info.baseline.value, info)} → `, h("b", quantity(info.best.value, info))];
  const verdict = { true: "confirmed", false: "no confirmed gain", null: "not confirmed" }[info.gain];
  return [h("div", values), h("small", [words(info.metric), change(info), verdict].filter(Boolean).join(" · "))];
}

export const runsTable = (runs) =>
  table(
    ["Run", "Status", "Result", "#Nodes", "#Cost", "Started"],
    runs.map((info) => [
      [
        h("div", h("a.strong", { href: runLink(info.run_id), "data-key": info.run_id }, info.title)),
        h("small.name.block", info.run_id, info.parent_run_id && " · a child run"),
      ],
      [badge(info.status), " ", info.origin !== "measured" && badge(info.origin)],
      result(info),
      !isQuestion(info) && info.nodes_planned > 0 && `${info.nodes_finished} / ${info.nodes_planned}`,
      spent(info.cost),
      h("span.nowrap", moment(info.created_at)),
    ]),
    ".stacked",
  );

export function runsPage(signal) {
  const body = h("div", h("p.muted.loading", "Loading…"));
  const errors = h("div");
  let offset = 0;
  function turn(label, to) {
    function onclick() {
      offset = to;
      refresh();
    }
    return h("button", { "data-key": label, onclick }, label);
  }
  const draw = onChange(({ runs, total }, from) => {
    const first = [
      "Write a goal in Markdown, and ARI runs the experiments and writes the paper. ",
      h("a", { href: "#/new" }, "Start one"),
      ".",
    ];
    const pages = h(
      ".row.end",
      from > 0 && turn("Newer", from - PAGE),
      from + PAGE < total && turn("Older", from + PAGE),
    );
    put(body, total ? h(".stack", card(null, runsTable(runs)), pages) : empty("No runs yet", first));
  });
  const refresh = poll(signal, async () => {
    try {
      const found = await get(`runs?limit=${PAGE}&offset=${offset}`);
      put(errors);
      draw(found, offset);
      return found.runs.some(isLive) ? 3 : 15;
    } catch (error) {
      put(errors, problem(error, refresh));
      body.querySelector(".loading")?.remove();
      return 5;
    }
  });
  const start = h("a.button.primary", { href: "#/new" }, "Start a run");
  return { element: h(".stack", h(".row", h("h1.grow", "Runs"), start), errors, body) };
}
