// Long lists are drawn a page at a time, which keeps the document small. Paper gets them whole.

const paper = {printing: false};

/**
 * @template Item
 * @param {Item[]} items
 * @param {number} size
 * @param {(page: Item[]) => Content} draw
 * @returns {Content}
 */
function paged(items, size, draw) {
  if (items.length <= size || paper.printing) return draw(items);
  const pages = Math.ceil(items.length / size);
  let page = 1;
  const body = make("div", {});
  const position = make("span", {class: "note", role: "status"});
  /** @type {(label: string, by: number) => HTMLElement} */
  const step = (label, by) => make("button", {type: "button", class: label.toLowerCase(), click: () => turnTo(page + by)}, label);
  const previous = step("Previous", -1);
  const next = step("Next", 1);
  /** @type {HTMLInputElement} */
  const jump = make("input", {
    type: "number",
    class: "jump",
    min: 1,
    max: pages,
    change: () => turnTo(Math.trunc(jump.valueAsNumber) || page),
  });

  /** @param {number} wanted */
  function turnTo(wanted) {
    page = Math.min(Math.max(wanted, 1), pages);
    const start = (page - 1) * size;
    const end = Math.min(start + size, items.length);
    fill(body, draw(items.slice(start, end)));
    fill(position, `${number(start + 1)}–${number(end)} of ${number(items.length)}`);
    jump.valueAsNumber = page;
    // A disabled button would lose the keyboard's focus.
    previous.setAttribute("aria-disabled", String(page === 1));
    next.setAttribute("aria-disabled", String(page === pages));
  }
  turnTo(1);
  const jumpLabel = pages > 2 && make("label", {}, "Page ", jump, ` of ${number(pages)}`);
  return make("div", {}, make("div", {class: "pager"}, position, previous, jumpLabel, next), body);
}

/** @type {<Item>(headings: Content[], items: Item[], cellsOf: (item: Item) => Content[], size?: number) => Content} */
const pagedTable = (headings, items, cellsOf, size = 15) =>
  paged(items, size, page =>
    table(
      headings,
      page.map(item => row(cellsOf(item))),
    ),
  );

/** @param {() => void} draw */
function drawWholeForPrinting(draw) {
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      paper.printing = event === "beforeprint";
      draw();
    });
  }
}
