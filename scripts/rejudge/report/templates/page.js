// What all the pages share.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const find = (id) => document.getElementById(id);

// `selector` is a tag with its classes, such as "p.note". An object of properties may stand before the children.
// Children that are strings become text nodes, so users' text is never read as markup.
function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (children[0]?.constructor === Object) Object.assign(element, children.shift());
  element.append(...listShown(children));
  return element;
}

// Children may be given in nested lists, and left out as `condition && child`.
const listShown = (children) => children.flat(Infinity).filter((child) => child || child === 0);

const formatCount = (count) => count.toLocaleString("en");
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

// A sorted copy, with what has no value last.
function sortBy(list, findValue) {
  const keyed = list.map((entry) => [findValue(entry) ?? Infinity, entry]);
  return keyed.sort(([one], [other]) => (one === other ? 0 : one - other)).map(([, entry]) => entry);
}

// A spreadsheet would run a cell that starts like a formula.
const FORMULA = /^\s*[=+\-@]|^[\t\r]/;
const guardFormula = (text) => (FORMULA.test(text) ? `'${text}` : text);

function joinCsv(rows) {
  const quote = (cell) => (/[",;\t|\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  // Without the byte order mark, Excel takes UTF-8 for another encoding.
  return `\ufeff${rows.map((row) => `${row.map(quote).join(",")}\n`).join("")}`;
}

function saveFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
