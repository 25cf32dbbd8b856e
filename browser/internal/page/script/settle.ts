// Waits for what an action set going in the page: its timers, frames and animations.

import { moves } from "./aim";
import { delay, nextFrame, nextTask } from "./dom";
import type { Item, Mirror } from "./mirror";
import { controlRoles } from "./roles";
import type { Watcher } from "./watch";

/** What is being settled: a page that loads, typing, or any other input. */
export type Occasion = "load" | "type" | "input";

export interface Quiet {
  /** The action has changed the tree. */
  changed: boolean;
  /** The page says that more is coming, or shows nothing yet. */
  busy: boolean;
  /** It has loaded, and shows so little that more may be coming. */
  sparse?: boolean;
  /** It has loaded, and has hardly any words, though it may have controls. */
  thin?: boolean;
}

export const waitingWords =
  /^\W*(loading|saving|sending|searching|processing|submitting|uploading|fetching|working|checking|please wait|one moment|just a moment)\b[^.!?]{0,30}(\.\.\.|…)?\W*$|^\p{L}+ing\b[^.!?]{0,24}(\.\.\.|…)$/iu;
const spinners =
  "[aria-busy=true],progress:not([value]),[role=progressbar]:not([aria-valuenow]),.spinner,.loading,.loader,.skeleton,.is-loading,.spinner-border";

function saysWait(item: Item): boolean {
  if (
    item.look.name.length < 60 &&
    item.look.role !== "link" &&
    item.look.role !== "heading" &&
    waitingWords.test(item.look.name)
  )
    return true;
  return item.node instanceof Element && item.node.matches(spinners);
}

export class Settler {
  private readonly waiting = new Set<() => void>();
  private old = new Set<Animation>();

  constructor(
    private readonly mirror: Mirror,
    private readonly watcher: Watcher,
    /** Brings the mirror up to date. */
    private readonly refresh: () => void,
  ) {
    watcher.onChange = () => {
      for (const wake of this.waiting) wake();
    };
  }

  begin(): void {
    this.old = new Set(document.getAnimations());
  }

  /** Resolves at the next change that the action may have caused, or after ms. */
  change(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const wake = (): void => finish(true);
      const finish = (changed: boolean): void => {
        this.waiting.delete(wake);
        resolve(changed);
      };
      this.waiting.add(wake);
      setTimeout(finish, ms, false);
    });
  }

  private state(occasion: Occasion): Quiet {
    this.refresh();
    const { affected, live } = this.mirror;
    const touched = [...affected].filter((item) => live.has(item.id));
    const changed =
      occasion === "type"
        ? touched.some((item) => !/textbox|searchbox|combobox|spinbutton/.test(item.look.role))
        : affected.size > 0;
    if (occasion !== "load") return { changed, busy: touched.some(saysWait) };
    const small = live.size < 300;
    const shown = small ? [...live.values()] : touched;
    const blank =
      small && !shown.some(({ look }) => look.name || (look.role !== "generic" && (look.hint || look.target)));
    const unfilled =
      small && document.querySelector(":is(#app,#root,#__next,#main,#content,main,app-root):empty") !== null;
    const thin = small && shown.reduce((sum, item) => sum + item.look.name.length, 0) < 100;
    const sparse = thin && !shown.some((item) => controlRoles.has(item.look.role));
    return { changed, sparse, thin, busy: blank || unfilled || shown.some(saysWait) };
  }

  /** Returns the action's animations that may end with something shown or hidden. */
  private animations(changed: boolean): Animation[] {
    return document.getAnimations().filter((animation) => {
      const effect = animation.effect as KeyframeEffect | null;
      if (
        this.old.has(animation) ||
        animation.playState !== "running" ||
        !effect ||
        Number(effect.getComputedTiming().endTime) > 1000 ||
        !moves(effect)
      )
        return false;
      const last: Keyframe = effect.getKeyframes().at(-1) ?? {};
      return (
        !changed ||
        (!effect.pseudoElement &&
          effect.target?.textContent.trim() !== "" &&
          (last.opacity === "0" || "visibility" in last || last.height === "0px" || last.maxHeight === "0px"))
      );
    });
  }

  /** Waits, for at most budget ms, until nothing that the action started is still to come. */
  async quiet(occasion: Occasion, budget: number, frames: number): Promise<Quiet> {
    const start = performance.now();
    for (let i = 0; i < frames; i++) await nextFrame();
    await nextTask();
    for (;;) {
      const state = this.state(occasion);
      const spent = performance.now() - start;
      // A timer is worth more waiting for the less there is to show without it.
      const patience = state.busy
        ? 3500
        : state.sparse
          ? 1000
          : state.changed || occasion === "load"
            ? 60
            : occasion === "type"
              ? 500
              : 2000;
      if (spent > Math.min(budget, state.busy ? budget : patience + 400)) return state;
      const due = this.watcher.due(patience);
      const running = occasion === "input" ? this.animations(state.changed) : [];
      if (due !== null) {
        await (due < 4 ? Promise.race([this.change(4), nextFrame()]) : this.change(Math.min(due + 1, budget - spent)));
      } else if (running.length > 0) {
        await Promise.race([Promise.allSettled(running.map((animation) => animation.finished)), delay(1000)]);
        for (const animation of running) this.old.add(animation);
        await nextFrame();
      } else {
        // What a render loop keeps changing must be known before the first action.
        for (let i = 0; i < 3 && occasion === "load" && this.watcher.drawing(); i++) {
          await nextFrame();
          this.refresh();
        }
        return state;
      }
      await nextTask();
    }
  }
}
