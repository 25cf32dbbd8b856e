// Scrolling by pages.

import { closest, elementAt } from "./dom";

function canScroll(el: Element, sideways: boolean): boolean {
  const room = sideways ? el.scrollWidth - el.clientWidth : el.scrollHeight - el.clientHeight;
  if (room <= 1) return false;
  const overflow = getComputedStyle(el)[sideways ? "overflowX" : "overflowY"];
  return el === document.scrollingElement
    ? overflow !== "hidden"
    : /auto|scroll/.test(overflow) &&
        (el !== document.body || getComputedStyle(document.documentElement).overflow !== "visible");
}

/** Returns what a wheel would scroll: the pane around an element, or else the page, or else its main pane. */
function scroller(from: Element | null, sideways: boolean, panes: Element[]): Element | null {
  const around = (el: Element | null): Element | null => closest(el, (outer) => canScroll(outer, sideways));
  if (from)
    return [from, ...panes.filter((pane) => from.contains(pane))].find((el) => canScroll(el, sideways)) ?? around(from);
  const page = document.scrollingElement;
  if (page && canScroll(page, sideways)) return page;
  const area = (el: Element): number => el.clientWidth * el.clientHeight;
  return (
    around(elementAt(innerWidth / 2, innerHeight / 2)) ??
    panes.filter((pane) => canScroll(pane, sideways)).sort((a, b) => area(b) - area(a))[0] ??
    null
  );
}

export interface Scrolled {
  /** Something here scrolls. */
  found: boolean;
  moved: boolean;
  percent: number;
}

export function scrollPages(from: Element | null, across: number, down: number, panes: Element[]): Scrolled {
  const sideways = across !== 0;
  const el = scroller(from, sideways, panes);
  if (!el || from?.localName === "canvas") return { found: false, moved: false, percent: 0 };
  const position = (): number => (sideways ? el.scrollLeft : el.scrollTop);
  const before = position();
  const overlap = 0.9;
  el.scrollBy({ left: across * el.clientWidth * overlap, top: down * el.clientHeight * overlap, behavior: "instant" });
  const room = sideways ? el.scrollWidth - el.clientWidth : el.scrollHeight - el.clientHeight;
  return { found: true, moved: position() !== before, percent: Math.round((100 * Math.abs(position())) / room) };
}
