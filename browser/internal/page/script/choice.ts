// Choosing among options, in a native select or a scripted list.

import { Refusal, type Spot } from "./aim";
import type { Builder } from "./build";
import { closest, contains, elementAt, focused, nextFrame, referenced, squeeze } from "./dom";
import { isDisabled, State } from "./facts";
import { announce, fieldOf, isReadOnly, type Reading } from "./fields";
import type { Item } from "./mirror";
import { nameOf } from "./names";

/** Returns the choice that has a label, or failing that a value, or failing that the label in another letter case. */
function pick<T>(
  choices: T[],
  wanted: string,
  label: (choice: T) => string,
  value: (choice: T) => string | null,
): T | undefined {
  const plain = squeeze(wanted);
  return (
    choices.find((choice) => label(choice) === plain) ??
    choices.find((choice) => value(choice) === wanted) ??
    choices.find((choice) => label(choice).toLowerCase() === plain.toLowerCase())
  );
}

function noSuchOption(wanted: string, labels: string[]): Refusal {
  const listed = labels
    .slice(0, 30)
    .map((label) => JSON.stringify(label.slice(0, 60).toWellFormed()))
    .join(", ");
  return new Refusal(
    "no_such_option",
    `has no option ${JSON.stringify(wanted)}. It has ${listed || "none"}${labels.length > 30 ? ` and ${labels.length - 30} more` : ""}.`,
  );
}

function optionsFor(select: HTMLSelectElement, values: string[]): (HTMLOptionElement | undefined)[] {
  return values.map((wanted) =>
    pick(
      [...select.options],
      wanted,
      (option) => squeeze(option.label),
      (option) => option.value,
    ),
  );
}

function chooseNative(select: HTMLSelectElement, values: string[]): void {
  if (isDisabled(select)) throw new Refusal("disabled", "is disabled.");
  if (!select.multiple && values.length !== 1) throw new Refusal("bad_value", "takes exactly one value.");
  const chosen = optionsFor(select, values);
  chosen.forEach((option, i) => {
    if (!option)
      throw noSuchOption(
        values[i] ?? "",
        [...select.options].map((other) => squeeze(other.label)),
      );
    if (option.matches(":disabled"))
      throw new Refusal("disabled", `has its option ${JSON.stringify(values[i])} disabled.`);
  });
  select.focus({ preventScroll: true });
  if (readNative(select, values).ok) return;
  for (const option of select.options) option.selected = chosen.includes(option);
  announce(select);
}

function readNative(select: HTMLSelectElement, values: string[]): Reading {
  const wanted = new Set(optionsFor(select, values));
  const now = [...select.selectedOptions];
  return {
    got: now.map((option) => squeeze(option.label)).join(", "),
    ok: now.length === wanted.size && now.every((option) => wanted.has(option)),
  };
}

function valueIn(el: Element): string | null {
  return el.getAttribute("data-value") ?? el.getAttribute("value");
}

function isOn(option: Item): boolean {
  return (option.look.states & (State.selected | State.checked)) !== 0;
}

/** Reports whether a text has a label as whole words. */
function mentions(text: string, label: string): boolean {
  const quoted = label.replace(/[^\p{L}\p{N}\s]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);
  return new RegExp(`(?<![\\p{L}\\p{N}])${quoted}(?![\\p{L}\\p{N}])`, "iu").test(text);
}

/** What a scripted list has to say of an option. */
interface Offer {
  /** The option's item, or 0 if it does not show. */
  id: number;
  /** It is chosen already, in a list where a click would undo that. */
  held: boolean;
  /** Some options show. */
  listed: boolean;
}

/** Works one list at a time. */
export class Chooser {
  private list: Element = document.documentElement;
  private many = false;
  /** The label that each wanted value has turned out to have, and all that were on offer. */
  private labels = new Map<string, string>();
  private offered = new Set<string>();

  constructor(
    private readonly builder: Builder,
    private readonly element: (id: number) => Element,
    private readonly refresh: () => void,
  ) {}

  /** Sets a native select. Of any other list it says whether it takes text. */
  begin(id: number, values: string[]): "native" | "suggestions" | "editable" | "scripted" {
    const el = this.element(id);
    [this.list, this.many, this.labels, this.offered] = [el, false, new Map(), new Set()];
    if (el instanceof HTMLInputElement && el.list) return "suggestions";
    if (!(el instanceof HTMLSelectElement)) {
      const field = fieldOf(el);
      return field?.matches(":read-write") && !isReadOnly(field) ? "editable" : "scripted";
    }
    chooseNative(el, values);
    this.builder.mark(el, false, false);
    return "native";
  }

  private lists(): Element[] {
    return [this.list, ...referenced(this.list, "aria-controls"), ...referenced(this.list, "aria-owns")];
  }

  /** Returns the list's options. If it names none and has been opened, they are whatever that brought up. */
  private options(opened: boolean): Item[] {
    this.refresh();
    const { live, affected } = this.builder.mirror;
    const lists = this.lists();
    const own = [...live.values()].filter(
      (item) =>
        item.look.target &&
        /^(option|menuitem\w*|radio|treeitem)$/.test(item.look.role) &&
        lists.some((list) => contains(list, item.element)),
    );
    const found =
      own.length > 0 || !opened
        ? own
        : [...affected].filter(
            (item) => item.look.target && item.look.name && !contains(item.element, this.list) && live.has(item.id),
          );
    this.many ||= found.some(
      (item) =>
        closest(item.element, (el) => el.ariaMultiSelectable === "true") || item.look.role === "menuitemcheckbox",
    );
    for (const item of found) this.offered.add(item.look.name);
    return found;
  }

  offer(wanted: string, opened: boolean): Offer {
    const options = this.options(opened);
    const found = pick(
      options,
      wanted,
      (item) => item.look.name,
      (item) => valueIn(item.element),
    );
    if (found) this.labels.set(wanted, found.look.name);
    return {
      id: found?.id ?? 0,
      held: this.many && found !== undefined && isOn(found),
      listed: options.some((item) => /^(option|menuitem|radio|treeitem)/.test(item.look.role)),
    };
  }

  /** Reports whether opening the list has put the focus in a box that searches it. */
  searches(): boolean {
    const box = focused();
    const item = box?.matches("input:read-write") ? this.builder.mirror.find(box) : undefined;
    if (!box || box === this.list || !item || item.look.value) return false;
    const lists = this.lists();
    const controls = referenced(box, "aria-controls");
    return (
      lists.some((list) => contains(list, box) || controls.includes(list)) || this.builder.mirror.affected.has(item)
    );
  }

  /** Returns the box of the options in view, and how many have been on offer. Null if they are too few to scroll. */
  async pane(): Promise<(Spot & { seen: number }) | null> {
    const few = 4;
    const options = this.options(true);
    const inView = (): DOMRect[] =>
      options.flatMap(({ element }) => {
        const box = element.getBoundingClientRect();
        return contains(element, elementAt(box.left + box.width / 2, box.top + box.height / 2)) ? [box] : [];
      });
    if (options.length < few) return null;
    for (const deadline = performance.now() + 1000; inView().length < few; await nextFrame())
      if (performance.now() > deadline) return null; // it takes no pointer while it opens
    const boxes = inView();
    const [first, last] = [boxes[0], boxes.at(-1)] as [DOMRect, DOMRect];
    const [x, y] = [first.left + first.width / 2, (first.top + last.top) / 2];
    return { x, y, box: [first.left, first.top, first.right, last.top], scrolled: false, seen: this.offered.size };
  }

  /** Is offer, once the list has been drawn again after a turn of the wheel. */
  async offerNext(wanted: string): Promise<Offer> {
    const { affected, live } = this.builder.mirror;
    for (const item of affected) if (!live.has(item.id)) affected.delete(item); // it holds only so many
    await nextFrame();
    await nextFrame();
    return this.offer(wanted, true);
  }

  /** Says what there is instead. */
  refuse(wanted: string): never {
    throw noSuchOption(wanted, [...this.offered]);
  }

  /** Returns the options that are chosen and should not be, in a list that takes several. */
  strays(values: string[]): number[] {
    const options = this.options(false);
    const wanted = values.map((value) =>
      pick(
        options,
        value,
        (item) => item.look.name,
        (item) => valueIn(item.element),
      ),
    );
    return this.many ? options.filter((item) => isOn(item) && !wanted.includes(item)).map((item) => item.id) : [];
  }

  /** Reports whether the list takes several options and is still not right, as when each click replaces the last. */
  fallsShort(values: string[]): boolean {
    return this.many && this.options(false).length > 0 && !this.readBack(values).ok;
  }

  readBack(values: string[]): Reading {
    const el = this.list;
    if (el instanceof HTMLSelectElement) return readNative(el, values);
    const wanted = values.map((value) => this.labels.get(value) ?? value);
    const marked = new Set(
      this.lists()
        .flatMap((list) => [...list.querySelectorAll("[aria-selected=true],[aria-checked=true],:checked")])
        .map((option) => nameOf(option, "option", () => undefined))
        .filter(Boolean),
    );
    for (const slotted of this.many ? this.options(false).filter(isOn) : []) marked.add(slotted.look.name);
    if (this.many && marked.size > 0) {
      const ok = marked.size === new Set(wanted).size && wanted.every((label) => marked.has(label));
      return { got: [...marked].join(", ").slice(0, 200).toWellFormed(), ok };
    }
    const open = el.querySelector("[role=option],[role=radio],[type=radio]")?.checkVisibility();
    const input = el instanceof HTMLInputElement ? el : open ? null : el.querySelector("input");
    const around = el === input ? el.parentElement?.parentElement : open ? null : el;
    const shown = squeeze(input?.value || (around instanceof HTMLElement ? around.innerText : ""));
    // "York" is not chosen where "New York" shows.
    const others = [...this.offered].filter((label) => !wanted.includes(label) && mentions(shown, label));
    const shows = (label: string): boolean => mentions(shown, label) && !others.some((other) => mentions(other, label));
    const stray = this.many && others.some((other) => !wanted.some((label) => mentions(label, other)));
    return {
      got: [shown, ...marked].filter(Boolean).join(", ").slice(0, 200).toWellFormed(),
      ok: !stray && wanted.every((label) => marked.has(label) || shows(label)),
    };
  }
}
