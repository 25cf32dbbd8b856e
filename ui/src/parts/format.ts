import { useEffect, useState } from "preact/hooks";

/** Spells out the characters with which text from a page could hide or reorder what is around it. */
export const inert = (text: string) =>
  text.replace(/(?![\n\t\r])[\p{Cc}\p{Bidi_Control}]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const count = (n: number, noun: string) => `${n.toLocaleString()} ${noun}${n === 1 ? "" : "s"}`;

/** Turns a name such as stale_ref into words. */
export const words = (name: string) => name.replace(/[_.]/g, " ");

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export function bytes(n: number): string {
  const unit = Math.min(3, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${(n / 1000 ** unit).toLocaleString(undefined, { maximumFractionDigits: 1 })} ${["B", "kB", "MB", "GB"][unit]}`;
}

export function span(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3570) return `${Math.round(seconds / 60)} min`;
  return seconds < 129_600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

export function relative(time: string, now: number): string {
  const ms = Date.parse(time) - now;
  if (ms > 1000) return `in ${span(ms)}`;
  return ms > -60_000 ? "just now" : `${span(-ms)} ago`;
}

export const clock = (time: string) => new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });

/** The time, renewed every so many ms. */
export function useNow(every: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), every);
    return () => clearInterval(timer);
  }, [every]);
  return Date.now();
}
