// Tables as CSV, Markdown and LaTeX. Each says what status the scores have, and users' text stays text in each.
const isNumber = (cell) => /^[-+]?\d[\d,]*(\.\d+)?%?$/.test(cell);
const isNumeric = (rows, column) => rows.slice(1).every((row) => /^([-+]?\d|-?$)/.test(row[column]));

function writeCsv([head, ...body]) {
  const split = head.indexOf("95% interval"); // a spreadsheet wants the ends apart
  const widen = (row, [low = "", high = ""]) => (split < 0 ? row : row.toSpliced(split, 1, low, high));
  const rows = body.map((row) => [...widen(row, row[split]?.split(" to ") ?? []), statusWords]);
  const guard = (cell) => (cell === "-" ? "" : isNumber(cell) ? cell : guardFormula(cell));
  return joinCsv([[...widen(head, ["95% low", "95% high"]), "Status"], ...rows].map((row) => row.map(guard)));
}

function writeMarkdown(rows, caption) {
  const escape = (cell) => flatten(cell).replace(/[\\`*_[\]<>|~$&!#@:]/g, "\\$&");
  const line = (cells) => `| ${cells.join(" | ")} |`;
  const [head, ...body] = rows.map((row) => line(row.map(escape)));
  const sides = line(rows[0].map((_, n) => (isNumeric(rows, n) ? "--:" : ":--")));
  return [escape(caption), "", head, sides, ...body, ""].join("\n");
}

function escapeLatex(text) {
  const names = { "\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar" };
  // Bare, two hyphens would make a dash, and a bracket or a star would be an argument of the \\ that ends a row.
  const escape = (sign) => (names[sign] ? `\\text${names[sign]}{}` : /[-[\]*]/.test(sign) ? `{${sign}}` : `\\${sign}`);
  const escaped = flatten(text).replace(/[\\~^<>|&%$#_{}[\]*]|-(?=-)/g, escape);
  return escaped.replaceAll("`", "\\textasciigrave{}").replaceAll("–", "--");
}

// Long texts wrap, and a table that would still run off the page shrinks, if the document has loaded graphicx.
function writeLatex(rows, caption) {
  const [head, ...body] = rows.map((row) => `${row.map(escapeLatex).join(" & ")} \\\\`);
  const align = (_, n) => (rows.some((row) => row[n].length > 40) ? "p{16em}" : isNumeric(rows, n) ? "r" : "l");
  return String.raw`\begin{table}
\centering
\caption{${escapeLatex(caption)}}
\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{${rows[0].map(align).join("")}}
${["\\hline", head, "\\hline", ...body, "\\hline"].join("\n")}
\end{tabular}}
\end{table}
`;
}

function readTable(table) {
  const read = (cell) => {
    const copy = cell.cloneNode(true);
    copy.querySelectorAll(".flag").forEach((flag) => (flag.textContent = `[${flag.textContent}]`));
    copy.querySelectorAll("br").forEach((lineBreak) => lineBreak.replaceWith(";"));
    return copy.textContent.trim();
  };
  const rows = [table.rows[0], ...(table.listAllRows?.() ?? table.tBodies[0].rows)];
  return rows.map((row) => [...row.cells].filter((cell) => !cell.matches(".wide")).map(read));
}

// `region` holds a table. Its label is read at the click, since the ranking's changes with the slice.
function makeExports(region) {
  const makeButton = (format, extension, write) => {
    const onclick = () => {
      const name = `${data.scorer}-${region.ariaLabel}`.toLowerCase().replace(/\W+/g, "-").slice(0, 80);
      const caption = `${region.ariaLabel} (${data.scorer}, ${statusWords})`;
      const type = extension === "svg" ? "image/svg+xml" : "text/plain";
      saveFile(`${name}.${extension}`, write(readTable(region.querySelector("table")), caption), type);
    };
    return make("button.plain", { ariaLabel: `Download as ${format}`, onclick }, format);
  };
  return make(
    "div.exports",
    "Download",
    makeButton("CSV", "csv", writeCsv),
    makeButton("Markdown", "md", writeMarkdown),
    makeButton("LaTeX", "tex", writeLatex),
    region.closest("#figure") && makeButton("SVG", "svg", () => drawFigure(shownFigure)),
  );
}
