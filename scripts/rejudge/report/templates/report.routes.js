// The address names a view and all its settings, so every view has a link and Back works.
const pageTitle = document.title;
// These are drawn by the script. Any other view is a section of the page as it was written.
const VIEWS = new Map(Object.entries({ compare: showComparison, items: showItems, item: showItem, call: showCall }));
let shownView = null;

function readAddress() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return [view || "summary", Object.fromEntries(new URLSearchParams(query.join("?")))];
}

function changeAddress(changes) {
  const [view, settings] = readAddress();
  return linkTo(view, { ...settings, ...changes });
}

// With `stay`, only a setting has changed, and the reader's place and focus are kept.
function route(stay = false) {
  const [view, settings] = readAddress();
  const show = VIEWS.get(view);
  find("overview").hidden = Boolean(show);
  find("view").hidden = !show;
  if (show) fillView(show(settings), stay);
  else if (!data.decision && (view === "ranking" || !find("ranking-settings").hasChildNodes()))
    showRanking(view === "ranking" ? settings : {}, stay);
  const heading = (show ? find("view") : (find(view) ?? find("summary"))).querySelector("h1, h2") ?? find("about");
  document.title = show ? `${pageTitle} · ${heading.textContent}` : pageTitle;
  const current = linkTo(view === "item" || view === "call" ? "items" : view);
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === current ? "page" : null;
  if (!stay) {
    heading.tabIndex = -1;
    if (shownView) heading.focus({ preventScroll: true });
    if (history.state) scrollTo(0, history.state.scrolled);
    else if (heading.tagName === "H2") heading.scrollIntoView();
    else scrollTo(0, 0);
  }
  shownView = view;
}

// A control that is taken out of the page loses the focus, and what is being typed into it.
function fillView(children, stay) {
  const view = find("view");
  const about = Object.assign(find("about").cloneNode(true), { id: "" });
  const all = listShown([about, children]);
  const place = all.findIndex((child) => child.matches(".settings"));
  const kept = stay && place >= 0 && view.querySelector(".settings");
  if (!kept) return view.replaceChildren(...all);
  for (const child of [...view.children]) if (child !== kept) child.remove();
  kept.before(...all.slice(0, place));
  kept.after(...all.slice(place + 1));
}

function changeSetting({ target }) {
  const settings = target.closest(".settings");
  if (!settings) return;
  const values = Object.fromEntries([...settings.querySelectorAll("[name]")].map(({ name, value }) => [name, value]));
  const address =
    settings.id === "ranking-settings" ? linkTo("ranking", values) : changeAddress({ ...values, show: null });
  const isTyping = target.type === "search" && readAddress()[1][target.name]; // one step back undoes a whole search
  rememberPlace();
  history[isTyping ? "replaceState" : "pushState"]({ scrolled: scrollY }, "", address);
  route(true);
}

const rememberPlace = () => history.replaceState({ scrolled: scrollY }, "");

const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// The head-to-head table is one stop for Tab, and the arrow keys move within it.
function steerByArrows(table) {
  const links = [...table.querySelectorAll("td a")];
  links.forEach((link, n) => (link.tabIndex = n ? -1 : 0));
  table.addEventListener("keydown", (event) => {
    const [down, right] = ARROWS[event.key] ?? [];
    const cell = event.target.closest("td");
    if (down === undefined || !cell || event.altKey) return;
    event.preventDefault();
    for (let step = 1; step < table.rows.length; step++) {
      const row = table.rows[cell.parentElement.rowIndex + step * down];
      const next = row?.cells[cell.cellIndex + step * right]?.querySelector("a");
      if (next) return next.focus();
    }
  });
}

function copyMethods() {
  getSelection().selectAllChildren(find("statement"));
  navigator.clipboard?.writeText(find("statement").innerText).then(
    () => (find("copy").textContent = "Copied"),
    () => {},
  );
}

function openForPrint() {
  const closed = [...find("overview").querySelectorAll("details:not([open])")];
  closed.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
}

addEventListener("DOMContentLoaded", () => {
  history.scrollRestoration = "manual";
  for (const region of find("overview").querySelectorAll(".scroll")) region.after(makeExports(region));
  find("regressions")?.append(...showRegressions());
  document.querySelectorAll(".heat").forEach(steerByArrows);
  find("copy").addEventListener("click", copyMethods);
  addEventListener("input", changeSetting);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (link?.hash === location.hash) find(readAddress()[0])?.scrollIntoView();
    else if (link) rememberPlace();
  });
  addEventListener("hashchange", () => route());
  addEventListener("beforeprint", openForPrint);
  route();
});
