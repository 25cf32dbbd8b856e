import { inert } from "./format";

const looks: Record<string, string> = { "+": "plus", "-": "minus", "@": "hunk" };

/** A unified diff, without the lines that name its files. */
export function Diff({ text }: { text: string }) {
  const lines = text
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");
  return (
    <pre class="patch">
      {lines.map((line, i) => (
        <span key={i} class={looks[line.charAt(0)]}>
          {inert(line) || " "}
        </span>
      ))}
    </pre>
  );
}
