// The line above the table, which says what the controls let through.

import { without } from "../address.js";
import { $, build, link, make } from "../dom.js";
import { hasAverage } from "../query/view.js";
import { count, grouped } from "../text.js";
import { chosen } from "./columns.js";

/**
 * @typedef {import("../session.js").Session} Session
 * @typedef {import("../query/selection.js").Selection} Selection
 */

/** On a phone, notices of one kind share a line. */
const isNarrow = matchMedia("(max-width: 640px)");

/** The button that was pressed goes, so the focus moves on to the table. @param {Session} session @param {string[]} keys */
function clear({ address }, keys) {
  address.set(without(keys));
  $("#board .scroller").focus({ preventScroll: true });
}

const notice = (/** @type {(string | Node)[]} */ ...parts) => make("span", { class: "notice" }, ...parts);

/** What the rows are ranked by, who measured that, and how many of those shown lack it. @param {Selection} selection @param {string} weights */
function rankedBy(selection, weights) {
  const choice = chosen(selection, weights);
  if (!choice?.source) return "";
  const lacking = selection.order.filter((at) => Number.isNaN(selection.places.rank[at])).length;
  const lack = lacking ? ` ${grouped(lacking)} of these ${lacking === 1 ? "lacks" : "lack"} it, and ${lacking === 1 ? "comes" : "come"} last.` : "";
  return `${choice.label}: ${choice.source}.${lack}`;
}

/** @param {Selection} selection @param {string} source */
function explanations({ board, order, ranking, places, rating, hasOwnWeights, view }, source) {
  const { hasEfforts, evidence, usualEvidence, evidenceLine, estimates } = board.schema;
  const families = board.coded("family").values;
  const isByModel = hasEfforts && view.fold;
  const all = isByModel ? families.filter(Boolean).length + board.ids.filter((_, at) => !board.value("family", at)).length : board.length;
  const [rows, isNarrowed] = [hasEfforts && !isByModel ? `${grouped(all)} entries` : count(all, "model"), order.length < all];
  const saysWhoMeasured = hasEfforts && source && !evidenceLine.startsWith("Unmarked");
  return [
    make("span", {},
      make("b", {}, isNarrowed ? `${grouped(order.length)} of ${rows}` : rows),
      places.of > 0 && (isNarrowed || isByModel || places.of < board.length) && ` · ranks are out of ${grouped(places.of)}${isByModel ? " entries" : ""}`,
      hasOwnWeights && !rating && " · by the topic or weights that you chose"),
    Boolean(source) && make("span", { id: "ranked-by" }, source),
    Boolean(evidenceLine) && !saysWhoMeasured && make("span", { title: evidence[usualEvidence].meaning }, evidenceLine),
    estimates !== null && !rating && make("span", { title: estimates.rule }, "≈ means estimated, ≥ at least, and < at most. Models with under half of the scores are not ranked."),
    ranking.of * 2 < board.length && !estimates && hasAverage(board) && make("span", {}, "A model needs every benchmark to be ranked. To drop one, give it 0 under Weights."),
  ];
}

/** @param {Session} session @param {ReturnType<Selection["hidden"]>} hidden @param {string[]} hints */
function notices(session, hidden, hints) {
  const together = { keys: [...new Set(hidden.flatMap(({ keys }) => keys))], label: "filters", count: hidden.reduce((sum, filter) => sum + filter.count, 0) };
  const filters = (hidden.length > 1 && isNarrow.matches ? [together] : hidden).map(({ keys, label, count }) =>
    notice(`${grouped(count)} more ${count === 1 ? "matches but is" : "match but are"} hidden by ${label} `, link("Clear", () => clear(session, keys))));
  if (hints.length < 2 || !isNarrow.matches) return [...filters, ...hints.map((hint) => notice(hint))];
  return [...filters, make("details", { class: "notice" }, make("summary", {}, `${hints.length} notes on this view`), ...hints.map((hint) => make("p", {}, hint)))];
}

/** @param {Session} session */
export function drawSummary(session) {
  const { selection, address, viewProblem } = session;
  if (!selection) return;
  const { board, order, view } = selection;
  const pins = selection.pinned.map((at) => board.ids[at]);
  const hints = [...selection.hints, ...(pins.length < view.pins.length ? ["A pinned row is no longer on this board."] : [])];
  const [hidden, source] = [selection.hidden(), rankedBy(selection, address.get("weights"))];
  const makeUp = [viewProblem, order.length, board.length, selection.places.of, view.fold, hidden, hints, pins, source, selection.hasOwnWeights, board.schema.evidenceLine, isNarrow.matches];
  build($("#count"), makeUp, () => viewProblem ? [notice(viewProblem)] : [
    ...explanations(selection, source),
    ...notices(session, hidden, hints),
    pins.length > 1 && session.start.tabs.includes("compare") && link(`Compare the ${pins.length} pinned`, () => address.set({ compare: null, tab: "compare" })),
  ]);
  $("#count").classList.toggle("long", $("#count").childElementCount > 2 || $("#count .notice") !== null);
  const empty = $("#board .empty");
  empty.hidden = order.length > 0;
  if (empty.hidden) return;
  if (selection.view.search) offerOtherSuites(session, selection);
  if (board.length) empty.replaceChildren("No model matches. Words search names; a licence is @license:apache. ", link("Clear the search and filters", () => clear(session, [...session.start.keys.filters, "q"])));
  else empty.replaceChildren("This suite has no results yet. Add some with ", make("code", {}, "leaderboard import PATH"), ".");
}

/** @param {Session} session @param {Selection} selection */
async function offerOtherSuites(session, selection) {
  for (const [suite, name] of Object.entries(session.status.suites)) {
    const matches = suite === session.suite ? 0 : await session.matchesIn(suite, selection.view.search);
    if (session.selection !== selection) return;
    const offer = make("button", { type: "button", class: "primary", "data-suite": suite }, `${count(matches, "model")} in ${name}`);
    if (matches && !$(`#board .empty [data-suite="${suite}"]`)) $("#board .empty").append(make("p", {}, offer));
  }
}
