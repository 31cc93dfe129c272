// Tables as CSV, Markdown and LaTeX. Each says what status the scores have, and users' text stays text in each.
const isNumber = (cell) => /^[-+]?\d[\d,]*(\.\d+)?%?$/.test(cell);
const flatten = (cell) => cell.replace(/\s+/g, " ").trim();

function writeCsv(rows) {
  const quote = (cell) =>
    `"${(/^\s*[=+\-@]/.test(cell) && !isNumber(cell) ? `'${cell}` : cell).replaceAll('"', '""')}"`;
  const split = rows[0].indexOf("95% interval"); // a spreadsheet wants the ends apart
  const widen = (row, n) =>
    split < 0
      ? row
      : row.toSpliced(split, 1, ...(n ? [...row[split].split(" to "), ""].slice(0, 2) : ["95% low", "95% high"]));
  const lines = rows.map((row, n) =>
    [...widen(row, n), n ? statusWords : "Status"].map((cell) => quote(cell === "-" ? "" : cell)).join(","),
  );
  return `\ufeff${lines.join("\r\n")}\r\n`; // without the mark, Excel takes UTF-8 for another encoding
}

function writeMarkdown(rows, caption) {
  const escape = (cell) => flatten(cell).replace(/[\\`*_[\]<>|~$&!#@:]/g, "\\$&");
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const [head, ...body] = rows.map((row) => line(row.map(escape)));
  return [
    escape(caption),
    "",
    head,
    line(rows[0].map((_, n) => (isNumeric(rows, n) ? "--:" : ":--"))),
    ...body,
    "",
  ].join("\n");
}

function writeLatex(rows, caption) {
  const named = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
  };
  const escapeOne = (sign) => (named[sign] ? `\\${named[sign]}{}` : "[]*".includes(sign) ? `{${sign}}` : `\\${sign}`);
  const escape = (cell) =>
    flatten(cell)
      .replace(/[\\~^<>|&%$#_{}[\]*]/g, escapeOne)
      .replaceAll("–", "--");
  const [head, ...body] = rows.map((row) => `${row.map(escape).join(" & ")} \\\\`);
  const columns = rows[0].map((_, n) => (isNumeric(rows, n) ? "r" : "l")).join("");
  const table = [`\\begin{tabular}{${columns}}`, "\\hline", head, "\\hline", ...body, "\\hline", "\\end{tabular}"];
  return ["\\begin{table}", "\\centering", `\\caption{${escape(caption)}}`, ...table, "\\end{table}", ""].join("\n");
}

const isNumeric = (rows, column) => rows.slice(1).every((row) => /^([-+]?\d|-?$)/.test(row[column]));

function readTable(table) {
  const read = (cell) => {
    const copy = cell.cloneNode(true);
    copy.querySelectorAll(".flag").forEach((flag) => (flag.textContent = `[${flag.textContent}]`));
    return copy.textContent.trim();
  };
  const rows = [table.rows[0], ...(table.listAllRows?.() ?? table.tBodies[0].rows)];
  return rows.map((row) => [...row.cells].filter((cell) => !cell.matches(".wide")).map(read));
}

function makeDownload(text, name, extension, write) {
  const button = make("button", { ariaLabel: `Download as ${text}` }, text);
  button.addEventListener("click", () => {
    const href = URL.createObjectURL(
      new Blob([write()], { type: extension === "svg" ? "image/svg+xml" : "text/plain" }),
    );
    make("a", {
      href,
      download: `${`${data.scorer}-${name()}`
        .toLowerCase()
        .replace(/[^\w]+/g, "-")
        .slice(0, 80)}.${extension}`,
    }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  return button;
}

function makeExports(region) {
  const name = () => region.ariaLabel;
  const formats = [
    ["CSV", "csv", writeCsv],
    ["Markdown", "md", writeMarkdown],
    ["LaTeX", "tex", writeLatex],
  ];
  const buttons = formats.map(([text, extension, write]) =>
    makeDownload(text, name, extension, () =>
      write(readTable(region.querySelector("table")), `${name()} (${data.scorer}, ${statusWords})`),
    ),
  );
  return make("div", { className: "exports" }, "Download", ...buttons);
}
