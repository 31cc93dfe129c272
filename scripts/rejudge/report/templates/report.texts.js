// Users' text, kept as text. Transcripts are shown as turns and fenced code in a fixed font; nothing else is parsed.
const TRANSCRIPT = /^Transcript\. Each part starts at a line in brackets that ends in #([0-9a-f]{6}); no other line starts one\./;

// [heading, text] for each part, as `split_transcript` gives them; null for any other text.
function splitTranscript(text) {
  const code = text.match(TRANSCRIPT)?.[1];
  if (!code) return null;
  const pieces = text.split(new RegExp(`\\n\\n\\[([^\\n]*) #${code}\\](?=\\n|$)`));
  return pieces.flatMap((heading, n) => (n % 2 ? [[heading, pieces[n + 1].replace(/^\n/, "")]] : []));
}

function showParagraphs(text) {
  const pieces = text.split(/(^ {0,3}```[^\n]*\n[\s\S]*?(?:^ {0,3}```[ \t]*$\n?|(?![\s\S])))/m);
  const shown = pieces.map((piece, n) => piece.trim() && (n % 2 ? make("pre", { className: "text" }, piece) : showText(piece)));
  return text.trim() ? shown.filter(Boolean) : [showText("")];
}

function showWhole(text) {
  const showTurn = ([heading, said]) => {
    const role = /tool|function/i.test(heading) ? "tool" : /assistant/i.test(heading) ? "assistant" : "";
    return make("div", { className: `turn ${role}` }, make("p", { className: "label" }, heading), ...showParagraphs(said));
  };
  return splitTranscript(text)?.map(showTurn) ?? showParagraphs(text);
}

// Laying out a very long text takes seconds, and buries what stands after it.
function showLong(text, most) {
  if (text.length <= 1.25 * most) return make("div", {}, ...showWhole(text));
  const button = make("button", { className: "plain" }, `Show all ${countOf(text.length, "character")}`);
  const shown = make("div", { tabIndex: -1 }, ...showWhole(`${text.slice(0, most).toWellFormed()} […]`), button);
  button.addEventListener("click", () => {
    shown.replaceChildren(...showWhole(text));
    shown.focus({ preventScroll: true });
  });
  return shown;
}

const showPart = (label, text, most) => [make("p", { className: "label" }, label), showLong(text, most)];

function excerpt(text) {
  const said = flatten((splitTranscript(text.slice(0, 5000))?.find(([heading]) => !/system/i.test(heading))?.[1] ?? text).slice(0, 400));
  return said.length > 140 ? `${said.slice(0, 140).toWellFormed()}…` : said;
}
