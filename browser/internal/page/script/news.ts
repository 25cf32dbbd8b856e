// What an action shows that a capture afterwards would miss: messages that go
// again, and what only a style sheet draws.

import { closest, controls, messages, parentOf, squeeze } from "./dom";
import { generated } from "./names";
import { waitingWords } from "./settle";

function wordsOf(el: Element): string {
  if (!(el instanceof HTMLElement) || !el.isConnected || !el.checkVisibility({ visibilityProperty: true })) return "";
  const { width, height } = el.getBoundingClientRect();
  const isBar = el.querySelectorAll(controls).length > 3;
  return !isBar && width > 2 && height > 2 && el.textContent.length < 600 ? squeeze(el.innerText) : ""; // not those for screen readers
}

/** Keeps the messages that appear during an action. */
export class Toasts {
  private readonly seen = new Map<string, Element>();
  private readonly due = new Set<Node>();
  private budget = 0;

  begin(): void {
    this.seen.clear();
    this.budget = 300;
  }

  /** Looks at a node that has changed, once it is drawn. */
  readonly notice = (node: Node): void => {
    if (this.due.has(node) || this.budget <= 0) return;
    this.budget--;
    if (this.due.size === 0) requestAnimationFrame(() => this.look());
    this.due.add(node);
  };

  private look(): void {
    for (const node of this.due) {
      const from = node instanceof Element ? node : parentOf(node);
      const floats =
        from?.parentElement === document.body &&
        getComputedStyle(from).position === "fixed" &&
        !from.querySelector("input,[role=menuitem],[role=option]");
      const el = closest(from, (outer) => outer !== document.body && outer.matches(messages)) ?? (floats ? from : null);
      const text = el ? wordsOf(el) : "";
      if (el && /\p{L}{2}/u.test(text) && !waitingWords.test(text) && this.seen.size < 20) this.seen.set(text, el);
    }
    this.due.clear();
  }

  /** Returns the last few that have gone again. */
  passed(): string[] {
    return [...this.seen]
      .filter(([text, el]) => !wordsOf(el).includes(text))
      .map(([text]) => text.toWellFormed())
      .slice(-3);
  }
}

/** Returns the text that style sheets draw on and around an element, and with title what the browser would. */
export function tipsOf(el: Element, title: boolean): string[] {
  const parts = [el, ...[...el.querySelectorAll("*")].slice(0, 8), parentOf(el) ?? el];
  const tips = parts.flatMap((part) =>
    ["::before", "::after"].map((pseudo) => {
      const fading = part.getAnimations({ subtree: true }).length > 0;
      return getComputedStyle(part, pseudo).opacity === "0" && !fading ? "" : generated(part, pseudo);
    }),
  );
  if (title) tips.push(el.closest("[title]")?.getAttribute("title") ?? "");
  return [...new Set(tips.map((tip) => squeeze(tip).slice(0, 300).toWellFormed()))].filter((tip) =>
    /[\p{L}\p{N}]/u.test(tip),
  );
}
