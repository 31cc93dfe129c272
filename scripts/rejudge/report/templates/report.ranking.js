// The ranking: by a slice, in another order, or only some systems. The rows as written stand for the whole.
const rankingTable = find("figure").querySelector("table"); // on a comparison's page, that of the differences
const wholeRows = [...rankingTable.tBodies[0].rows];
const wholeAxis = rankingTable.querySelector("thead .plot");
const SLICE_KINDS = {
  judge: "One judge",
  dimension: "One dimension",
  criterion: "One criterion",
  tag: "Items with one tag",
};
const SLICES_ARE_MANY =
  `The results are cut into ${countOf(data.slices?.length ?? 0, "slice")}, and each interval holds at 95% by itself. ` +
  "Among many, some gaps appear by chance: take them as leads to follow, not as findings.";
let shownFigure = data.decision?.figure; // what the SVG is drawn from

function orderArms({ q = "", sort }, estimates) {
  const words = flatten(q).toLowerCase().split(/ ?, ?/).filter(Boolean);
  const isNamed = (arm) => !words.length || words.some((word) => arms[arm].toLowerCase().includes(word));
  const kept = [...arms.keys()].filter(isNamed);
  if (sort === "name") return kept.sort((one, other) => compareNames(arms[one], arms[other]));
  return sortBy(kept, (arm) => (sort === "worst" ? estimates[arm][0] : negate(estimates[arm][0])));
}

function showRanking(settings, stay) {
  const slice = data.slices.find(({ key }) => key === settings.by);
  const { ticks, estimates } = slice ?? data.whole;
  if (!stay) find("ranking-settings").replaceChildren(...listShown(listRankingSettings(settings)));
  const order = orderArms(settings, estimates);
  rankingTable.tBodies[0].replaceChildren(...order.map((arm) => (slice ? makeSliceRow(slice, arm) : wholeRows[arm])));
  const [rankHead, , axisHead, meanHead] = rankingTable.rows[0].cells;
  rankHead.textContent = slice ? "Overall rank" : "Rank";
  meanHead.textContent = slice?.kind === "criterion" ? "Share met" : `Mean ${measure}`;
  axisHead.replaceChildren(slice ? makeTicks(ticks) : wholeAxis);
  const title = slice ? `${SLICE_KINDS[slice.kind]}: ${slice.label}` : "Ranking";
  rankingTable.parentElement.ariaLabel = title;
  const filtered = settings.q && ` Showing ${order.length} of ${countOf(arms.length, "system")}.`;
  find("slice-note").replaceChildren(
    ...listShown([slice && [make("strong", `${title}. `), SLICES_ARE_MANY], filtered]),
  );
  const rows = order.map((arm) => [arms[arm], ...estimates[arm]]);
  shownFigure = { title, measure: meanHead.textContent, ticks, rows };
}

function listRankingSettings(settings) {
  const groups = Object.entries(SLICE_KINDS).flatMap(([kind, label]) => {
    const options = data.slices
      .filter((one) => one.kind === kind)
      .map((one) => new Option(one.label.slice(0, 100), one.key));
    return options.length ? [make("optgroup", { label }, options)] : [];
  });
  const orders = { "": "Highest first", worst: "Lowest first", name: "By name" };
  return [
    groups.length > 0 && makeSetting("Rank by", settings, "by", new Option("Everything", ""), groups),
    arms.length > 1 && makeSetting("Order", settings, "sort", makeOptions(orders)),
    arms.length > 1 && makeSetting("Only systems named", settings, "q"),
  ];
}

function makeSliceRow(slice, arm) {
  const row = wholeRows[arm].cloneNode(true);
  const [mean, ci, count] = slice.estimates[arm];
  const cells = [
    makePlot(slice.ticks, mean, ci),
    make("strong", formatNumber(mean)),
    formatInterval(ci),
    formatCount(count),
  ];
  cells.forEach((cell, n) => row.cells[n + 2].replaceChildren(cell));
  if (slice.kind === "tag") row.querySelector("a").href = linkTo("items", { arm: arms[arm], tag: slice.label });
  return row;
}
