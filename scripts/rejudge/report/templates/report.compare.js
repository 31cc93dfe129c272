// Two systems side by side.
function findPair(one, other) {
  const found = data.pairs.find(([a, b]) => (a === one && b === other) || (a === other && b === one));
  if (!found) return null;
  const [first, , difference, ci, items, wins, ties, losses, separated, dependsOnMissing] = found;
  const shared = { items, ties, separated, dependsOnMissing, ahead: first, behind: first === one ? other : one };
  if (first === one) return { ...shared, difference, ci, wins, losses };
  return { ...shared, difference: negate(difference), ci: ci.map(negate).reverse(), wins: losses, losses: wins };
}

// Only words for what the summary found: [headline, what supports it].
function describePair(pair, one, other) {
  if (!pair)
    return [
      `${arms[one]} and ${arms[other]}`,
      "Differences are worked out among the best systems only. The command rejudge pair-test tests any pair.",
    ];
  const [ahead, behind] = [arms[pair.ahead], arms[pair.behind]];
  if (data.decision) return [data.decision.headline, data.decision.support];
  const many =
    data.pairs.length > 1 ? `, even allowing for the ${countOf(data.pairs.length, "pair")} that one could look at` : "";
  if (pair.separated)
    return [`${ahead} is better than ${behind}`, `The gap is more than the choice of items can explain${many}.`];
  const headline = `The data do not separate ${arms[one]} and ${arms[other]}`;
  if (pair.dependsOnMissing)
    return [
      headline,
      `${ahead} is ahead on the verdicts at hand, but might not be if the missing ones had gone the other way.`,
    ];
  if (pair.ci.includes(null)) return [headline, "Too few items, or groups of items, have a score for both."];
  if (pair.ci[0] <= 0 && pair.ci[1] >= 0)
    return [
      headline,
      "The interval includes zero. That does not show the two to be equal: any gap within it is possible.",
    ];
  const why =
    data.pairs.length > 1
      ? `But there are ${countOf(data.pairs.length, "pair")}, and among so many some look apart by chance`
      : "But only just";
  return [
    headline,
    `Taken alone, this pair's interval favours ${ahead}. ${why}: the stricter test behind the ranks does not confirm it.`,
  ];
}

function showFigures(pair, one, other) {
  const reach = 1.15 * Math.max(...[pair.difference, ...pair.ci].map(Math.abs)) || 1;
  const plot = makePlot([-reach, reach], pair.difference, pair.ci, []);
  plot.append(make("i", { className: "mark", style: "left:50%" }));
  const sign = pair.difference > 0 ? "+" : "";
  const difference = make(
    "div",
    {},
    make("h3", {}, `Difference in mean ${measure}`),
    make(
      "p",
      {},
      make("span", { className: "figure" }, sign + formatNumber(pair.difference)),
      ` 95% interval ${formatInterval(pair.ci)}, on ${countOf(pair.items, "item")}`,
    ),
    plot,
    make("p", { className: "ends" }, isolate(`← ${arms[other]} is better`), isolate(`${arms[one]} is better →`)),
  );
  const counts = [pair.wins, pair.ties, pair.losses];
  const figure = (count, one, many) => [
    make("span", { className: "figure" }, formatCount(count)),
    ` ${count === 1 ? one : many} `,
  ];
  const record = make(
    "div",
    {},
    make("h3", {}, "Item by item, for ", isolate(arms[one])),
    make(
      "p",
      {},
      ...figure(pair.wins, "win", "wins"),
      ...figure(pair.ties, "tie", "ties"),
      ...figure(pair.losses, "loss", "losses"),
    ),
    make(
      "div",
      { className: "split", ariaHidden: "true" },
      ...counts.map((count) => make("i", { style: `flex:${count}` })),
    ),
    isChoice
      ? note("These count the items on which the two met. The win rate is against all systems.")
      : "",
  );
  return make("div", { className: "card figures", id: "pair" }, difference, record);
}

function showPairSlices(one, other) {
  const describe = ([mean, ci]) =>
    make("span", {}, formatNumber(mean), " ", make("span", { className: "quiet" }, `(${formatInterval(ci)})`));
  const plot = (slice, arm, className) =>
    Object.assign(makePlot(slice.ticks, ...slice.estimates[arm].slice(0, 2), []), { className });
  const rows = [data.whole, ...data.slices].map((slice) => [
    makeLink("ranking", { by: slice.key }, slice.kind ? `${slice.kind}: ${slice.label}` : "Everything"),
    make("div", { className: "twin" }, plot(slice, one, "plot"), plot(slice, other, "plot second")),
    ...[one, other].map((arm) => describe(slice.estimates[arm])),
  ]);
  const table = makeTable(
    `${arms[one]} and ${arms[other]} by slice`,
    [
      ["Mean, with its 95% interval", "left"],
      ["", "wide optional"],
      [arms[one], "first"],
      [arms[other], "second"],
    ],
    rows,
  );
  if (!data.slices.length) return table;
  table.querySelector("table").className = "stacked";
  table.append(
    note(
      `These are ${countOf(data.slices.length, "slice")}. Among many, some gaps appear by chance: take them as leads to follow, not as findings.`,
    ),
  );
  const folded = make(
    "details",
    { className: "card", open: rows.length <= 9 },
    make("summary", {}, make("strong", {}, "Where do they differ?")),
  );
  folded.append(...table.children);
  return folded;
}

// How far `one` is ahead on an item. Where outputs meet in pairs, that is decided by the meetings of these two.
function findLead(item, one, other) {
  const gap = item.scores[one] === null || item.scores[other] === null ? null : item.scores[one] - item.scores[other];
  if (!isPairwise) return gap;
  const won = listColumns(item, one).flatMap((column) =>
    listVerdicts(item, column, other).map((call) => call.values[call.shown.indexOf(column)]),
  );
  if (!won.length || won.includes(null)) return null;
  const lead = (2 * won.reduce((sum, value) => sum + value)) / won.length - 1;
  return lead && lead + (gap ?? 0) / 1000;
}

// [item, lead], the largest first.
function listDiffering(one, other, where) {
  const weigh = ([, lead]) => (where === "behind" ? -lead : where === "ahead" ? lead : Math.abs(lead));
  const leads = data.items.map((item) => [item, findLead(item, one, other)]);
  return sortBy(
    leads.filter((entry) => weigh(entry) > 1e-9),
    (entry) => -weigh(entry),
  );
}

const showDiffering = (item, lead, one, other) =>
  showItemCard(
    item,
    [one, other],
    make("span", { className: "quiet" }, " · ", isolate(arms[lead > 0 ? one : other]), " is ahead"),
  );

function showRegressions() {
  const [one, other] = data.compared.map((name) => arms.indexOf(name));
  const worse = listDiffering(one, other, "behind");
  const all = makeLink(
    "compare",
    { where: "behind" },
    `See ${worse.length === 1 ? "it" : `all ${formatCount(worse.length)}`} side by side.`,
  );
  const { wins, ties, losses } = findPair(one, other);
  const record = `${arms[one]} did worse on ${countOf(losses, "item")}, better on ${formatCount(wins)} and the same on ${formatCount(ties)}. `;
  return [
    make("p", { className: "quiet" }, record, worse.length ? all : ""),
    ...worse.slice(0, 3).map(([item, lead]) => showDiffering(item, lead, one, other)),
  ];
}

function showComparison(settings) {
  if (arms.length < 2) return showMissing("There is only one system");
  if ([settings.a, settings.b].some((name) => name !== undefined && !arms.includes(name)))
    return showMissing("This report has no such system");
  const [first, second] = data.compared.map((name) => arms.indexOf(name));
  const one = settings.a === undefined ? first : arms.indexOf(settings.a);
  const other = settings.b === undefined ? (one === second ? first : second) : arms.indexOf(settings.b);
  const names = arms.map((name) => [name, name]);
  const orders = [
    ["", "Either way"],
    ["behind", "Where the first is behind"],
    ["ahead", "Where the first is ahead"],
  ];
  const chooser = makeSettings(
    makeSetting("First system", "a", arms[one], names),
    makeSetting("Second system", "b", arms[other], names),
    makeSetting("Items", "where", settings.where, orders),
  );
  if (one === other) return [make("h1", {}, "Choose two different systems"), chooser];
  const pair = findPair(one, other);
  const [headline, support] = describePair(pair, one, other);
  const differing = listDiffering(one, other, settings.where);
  const list = make("div", { id: "differing" });
  const more = showPaged(differing, settings, 5, ([item, lead]) => showDiffering(item, lead, one, other), list);
  const about = differing.length
    ? `${countOf(differing.length, "item")}, the largest difference first.`
    : "There is no such item.";
  return [
    make("h1", {}, headline),
    make("p", { className: "lead" }, support),
    chooser,
    pair && showFigures(pair, one, other),
    data.whole && showPairSlices(one, other),
    make("h2", {}, "The items that differ most"),
    note(about),
    noteLeftOut(),
    list,
    more,
  ];
}
