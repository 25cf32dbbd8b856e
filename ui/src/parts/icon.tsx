import type { IconNode } from "lucide";
import { h } from "preact";

export type Tone = "amber" | "green" | "red" | "blue" | "";

export function Icon({ of, size = 16 }: { of: IconNode; size?: number }) {
  return (
    <svg
      aria-hidden="true"
      width={size}
      height={size}
      viewBox="0 0 24 24"
      fill="none"
      stroke="currentColor"
      stroke-width="1.9"
      stroke-linecap="round"
      stroke-linejoin="round"
    >
      {of.map(([tag, attributes]) => h(tag, attributes))}
    </svg>
  );
}

/** An icon on a tile. */
export function Glyph({ of, tone = "" }: { of: IconNode; tone?: Tone }) {
  return (
    <span class={`glyph ${tone}`}>
      <Icon of={of} />
    </span>
  );
}
