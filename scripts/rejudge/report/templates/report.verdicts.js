// An item's calls, and its outputs with what each judge said of them.
function listCalls(item) {
  return (item.listed ??= item.calls.check.map((check, number) => {
    const [reply, reasoning, cause, values, reasons] = item.answers[item.calls.answer[number]];
    const [judge, shown] = [judges[item.calls.judge[number]], item.calls.shown[number]];
    return { number, check: data.checks[check], judge, shown, reply, reasoning, cause, values, reasons };
  }));
}

const armOf = (column) => data.columns[column][0];
const listColumns = (item, arm) =>
  [...data.columns.keys()].filter((column) => armOf(column) === arm && item.outputs[column] !== null);
const nameColumn = (column) =>
  arms[armOf(column)] + (data.columns[column][1] === null ? "" : `, try ${data.columns[column][1]}`);

// The scored calls that show an output. Where outputs meet in pairs, `rival` keeps only the meetings with that arm.
function listVerdicts(item, column, rival = -1) {
  const meets = ({ shown }) => rival < 0 || !isPairwise || shown.some((other) => armOf(other) === rival);
  return listCalls(item).filter((call) => call.check === "main" && call.shown.includes(column) && meets(call));
}

// One output's entry for each criterion of a call. A reason may be given as its place in the reply, as a JSON string.
function readSeat(item, call, column) {
  const criteria = [...data.criteria, ...item.criteria];
  return criteria.map(([name, text, weight], n) => {
    const place = call.shown.indexOf(column) * criteria.length + n;
    const given = call.reasons?.[place];
    const reason = Array.isArray(given) ? JSON.parse(call.reply.slice(...given)) : given;
    return { name, text, weight, value: call.values[place], reason };
  });
}

function describeValues(item, call, column) {
  if (call.cause) return make("p.bad", `No score: the reply could not be read (${call.cause}).`);
  const entries = readSeat(item, call, column);
  if (data.valuesAre === "criteria") return entries.map(describeCriterion);
  const reasons = [...new Set(entries.map(({ reason }) => reason))].filter(Boolean).map(showText);
  const scores = entries.map(({ name, value }) => `${name}\u00a0${value}`).join(" · ");
  return [make("p", isChoice ? describeOutcome(call, column, entries[0].value) : scores), reasons];
}

function describeCriterion({ text, weight, value, reason }) {
  const mark = make(value === Number(weight > 0) ? "strong.good" : "strong.bad", value ? "Met: " : "Not met: ");
  return [make("p", mark, isolate(text), weight !== 1 && ` (weight ${weight})`), reason && showText(reason)];
}

function describeOutcome(call, column, value) {
  if (!isPairwise) return value === 1 ? "Picked as the best" : value ? "Picked as one of the best" : "Not picked";
  const other = nameColumn(call.shown.find((shown) => shown !== column));
  return `${value === 1 ? "Beat" : value ? "Tied with" : "Lost to"} ${other}${call.reply === null ? ": the two are the same, so no judge was asked" : ""}`;
}

function showVerdict(item, call, column) {
  const seat = call.shown.length > 1 && make("span.quiet", `saw it as output ${call.shown.indexOf(column) + 1}`);
  const asked = call.reply !== null && [seat, makeLink("call", { item: item.id, n: call.number }, "Prompt and reply")];
  return make("div.verdict", make("p", make("strong", call.judge), asked), describeValues(item, call, column));
}

// The places in `task.shows` of the fields that are the same for all these outputs.
const listSharedFields = (item, columns) =>
  [...data.prompt.fieldLabels.keys()].filter(
    (field) => new Set(columns.map((column) => item.fields[column][field])).size === 1,
  );

const showField = (item, column, field, most) =>
  showLabelled(data.prompt.fieldLabels[field], item.texts[item.fields[column][field]], most);

// The source beside the outputs of some arms: a column for each of two, or one column for any other number.
function showBeside(item, shownArms, most) {
  const columns = shownArms.flatMap((arm) => listColumns(item, arm));
  const shared = listSharedFields(item, columns);
  const fields = shared.map((field) => showField(item, columns[0], field, most));
  const source = make("div.shared", showLabelled(data.prompt.sourceLabel, item.source, most), fields);
  const show = (arm, rival) => showArm(item, arm, rival, shared, most);
  const [one, other] = shownArms;
  if (shownArms.length === 2)
    return make("div.beside", source, make("div", show(one, other)), make("div", show(other, one)));
  const outputs = shownArms.map((arm) => show(arm, -1));
  return make("div.beside.two", source, make("div", outputs));
}

function showArm(item, arm, rival, shared, most) {
  const MOST_UNFOLDED = 6;
  const flags = new Map(item.flags).get(arms[arm])?.map((flag) => make("span.flag", flagLabels.get(flag) ?? flag));
  const ownFields = [...data.prompt.fieldLabels.keys()].filter((field) => !shared.includes(field));
  const tries = listColumns(item, arm);
  const score =
    item.scores[arm] === null
      ? "no score"
      : `${tries.length > 1 ? "all tries:" : measure} ${item.scores[arm].toFixed(2)}`;
  return tries.map((column, n) => {
    const calls = listVerdicts(item, column, rival);
    const listAll = () => calls.map((call) => showVerdict(item, call, column));
    return make(
      "div.output",
      make("h4", isolate(nameColumn(column)), n === 0 && [flags, make("span.score", score)]),
      ownFields.map((field) => showField(item, column, field, most)),
      ownFields.length > 0 && make("p.label", data.prompt.outputLabel),
      showLong(item.texts[item.outputs[column]], most),
      calls.length > MOST_UNFOLDED ? unfold(countOf(calls.length, "verdict"), listAll) : listAll(),
      noteGap(item, arm, rival, calls),
    );
  });
}

function noteGap(item, arm, rival, calls) {
  if (!calls.length) return note(`It did not meet ${rival < 0 ? "any other system" : arms[rival]} on this item.`);
  if (item.scores[arm] !== null) return null;
  return note("These verdicts do not count, because a reply that belongs with them could not be read.");
}
