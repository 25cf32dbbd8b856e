// Part of the hook. An editor draws only the lines in view, and a terminal may
// draw on a canvas, so their text is read from the objects behind them.

import { on, Signal, send } from "./signal";

interface Buffered {
  getValue(): string;
}

interface View {
  view?: { state: { doc: object } };
}

/** What the libraries leave on their elements. */
interface Host extends Element {
  CodeMirror?: Buffered;
  cmTile?: View;
  cmView?: View;
  env?: { editor?: Buffered };
}

interface Monaco {
  editor?: { getEditors(): (Buffered & { getDomNode(): Element | null })[] };
}

/** An xterm's buffer service. */
interface Terminal {
  buffer: {
    lines: { length: number; get(row: number): { isWrapped: boolean; translateToString(trim: boolean): string } };
  };
}

/** Any other of its services. */
interface Service {
  _bufferService?: Terminal;
  onRenderedViewportChange?(listener: () => void): unknown;
}

/** By the field that takes their keys. */
const terminals = new WeakMap<Element, Terminal>();
let opening: Element | null = null;

/**
 * An xterm leaves nothing on its elements. While it opens, it listens to its
 * field and then puts its services in a Map, so for that moment Maps are watched.
 */
export function catchTerminal(field: unknown, carrier: Comment): void {
  if (!(field instanceof HTMLTextAreaElement) || !field.classList.contains("xterm-helper-textarea")) return;
  const watching = opening !== null;
  opening = field;
  if (watching) return;
  const set = Map.prototype.set;
  Map.prototype.set = function (key: unknown, value: Service | undefined) {
    const owner = typeof key === "function" ? opening : null;
    if (owner && value?._bufferService) terminals.set(owner, value._bufferService);
    if (owner) value?.onRenderedViewportChange?.(() => send(carrier, Signal.output, 0, owner));
    return set.call(this, key, value);
  };
  queueMicrotask(() => {
    [Map.prototype.set, opening] = [set, null];
  });
}

function lastLines({ buffer: { lines } }: Terminal, most: number): string {
  const found: string[] = [];
  let rest = "";
  for (let row = lines.length - 1; row >= 0 && found.length < most; row--) {
    const line = lines.get(row);
    rest = line.translateToString(rest === "") + rest;
    if (line.isWrapped) continue;
    if (rest.trim() || found.length > 0) found.push(rest.trimEnd());
    rest = "";
  }
  return found.reverse().join("\n");
}

function textOf(el: Host, lines: number): string | undefined {
  const terminal = terminals.get(el.querySelector(".xterm-helper-textarea") ?? el);
  if (terminal) return lastLines(terminal, lines);
  const monaco = (Reflect.get(window, "monaco") as Monaco | undefined)?.editor;
  const editor = el.CodeMirror ?? el.env?.editor ?? monaco?.getEditors().find((one) => one.getDomNode() === el);
  return editor?.getValue() ?? (el.cmTile ?? el.cmView)?.view?.state.doc.toString();
}

export function answerForEditors(): void {
  on(window, Signal.ask, (event) => {
    const el = event.composedPath()[0] as Host;
    try {
      const detail = textOf(el, event.detail);
      if (typeof detail === "string") el.dispatchEvent(new CustomEvent(Signal.text, { detail }));
    } catch {
      // Another version of the library: what it has drawn is read instead.
    }
  });
}
