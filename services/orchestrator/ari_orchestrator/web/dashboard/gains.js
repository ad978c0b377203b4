// What a search kept: each change and its worth, the test data's verdict, and the whole diff.

import { saved } from "./api.js";
import { diffFiles } from "./code.js";
import { h } from "./dom.js";
import { change, count, digitsFor, number, quantity, signed, words } from "./format.js";
import { badge, card, table } from "./parts.js";

const NEEDED = { supported: ["needed", "good"], refuted: ["not needed", "warn"], inconclusive: ["not clear", "idle"] };

function keptTable(run, info, worth) {
  const isAblated = Object.keys(worth).length > 0;
  function leftOut(found) {
    if (found?.without.effect == null) return [h("span.muted", "not measured"), ""];
    const { effect, low, high } = found.without;
    return [
      [
        h("div", `${signed(effect)} ${info.unit}`),
        low != null && h("small", `${signed(low)} to ${signed(high)}`),
        found.restores?.length > 0 && h("div", h("small", "with the code that it replaced restored")),
      ],
      badge(...NEEDED[found.verdict]),
    ];
  }
  const row = (one) => [
    h("a", { href: run.link("tree", one.node_id) }, one.description),
    [
      h("div", `${quantity(one.before, info)} → ${quantity(one.after, info)}`),
      one.before !== 0 && h("small", `${signed((100 * (one.after - one.before)) / Math.abs(one.before))}%`),
    ],
    ...(isAblated ? leftOut(worth[one.node_id]) : []),
  ];
  return [
    table(
      ["Change", "#When it was kept", ...(isAblated ? ["#Left out of the best", "Verdict"] : [])],
      info.kept.map(row),
      ".stacked",
    ),
    isAblated &&
      h(
        "small",
        `“Left out” is how ${words(info.metric)} moves when the best runs without that one change, on fresh seeds, with its 95% interval.`,
      ),
  ];
}

export function testCard(run, info) {
  const { baseline, tested } = info;
  if (!info.held_out || !baseline) return null;
  const spread = ({ confirmed }) =>
    confirmed && h("small", `${number(confirmed.low, digitsFor(info))} to ${number(confirmed.high, digitsFor(info))}`);
  const row = (name, one) => [
    h("a", { href: run.link("tree", one.node_id) }, name),
    quantity(one.search_value, info),
    [h("div", quantity(one.value, info)), spread(one)],
  ];
  const changeIn = (field) =>
    change({ baseline: { value: baseline[field] }, best: { value: tested[field] } }) || "none";
  const rows = [row("Baseline", baseline)];
  if (tested && tested.node_id !== baseline.node_id)
    rows.push(row("The search's winner", tested), [
      h("b", "Change"),
      changeIn("search_value"),
      h("b", changeIn("value")),
    ]);
  const looks = info.test_looks === 1 ? "once" : count(info.test_looks, "time");
  return card(
    "Search against test",
    h(
      ".stack.tight",
      table(["Program", "#On the search's data", "#On the test data"], rows, ".stacked"),
      h(
        "small",
        `The search never saw the test data, which was used ${looks}. Only the test values, shown with their 95% intervals, are reported as the result.`,
      ),
    ),
  );
}

export async function keptCard(run, info) {
  if (!info.best || info.best.node_id === info.baseline?.node_id || info.origin === "supplied") return null;
  const { worth, files, files_left_out } = await run.get("gains");
  const patch = saved ? saved.patch : run.url("patch");
  return card(
    "What was kept",
    h(
      ".stack.tight",
      info.kept.length > 0 && keptTable(run, info, worth),
      h(
        ".row",
        h("h3.grow", "From the baseline to the best"),
        patch && files.length > 0 && h("a.button", { href: patch, download: "changes.patch" }, "Download the diff"),
      ),
      info.repository &&
        h("small", `Taken from ${info.repository}. Apply the diff with `, h("code", "git am changes.patch"), "."),
      files.length ? h("div", diffFiles(files, 0)) : h("p.muted", "Their files are the same."),
      files_left_out > 0 && h("small", `${count(files_left_out, "more file")} in the download.`),
    ),
  );
}
