const PAGE = 20;
const LONG = 700; // characters; a longer text is folded
let listed = [];

const showPart = ([label, number]) => showLabelled(label, data.texts[number], LONG);

// A row for each rater and judge; a column for each criterion or, in a choice, for each output.
function showScores(one) {
  const isChoice = one.names.length > 1;
  const heads = isChoice ? one.names.map((name) => [name, ""]) : one.criteria.map(([name, text]) => [name, data.texts[text]]);
  const row = (name, values, className, words) => {
    const cells = heads.map((_, place) => make("td", String((isChoice ? values[place][0] : values[0][place]) ?? "-")));
    const said = make("td.said", words.map(showText));
    return make("tr", { className }, make("th", { scope: "row" }, name), cells, said);
  };
  const remarksOf = (rater) => one.remarks.filter(([by]) => by === rater).map(([, remark]) => remark);
  const raters = new Map(Object.entries(one.people));
  for (const [rater] of one.remarks) if (!raters.has(rater)) raters.set(rater, one.names.map(() => []));
  const people = [...raters].map(([rater, values]) => row(rater, values, "rater", remarksOf(rater)));
  const judges = one.answers.flatMap((answer, place) =>
    answer ? [row(data.judges[place], answer.values, answer.gap ? "differs" : "", answer.reasons.map((n) => data.texts[n]))] : [],
  );
  const head = make("tr", make("td"), heads.map(([name, title]) => make("th", { title }, name)), make("td"));
  const table = make("table", make("thead", head), make("tbody", people, judges));
  const numbered = isChoice ? [] : heads.filter(([name]) => /^\d+$/.test(name));
  const key = numbered.map(([name, text]) => make("p.quiet", `${name}. ${text}`));
  return [key, make("div.scroll", { tabIndex: 0 }, table)];
}

function showCase(one) {
  const [shared, ...own] = one.parts;
  const doubt = one.doubt && make("span.flag", "All judges agree against the label: it may be wrong");
  const title = make("h3", `${one.item}: ${one.names.join(", ")} `, doubt);
  const outputs = own.map((parts, n) => make("div.output", own.length > 1 && make("strong", one.names[n]), parts.map(showPart)));
  return make("article.card", title, shared.map(showPart), make("div.grid", outputs), showScores(one));
}

function showMore() {
  const start = find("list").children.length;
  find("list").append(...listed.slice(start, start + PAGE).map(showCase));
  find("more").hidden = start + PAGE >= listed.length;
}

function update() {
  const [judge, show, words] = [find("judge").value, find("show").value, find("search").value.trim().toLowerCase()];
  const answersOf = (one) => (judge === "" ? one.answers : [one.answers[judge]]).filter(Boolean);
  const gapOf = (one) => answersOf(one).reduce((sum, answer) => sum + answer.gap, 0);
  const holdsWords = words ? data.texts.map((text) => text.toLowerCase().includes(words)) : [];
  const isFound = (one) =>
    [one.item, ...one.names].some((name) => name.toLowerCase().includes(words)) ||
    one.parts.some((parts) => parts.some(([, number]) => holdsWords[number]));
  const isShown = (one) =>
    show === "" ? gapOf(one) > 0
    : show === "doubt" ? one.doubt
    : show === "all" || answersOf(one).some((answer) => answer.tags.includes(show));
  const found = data.cases.filter((one) => isShown(one) && isFound(one));
  listed = sortBy(found, (one) => -gapOf(one));
  find("count").textContent = `${formatCount(listed.length)} of ${countOf(data.cases.length, "case")}`;
  find("list").replaceChildren();
  showMore();
}

if (find("list")) {
  for (const id of ["judge", "show", "search"]) find(id).addEventListener("input", update);
  find("more").addEventListener("click", showMore);
  for (const link of document.querySelectorAll("a[data-judge]")) {
    link.addEventListener("click", () => {
      const { judge, tag, title } = link.dataset;
      if (tag) Object.assign(find("chosen"), { value: tag, textContent: title, hidden: false });
      [find("judge").value, find("show").value, find("search").value] = [judge, tag, ""];
      update();
    });
  }
  update();
}
