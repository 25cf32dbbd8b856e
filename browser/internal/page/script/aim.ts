// Finds the point at which input reaches an element, and stops input that would miss it.

import {
  closest,
  contains,
  controls,
  delay,
  elementAt,
  isClipped,
  messages,
  nextFrame,
  parentOf,
  squeeze,
} from "./dom";
import { hintOf } from "./hints";
import type { Item } from "./mirror";
import { labelsOf } from "./names";
import { controlRoles, roleOf } from "./roles";
import { boxOf } from "./viewport";
import type { Watcher } from "./watch";

/** A reason, for the agent, why something cannot be done. */
export class Refusal extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export interface Spot {
  x: number;
  y: number;
  box: [left: number, top: number, right: number, bottom: number];
  scrolled: boolean;
}

/** The fields that a library may keep out of sight, for their keys alone. */
const keyed = "input:is([role=combobox],[type=range])";

/** Returns an element, or for a slider or combobox that is kept a pixel wide what is drawn for it. */
function drawnBy(el: Element): Element {
  const box = el.matches(keyed) ? parentOf(el) : null;
  const clips = box && getComputedStyle(box).overflowX === "hidden" && box.getBoundingClientRect().width <= 1;
  return (clips && frameOf(box)) || el;
}

/** Returns an element's parent if that is no more than a field's frame. A larger one holds other things. */
function frameOf(el: Element): Element | null {
  const parent = parentOf(el);
  return parent && parent.getBoundingClientRect().height <= 120 ? parent : null;
}

/** Returns the boxes by which an item can be reached. */
function boxesOf(item: Item): DOMRect[] {
  const el = drawnBy(item.element);
  const usable = (boxes: Iterable<DOMRect>): DOMRect[] =>
    [...boxes].filter((box) => box.width > 1 && box.height > 1).slice(0, 4);
  if (item.node !== item.element) {
    const range = new Range();
    range.selectNode(item.node);
    return usable(range.getClientRects());
  }
  const own = usable(el.getClientRects());
  const others = [...labelsOf(el), ...(own.length > 0 ? [] : el.querySelectorAll("*"))].slice(0, 8);
  const boxes = [...own, ...others.flatMap((other) => usable(other.getClientRects()))];
  if (boxes.length > 0 || getComputedStyle(el).display !== "contents") return boxes;
  const range = new Range();
  range.selectNodeContents(el);
  return usable(range.getClientRects());
}

/** Reports whether a field only takes keys, and leaves the pointer to what is drawn around it. */
function isBackstage(el: Element): boolean {
  if (!el.matches(keyed)) return false;
  const style = getComputedStyle(el);
  return style.pointerEvents === "none" || style.opacity === "0" || isClipped(style);
}

/** Reports whether input that lands on hit reaches el. */
export function reaches(el: Element, hit: Element | null): boolean {
  if (contains(drawnBy(el), hit)) return true;
  const label = closest(hit, (outer) => outer instanceof HTMLLabelElement || outer.matches("a[href],button"));
  if (label instanceof HTMLLabelElement && label.control === el) return true;
  if (
    isBackstage(el) &&
    contains(frameOf(el) ?? el, hit) &&
    getComputedStyle(hit ?? el).position !== "fixed" &&
    !closest(hit, (inner) => inner.matches("button,a[href]") && !contains(inner, el))
  )
    return true;
  // A shape's caption lets the pointer through to the shape.
  if (el instanceof SVGElement && getComputedStyle(el).pointerEvents === "none") {
    const shape = closest(
      el,
      (outer) => outer.childElementCount > 1 && getComputedStyle(outer).pointerEvents !== "none",
    );
    return shape instanceof SVGGElement && shape.contains(hit);
  }
  // Text that is slotted into a control is hit as the control's host.
  const root = el.getRootNode();
  return root instanceof ShadowRoot && root.host === hit && el.querySelector("slot") !== null;
}

const fractions = [
  [0.5, 0.5],
  [0.2, 0.5],
  [0.8, 0.5],
  [0.5, 0.2],
  [0.5, 0.8],
  [0.04, 0.1],
  [0.96, 0.1],
  [0.04, 0.9],
  [0.96, 0.9],
] as const;

/** Looks for a point where the item is on top, and if it can for one that no control inside it would take. */
function probe(item: Item): { spot?: Omit<Spot, "scrolled">; cover?: Element } {
  const el = drawnBy(item.element);
  let [cover, fallback]: [Element?, Omit<Spot, "scrolled">?] = [];
  for (const box of boxesOf(item)) {
    const [left, top, right, bottom] = [
      Math.max(box.left, 0),
      Math.max(box.top, 0),
      Math.min(box.right, innerWidth),
      Math.min(box.bottom, innerHeight),
    ];
    if (right - left < 1 || bottom - top < Math.min(box.height, 8)) continue;
    for (const [across, down] of fractions) {
      const [x, y] = [Math.floor(left + (right - left) * across), Math.floor(top + (bottom - top) * down)];
      const hit = elementAt(x, y);
      if (!reaches(el, hit)) {
        cover ??= hit ?? undefined;
        continue;
      }
      const spot = { x, y, box: [left, top, right, bottom] as Spot["box"] };
      const taker = closest(hit, (inner) => inner === el || controlRoles.has(roleOf(inner)));
      if (taker === el || !contains(el, taker)) return { spot };
      fallback ??= spot;
    }
  }
  return { spot: fallback, cover };
}

function motions(el: Element): Animation[] {
  return document.getAnimations().filter((animation) => {
    const effect = animation.effect as KeyframeEffect | null;
    return (
      animation.playState === "running" &&
      effect?.target &&
      Number.isFinite(effect.getComputedTiming().endTime) &&
      moves(effect) &&
      contains(effect.target, el)
    );
  });
}

/** Reports whether an animation does more than change colours. */
export function moves(effect: KeyframeEffect): boolean {
  return Object.keys(effect.getKeyframes()[0] ?? {}).some(
    (key) =>
      !/^(offset|computedOffset|easing|composite)$|color|shadow|outline|background|filter|fill|stroke|decoration/i.test(
        key,
      ),
  );
}

/** Waits until an item has stopped moving. */
async function stillness(item: Item, watcher: Watcher, deadline: number): Promise<void> {
  const running = motions(item.element);
  if (running.length > 0)
    await Promise.race([
      Promise.allSettled(running.map((animation) => animation.finished)),
      delay(deadline - performance.now()),
    ]);
  const restless = (el: Element): boolean =>
    watcher.scrolling.has(el) || performance.now() - (watcher.restyled.get(el) ?? -Infinity) < 60;
  if (!closest(item.element, restless)) return;
  for (let [last, still] = [boxOf(item), 0]; still < 2 && performance.now() < deadline; ) {
    await nextFrame();
    const box = boxOf(item);
    [last, still] = [box, box.x === last.x && box.y === last.y && box.width === last.width ? still + 1 : 0];
  }
}

/** Scrolls an item into view and returns where it can be hit. A cover has a moment to go away. */
export async function locate(item: Item, watcher: Watcher): Promise<Spot> {
  const start = performance.now();
  let scrolled = false;
  for (;;) {
    await stillness(item, watcher, start + 3000);
    if (!item.node.isConnected) throw new Refusal("stale_ref", "has just left the page. Take a snapshot.");
    let found = probe(item);
    for (const block of ["center", "end", "start"] as const) {
      if (found.spot) break;
      const before = boxOf(item);
      item.element.scrollIntoView({ block, inline: "center", behavior: "instant" });
      const after = boxOf(item);
      if (before.x !== after.x || before.y !== after.y) {
        scrolled = true;
        await nextFrame(); // sticky headers and lazy lists react to it
      }
      found = probe(item);
    }
    if (found.spot) return { ...found.spot, scrolled };
    if (performance.now() - start > patienceWith(found.cover, item.element))
      throw unreachable(item.element, found.cover);
    await nextFrame();
  }
}

/** Returns for how many milliseconds a cover may be expected to go by itself. */
function patienceWith(cover: Element | undefined, el: Element): number {
  if (!cover) return 400;
  // A message that offers a choice stays until it is answered.
  const message = closest(cover, (outer) => outer.matches(messages) && !contains(outer, el));
  if (message && message.querySelectorAll(controls).length < 2) return 7000;
  const words = `${cover.id} ${cover.getAttribute("class")} ${cover.textContent.slice(0, 40)}`;
  return motions(cover).length > 0 || /spinner|loading|busy/i.test(words) ? 3000 : 400;
}

export function unreachable(el: Element, cover: Element | null | undefined): Refusal {
  if (getComputedStyle(el).pointerEvents === "none")
    return new Refusal("disabled", "takes no pointer input at present.");
  if (!cover || (contains(cover, el) && !el.closest("[inert]")))
    return new Refusal("not_visible", "cannot be brought into view. Open what holds it first.");
  return new Refusal("covered", `is covered by ${describeCover(cover, el)}. Deal with that first.`);
}

/** Names a cover by the first words in it, or else in the layer that it is the backdrop of. */
function describeCover(cover: Element, el: Element): string {
  const words = (part: Element | null): string =>
    squeeze(
      part?.getAttribute("aria-label") ??
        part?.getAttribute("title") ??
        (part instanceof HTMLElement ? part.innerText : ""),
    );
  const layer = closest(cover, (outer) => contains(parentOf(outer) ?? outer, el)) ?? cover;
  const centre = elementAt(innerWidth / 2, innerHeight / 2);
  const front = contains(cover, el)
    ? centre
    : ([layer, cover].find(words) ?? closest(centre, (outer) => contains(parentOf(outer) ?? outer, el)));
  const text = front && !contains(front, el) ? words(front) : "";
  return `${roleOf(layer) || layer.localName} ${JSON.stringify((text || hintOf(cover)).slice(0, 120).toWellFormed())}`;
}

const guarded = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "auxclick", "dblclick", "contextmenu"];

/** A click that missed was kept from the page. In one that slipped, the press landed but the element then moved. */
export type Verdict = "landed" | "missed" | "slipped";

/** Checks a click as it arrives, and keeps it from the page if the page has changed under it. */
export class Guard {
  private armed: { el: Element; until: number; verdict?: Verdict; pressed?: DOMRect; over?: boolean } | null = null;
  private readonly waiting: (() => void)[] = [];

  constructor() {
    this.listen();
  }

  listen(): void {
    for (const type of guarded) addEventListener(type, this.check, true);
    removeEventListener("contextmenu", this.noMenu);
    addEventListener("contextmenu", this.noMenu); // after the page's own listeners
  }

  arm(el: Element): void {
    this.armed = { el, until: performance.now() + 5000 };
  }

  /** Resolves once the page has handled the click, or the host says that none is coming. */
  async over(): Promise<void> {
    if (this.armed && !this.armed.over) await new Promise<void>((resolve) => this.waiting.push(resolve));
  }

  finish(): void {
    if (this.armed) this.armed.over = true;
    for (const resolve of this.waiting.splice(0)) resolve();
  }

  disarm(): Verdict {
    const verdict = this.armed?.verdict ?? "landed";
    this.armed = null;
    return verdict;
  }

  /** The browser's own menu is not in the tree, and would take the input that follows. */
  private readonly noMenu = (event: Event): void => {
    if (this.armed) event.preventDefault();
  };

  private readonly check = (event: Event): void => {
    const { armed } = this;
    if (!armed || !event.isTrusted || !(event instanceof MouseEvent) || performance.now() > armed.until) return;
    if (event.type === "click") {
      setTimeout(() => {
        if (this.armed === armed) this.finish();
      });
    }
    const hits = (): boolean => reaches(armed.el, elementAt(event.clientX, event.clientY));
    // The event's own path saves a hit test, which is slow on a huge page.
    const lands = (): boolean => event.composedPath().includes(armed.el) || hits();
    if (!armed.verdict) {
      // A click that is meant for a frame should not arrive here at all.
      armed.verdict = roleOf(armed.el) !== "iframe" && lands() ? "landed" : "missed";
      if (armed.verdict === "landed") armed.pressed = armed.el.getBoundingClientRect();
    } else if (event.type === "pointerup" && armed.pressed) {
      if (shifted(armed.pressed, armed.el.getBoundingClientRect()) && !hits()) armed.verdict = "slipped";
      armed.pressed = undefined;
    }
    if (armed.verdict !== "missed") return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
}

/** Reports whether a box is elsewhere but the same, unlike one that a press has closed or opened. */
function shifted(from: DOMRect, to: DOMRect): boolean {
  const same = (a: number, b: number): boolean => Math.abs(a - b) < 1;
  return same(from.width, to.width) && same(from.height, to.height) && !(same(from.x, to.x) && same(from.y, to.y));
}

/** Maps between a frame's own coordinates and those of the document that holds it. */
export function frameSpace(frame: Element): { left: number; top: number; scale: number } {
  const box = frame.getBoundingClientRect();
  const style = getComputedStyle(frame);
  const scale = box.width / ((frame as HTMLElement).offsetWidth || 1);
  return {
    left: box.left + (frame.clientLeft + parseFloat(style.paddingLeft)) * scale,
    top: box.top + (frame.clientTop + parseFloat(style.paddingTop)) * scale,
    scale,
  };
}

/** Carries a spot out of a frame, scrolling it into view and checking that nothing lies over it. */
export async function through(frame: Element, inner: Spot, check: boolean): Promise<Spot> {
  const map = (scrolled: boolean): Spot => {
    const { left, top, scale } = frameSpace(frame);
    const [l, t, r, b] = inner.box;
    return {
      x: left + inner.x * scale,
      y: top + inner.y * scale,
      box: [left + l * scale, top + t * scale, left + r * scale, top + b * scale],
      scrolled,
    };
  };
  if (inner.scrolled) await nextFrame(); // a frame's scrolling reaches its parent later
  let spot = map(inner.scrolled);
  if (!check || elementAt(spot.x, spot.y) === frame) return spot;
  frame.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  spot = map(true);
  if (elementAt(spot.x, spot.y) !== frame)
    scrollBy({ left: spot.x - innerWidth / 2, top: spot.y - innerHeight / 2, behavior: "instant" });
  await nextFrame();
  await nextFrame(); // input is routed among frames by what was last drawn
  spot = map(true);
  const hit = elementAt(spot.x, spot.y);
  if (hit !== frame) throw unreachable(frame, hit);
  return spot;
}
