import { BadgeCheck, BookLock, Download, Images } from "lucide";
import { useState } from "preact/hooks";
import { call, download, url } from "../api/client";
import { change, useQuery } from "../api/live";
import type { Entry } from "../api/types";
import { Button, Field, useForm } from "../parts/controls";
import { Dialog, Opens } from "../parts/dialog";
import { clock, count } from "../parts/format";
import { Empty, Failure, Item, Note, Page, Section } from "../parts/layout";
import { Room } from "./room";

interface Retention {
  days: number;
  megabytes: number;
}

interface Report {
  events: number;
  checkpoints: number;
  public_key: string;
}

export function Ledger() {
  // The number before which each page that was turned to starts.
  const [pages, setPages] = useState<number[]>([]);
  const entries = useQuery<Entry[]>(url`/api/ledger?newest=true&limit=100&before=${pages.at(-1) ?? 0}`, 500).data;
  const oldest = entries?.at(-1)?.seq ?? 1;
  const turn = (
    <>
      <Button look="compact" disabled={pages.length === 0} onClick={() => setPages(pages.slice(0, -1))}>
        Newer
      </Button>
      <Button
        look="compact"
        disabled={oldest <= 1 || (entries?.length ?? 0) < 100}
        onClick={() => setPages([...pages, oldest])}
      >
        Older
      </Button>
    </>
  );
  const retention = useQuery<Retention>("/api/ledger/retention", 500).data;
  const [result, setResult] = useState<Report | Error>();
  const actions = (
    <>
      <Button icon={Download} onClick={() => download("/api/ledger/export", "ledger.jsonl")}>
        Export
      </Button>
      <Button
        look="primary"
        icon={BadgeCheck}
        onClick={() => call<Report>("POST", "/api/ledger/verify").then(setResult, setResult)}
      >
        Verify
      </Button>
    </>
  );
  return (
    <Page title="Ledger" about="Every call, decision and request, in a chain that shows any change." actions={actions}>
      {result instanceof Error ? (
        <Failure error={result} />
      ) : (
        result && (
          <div role="status">
            <Note tone="green" icon={BadgeCheck}>
              All {result.events.toLocaleString()} entries and {count(result.checkpoints, "signed checkpoint")} verify,
              and every decision replays.
              <br />
              <code>{result.public_key}</code>
            </Note>
          </div>
        )
      )}
      {retention && (
        <ul class="card list">
          <Item
            icon={Images}
            title={`Pictures, recordings and downloads are kept for ${count(retention.days, "day")}`}
            about={`Pictures and recordings take up to ${retention.megabytes.toLocaleString()} MB. No entry is deleted unasked.`}
          >
            <Opens look="compact" dialog={(close) => <Retain retention={retention} onClose={close} />}>
              Change
            </Opens>
          </Item>
        </ul>
      )}
      <Room />
      {entries?.length === 0 && <Empty icon={BookLock} title="Nothing has happened yet" />}
      {!!entries?.length && (
        <Section title={`Entries ${entries[0]?.seq} to ${oldest}`} actions={turn}>
          <ol class="card entries log">
            {entries.map((e) => (
              <li key={e.seq}>
                <span class="muted nowrap" title={new Date(e.time).toLocaleString()}>
                  {clock(e.time)}
                </span>
                <span class="muted nowrap">{e.run ? <a href={`#/runs/${e.run}`}>{e.kind}</a> : e.kind}</span>
                <span class="clip" title={e.text}>
                  {e.text}
                </span>
              </li>
            ))}
          </ol>
        </Section>
      )}
    </Page>
  );
}

function Retain({ retention, onClose }: { retention: Retention; onClose: () => void }) {
  const [form, bind] = useForm(retention);
  const save = () =>
    change("PUT", "/api/ledger/retention", { days: Number(form.days), megabytes: Number(form.megabytes) });
  return (
    <Dialog title="Keep pictures, recordings and downloads" onClose={onClose} action={{ label: "Save", run: save }}>
      <div class="pair">
        <Field label="Days" type="number" required {...bind("days")} />
        <Field label="Megabytes" type="number" required {...bind("megabytes")} />
      </div>
      <p class="muted">Whatever is past the new limit is deleted now.</p>
    </Dialog>
  );
}
