// The main figure, as it is shown, as an SVG file that stands alone: black on white, for a paper or a slide.
const FONT = "13px Helvetica, Arial, sans-serif";

function draw(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...listShown(children));
  return element;
}

function drawFigure({ title, measure, ticks, rows }) {
  const [ROW, TOP, PLOT, INK, QUIET, MARK] = [24, 52, 380, "#1b1f24", "#59626d", "#1f5fbf"];
  const ruler = Object.assign(make("canvas").getContext("2d"), { font: FONT });
  const findWidth = (texts) => Math.ceil(1.1 * Math.max(0, ...texts.map((text) => ruler.measureText(text).width)));
  const left = 28 + findWidth(rows.map(([name]) => name));
  const bottom = TOP + ROW * rows.length;
  const about = `${data.scorer}, ${statusWords}`;
  const [width, height] = [Math.max(left + PLOT + 190, 24 + findWidth([title, about])), bottom + 48];
  const at = (value) => (left + PLOT * findShare(ticks, value)).toFixed(1);
  const write = (x, y, text, fill = INK, anchor = "start") => draw("text", { x, y, fill, "text-anchor": anchor }, text);
  const axis = ticks.map((tick) => [
    draw("line", { x1: at(tick), x2: at(tick), y1: TOP, y2: bottom, stroke: "#e1dfda" }),
    write(at(tick), bottom + 16, tick, QUIET, "middle"),
  ]);
  const marks = rows.map(([name, mean, ci], n) => {
    const y = TOP + ROW * (n + 0.5);
    return [
      write(left - 16, y + 4, name, INK, "end"),
      !ci.includes(null) &&
        draw("line", { x1: at(ci[0]), x2: at(ci[1]), y1: y, y2: y, stroke: MARK, "stroke-width": 2 }),
      mean !== null && draw("circle", { cx: at(mean), cy: y, r: 4.5, fill: MARK }),
      write(left + PLOT + 16, y + 4, `${formatNumber(mean)} (${formatInterval(ci)})`, QUIET),
    ];
  });
  const texts = [
    write(12, 20, title),
    write(12, 38, about, QUIET),
    write(left + PLOT / 2, bottom + 38, `${measure}, with its 95% interval`, INK, "middle"),
  ];
  const frame = { width, height, viewBox: `0 0 ${width} ${height}`, style: `font:${FONT}` };
  const svg = draw(
    "svg",
    frame,
    draw("title", {}, title),
    draw("rect", { width, height, fill: "#fff" }),
    texts,
    axis,
    marks,
  );
  // XML cannot hold control characters, not even escaped.
  return new XMLSerializer().serializeToString(svg).replace(/[\p{Cc}\p{Cs}\ufffe\uffff]/gu, " ");
}
