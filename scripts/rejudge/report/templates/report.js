const { arms, judges } = data.names;
const PAGE = 10;
const CHECKS = { main: "Shown", position: "Position check, shown", noise: "Noise check, shown" };
const format = (value) => (value === null ? "not scored" : value.toFixed(2));
const mean = (values) => (values.includes(null) ? null : values.reduce((a, b) => a + b) / values.length);
let matches = [];
let arm = -1; // the chosen arm, if any

// Fills a <details> the first time that it opens: one item can have a thousand replies.
function unfold(properties, summary, build) {
  const details = make("details", properties, make("summary", {}, ...summary));
  details.addEventListener("toggle", () => details.append(...build()), { once: true });
  return details;
}

function showOutput(item, index) {
  const byJudge = judges.map((name, judge) => `${name} ${format(item.scores[index][judge])}`).join(", ");
  const flags = item.flags[index].map((flag) => make("span", { className: "flag" }, flag));
  const score = make("span", { className: "quiet" }, ` ${format(mean(item.scores[index]))} (${byJudge}) `);
  return make("div", { className: "output" }, make("strong", {}, arms[index]), score, ...flags, showText(item.outputs[index]));
}

function showCall(item, [check, shown, replies]) {
  const order = shown.map((index, seat) => `${seat + 1} ${arms[index]}`).join(", ");
  const lines = replies.map((reply, judge) => {
    const [text, cause] = item.replies[reply];
    return make("pre", {}, make("b", {}, `${judges[judge]}${cause ? ` (unparsed: ${cause})` : ""}: `), text);
  });
  const body = lines.length ? lines : ["Equal texts: a tie, without a call."];
  return make("div", { className: "call" }, make("p", { className: "quiet" }, `${CHECKS[check]}: ${order}`), ...body);
}

function showItem(item) {
  const figure = arm >= 0 ? format(mean(item.scores[arm])) : item.spread === null ? "not scored" : `judges ${format(item.spread)} apart`;
  const summary = [make("strong", {}, item.id), make("span", { className: "quiet" }, ` · ${figure} · `), item.source.slice(0, 160)];
  return unfold({ className: "card" }, summary, () => {
    const best = (index) => mean(item.scores[index]) ?? -Infinity;
    const order = arm >= 0 ? [arm] : arms.map((_, index) => index).sort((a, b) => best(b) - best(a));
    const calls = item.calls.filter(([, shown]) => arm < 0 || shown.includes(arm));
    return [
      make("h3", {}, "Source"), showText(item.source),
      make("h3", {}, "Outputs"), ...order.map((index) => showOutput(item, index)),
      unfold({}, [make("strong", {}, `Raw replies (${calls.length} blocks)`)], () => calls.map((call) => showCall(item, call))),
    ];
  });
}

function showMore() {
  const list = find("list");
  list.append(...matches.slice(list.children.length, list.children.length + PAGE).map(showItem));
  find("more").hidden = list.children.length >= matches.length;
  find("count").textContent = `Showing ${list.children.length} of ${matches.length} items.`;
}

function search() {
  const query = find("search").value.trim().toLowerCase();
  const text = (item) => (item.text ??= [item.id, ...item.tags, item.source, ...item.outputs, ...item.flags.flat()].join("\n").toLowerCase());
  arm = arms.indexOf(find("arm").value);
  matches = data.items.filter((item) => !query || text(item).includes(query));
  find("list").replaceChildren();
  showMore();
}

find("arm").append(...arms.map((name) => make("option", { value: name }, name)));
find("search").addEventListener("input", search);
find("arm").addEventListener("change", search);
find("more").addEventListener("click", showMore);
for (const link of document.querySelectorAll("[data-arm]")) {
  link.addEventListener("click", () => {
    find("arm").value = link.dataset.arm;
    search();
  });
}
find("copy").addEventListener("click", () => {
  getSelection().selectAllChildren(find("statement"));
  navigator.clipboard?.writeText(find("statement").innerText).then(() => (find("copy").textContent = "Copied"), () => {});
});
search();
