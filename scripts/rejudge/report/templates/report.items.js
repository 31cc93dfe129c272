// The list of items, and one item with all its outputs.
const showMissing = (heading) => [
  make("h1", {}, heading),
  noteLeftOut(),
  make("p", {}, makeLink("items", {}, "See the items that are here.")),
];

function findMeanScore(item) {
  const scores = item.scores.filter((score) => score !== null);
  return scores.length ? scores.reduce((sum, score) => sum + score) / scores.length : null;
}

function holdsWords(item, words) {
  const said = () => Object.values(item.answers).map(([reply]) => reply ?? "");
  const flags = () => item.flags.flatMap(([, raised]) => raised.map((flag) => flagLabels.get(flag) ?? flag));
  return (item.words ??= [item.id, ...item.tags, item.source, ...item.texts, ...said(), ...flags()]
    .join("\n")
    .toLowerCase()).includes(words);
}

function listItemSettings(settings) {
  const tags = [...new Set(data.items.flatMap((item) => item.tags))].sort(compareNames);
  const orders = [
    ["", `Lowest ${measure} first`],
    ["high", `Highest ${measure} first`],
    ["id", "By id"],
  ];
  if (judges.length > 1) orders.push(["contested", "Judges differ most"]);
  return makeSettings(
    makeSetting("Search texts and replies", "q", settings.q),
    makeSetting("System", "arm", settings.arm, [["", "All systems"], ...arms.map((name) => [name, name])]),
    makeSetting("Order", "sort", settings.sort, orders),
    tags.length ? makeSetting("Tag", "tag", settings.tag, [["", "Any"], ...tags.map((tag) => [tag, tag])]) : "",
  );
}

function showItems(settings) {
  const arm = arms.indexOf(settings.arm);
  const kind = data.kinds.find(
    (one) => one.name === settings.kind && one.arm === settings.arm && one.against === (settings.against ?? null),
  );
  const [words, ofKind] = [(settings.q ?? "").trim().toLowerCase(), new Set(kind?.items)];
  const score = (item) => (arm < 0 ? findMeanScore(item) : item.scores[arm]);
  const found = data.items.filter(
    (item) =>
      (!kind || ofKind.has(item.id)) &&
      (!settings.tag || item.tags.includes(settings.tag)) &&
      (!words || holdsWords(item, words)),
  );
  const key = (item) =>
    settings.sort === "contested" ? negate(item.spread) : settings.sort === "high" ? negate(score(item)) : score(item);
  const sorted =
    settings.sort === "id" ? found.sort((one, other) => compareNames(one.id, other.id)) : sortBy(found, key);
  const heading = kind ? `${kind.arm}: ${kind.name}` : arm < 0 ? "Items" : `How ${arms[arm]} did on each item`;
  const about =
    kind &&
    note(
      `A model-labelled kind of failure. ${kind.description} `,
      makeLink("items", { arm: kind.arm }, "See all items."),
    );
  const count = make(
    "p",
    { className: "note", role: "status", id: "count" },
    `${formatCount(sorted.length)} of ${countOf(data.items.length, "item")}.`,
  );
  const listed = kind ? listInFull(sorted, settings, [kind.arm, kind.against]) : listInTable(sorted, settings, arm);
  return [make("h1", {}, heading), about, listItemSettings(settings), count, noteLeftOut(), ...listed];
}

const showItemCard = (item, shownArms, remark = "") =>
  make(
    "article",
    { className: "card" },
    make("h3", {}, makeLink("item", { id: item.id }, isolate(item.id)), remark),
    showBeside(item, shownArms, 900),
  );

function listInFull(items, settings, names) {
  const shownArms = names.map((name) => arms.indexOf(name)).filter((arm) => arm >= 0);
  const list = make("div", {});
  return [list, showPaged(items, settings, 5, (item) => showItemCard(item, shownArms), list)];
}

function listInTable(items, settings, arm) {
  const linkItem = (item, text) => makeLink("item", { id: item.id, arm: arms[arm] }, text);
  const columns = [
    ["Item", "left", (item) => linkItem(item, isolate(item.id))],
    ["Source", "prose quiet", (item) => isolate(excerpt(item.source))],
    arm >= 0 && [
      "Output",
      "prose optional",
      (item) => isolate(excerpt(item.texts[item.outputs[listColumns(item, arm)[0]]] ?? "")),
    ],
    arm >= 0 && [`Its ${measure}`, "", (item) => linkItem(item, formatNumber(item.scores[arm], 2))],
    ["Mean of all systems", arm < 0 ? "" : "optional quiet", (item) => formatNumber(findMeanScore(item), 2)],
    judges.length > 1 && ["Judges differ by", "optional quiet", (item) => formatNumber(item.spread, 2)],
  ].filter(Boolean);
  const show = (item) =>
    makeRow(
      columns,
      columns.map(([, , cell]) => cell(item)),
    );
  const card = makeTable(arm < 0 ? "Items" : `Items of ${arms[arm]}`, columns, []);
  const table = Object.assign(card.querySelector("table"), { id: "list", listAllRows: () => items.map(show) });
  return [card, showPaged(items, settings, 25, show, table.tBodies[0])];
}

function showItem(settings) {
  const item = itemsById.get(settings.id);
  if (!item) return showMissing(`The item ${settings.id ?? ""} is not in this file`);
  const arm = arms.indexOf(settings.arm);
  const shownArms = arm < 0 ? sortBy([...arms.keys()], (one) => negate(item.scores[one])) : [arm];
  const controls = listCalls(item).filter(
    (call) =>
      call.check !== "main" && call.reply !== null && call.shown.some((column) => shownArms.includes(armOf(column))),
  );
  const listControl = (call) =>
    make(
      "p",
      {},
      makeLink("call", { item: item.id, n: call.number }, `${call.judge}, ${CHECK_NAMES[call.check]}`),
      `: ${call.shown.map(nameColumn).join("; ")}`,
    );
  return [
    make("h1", {}, "Item ", isolate(item.id)),
    item.tags.length && note("Tags:", ...item.tags.flatMap((tag) => [" ", makeLink("items", { tag }, tag)])),
    makeSettings(
      makeSetting("System", "arm", settings.arm, [
        ["", "All systems, best first"],
        ...arms.map((name) => [name, name]),
      ]),
    ),
    make("article", { className: "card" }, showBeside(item, shownArms, shownArms.length > 2 ? 2000 : 6000)),
    controls.length &&
      unfold(
        `${countOf(controls.length, "control call")}, which no score depends on`,
        () => controls.map(listControl),
        "card",
      ),
  ];
}
