// The composed tree: the DOM as it is drawn, through shadow roots and slots.

/** Shadow roots by host, the closed ones too. */
export const shadows = new WeakMap<Element, ShadowRoot>();

/** The kinds of listener that each element has. The document stands for the window too. */
export const listeners = new WeakMap<Node, number>();

export const controls =
  "a[href],button,input,select,textarea,summary,iframe,[tabindex],[onclick],[contenteditable],[role=button],[role=link],[role=menuitem],[role=option]";

export const messages =
  "[role=alert],[role=status],[aria-live]:not([aria-live=off]),output,[class*=toast i],[class*=snackbar i],[class*=notif i],[class*=flash i]";

export function shadowOf(el: Element): ShadowRoot | null {
  return el.shadowRoot ?? shadows.get(el) ?? null;
}

export function parentOf(node: Node): Element | null {
  const parent = node.parentNode;
  if (!(parent instanceof Element)) return parent instanceof ShadowRoot ? parent.host : null;
  const root = shadowOf(parent);
  if (!root) return parent;
  return (
    (node as Element).assignedSlot ??
    [...root.querySelectorAll("slot")].find((slot) => slot.assignedNodes().includes(node)) ??
    parent
  );
}

export function eachChild(el: Element, visit: (child: Node) => void): void {
  const tag = el.localName;
  const assigned = tag === "slot" && el instanceof HTMLSlotElement ? el.assignedNodes() : undefined;
  if (assigned?.length) {
    for (const child of assigned) visit(child);
  } else if (tag === "details" && !el.hasAttribute("open")) {
    const summary = el.querySelector(":scope > summary");
    if (summary) visit(summary);
  } else {
    for (let child = (shadowOf(el) ?? el).firstChild; child; child = child.nextSibling) visit(child);
  }
}

/** Returns the nearest element, from this one up, that passes a test. */
export function closest(from: Element | null, test: (el: Element) => boolean): Element | null {
  let el = from;
  while (el && !test(el)) el = parentOf(el);
  return el;
}

export function contains(outer: Element, inner: Element | null): boolean {
  return closest(inner, (el) => el === outer) !== null;
}

export function elementAt(x: number, y: number): Element | null {
  let el = document.elementFromPoint(x, y);
  for (;;) {
    const inner = el && shadowOf(el)?.elementFromPoint(x, y);
    if (!inner || inner === el || (el && inner.getRootNode() !== shadowOf(el))) return el;
    el = inner;
  }
}

export function focused(): Element | null {
  let el = document.activeElement;
  for (;;) {
    const inner = el && shadowOf(el)?.activeElement;
    if (!inner) return el;
    el = inner;
  }
}

/** Returns the elements that an attribute such as aria-labelledby names. */
export function referenced(el: Element, attribute: string): Element[] {
  const ids = el.getAttribute(attribute);
  const root = ids ? el.getRootNode() : null;
  if (!ids || !(root instanceof Document || root instanceof ShadowRoot)) return [];
  return ids.split(/\s+/).flatMap((id) => root.getElementById(id) ?? []);
}

/** Reports whether nobody can see an element or anything in it. */
export function isHidden(el: Element, style = getComputedStyle(el)): boolean {
  const display = style.display;
  if (display === "none" || style.visibility !== "visible") return true;
  if (display === "inline" && !el.hasAttributes()) return false;
  if (style.opacity === "0" && isFaded(el)) return true;
  return display !== "inline" && style.overflowY === "hidden" && el.clientHeight === 0 && isFolded(el);
}

/** Reports whether a style cuts its element to a shape, as is done to keep one for screen readers alone. */
export function isClipped(style: CSSStyleDeclaration): boolean {
  return style.clip !== "auto" || style.clipPath !== "none";
}

/** Reports whether an invisible element holds one that has made itself visible. */
export function showsThrough(el: Element, style: CSSStyleDeclaration): boolean {
  if (style.visibility === "visible" || style.display === "none" || style.opacity === "0") return false;
  for (const inner of (shadowOf(el) ?? el).querySelectorAll("*"))
    if (inner.checkVisibility({ visibilityProperty: true })) return true;
  return false;
}

/** A transparent message is hidden. A transparent control is drawn by its label or on hover, and long text fades in on scrolling. */
function isFaded(el: Element): boolean {
  return (
    el.textContent.length < 200 &&
    !el.matches(controls) &&
    !el.querySelector(controls) &&
    !listeners.has(el) &&
    el.getAnimations().length === 0
  );
}

/** A box of no height hides what it holds, unless that is positioned outside it or the box is opening. */
function isFolded(el: Element): boolean {
  if (
    el === document.body ||
    el === document.documentElement ||
    el.matches("input,select,textarea,hr") ||
    el.getAnimations().length > 0
  )
    return false;
  return ![...el.querySelectorAll(":scope > *, :scope > * > *")]
    .slice(0, 20)
    .some((child) => getComputedStyle(child).position === "fixed");
}

export function squeeze(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** Resolves after the next frame, or soon if this document draws none. */
export function nextFrame(): Promise<void> {
  return new Promise((resolve) => {
    requestAnimationFrame(() => void nextTask().then(resolve));
    setTimeout(resolve, 100);
  });
}

export function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = () => resolve();
    channel.port2.postMessage(0);
  });
}

export function delay(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
