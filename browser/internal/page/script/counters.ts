// CSS counters, whose values no API gives to a script.

type Counters = Map<string, { value: number }>;

/** Reads a computed list such as "chapter 1 section 0". */
function pairs(list: string): [name: string, n: number][] {
  return [...list.matchAll(/(\S+) (-?\d+)/g)].map(([, name, n]) => [name ?? "", Number(n)]);
}

function apply(style: CSSStyleDeclaration, counters: Counters): void {
  const counter = (name: string): { value: number } => {
    const found = counters.get(name) ?? { value: 0 };
    counters.set(name, found);
    return found;
  };
  for (const [name, value] of pairs(style.counterReset)) counters.set(name, { value });
  for (const [name, n] of pairs(style.counterIncrement)) counter(name).value += n;
  for (const [name, n] of pairs(style.counterSet)) counter(name).value = n;
}

/** Returns a counter's value at a pseudo-element. It looks at the style of all that comes before, so it is slow. */
export function counterAt(target: Element, pseudo: string, name: string): number {
  // What an element starts, its later siblings share.
  const walk = (el: Element, shared: Counters): Counters | undefined => {
    const style = getComputedStyle(el);
    if (style.display === "none") return undefined;
    apply(style, shared);
    const inner = new Map(shared);
    for (const part of ["::before", ...el.children, "::after"]) {
      if (typeof part === "string") {
        const generated = getComputedStyle(el, part);
        if (generated.content !== "none") apply(generated, inner);
        if (el === target && part === pseudo) return inner;
      } else {
        const found = walk(part, inner);
        if (found) return found;
      }
    }
    return undefined;
  };
  return walk(document.documentElement, new Map())?.get(name)?.value ?? 0;
}
