// What the end-to-end tests run in the window's page. It is not part of the bundle.
import axe from "axe-core";

const troubles: string[] = [];
addEventListener("error", (e) => troubles.push(e.message));
addEventListener("unhandledrejection", (e) => troubles.push(String(e.reason)));
addEventListener("securitypolicyviolation", (e) =>
  troubles.push(`blocked by ${e.violatedDirective}: ${e.blockedURI} ${e.sample}`),
);

const scope = () => [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;

function name(element: HTMLElement): string {
  const label = (element as HTMLInputElement).labels?.[0];
  return (element.ariaLabel ?? (label ?? element).textContent ?? "").trim();
}

/** The sidebar lists a run until a moment after it ends, under a name that may hold any word. */
const passing = '.side a[href^="#/runs/"]';

/** The control with this name, or failing that a part of it. */
function find(wanted: string): HTMLElement | undefined {
  const controls = [...scope().querySelectorAll<HTMLElement>("button, a, summary, input, textarea, select")].filter(
    (c) => c.checkVisibility() && !c.matches(passing),
  );
  return controls.find((c) => name(c) === wanted) ?? controls.find((c) => name(c).includes(wanted));
}

/** The middle of the named control, once it is enabled and a click would reach it. */
export function aim(wanted: string): number[] | undefined {
  const control = find(wanted);
  if (!control || control.ariaDisabled === "true") return;
  for (const block of ["nearest", "center"] as const) {
    control.scrollIntoView({ block });
    const box = control.getBoundingClientRect();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    if (control.contains(document.elementFromPoint(x, y))) return [x, y];
  }
}

/** The control that the next click is meant for. */
let meant: HTMLElement | undefined;

// A redraw can move a control after it was aimed at. The press then reaches nothing else.
for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup", "click"]) {
  const filter = (e: Event) => {
    if (!meant) return;
    if (!meant.contains(e.target as Node) || meant.ariaDisabled === "true") {
      e.preventDefault();
      e.stopImmediatePropagation();
    } else if (type === "click") {
      meant = undefined;
    }
  };
  addEventListener(type, filter, { capture: true });
}

/** Aims, and keeps the next click from every other control. */
export function arm(wanted: string): number[] | undefined {
  const point = aim(wanted);
  meant = point && find(wanted);
  return point;
}

/** Whether the armed click has yet to reach its control. */
export const holds = (field: string, value: string) => (find(field) as HTMLInputElement | undefined)?.value === value;

export function choose(list: string, value: string): boolean {
  const select = find(list);
  return !!select && Object.assign(select, { value }).dispatchEvent(new Event("input"));
}

export const missed = () => meant !== undefined;

export const shows = (text: string) => document.body?.innerText.includes(text) ?? false;

export const focused = (wanted: string) => name(document.activeElement as HTMLElement) === wanted;

/** Where the preview shows this colour, as a point of the window. */
export function colour(red: number, green: number, blue: number): number[] | undefined {
  const canvas = document.querySelector<HTMLCanvasElement>(".glass canvas");
  if (!canvas?.width) return;
  const pixels = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
  const near = (at: number, value: number) => Math.abs((pixels[at] ?? -99) - value) < 6;
  let [x, y, found] = [0, 0, 0];
  for (let i = 0; i < pixels.length; i += 28) {
    if (!near(i, red) || !near(i + 1, green) || !near(i + 2, blue)) continue;
    [x, y, found] = [x + ((i / 4) % canvas.width), y + i / 4 / canvas.width, found + 1];
  }
  const box = canvas.getBoundingClientRect();
  const scale = box.width / canvas.width / found;
  return found > 200 ? [box.x + x * scale, box.y + y * scale] : undefined;
}

/** Presses an approval's first button in the same instant that its card appears. */
export function pounce(): void {
  new MutationObserver((_, observer) => {
    const button = document.querySelector<HTMLElement>(".ask .primary");
    if (!button) return;
    observer.disconnect();
    button.click();
  }).observe(document.body, { childList: true, subtree: true });
}

export const copy = (text: string) => navigator.clipboard.writeText(text);

/** Script errors, blocked resources, sideways scrolling, and axe-core's serious findings. */
export async function audit(): Promise<string[]> {
  await document.fonts.ready;
  await Promise.allSettled(
    document
      .getAnimations()
      .filter((a) => a instanceof CSSTransition)
      .map((a) => a.finished),
  );
  const { violations } = await axe.run(document, { resultTypes: ["violations"], preload: false });
  const serious = violations.filter((v) => v.impact === "serious" || v.impact === "critical");
  const wide = [...document.querySelectorAll("html, main, dialog[open]")].filter(
    (e) => e.scrollWidth > e.clientWidth + 1,
  );
  return [
    ...troubles.splice(0),
    ...wide.map((e) => `${e.localName} scrolls sideways`),
    ...serious.flatMap((v) => v.nodes.map((n) => `${v.id}: ${n.html.slice(0, 160)} ${n.any[0]?.message ?? ""}`)),
  ];
}
