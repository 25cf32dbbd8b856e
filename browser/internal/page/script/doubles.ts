// A styled control is often two elements: one that is drawn, and one that holds
// its value or its name. These tell which of them speaks for it.

import { isClipped, isHidden, listeners } from "./dom";
import { isField } from "./facts";

/** The label of a hidden check box, radio button or file input is how a person works it. */
export function standIn(el: Element): Element {
  const control = el.localName === "label" ? (el as HTMLLabelElement).control : null;
  return control?.matches("[type=checkbox],[type=radio],[type=file]") && isHidden(control) ? control : el;
}

/** Reports whether an element's text is already told, as the name of what it labels. */
export function namesControl(el: Element): boolean {
  if (el.localName === "legend")
    return el.matches("fieldset:not([aria-label],[aria-labelledby],[role]) > :first-of-type") && !listeners.has(el);
  const control = el.localName === "label" ? (el as HTMLLabelElement).control : null;
  return (
    control !== null &&
    !control.hasAttribute("aria-label") &&
    !control.hasAttribute("aria-labelledby") &&
    control.checkVisibility()
  );
}

/** Reports whether a field is only there to carry a scripted control's value into its form. One that has the label stays. */
export function isUnderstudy(el: Element, style: CSSStyleDeclaration): boolean {
  if (el.getAttribute("tabindex") !== "-1" || !isField(el)) return false;
  if (style.opacity !== "0" && !isClipped(style)) return false;
  if (el.previousElementSibling?.matches("[role=combobox],[role=checkbox],[role=radio],[role=switch]")) return true;
  return el.localName === "select" && !el.labels?.length && !!el.nextElementSibling?.querySelector("[role=combobox]");
}

/** Reports whether an element is only the picture of the transparent check box or radio button that lies over it. */
export function drawsBox(el: Element): boolean {
  const box = el.previousElementSibling;
  if (!box?.matches("input:is([type=checkbox],[type=radio])") || el.textContent.trim() || isHidden(box)) return false;
  const [over, under] = [box.getBoundingClientRect(), el.getBoundingClientRect()];
  return over.left < under.right && under.left < over.right && over.top < under.bottom && under.top < over.bottom;
}
