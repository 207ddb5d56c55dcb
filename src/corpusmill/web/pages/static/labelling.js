// Selecting text fills in the form that labels it. The place in the text outlives the page's reload.

const text = document.getElementById("text");
const form = document.querySelector("form.passage");
const { quote, start, label } = form.elements;

document.addEventListener("selectionchange", () => {
  const selection = getSelection();
  const range = selection.rangeCount && selection.getRangeAt(0);
  if (!range || range.collapsed || !range.intersectsNode(text)) return;
  const inside = new Range();
  inside.selectNodeContents(text);
  if (text.contains(range.startContainer)) inside.setStart(range.startContainer, range.startOffset);
  if (text.contains(range.endContainer)) inside.setEnd(range.endContainer, range.endOffset);
  const before = new Range();
  before.setStart(text, 0);
  before.setEnd(inside.startContainer, inside.startOffset);
  quote.value = inside.toString();
  start.value = [...before.toString()].length; // The server counts code points.
});

quote.addEventListener("input", () => (start.value = ""));
label.addEventListener("focus", () => label.select());
label.value ||= sessionStorage.lastLabel ?? "";
form.addEventListener("submit", () => (sessionStorage.lastLabel = label.value));

const place = `scrolled:${location.search}`;
text.scrollTop = sessionStorage[place] ?? 0;
addEventListener("pagehide", () => (sessionStorage[place] = text.scrollTop));
