// The page's own tabs. A host may put its own in their place.

import { $, $$, make, mayPrefetch, update, whenIdle } from "./dom.js";
import { on } from "./feedback.js";

/** @param {import("./session.js").Session} session @param {import("./panels.js").Panels} panels */
export function mountTabs(session, panels) {
  const { address } = session;
  const charted = $$("#own-tabs [data-charted]").map(({ textContent }) => textContent);
  const loadCharts = () => panels.charts.load().catch(() => {}); // drawing reports a failure
  const show = () => {
    for (const button of $$("#own-tabs [role=tab]")) {
      const isOpen = button.dataset.tab === panels.tab;
      update(button, { "aria-selected": isOpen, tabindex: isOpen ? 0 : -1, hidden: isOpen || session.status.tabs.includes(button.dataset.tab ?? "") ? null : "" });
    }
    const hadFocus = document.activeElement?.closest("[data-section]");
    for (const section of $$("[data-section]")) section.hidden = section.dataset.section !== panels.tab;
    if (hadFocus?.hasAttribute("hidden")) $(`[role=tab]:is([data-tab="${panels.tab}"], [data-tab-id="${panels.tab}"])`)?.focus();
    if ($(`[data-section="${CSS.escape(panels.tab)}"][data-charted]`)) loadCharts();
    $$("[role=tab][aria-selected=true]").forEach(reveal);
    fitTable();
  };
  const { clickedTab } = document.documentElement.dataset; // before this script had come; see shell.html
  if (clickedTab) address.set({ tab: clickedTab === "board" ? null : clickedTab });
  show();
  let shownTabs = String(session.status.tabs);
  session.addEventListener("status", () => shownTabs !== (shownTabs = String(session.status.tabs)) && show());
  address.listen((changed) => changed.includes("tab") && show());
  on("click", "#own-tabs [role=tab]", ({ dataset: { tab } }) => address.set({ tab: tab === "board" ? null : tab }));
  on("keydown", "#own-tabs [role=tab]", (button, { key }) => {
    const buttons = $$("#own-tabs [role=tab]:not([hidden])");
    const next = buttons[buttons.indexOf(button) + ({ ArrowRight: 1, ArrowLeft: -1 }[key] ?? NaN)];
    next?.focus();
    next?.click();
  });
  // Running Plotly's script holds the page up, so a pointer that only passes over a tab must not start it.
  on("pointerover", "[role=tab]", (button) => charted.includes(button.textContent.trim()) && setTimeout(() => button.matches(":hover") && loadCharts(), 200));
  // A preloaded script is fetched and compiled on another thread, which delays no key. It runs only when a chart is wanted.
  const prefetchCharts = async () => {
    await whenIdle();
    if (!mayPrefetch() || !charted.length || $("#plotly")) return;
    document.head.append(make("link", { rel: "preload", as: "script", fetchpriority: "low", href: session.host.plotly }));
  };
  session.addEventListener("selection", () => session.whole().then(prefetchCharts).catch(() => {}), { once: true });
  const sizes = new ResizeObserver(fitTable);
  for (const element of [$("#masthead"), $("#board .summary")]) sizes.observe(element);
}

/** On a phone the row of tabs scrolls. @param {HTMLElement} button */
export function reveal(button) {
  button.parentElement?.scrollTo({ left: button.offsetLeft - 120 });
}

/** The table takes the rest of the window. */
export function fitTable() {
  const scroller = $("#board .scroller");
  if (scroller.checkVisibility()) scroller.style.setProperty("--above", `${Math.round(scroller.getBoundingClientRect().top + scrollY)}px`);
}
