// A call's exact prompt, put together from its parts as plan/prompts.py does. Stored whole, the prompts of a large
// pass would take a gigabyte. A test holds these against what a server received.
const CHECK_NAMES = { main: "scored", position: "shown in another order", noise: "asked again" };
const encode = (text) => new TextEncoder().encode(text);
const findCode = (bytes) => [...sha256(bytes).slice(0, 8)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
const writeAscii = (value) =>
  JSON.stringify(value).replace(/[\u007f-\uffff]/g, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);

function putInTags(label, kind, text) {
  const tag = `${kind}-${findCode(encode(text))}`;
  return `${label}:\n<${tag}>${text}</${tag}>\n\n`;
}

function buildPrompt(item, shown) {
  const { sourceLabel, outputLabel, fieldLabels, isBlind } = data.prompt;
  const outputs = shown.map((column) => item.texts[item.outputs[column]]);
  const fields = shown.map((column) => (item.fields[column] ?? []).map((text) => item.texts[text]));
  const hashed = outputs.flatMap((text, n) => (fieldLabels.length ? [text, writeAscii(fields[n])] : [text]));
  const code = findCode(Uint8Array.from(hashed.flatMap((text) => [...sha256(encode(text))])));
  const shared = listSharedFields(item, shown);
  const tagOwn = (label, text, n) =>
    `${label}, for output ${n}:\n<field-${code} number="${n}">${text}</field-${code}>\n\n`;
  const tagField = (label, field) =>
    shared.includes(field)
      ? putInTags(label, "field", fields[0][field])
      : fields.map((own, n) => tagOwn(label, own[field], n + 1)).join("");
  const name = (n) => (isBlind ? "" : ` name=${writeAscii(arms[armOf(shown[n])]).replaceAll(">", "\\u003e")}`);
  const candidates = outputs.map(
    (text, n) => `<candidate-${code} number="${n + 1}"${name(n)}>${text}</candidate-${code}>`,
  );
  const opening = putInTags(sourceLabel, "source", item.source) + fieldLabels.map(tagField).join("");
  return `${opening}${outputLabel} (${shown.length}):\n${candidates.join("\n\n")}${item.ending}`;
}

function showCall(settings) {
  const item = itemsById.get(settings.item);
  const call = item && listCalls(item)[Number(settings.n)];
  if (!call || call.reply === null) return showMissing("This call is not in this file");
  const block = (heading, id, text) => [make("h2", heading), make("pre.text.card", { id, dir: "auto" }, text)];
  const order = call.shown.map((column, n) => `output ${n + 1} is ${nameColumn(column)}`).join("; ");
  return [
    make("h1", "What ", isolate(call.judge), " was asked about ", makeLink("item", { id: item.id }, isolate(item.id))),
    note(
      `The exact texts. In the prompt, ${order}.`,
      data.prompt.isBlind && " The judge was not told these names.",
      call.check !== "main" && ` This call is a control (${CHECK_NAMES[call.check]}), and no score depends on it.`,
    ),
    call.cause && make("p.card.alert", `The reply could not be read (${call.cause}), so it gave no score.`),
    block("The reply", "reply", call.reply),
    call.reasoning && block("The judge's reasoning", "reasoning", call.reasoning),
    block("The prompt: system message", "system-message", data.prompt.instructions),
    block("The prompt: user message", "user-message", buildPrompt(item, call.shown)),
  ];
}
