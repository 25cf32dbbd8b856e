// Knows, while a page's code runs, what made it run. A cause is handed on
// through timers, promises and the objects that raise events. Where it is lost
// the answer is doubt, never the page itself, once there has been any input.

import { type Cause, inputs, Word } from "./causes";
import { unseen } from "./signal";

/** What the frames of one origin share, since they call each other. */
interface Zone {
  hand: number;
  touched: boolean;
  /** The cause of the callback that is running, and of the promises that it settles. */
  running?: Cause;
  /** The input that this task delivers. */
  input?: Cause;
  turn: number;
}

const later = setTimeout.bind(window);
const settled = Promise.resolve();
const soon = Promise.prototype.then.bind(settled);
const currentEvent = Object.getOwnPropertyDescriptor(window, "event")?.get?.bind(window) as () => Event | undefined;

function sharedZone(): Zone | undefined {
  const detail: { zone?: Zone } = {};
  try {
    (parent === window ? opener : parent)?.dispatchEvent(new CustomEvent(Word.zone, { detail }));
  } catch {
    // It is of another origin.
  }
  return detail.zone;
}

const zone: Zone = sharedZone() ?? { hand: 0, touched: false, turn: 0 };

/** The cause of what each request, socket, port or worker will say. */
export const owners = new WeakMap<object, Cause>();

export const doubt = (): Cause => -1 - zone.hand;

/** Returns why the code that calls it is running. */
export function now(): Cause {
  if (zone.running !== undefined) return zone.running;
  const event = currentEvent();
  const owner = event?.target ? owners.get(event.target) : undefined;
  const foreign = event instanceof MessageEvent && event.source !== null && event.origin !== origin;
  return owner ?? zone.input ?? (zone.touched || foreign ? doubt() : 0);
}

/** Makes cause that of the running task. Nothing tells when a task ends, so it lasts for many rounds of promises. */
export function enter(cause: Cause): void {
  const turn = ++zone.turn;
  let rounds = 100;
  const round = (): void => {
    if (zone.turn !== turn) return;
    if (rounds-- > 0) void soon(round);
    else zone.running = undefined;
  };
  zone.running = cause;
  round();
}

function onInput(event: Event): void {
  // A script can raise a trusted change, but not that of a list or a file chooser.
  const chosen = event.target instanceof Element && event.target.matches("select,[type=file]");
  if (!event.isTrusted || (!inputs.includes(event.type) && !chosen)) return;
  zone.touched = true;
  if (zone.input === undefined) later(() => (zone.input = undefined));
  zone.input = zone.hand || doubt();
}

function onZone(event: Event): void {
  (event as CustomEvent<{ zone?: Zone }>).detail.zone = zone;
}

/** Numbers the input that follows, and listens for it: document.open removes listeners. */
export function setHand(hand: number, certain: boolean): void {
  if (hand > zone.hand) zone.hand = hand;
  zone.touched ||= certain;
  for (const type of [...inputs, "input", "change"]) addEventListener(type, onInput, unseen);
  addEventListener(Word.zone, onZone);
}

// A frame that goes away runs no more callbacks, so it could not end what it began.
addEventListener("pagehide", () => {
  zone.running = zone.input = undefined;
});
