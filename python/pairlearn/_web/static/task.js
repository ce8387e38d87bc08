// Drawing a task as one table. Users' text only ever goes in as text nodes.

import { isMedium, medium } from "./media.js";

const IDS = ["first", "second"];
const NARROW = matchMedia("(max-width: 40rem)");
// In pixels. A table gets smaller type until no word is cut.
const SIZES = [16, 15, 14, 13, 12, 11];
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

const letter = (place) => String.fromCharCode(65 + place);

class Drawing {
  // `buttons` gives those of the alternative at a place.
  constructor(sides, buttons, onMedium) {
    Object.assign(this, { sides, buttons, onMedium });
    // Only between two is a difference worth pointing at, and never in a conjoint, where it would lead.
    this.marks = sides.length === 2 && !sides[0].attributes;
  }

  shown(part, place) {
    if (isMedium(part)) {
      return medium(part, this.sides[place].heading ?? `Option ${letter(place)}`, this.onMedium);
    }
    if (part.kind !== "text") return marked(part.value, this.marks && part.differs);
    const facing = this.marks && this.sides[1 - place].parts.find(({ name }) => name === part.name);
    return element("p", facing ? withChanges(part.value, facing.value) : [part.value]);
  }

  cell(tag, place, children, className = "") {
    const made = element(tag, children, { dir: "auto", className });
    made.dataset.place = place;
    return made;
  }

  title(place) {
    const { heading } = this.sides[place];
    return heading ? [element("strong", [heading])] : [];
  }

  // Pictures and paragraphs need no name.
  blocks(place, isKept) {
    return this.sides[place].parts.filter(isKept).map((part) => this.shown(part, place));
  }

  // Things with nothing to line up get a row each, which leaves room for their words.
  inRows() {
    const rows = this.sides.map((_, place) => {
      const content = this.cell("th", place, [...this.title(place), ...this.blocks(place, () => true)]);
      content.scope = "row";
      const row = element("tr", [content, this.cell("td", place, this.buttons(place), "choosing")]);
      return Object.assign(row, place < IDS.length ? { id: IDS[place] } : {});
    });
    return element("table", [element("tbody", rows)], { className: "rows" });
  }

  // On a phone an attribute's name goes above its row.
  inColumns(places, names, areNamesAbove) {
    const across = (make) => places.map(make);
    const corner = () => (names.length && !areNamesAbove ? [element("td", [], { className: "beside" })] : []);
    const heads = across((place) => {
      const content = [...this.title(place), ...this.blocks(place, ({ name, kind }) => kind !== "element" && !names.includes(name))];
      const head = this.cell("th", place, content.length ? content : [letter(place)]);
      return Object.assign(head, { scope: "col" }, this.buttons(place).length && place < IDS.length ? { id: IDS[place] } : {});
    });
    const bodies = names.map((name) => {
      const cells = across((place) => this.cell("td", place, this.blocks(place, (part) => part.name === name)));
      const above = element("th", [name], { colSpan: cells.length, scope: "rowgroup", dir: "auto" });
      const beside = element("th", [name], { scope: "row", className: "beside", dir: "auto" });
      return element("tbody", areNamesAbove ? [element("tr", [above]), element("tr", cells)] : [element("tr", [beside, ...cells])]);
    });
    if (this.sides.some(({ parts, label }) => label === "(empty)" || parts.some(({ kind }) => kind === "element"))) {
      const lists = across((place) => {
        const items = this.blocks(place, ({ kind }) => kind === "element").map((each) => element("li", [each]));
        return this.cell("td", place, [items.length ? element("ul", items) : "Nothing"]);
      });
      bodies.unshift(element("tbody", [element("tr", [...corner(), ...lists])]));
    }
    const feet = across((place) => this.cell("td", place, this.buttons(place), "choosing"));
    const [head, foot] = [heads, feet].map((cells) => element("tr", [...corner(), ...cells]));
    const hasFoot = feet.some((each) => each.children.length);
    return element("table", [...(this.sides.length > 1 ? [element("thead", [head])] : []), ...bodies, ...(hasFoot ? [element("tfoot", [foot])] : [])], { className: "columns" });
  }
}

function fits(within, sizes) {
  return sizes.some((size) => {
    within.style.fontSize = `${size}px`;
    return [...within.children].every((table) => table.offsetWidth <= within.clientWidth);
  });
}

export function draw(within, sides, buttons = () => [], onMedium = () => {}) {
  const drawing = new Drawing(sides, buttons, onMedium);
  const parts = sides.flatMap((side) => side.parts);
  const isNamed = (part) => part.kind === "attribute" || (sides[0].attributes && part.name);
  const names = [...new Set(parts.filter(isNamed).map(({ name }) => name))];
  const isWordy = parts.some(({ kind }) => kind === "text" || kind === "audio");
  const isOfPictures = parts.length > 0 && parts.every(({ kind }) => kind === "image" || kind === "video");
  const isLinedUp = names.length > 0 || parts.some(({ kind }) => kind === "element");
  const wantsRows = sides.length > 2 ? !isOfPictures || NARROW.matches : isWordy && NARROW.matches;
  within.style.setProperty("--share", `${(names.length && !NARROW.matches ? 84 : 100) / sides.length}%`);
  within.classList.remove("breaks");
  const shown = (...tables) => (within.replaceChildren(...tables), within);
  if (wantsRows && !isLinedUp) {
    within.classList.toggle("breaks", !fits(shown(drawing.inRows()), SIZES));
    return;
  }
  const places = [...sides.keys()];
  if (!NARROW.matches && fits(shown(drawing.inColumns(places, names, false)), SIZES.slice(0, 3))) return;
  // Where even small type is too wide, the alternatives go in bands, one below the other.
  for (let nBands = 1; nBands <= sides.length; nBands++) {
    const width = Math.ceil(sides.length / nBands);
    const bands = places.filter((place) => place % width === 0).map((start) => places.slice(start, start + width));
    if (fits(shown(...bands.map((band) => drawing.inColumns(band, names, true))), SIZES)) return;
  }
  within.classList.add("breaks"); // as an address may have to
}

export const onLayoutChange = (redraw) => NARROW.addEventListener("change", redraw);
