"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const find = (id) => document.getElementById(id);

// Children that are strings become text nodes, so users' text is never read as markup.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const showText = (text) => make("p", { className: text ? "text" : "text quiet", dir: "auto" }, text || "(empty)");
