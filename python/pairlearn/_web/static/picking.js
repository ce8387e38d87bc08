// An answer in the making: the places picked so far, and the buttons that pick them.

const LABELS = { best: ["Choose"], "best-worst": ["Best", "Worst"], ranking: ["Pick"] };

export class Picking {
  constructor(question) {
    this.kind = question.answer;
    this.count = question.alternatives.length;
    // For best-worst, the two roles may be filled in either order.
    this.places = Array({ best: 1, "best-worst": 2 }[this.kind] ?? this.count).fill(null);
  }

  get isBegun() {
    return this.places.some((place) => place !== null);
  }

  // As the server takes it, once it is whole.
  get answer() {
    if (this.places.includes(null)) return null;
    const [best, worst] = this.places;
    return this.kind === "ranking" ? { order: this.places } : { best, worst };
  }

  get step() {
    const next = this.places.indexOf(null);
    if (this.kind === "best" || next < 0) return this.kind === "best" ? "" : "Saving…";
    if (this.kind === "best-worst") return `${this.isBegun ? "Now pick" : "Pick"} the ${next ? "worst" : "best"}.`;
    return next ? `Now pick number ${next + 1} of ${this.count}.` : "Pick them in order, the best first.";
  }

  // With no role it takes the next. A second tap on the same thing changes nothing.
  pick(place, role) {
    if (place >= this.count || (role === undefined && this.places.includes(place))) return;
    this.places = this.places.map((each) => (each === place ? null : each));
    this.places[role ?? this.places.indexOf(null)] = place;
  }

  takeBack() {
    this.places[this.places.map((place) => place !== null).lastIndexOf(true)] = null;
  }

  buttons(place) {
    return LABELS[this.kind].map((label, role, all) => {
      const button = document.createElement("button");
      button.append(Object.assign(document.createElement("span"), { textContent: label }));
      if (!role && place < 9) button.append(Object.assign(document.createElement("kbd"), { textContent: place + 1 }));
      Object.assign(button.dataset, { label }, all.length > 1 ? { role } : {});
      return button;
    });
  }

  mark(within) {
    for (const button of within.querySelectorAll("button")) {
      const { label, role } = button.dataset;
      const place = Number(button.parentElement.dataset.place);
      const at = this.places.indexOf(place);
      const text = this.kind === "ranking" && at >= 0 ? `No. ${at + 1}` : label;
      button.firstChild.textContent = text;
      button.setAttribute("aria-label", `${text}: option ${String.fromCharCode(65 + place)}`);
      button.setAttribute("aria-pressed", role === undefined ? at >= 0 : at === Number(role));
    }
  }
}
