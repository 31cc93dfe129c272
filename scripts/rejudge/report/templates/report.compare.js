// Two systems side by side.
const comparedArms = data.compared.map((name) => arms.indexOf(name)); // unless the address names others

function findPair(one, other) {
  const found = data.pairs.find(([a, b]) => (a === one && b === other) || (a === other && b === one));
  if (!found) return null;
  const [ahead, behind, difference, ci, items, wins, ties, losses, separated, dependsOnMissing] = found;
  const shared = { items, ties, separated, dependsOnMissing, ahead: arms[ahead], behind: arms[behind] };
  if (ahead === one) return { ...shared, difference, ci, wins, losses };
  return { ...shared, difference: negate(difference), ci: ci.map(negate).reverse(), wins: losses, losses: wins };
}

// The headline and its support only put into words what the summary found.
function statePair(pair, one, other) {
  const both = `${arms[one]} and ${arms[other]}`;
  if (!pair) return both;
  return pair.separated ? `${pair.ahead} is better than ${pair.behind}` : `The data do not separate ${both}`;
}

function supportPair(pair) {
  const pairs = data.pairs.length > 1 && countOf(data.pairs.length, "pair");
  if (!pair) return "Differences are given among the best systems only. The command rejudge pair-test tests any pair.";
  if (pair.separated) {
    const allowance = pairs ? `, even allowing for the ${pairs} that one could look at` : "";
    return `The gap is more than the choice of items can explain${allowance}.`;
  }
  if (pair.dependsOnMissing)
    return `${pair.ahead} is ahead on the verdicts at hand, but might not be if the missing ones had gone the other way.`;
  if (pair.ci.includes(null)) return "Too few items, or groups of items, have a score for both.";
  if (pair.ci[0] <= 0 && pair.ci[1] >= 0)
    return "The interval includes zero. That does not show the two to be equal: any gap within it is possible.";
  const why = pairs ? `But there are ${pairs}, and among so many some look apart by chance` : "But only just";
  return `Taken alone, this pair's interval favours ${pair.ahead}. ${why}: the stricter test behind the ranks does not confirm it.`;
}

function showDifference({ difference, ci, items }, one, other) {
  const reach = 1.15 * Math.max(...[difference, ...ci].map(Math.abs)) || 1;
  const plot = makePlot([-reach, reach], difference, ci, []);
  plot.append(make("i.mark", { style: "left:50%" }));
  const figure = make("span.figure", difference > 0 && "+", formatNumber(difference));
  return [
    make("h3", `Difference in mean ${measure}`),
    make("p", figure, ` 95% interval ${formatInterval(ci)}, on ${countOf(items, "item")}`),
    plot,
    make("p.ends", isolate(`← ${arms[other]} is better`), isolate(`${arms[one]} is better →`)),
  ];
}

function showRecord({ wins, ties, losses }, one) {
  const figure = (count, one, many) => [make("span.figure", formatCount(count)), ` ${count === 1 ? one : many} `];
  const shares = [wins, ties, losses].map((count) => make("i", { style: `flex:${count}` }));
  return [
    make("h3", "Item by item, for ", isolate(arms[one])),
    make("p", figure(wins, "win", "wins"), figure(ties, "tie", "ties"), figure(losses, "loss", "losses")),
    make("div.split", { ariaHidden: "true" }, shares),
    isChoice && note("These count the items on which the two met. The win rate is against all systems."),
  ];
}

function showPairSlices(one, other) {
  const describe = ([mean, ci]) => [formatNumber(mean), " ", make("span.quiet", `(${formatInterval(ci)})`)];
  const slices = [data.whole, ...data.slices];
  const ticks = slices.flatMap((slice) => slice.ticks);
  const ends = [Math.min(...ticks), Math.max(...ticks)]; // one axis for all rows, since readers compare them
  const plot = ([mean, ci]) => makePlot(ends, mean, ci);
  const link = ({ key, kind, label }) => makeLink("ranking", { by: key }, kind ? `${kind}: ${label}` : "Everything");
  const columns = [
    ["Mean, with its 95% interval", "left", link],
    [makeTicks(ends), "wide optional twin", ({ estimates }) => [plot(estimates[one]), plot(estimates[other])]],
    [arms[one], "first", ({ estimates }) => describe(estimates[one])],
    [arms[other], "second", ({ estimates }) => describe(estimates[other])],
  ];
  const label = `${arms[one]} and ${arms[other]} by slice`;
  const table = makeTable(label, columns, slices, { className: "stacked" });
  if (!data.slices.length) return make("div.card", table);
  const summary = make("summary", make("strong", "Where do they differ?"));
  return make("details.card", { open: data.slices.length <= 8 }, summary, table, note(SLICES_ARE_MANY));
}

// How far `one` is ahead on an item. Where outputs meet in pairs, that is decided by the meetings of these two.
function findLead(item, one, other) {
  const gap = item.scores[one] === null || item.scores[other] === null ? null : item.scores[one] - item.scores[other];
  if (!isPairwise) return gap;
  const won = listColumns(item, one).flatMap((column) =>
    listVerdicts(item, column, other).map((call) => call.values[call.shown.indexOf(column)]),
  );
  if (!won.length || won.includes(null)) return null;
  const lead = 2 * average(won) - 1;
  return lead && lead + (gap ?? 0) / 1000; // the win rates only break ties
}

// [item, lead], the largest first.
function listDiffering(one, other, where) {
  const weigh = ([, lead]) => (where === "behind" ? -lead : where === "ahead" ? lead : Math.abs(lead));
  const leads = data.items.map((item) => [item, findLead(item, one, other)]).filter((entry) => weigh(entry) > 1e-9);
  return sortBy(leads, (entry) => -weigh(entry));
}

const showDiffering = ([item, lead], one, other) =>
  showItemCard(item, [one, other], make("span.quiet", " · ", isolate(arms[lead > 0 ? one : other]), " is ahead"));

function showRegressions() {
  const [one, other] = comparedArms;
  const worse = listDiffering(one, other, "behind");
  const all = `See ${worse.length === 1 ? "it" : `all ${formatCount(worse.length)}`} side by side.`;
  const { wins, ties, losses } = findPair(one, other);
  const record = `${arms[one]} did worse on ${countOf(losses, "item")}, better on ${formatCount(wins)} and the same on ${formatCount(ties)}. `;
  return [
    make("p.quiet", record, worse.length > 0 && makeLink("compare", { where: "behind" }, all)),
    ...worse.slice(0, 3).map((entry) => showDiffering(entry, one, other)),
  ];
}

function showComparison(settings) {
  if (arms.length < 2) return showMissing("There is only one system");
  const { a = data.compared[0], b = data.compared.findLast((name) => name !== a) } = settings;
  const [one, other] = [arms.indexOf(a), arms.indexOf(b)];
  if (one < 0 || other < 0) return showMissing("This report has no such system");
  const orders = { "": "Either way", behind: "Where the first is behind", ahead: "Where the first is ahead" };
  const chooser = makeSettings(
    makeSetting("First system", { a }, "a", makeNameOptions(arms)),
    makeSetting("Second system", { b }, "b", makeNameOptions(arms)),
    makeSetting("Items", settings, "where", makeOptions(orders)),
  );
  if (one === other) return [make("h1", "Choose two different systems"), chooser];
  const pair = findPair(one, other);
  const figures = pair && [make("div", showDifference(pair, one, other)), make("div", showRecord(pair, one))];
  const differing = listDiffering(one, other, settings.where);
  const list = make("div", { id: "differing" });
  return [
    make("h1", data.decision?.headline ?? statePair(pair, one, other)),
    make("p.lead", data.decision?.support ?? supportPair(pair)),
    chooser,
    pair && make("div.card.figures", { id: "pair" }, figures),
    data.whole && showPairSlices(one, other),
    make("h2", "The items that differ most"),
    note(differing.length ? `${countOf(differing.length, "item")}, the largest difference first.` : "There is none."),
    noteLeftOut(),
    list,
    showPaged(differing, settings, 5, (entry) => showDiffering(entry, one, other), list),
  ];
}
