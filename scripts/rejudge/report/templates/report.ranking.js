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
let shownFigure = data.decision?.figure; // what the SVG is drawn from

function showRanking(settings, stay) {
  const slice = data.slices.find(({ key }) => key === settings.by);
  const { ticks, estimates } = slice ?? data.whole;
  if (!stay) find("ranking-settings").replaceChildren(...listRankingSettings(settings));
  const words = (settings.q ?? "")
    .toLowerCase()
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);
  const kept = [...arms.keys()].filter(
    (arm) => !words.length || words.some((word) => arms[arm].toLowerCase().includes(word)),
  );
  const order =
    settings.sort === "name"
      ? kept.sort((one, other) => compareNames(arms[one], arms[other]))
      : sortBy(kept, (arm) => (settings.sort === "worst" ? estimates[arm][0] : negate(estimates[arm][0])));
  rankingTable.tBodies[0].replaceChildren(...order.map((arm) => (slice ? makeSliceRow(slice, arm) : wholeRows[arm])));
  const [rankHead, , axisHead, meanHead] = rankingTable.rows[0].cells;
  rankHead.textContent = slice ? "Overall rank" : "Rank";
  meanHead.textContent = slice?.kind === "criterion" ? "Share met" : `Mean ${measure}`;
  axisHead.replaceChildren(slice ? makeTicks(ticks) : wholeAxis);
  const title = slice ? `${SLICE_KINDS[slice.kind]}: ${slice.label}` : "Ranking";
  rankingTable.parentElement.ariaLabel = title;
  const many = `This is one of ${countOf(data.slices.length, "slice")}, and each interval holds at 95% by itself. Among so many, some gaps appear by chance: take them as leads to follow, not as findings.`;
  const filtered = `Showing ${order.length} of ${countOf(arms.length, "system")}.`;
  find("slice-note").replaceChildren(
    slice ? make("strong", {}, `${title}. `) : "",
    slice ? `${many} ` : "",
    words.length ? filtered : "",
  );
  shownFigure = {
    title,
    measure: meanHead.textContent,
    ticks,
    rows: order.map((arm) => [arms[arm], ...estimates[arm]]),
  };
}

function listRankingSettings(settings) {
  const groups = Object.entries(SLICE_KINDS)
    .map(([kind, heading]) => [
      heading,
      data.slices.filter((slice) => slice.kind === kind).map(({ key, label }) => [key, label.slice(0, 100)]),
    ])
    .filter(([, options]) => options.length);
  return [
    groups.length ? makeSetting("Rank by", "by", settings.by, [["", "Everything"], ...groups]) : "",
    arms.length > 1
      ? makeSetting("Order", "sort", settings.sort, [
          ["", "Highest first"],
          ["worst", "Lowest first"],
          ["name", "By name"],
        ])
      : "",
    arms.length > 1 ? makeSetting("Only systems named", "q", settings.q) : "",
  ];
}

function makeSliceRow(slice, arm) {
  const row = wholeRows[arm].cloneNode(true);
  const [mean, ci, count] = slice.estimates[arm];
  const cells = [
    makePlot(slice.ticks, mean, ci),
    make("strong", {}, formatNumber(mean)),
    formatInterval(ci),
    formatCount(count),
  ];
  cells.forEach((cell, n) => row.cells[n + 2].replaceChildren(cell));
  if (slice.kind === "tag") row.querySelector("a").href = linkTo("items", { arm: arms[arm], tag: slice.label });
  return row;
}

const makeTicks = (ticks) =>
  make(
    "div",
    { className: "plot", ariaHidden: "true" },
    ...ticks.map((tick) =>
      make("span", { className: "tick", style: `left:${100 * findShare(ticks, tick)}%` }, String(tick)),
    ),
  );
