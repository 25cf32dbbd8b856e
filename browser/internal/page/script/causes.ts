// What trace.ts, in the page's world, and witness.ts, in an isolated one, say to each other.

export const Word = {
  /** Hands over the comment on which the rest is said, as relatedTarget. */
  hello: "belay:trace",
  /** To the page's world: detail numbers the input that follows, and is negative if that is sure to come. */
  hand: "belay:hand",
  /** From it: the comment's data is a Report. */
  sent: "belay:sent",
  /** From it: input has led to the comment's data being stored. */
  stored: "belay:stored",
  /** Between the frames of one origin: asks for the zone that they share. */
  zone: "belay:zone",
} as const;

/** The number of an input; 0 for the page itself; or, in doubt, -1 less the number of the last input. */
export type Cause = number;

/** A request that is about to be sent. Its size is -1 if that is not known. */
export type Report = [cause: Cause, method: string, url: string, size: number, navigation: boolean];

/** The events that only real input raises as trusted. */
export const inputs = [
  ...["pointerdown", "pointerup", "mousedown", "mouseup", "click", "dblclick", "auxclick", "contextmenu", "wheel"],
  ...["keydown", "keypress", "keyup", "beforeinput", "compositionend", "drop", "dragend"],
];
