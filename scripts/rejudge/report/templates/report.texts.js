// Users' text, kept as text. Transcripts are shown as turns and fenced code in a fixed font; nothing else is parsed.
const TRANSCRIPT =
  /^Transcript\. Each part starts at a line in brackets that ends in #([0-9a-f]{6}); no other line starts one\./;

// [heading, text] for each part, as `split_transcript` gives them; null for any other text.
function splitTranscript(text) {
  const code = text.match(TRANSCRIPT)?.[1];
  if (!code) return null;
  const pieces = text.split(new RegExp(`\\n\\n\\[([^\\n]*) #${code}\\](?=\\n|$)`));
  return pieces.flatMap((heading, n) => (n % 2 ? [[heading, pieces[n + 1].replace(/^\n/, "")]] : []));
}

function showParagraphs(text) {
  const pieces = text.split(/(^ {0,3}```[^\n]*\n[\s\S]*?(?:^ {0,3}```[ \t]*$\n?|(?![\s\S])))/m);
  const shown = pieces.map(
    (piece, n) => piece.trim() && (n % 2 ? make("pre", { className: "text" }, piece) : showText(piece)),
  );
  return text.trim() ? shown.filter(Boolean) : [showText("")];
}

// `before` and `after` stand around a button, which puts all that `listAll` gives in their place.
function abridge(before, label, after, listAll) {
  const button = make("button", { className: "plain" }, label);
  const shown = make("div", { tabIndex: -1 }, ...before, button, ...after);
  button.addEventListener("click", () => {
    shown.replaceChildren(...listAll());
    shown.focus({ preventScroll: true });
  });
  return shown;
}

// Laying out a very long text takes seconds, and buries what stands after it.
function showPlain(text, most) {
  if (text.length <= 1.25 * most) return make("div", {}, ...showParagraphs(text));
  const start = showParagraphs(`${text.slice(0, most).toWellFormed()} […]`);
  return abridge(start, `Show all ${countOf(text.length, "character")}`, [], () => showParagraphs(text));
}

// An agent's instructions are long and the same everywhere, and how it ended matters most.
function showTranscript(turns, most) {
  const showTurn = ([heading, said]) => {
    const role = [/system|developer/, /tool/, /assistant/].findIndex((pattern) => pattern.test(heading));
    const className = `turn ${["system", "tool", "assistant"][role] ?? ""}`;
    return make("div", { className }, make("p", { className: "label" }, heading), showPlain(said, role ? 500 : 120));
  };
  const last = Math.ceil(most / 500);
  if (turns.length <= last + 3) return make("div", {}, ...turns.map(showTurn));
  const label = `Show the ${countOf(turns.length - last - 2, "part")} in between`;
  return abridge(turns.slice(0, 2).map(showTurn), label, turns.slice(-last).map(showTurn), () => turns.map(showTurn));
}

// `most` is about how many characters are shown at first.
function showLong(text, most) {
  const turns = splitTranscript(text);
  return turns ? showTranscript(turns, most) : showPlain(text, most);
}

const showPart = (label, text, most) => [make("p", { className: "label" }, label), showLong(text, most)];

function excerpt(text) {
  const said = flatten((splitTranscript(text)?.at(-1)?.[1] ?? text).slice(0, 400));
  return said.length > 110 ? `${said.slice(0, 110).toWellFormed()}…` : said;
}
