// A card that has just appeared, moved or changed must not take a click that was
// meant for whatever was there before.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const stillFor = 700;

/**
 * Says whether the element has held its place, in a visible window, for long enough to have
 * been seen. `ready` is for drawing. `check` measures again, so an action must call it.
 */
export function useGuard(
  ref: RefObject<HTMLElement | null>,
  content: string,
): { ready: boolean; check: () => boolean } {
  const [ready, setReady] = useState(false);
  const check = useRef((): boolean => false);
  useLayoutEffect(() => {
    let since = 0;
    let was: Place | undefined;
    const disturb = () => {
      since = performance.now();
      setReady(false);
    };
    check.current = () => {
      const now = measure(ref.current, content);
      if (!was || document.hidden || moved(was, now)) disturb();
      was = now;
      const still = !document.hidden && performance.now() - since >= stillFor;
      setReady(still);
      return still;
    };
    check.current();
    const timer = setInterval(check.current, 100);
    addEventListener("focus", disturb);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", disturb);
    };
  }, [ref, content]);
  // A card moves when another goes. Its buttons must not look ready until the next tick.
  useLayoutEffect(() => void check.current());
  return { ready, check: () => check.current() };
}

type Place = ReturnType<typeof measure>;

function measure(element: HTMLElement | null, content: string) {
  const { left, top } = element?.getBoundingClientRect() ?? { left: 0, top: 0 };
  const page = element?.closest("main");
  return { content, left, top, scrolled: page?.scrollTop ?? 0, length: page?.scrollHeight };
}

/** The person's own scrolling is no surprise. A scroll because the page got shorter is. */
function moved(was: Place, now: Place): boolean {
  const explained = was.length === now.length ? was.scrolled - now.scrolled : 0;
  return (
    was.content !== now.content || Math.abs(now.left - was.left) > 3 || Math.abs(now.top - was.top - explained) > 3
  );
}
