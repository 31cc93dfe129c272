// Drawing the current screen. The state that it shows, and the actions that it offers, are in rate.js.
function makeChoice(id, label, pressed, act) {
  return make("button", { id, onclick: once(act), ariaPressed: String(pressed) }, label);
}

const showPart = ([label, number]) => [
  make("h3", label),
  data.texts[number].map(([heading, text]) => [heading && make("p.speaker", heading), showText(text)]),
];

// A part that the last screen had too stays where the rater has scrolled it to.
function showShared({ shared }) {
  const { children } = find("source");
  while (children.length > shared.length) children[shared.length].remove();
  shared.forEach((part, n) => {
    if (children[n]?.dataset.part === String(part)) return;
    const shown = make("div", { tabIndex: 0 }, showPart(part));
    shown.dataset.part = part;
    if (children[n]) children[n].replaceWith(shown);
    else find("source").append(shown);
  });
}

function showOutputs({ tokens, outputs }) {
  return outputs.map((parts, n) => {
    const choice = together && makeChoice(`best-${n + 1}`, `Output ${n + 1} is best`, isBest(tokens[n]), () => pick(n));
    return make("div.card", parts.map(showPart), choice);
  });
}

function showQuestion(screen) {
  const questions = questionsOf(screen);
  const { cells } = firstOf(screen);
  const [name, title, text] = questions[question];
  const tabs = questions.map(([other], n) => {
    const given = options.find(([value]) => value === cells[other])?.[1] ?? cells[other] ?? "–";
    return make("button", { id: `question-${n}`, ariaCurrent: String(n === question), onclick: () => turnTo(n) }, `${other}: ${given}`);
  });
  find("questions").replaceChildren(...tabs);
  find("questions").hidden = tabs.length < 2;
  tabs[question].scrollIntoView({ block: "nearest", inline: "nearest" });
  find("question").replaceChildren(make("strong", title), " ", text);
  const choices = together
    ? [...screen.tokens.map((token, n) => makeChoice(`rate-0-${n + 1}`, n + 1, isBest(token), () => pick(n))), makeChoice("tie", "Several are equally best", tying, toggleTie)]
    : options.map(([value, label]) => makeChoice(`rate-${question}-${value}`, label, cells[name] === value, () => rate(value)));
  find("choices").replaceChildren(...choices);
}

function turnTo(to) {
  const { length } = questionsOf(screens[at]);
  question = (to + length) % length;
  show();
}

function show() {
  const screen = screens[at];
  const focused = document.activeElement.id;
  showShared(screen);
  const { scrollTop } = find("work");
  find("work").replaceChildren(...showOutputs(screen));
  find("work").scrollTop = scrollTop;
  showQuestion(screen);
  if (focused) find(focused)?.focus({ preventScroll: true });
  const [rated, done] = [isRated, isDone].map((test) => screens.filter(test).length);
  Object.assign(find("bar"), { max: screens.length, value: done });
  find("progress").textContent = `${rated} of ${screens.length} rated${done > rated ? `, ${done - rated} skipped` : ""}; this is number ${at + 1}`;
  find("done").hidden = done < screens.length;
  find("download").className = done < screens.length ? "" : "main";
  find("skip").ariaPressed = String(firstOf(screen).skipped);
  find("next").className = isJustPicked() && done < screens.length ? "main" : "";
  find("undo").disabled = !steps.length;
}
