// The events by which the hook, in the page's world, talks to the isolated
// world. The two share only DOM nodes, so most are sent on a detached comment,
// the carrier. A page could forge them, so they are only ever hints.

export const Signal = {
  /** Hands over the carrier, as relatedTarget. */
  hello: "belay:hello",
  /** An element has a listener: detail is its kind, and the element is relatedTarget or the target. */
  listens: "belay:listens",
  /** The carrier is, for this moment, inside a new shadow root. */
  root: "belay:root",
  /** A callback starts or ends: detail is its cause, or 0 at the end. */
  running: "belay:running",
  /** An action begins (detail 1) or is over (0). */
  action: "belay:action",
  /** Asks for the delay, in ms, of the action's next timer. The answer is the carrier's data. */
  due: "belay:due",
  /** Asks whether the page waits for a frame. The answer is the carrier's data, if that is not empty. */
  drawing: "belay:drawing",
  /** Asks for the text of the editor that it is sent to. For a terminal, detail is how many lines. */
  ask: "belay:ask",
  /** The answer, as a CustomEvent's detail. */
  text: "belay:text",
  /** The terminal whose field is relatedTarget has new output. */
  output: "belay:output",
} as const;

/** Kinds of listener. */
export const Listens = { click: 1, key: 2, hover: 4, drop: 8 } as const;

/** Why the page is running: for the action, or for a timer, frame loop or stream that was there before it. */
export const Cause = { unknown: 0, action: 1, itself: 2, frame: 3, push: 4 } as const;

export function send(to: EventTarget, type: string, detail = 0, relatedTarget: EventTarget | null = null): void {
  to.dispatchEvent(new FocusEvent(type, { detail, relatedTarget, composed: type === Signal.ask }));
}

export function on(at: EventTarget, type: string, handle: (event: FocusEvent) => void): void {
  at.addEventListener(type, handle as EventListener, true);
}

/** The options of a listener of Belay's own in the page's world, which is not to be taken for the page's. */
export const unseen = { capture: true, passive: true, belay: true };
