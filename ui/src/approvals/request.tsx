import type { Approval } from "../api/types";
import { count, inert, sentence } from "../parts/format";
import { Badge, Facts } from "../parts/layout";
import { Picture } from "../parts/picture";

/** What an approval would do: first in the words of its page, then as it is sent. */
export function Request({ approval: a }: { approval: Approval }) {
  const requests = [a, ...(a.also ?? [])];
  const raw = (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div class="request" tabIndex={0}>
      {requests.map((r, i) => (
        <div key={i}>
          <code>
            <b>{inert(r.verb)}</b> {inert(r.target || a.capability)}
          </code>
          {r.fields.length > 0 && <Facts rows={r.fields.map((f) => [f.name, f.value || " "])} />}
        </div>
      ))}
    </div>
  );
  const fields = requests.reduce((sum, r) => sum + r.fields.length, 0);
  return (
    <>
      <div>
        <p class="summary">{inert(sentence(a.summary))}</p>
        {a.page && <p class="muted small">On the page “{inert(a.page)}”</p>}
      </div>
      <div class="evidence">
        <div class="stack tight">
          {a.context?.map((line) => (
            <p key={line}>{inert(line)}</p>
          ))}
          {a.changes && <Edits approval={a} />}
          {!a.folded && raw}
          <ul class="points">
            {[...a.consequences, a.why].map((text) => (
              <li key={text}>{inert(text)}</li>
            ))}
            {a.repeats > 0 && <li>{count(a.repeats, "more request")} came later. A yes does not cover those.</li>}
          </ul>
        </div>
        {a.surface?.match(/^(browser|app:)/) && a.preview_artifacts.length > 0 && (
          <Picture run={a.run_id} id={a.preview_artifacts.at(-1)} label="The screen when this was asked" />
        )}
      </div>
      {a.folded && (
        <details class="sent">
          <summary>
            Exactly what is sent: {inert([...new Set(requests.map((r) => r.target))].join(", "))} (
            {count(fields, "field")})
          </summary>
          {raw}
        </details>
      )}
      {a.causes.length > 0 && (
        <div class="stack tight small">
          <strong>Asked because the run read</strong>
          {a.causes.slice(-4).map((cause) => (
            <div key={cause.event} class="row top">
              <Badge>{cause.mark}</Badge>
              <code>{inert(cause.source)}</code>
            </div>
          ))}
          {a.causes.length > 4 && <a href={`#/runs/${a.run_id}/access`}>and {a.causes.length - 4} more</a>}
        </div>
      )}
    </>
  );
}

function Edits({ approval: a }: { approval: Approval }) {
  return (
    <dl class="edits" tabIndex={0}>
      {a.changes?.map((edit, i) => (
        <div key={i}>
          <dt>{inert(edit.label) || "Text"}</dt>
          <dd>
            {edit.old && (
              <>
                <del>{inert(edit.old)}</del> →{" "}
              </>
            )}
            <ins>{inert(edit.new) || "(empty)"}</ins>
          </dd>
        </div>
      ))}
    </dl>
  );
}
