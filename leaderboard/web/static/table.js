// The table. It holds only the rows near the screen, and asks the server for others as it scrolls.

const ROW_HEIGHT = 34;
const SPARE_ROWS = 8;
const WIDTHS = { rank: 60, score: 92, interval: 72, range: 108, move: 76, decimal: 80, integer: 72, text: 120 };
const WIDE = { architecture: 190, base_model: 280, type: 160 };

const board = $("#board");
const scroller = $(".scroller", board);
const body = $("tbody", board);
const spacers = [0, 1].map(() => make("tr", { class: "spacer", "aria-hidden": "true" }));

let shown = start.window; // the reply for the present view
let pages = new Map(); // by offset: rows, or null while they are on their way
let drawn = new Map(); // by index: <tr>
let asked = 0;
let headSignature;
let scrolled = 0; // kept here, since asking the element would force a layout
let height = innerHeight - 200;
let expected; // a window that was asked for ahead of a likely click: { query, reply }

const fetchWindow = (query) => ask(`window?${query}`).then((response) => response.json());

async function loadTable({ keepScroll = false } = {}) {
  const turn = ++asked;
  const offset = keepScroll ? pageOf(Math.floor(scrolled / ROW_HEIGHT)) : 0;
  const query = String(viewQuery({ offset }));
  const pending = expected?.query === query ? expected.reply : fetchWindow(query);
  expected = null;
  try {
    const reply = await pending;
    if (turn !== asked) return;
    if (!keepScroll && scrolled) scroller.scrollTop = scrolled = 0;
    showWindow(reply);
  } catch (error) {
    if (turn === asked) $("#count").replaceChildren(make("span", { class: "notice" }, error.message));
  }
}

function showWindow(reply) {
  const focused = document.activeElement;
  const [row, kind] = [focused?.closest("#board tr[data-id]")?.dataset.id, focused?.className];
  const resorted = reply === start.window || reply.sort[0] !== shown.sort[0];
  shown = reply;
  pages = new Map([[reply.offset, reply.rows]]);
  drawn = new Map();
  body.replaceChildren(...spacers);
  drawHead();
  drawRows(0);
  drawControls();
  requestAnimationFrame(() => setTimeout(() => {
    // What is off the screen can wait until the rest has been painted.
    drawRows();
    if (resorted) revealSortedColumn();
  }));
  if (row) ($(`tr[data-id="${row}"] [class="${kind}"]`, board) ?? scroller).focus({ preventScroll: true });
}

/** On a narrow screen, a link that sorts by a far column would otherwise show rows in no visible order. */
function revealSortedColumn() {
  const hidden = ($("th[aria-sort]", board)?.getBoundingClientRect().right ?? 0) - scroller.getBoundingClientRect().right;
  if (hidden > 0) scroller.scrollLeft += hidden + 2;
}

const pageOf = (index) => index - (index % start.limits.page);

async function loadPage(offset) {
  const into = pages;
  into.set(offset, null);
  try {
    const reply = await fetchWindow(viewQuery({ offset }));
    if (into !== pages) return;
    if (reply.version !== shown.version) return loadTable({ keepScroll: true });
    pages.set(offset, reply.rows);
    drawRows();
  } catch (error) {
    into.delete(offset);
    toast(error.message);
  }
}

function drawHead() {
  const head = $("thead", board);
  const signature = JSON.stringify(shown.columns);
  if (signature !== headSignature) {
    headSignature = signature;
    const width = (column) => WIDE[column.key] ?? Math.max(WIDTHS[column.kind], column.label.length * 6.6 + 30);
    const fixed = shown.columns.filter((column) => column.kind !== "model").reduce((sum, column) => sum + width(column), 0);
    $("table", board).style.minWidth = `calc(${fixed}px + var(--model-width))`;
    $("colgroup", board).replaceChildren(...shown.columns.map((c) => make("col", { style: c.kind === "model" ? null : `width:${width(c)}px` })));
    const header = (column) =>
      make("th", { scope: "col", class: column.kind, "data-key": column.key },
        make("button", { type: "button", title: column.hint || null, onclick: () => set({ sort: nextSort(column) }), onpointerenter: () => expect(column), onfocus: () => expect(column) }, column.label, column.raw && make("small", {}, "raw")));
    head.replaceChildren(make("tr", { "aria-rowindex": 1 }, ...shown.columns.map(header)));
  }
  for (const cell of $$("th", head)) {
    if (cell.dataset.key === shown.sort[0]) cell.setAttribute("aria-sort", shown.sort[1] ? "descending" : "ascending");
    else cell.removeAttribute("aria-sort");
  }
  $$("tr[data-id]", head).forEach((row) => row.remove());
  head.append(...shown.pinned.map((row) => drawRow(row, true)));
  $("table", board).setAttribute("aria-rowcount", shown.length + shown.pinned.length + 1);
  scroller.style.scrollPaddingTop = `${(shown.pinned.length + 1) * ROW_HEIGHT + 8}px`;
}

function expect(column) {
  const query = String(viewQuery({ offset: 0, sort: nextSort(column) }));
  if (expected?.query !== query) expected = { query, reply: fetchWindow(query) };
  expected.reply.catch(() => (expected = null));
}

function nextSort(column) {
  const [key, direction] = (params.get("sort") ?? "").split(":");
  const [current, descending] = direction ? [key, direction === "desc"] : shown.sort;
  return `${column.key}:${(current === column.key ? !descending : column.descending) ? "desc" : "asc"}`;
}

function drawRows(spare = SPARE_ROWS) {
  const visible = Math.ceil(height / ROW_HEIGHT);
  const top = Math.min(Math.floor(scrolled / ROW_HEIGHT), Math.max(0, shown.length - visible));
  const first = Math.max(0, top - spare);
  const last = Math.min(shown.length, top + visible + spare);
  for (const [index, row] of drawn) {
    if (index < first || index >= last || !row.dataset.id) {
      if (row.contains(document.activeElement)) scroller.focus({ preventScroll: true });
      row.remove();
      drawn.delete(index);
    }
  }
  let previous = spacers[0];
  for (let index = first; index < last; index++) {
    if (!drawn.has(index)) {
      if (!pages.has(pageOf(index))) loadPage(pageOf(index));
      const row = pages.get(pageOf(index))?.[index - pageOf(index)];
      const element = row ? drawRow(row, false) : make("tr", { class: "waiting" }, make("td", { colspan: shown.columns.length }));
      element.setAttribute("aria-rowindex", index + shown.pinned.length + 2);
      drawn.set(index, element);
      previous.after(element);
    }
    previous = drawn.get(index);
  }
  if (last < shown.length && !pages.has(pageOf(last + 10))) loadPage(pageOf(last + 10));
  spacers[0].style.height = `${first * ROW_HEIGHT}px`;
  spacers[1].style.height = `${(shown.length - last) * ROW_HEIGHT}px`;
}

function drawRow(row, pinned) {
  const cells = shown.columns.map((column, at) => {
    if (column.kind === "model") return make("td", { class: "model" }, drawModel(row, pinned));
    const [text, bar, dimmed] = row.cells[at];
    const style = bar === null ? null : `--bar:${Math.max(0, Math.min(1, bar)).toFixed(3)}`;
    const kind = `${column.kind}${column.key === "average" ? " average" : ""}${dimmed ? " dimmed" : ""}`;
    return make("td", { class: kind, style, title: dimmed ?? (column.kind === "text" ? text : null) }, text);
  });
  return make("tr", { "data-id": row.id, class: pinned ? "pinned" : null }, ...cells);
}

function drawModel(row, pinned) {
  const cut = row.name.indexOf("/") + 1;
  return make("div", {},
    make("i", { class: "dot", "data-type": row.type, title: row.typeLabel }),
    make("button", { type: "button", class: "name", title: row.name }, make("span", {}, row.name.slice(0, cut)), row.name.slice(cut)),
    row.official && make("i", { class: "star", title: "Maintainer's choice" }, "★"),
    ...row.tags.map(([tag, hint]) => make("span", { class: tag === "flagged" ? "tag failed" : "tag", title: hint }, tag)),
    row.hub && make("a", { class: "hub", href: `https://huggingface.co/${row.hub}`, target: "_blank", rel: "noopener", tabindex: -1, title: "Open on the Hub", "aria-label": `${row.name} on the Hub` }),
    make("button", { type: "button", class: "pin", "aria-pressed": String(pinned), "aria-label": `Pin ${row.name}`, title: pinned ? "Unpin" : "Pin, to keep it in view and compare it" }));
}

function togglePin(id) {
  const pins = toggled(listParam("pins"), id);
  if (pins.length > start.limits.pins) toast(`At most ${start.limits.pins} rows can be pinned. Unpin one first.`);
  else set({ pins: pins.join(",") || null });
}

scroller.addEventListener("scroll", () => {
  scrolled = scroller.scrollTop;
  drawRows();
}, { passive: true });

const measure = new ResizeObserver(() => {
  if (!scroller.clientHeight) return; // another tab is open
  height = scroller.clientHeight;
  scrolled = scroller.scrollTop;
  scroller.classList.toggle("overflowing", scroller.scrollWidth > scroller.clientWidth); // sticky cells are slow to paint
  requestAnimationFrame(() => drawRows());
});
measure.observe(scroller);
measure.observe($("thead", board));

scroller.addEventListener("click", ({ target }) => {
  const id = target.closest("tr[data-id]")?.dataset.id;
  if (!id || target.closest("a") || String(getSelection())) return;
  if (target.closest(".pin")) togglePin(id);
  else set({ entry: id });
});

scroller.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  const rows = $$("tr[data-id]", board);
  const from = rows.indexOf(event.target.closest("tr[data-id]"));
  const next = from < 0 ? drawn.get(Math.ceil(scroller.scrollTop / ROW_HEIGHT)) : rows[from + step];
  if (!next?.dataset.id) return;
  event.preventDefault();
  $(".name", next).focus({ preventScroll: true });
  next.scrollIntoView({ block: "nearest", inline: "nearest" });
});

listeners.push((changed) => {
  const relevant = changed.filter((key) => VIEW_KEYS.includes(key));
  if (relevant.length) loadTable({ keepScroll: relevant.every((key) => ["pins", "columns", "scale"].includes(key)) });
});
