// Users' text, kept as text. Transcripts are shown as turns and fenced code in a fixed font; nothing else is parsed.
const TRANSCRIPT =
  /^Transcript\. Each part starts at a line in brackets that ends in #([0-9a-f]{6}); no other line starts one\./;
const FENCED_CODE = /(^ {0,3}```[^\n]*\n[\s\S]*?(?:^ {0,3}```[ \t]*$\n?|(?![\s\S])))/m;

// [heading, text] for each part; null for any other text. A test holds this to `split_transcript`. Split in Python,
// each transcript would stand in a report twice, since the prompt needs it whole.
function splitTranscript(text) {
  const code = text.match(TRANSCRIPT)?.[1];
  if (!code) return null;
  const pieces = text.split(new RegExp(`\\n\\n\\[([^\\n]*) #${code}\\](?=\\n|$)`));
  return pieces.flatMap((heading, n) => (n % 2 ? [[heading, pieces[n + 1].replace(/^\n/, "")]] : []));
}

const showText = (text) => make(text ? "p.text" : "p.text.quiet", { dir: "auto" }, text || "(empty)");

function showParagraphs(text) {
  if (!text.trim()) return showText("");
  return text.split(FENCED_CODE).map((piece, n) => piece.trim() && (n % 2 ? make("pre.text", piece) : showText(piece)));
}

// `before` and `after` stand around a button, which puts all that `listAll` gives in their place.
function abridge(before, label, after, listAll) {
  const button = make("button.plain", label);
  const shown = make("div", { tabIndex: -1 }, before, button, after);
  button.addEventListener("click", () => {
    shown.replaceChildren(make("div", listAll()));
    shown.focus({ preventScroll: true });
  });
  return shown;
}

// Laying out a very long text takes seconds, and buries what stands after it.
function showPlain(text, most) {
  if (text.length <= 1.25 * most) return make("div", showParagraphs(text));
  const start = showParagraphs(`${text.slice(0, most).toWellFormed()} […]`);
  return abridge(start, `Show all ${countOf(text.length, "character")}`, [], () => showParagraphs(text));
}

// An agent's instructions are long and the same everywhere, and how it ended matters most.
function showTranscript(turns, most) {
  const showTurn = ([heading, said]) => {
    const role = ["system", "developer", "tool", "assistant"].find((word) => heading.includes(word)) ?? "user";
    const isInstruction = role === "system" || role === "developer";
    return make(`div.turn.${role}`, make("p.label", heading), showPlain(said, isInstruction ? 120 : 500));
  };
  const last = Math.ceil(most / 500);
  if (turns.length <= last + 3) return make("div", turns.map(showTurn));
  const label = `Show the ${countOf(turns.length - last - 2, "part")} in between`;
  return abridge(turns.slice(0, 2).map(showTurn), label, turns.slice(-last).map(showTurn), () => turns.map(showTurn));
}

// `most` is about how many characters are shown at first.
function showLong(text, most) {
  const turns = splitTranscript(text);
  return turns ? showTranscript(turns, most) : showPlain(text, most);
}

const showLabelled = (label, text, most) => [make("p.label", label), showLong(text, most)];
