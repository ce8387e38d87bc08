// Drawing one side of a question. Users' text only ever goes in as text nodes.

// Longer texts are not compared word by word, and unlike ones would be marked all over.
const MOST_WORDS = 3000;
const LEAST_SHARED = 0.6;

function element(tag, children = [], properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const marked = (text, differs) => (differs ? element("mark", [text]) : text);

// The text, with the words marked that are not in its longest run shared with the other.
function withChanges(text, other = "") {
  const [ours, theirs] = [text, other].map((each) => each.match(/\s*\S+\s*/g) ?? []);
  if (Math.max(ours.length, theirs.length) > MOST_WORDS) return [text];
  const [a, b] = [ours, theirs].map((words) => words.map((word) => word.trim()));
  const runs = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      runs[i][j] = a[i] === b[j] ? runs[i + 1][j + 1] + 1 : Math.max(runs[i + 1][j], runs[i][j + 1]);
    }
  }
  if (runs[0][0] < LEAST_SHARED * Math.max(a.length, b.length)) return [text];
  let j = 0;
  return ours.map((word, i) => {
    while (j < b.length && a[i] !== b[j] && runs[i][j + 1] > runs[i + 1][j]) j++;
    const isShared = a[i] === b[j];
    j += isShared;
    return marked(word, !isShared);
  });
}

export function draw(content, side, other) {
  const name = content.parentElement.getAttribute("aria-label");
  const blocks = side.heading ? [element("h2", [side.heading], { dir: "auto" })] : [];
  const [items, rows] = [[], []];
  side.parts.forEach((part, place) => {
    if (part.kind === "image") {
      blocks.push(element("img", [], { src: part.value, alt: side.heading ?? name }));
    } else if (part.kind === "audio") {
      blocks.push(element("audio", [], { src: part.value, controls: true, ariaLabel: name }));
    } else if (part.kind === "text") {
      blocks.push(element("p", withChanges(part.value, other.parts[place]?.value), { dir: "auto" }));
    } else if (part.kind === "element") {
      items.push(element("li", [marked(part.value, part.differs)], { dir: "auto" }));
    } else {
      const cell = element("td", [marked(part.value, part.differs)], { dir: "auto" });
      rows.push(element("tr", [element("th", [part.name], { scope: "row" }), cell]));
    }
  });
  if (!blocks.length && !items.length && side.label === "(empty)") blocks.push(element("p", ["Nothing"]));
  if (items.length) blocks.push(element("ul", items));
  if (rows.length) blocks.push(element("table", [element("tbody", rows)]));
  content.replaceChildren(...blocks);
}
