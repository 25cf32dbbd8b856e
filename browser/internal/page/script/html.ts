// The page as it is shown, as plain HTML for the host to turn into Markdown.

import { eachChild, focused, isHidden, showsThrough } from "./dom";
import { inputOf, isCut, isEditor, wholeText } from "./editors";
import { heldBy, isField, isPrivate } from "./facts";
import { embedded, roleOf } from "./roles";

const dropped = new Set("script style head template noscript canvas video audio datalist".split(" "));
const kept = new Set(
  "a article aside b blockquote br caption code dd del dl dt em footer h1 h2 h3 h4 h5 h6 header hr i img li main nav ol p pre s strong table tbody td tfoot th thead tr ul".split(
    " ",
  ),
);
const maxBytes = 16_000_000;

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (c) => `&#${c.charCodeAt(0)};`);
}

/** Serialises what is visible. A frame becomes a comment with the number that idOf gives it. */
export function visibleHTML(root: Element, idOf: (frame: Element) => number): string {
  let html = "";
  const visit = (node: Node, depth: number): void => {
    if (node instanceof Text) html += escaped(node.data);
    if (!(node instanceof Element) || dropped.has(node.localName) || depth > 300 || html.length > maxBytes) return;
    const style = getComputedStyle(node);
    if (isHidden(node, style)) {
      if (showsThrough(node, style)) eachChild(node, (child) => child instanceof Element && visit(child, depth + 1));
    } else if (isEditor(node))
      html += `<pre><code>${escaped(wholeText(node))}</code></pre>${isCut(node) && inputOf(node) !== focused() ? "<p>(Only the lines in view. Click the editor and read it again.)</p>" : ""}`;
    else if (embedded(node)) html += `<p><a href="${escaped(embedded(node))}">An embedded file</a></p>`;
    else if (isField(node)) html += isPrivate(node) ? "" : ` ${escaped(heldBy(node, ""))} `;
    else if (roleOf(node) === "iframe") html += `<div><!--frame ${idOf(node)}--></div>`;
    else visitElement(node, style, depth);
  };
  const visitElement = (node: Element, style: CSSStyleDeclaration, depth: number): void => {
    const tag = kept.has(node.localName)
      ? node.localName
      : style.display.startsWith("inline") || style.display === "contents"
        ? "span"
        : "div";
    const attributes = {
      href: node instanceof HTMLAnchorElement ? node.href : "",
      src: node instanceof HTMLImageElement ? node.src : "",
      role: node.getAttribute("role"),
      alt: node.getAttribute("alt"),
      colspan: node.getAttribute("colspan"),
      start: node.getAttribute("start"),
      class: tag === "code" || tag === "pre" ? node.getAttribute("class") : "",
    };
    html += `<${tag}${Object.entries(attributes)
      .map(([name, value]) => (value ? ` ${name}="${escaped(value)}"` : ""))
      .join("")}>`;
    if (node.localName === "details") for (const child of node.childNodes) visit(child, depth + 1);
    else eachChild(node, (child) => visit(child, depth + 1));
    if (tag !== "br" && tag !== "hr" && tag !== "img")
      html += `</${tag}>${style.display === "inline-block" ? " " : ""}`;
  };
  visit(root, 0);
  return html.toWellFormed();
}
