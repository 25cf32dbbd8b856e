// Which items are in view, found without measuring those that are far from it.

import type { Builder } from "./build";
import { contains, elementAt } from "./dom";
import { State } from "./facts";
import type { Item } from "./mirror";

interface Bounds {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** With more children than this, those in view are found by bisection. */
const many = 48;
const maxFloating = 300;

export function boxOf(item: Item): DOMRect {
  if (item.node instanceof Element) return item.node.getBoundingClientRect();
  const range = new Range();
  range.selectNode(item.node);
  return range.getBoundingClientRect();
}

function isEmpty(box: DOMRect): boolean {
  return box.width === 0 || box.height === 0;
}

/** Returns the index of the first child that reaches below a line, supposing that they run down the page. */
function firstBelow(children: Item[], line: number, floating: Set<Item>): number {
  let [low, high] = [0, children.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const probe = children
      .slice(middle, Math.min(high, middle + 8))
      .find((child) => !floating.has(child) && child.node.isConnected && !isEmpty(boxOf(child)));
    if (probe && boxOf(probe).bottom < line) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Viewport {
  items = new Set<Item>();

  constructor(private readonly builder: Builder) {}

  update(): void {
    const { mirror, floating } = this.builder;
    const seen = new Set<Item>();
    const screen = { left: 0, top: 0, right: innerWidth, bottom: innerHeight };

    // Returns whether the item lies past the end of the view.
    const visit = (item: Item, clip: Bounds): boolean => {
      if (item.look.role === "option" && !item.look.target) return true;
      if (!item.node.isConnected) return false;
      const box = boxOf(item);
      const spills =
        item.children.length > 0 &&
        box.bottom <= clip.top &&
        box.top + item.element.scrollHeight > clip.top &&
        !(item.look.states & State.scrollable);
      const meets = box.bottom > clip.top && box.top < clip.bottom && box.right > clip.left && box.left < clip.right;
      const passes = isEmpty(box) && box.top < clip.bottom && item.children.length > 0;
      if (!meets && !spills && !passes && item !== mirror.root) return box.top >= clip.bottom;
      if (meets || item === mirror.root)
        for (let up: Item | null = item; up && !seen.has(up); up = up.parent) seen.add(up);

      const inner =
        item.look.states & State.scrollable
          ? {
              left: Math.max(clip.left, box.left),
              top: Math.max(clip.top, box.top),
              right: Math.min(clip.right, box.right),
              bottom: Math.min(clip.bottom, box.bottom),
            }
          : clip;
      const { children } = item;
      let past = 0;
      for (
        let i = children.length > many ? Math.max(0, firstBelow(children, inner.top, floating) - 4) : 0;
        i < children.length && seen.size < 3000;
        i++
      ) {
        past = visit(children[i] as Item, inner) ? past + 1 : 0;
        if (past > 4 && children.length > many) break;
      }
      return false;
    };

    if (mirror.root) visit(mirror.root, screen);
    for (const item of floating) if (!mirror.live.has(item.id)) floating.delete(item);
    for (const item of floating.size > maxFloating ? [...floating].slice(-maxFloating) : floating) {
      if (!seen.has(item) && item.style?.position === "fixed") visit(item, screen);
    }
    for (const item of this.builder.dialogs) if (mirror.live.has(item.id) && !seen.has(item)) visit(item, screen);

    for (const item of [...seen, ...this.items]) {
      if (item.inView === seen.has(item)) continue;
      item.inView = !item.inView;
      mirror.touch(item);
    }
    this.items = seen;
  }

  /** Returns the modal dialog that is on top, and then the menus that it has opened outside itself. */
  modal(): number[] {
    const { dialogs, mirror } = this.builder;
    for (const item of dialogs) if (!mirror.live.has(item.id)) dialogs.delete(item);
    const open = [...dialogs].filter(
      (item) => item.element.matches(":modal") || (item.element.getAttribute("aria-modal") === "true" && onTop(item)),
    );
    const top = open.findLast(onTop) ?? open.at(-1);
    if (!top) return [];
    const popups = [...this.items].filter(
      (item) =>
        /^(listbox|menu|dialog)$/.test(item.look.role) &&
        !contains(top.element, item.element) &&
        !contains(item.element, top.element) &&
        onTop(item),
    );
    return [top, ...popups].map((item) => item.id);
  }
}

function onTop(item: Item): boolean {
  const box = boxOf(item);
  if (isEmpty(box)) return item.children.some(onTop);
  const x = (Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2;
  return [0.5, 0.05, 0.95].some((part) => {
    const top = Math.max(box.top, 0);
    return contains(item.element, elementAt(x, top + (Math.min(box.bottom, innerHeight) - top) * part));
  });
}
