import { FileDiff, TriangleAlert } from "lucide";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { change, type Query, useQuery } from "../api/live";
import type { Run } from "../api/types";
import { Button, Checkbox, Field, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens } from "../parts/dialog";
import { Diff } from "../parts/diff";
import { bytes, clock, count, inert, sentence } from "../parts/format";
import { Badge, Empty, Failure, Note } from "../parts/layout";
import { toast } from "../parts/toasts";

interface File {
  path: string;
  folder: string;
  kind: keyof typeof kinds;
  before?: Version;
  after?: Version;
  diff?: string;
  git?: boolean;
  packages?: string;
  stale?: boolean;
  warning?: string;
  left_out?: string;
}

interface Version {
  bytes: number;
  sha256?: string;
}

interface Staged {
  summary: string;
  risk?: string;
  warnings: string[] | null;
  stale: boolean;
  confirm?: string;
  digest: string;
  last_apply?: { entry: number; time: string; summary: string };
  files: File[] | null;
}

const kinds = { create: ["green", "New"], modify: ["blue", "Changed"], delete: ["red", "Deleted"] } as const;
const page = 100;

/** Reviewing a stage reads its files, so it is asked for less often while nobody looks at it. */
export const useChanges = (run: string, shown: boolean) =>
  useQuery<Staged>(url`/api/runs/${run}/changes`, shown ? 500 : 4000);

async function alter(run: Run, verb: string, body: object = {}, query = ""): Promise<void> {
  const { summary } = await change<{ summary: string }>("POST", url`/api/runs/${run.id}/${verb}` + query, body);
  toast({ text: summary.replace(/ `belay undo.*|, until `belay discard.*/, "") });
}

export function Changes({ run, changes: { data, error } }: { run: Run; changes: Query<Staged> }) {
  const [shown, setShown] = useState(page);
  if (!data) return <Failure error={error} />;
  const files = data.files?.filter((f) => (!f.git || f.warning) && (!f.packages || f.stale)) ?? [];
  const installed = data.files?.filter((f) => f.packages && !f.git && !f.stale).length ?? 0;
  const hidden = (data.files?.length ?? 0) - files.length - installed;
  const last = data.last_apply;
  const undo = last && (
    <div class="card padded row wrap">
      <span class="grow">
        Applied at {clock(last.time)}: {inert(last.summary)}
      </span>
      <Button key={last.entry} look="compact" onClick={() => alter(run, "undo", {}, `?entry=${last.entry}`)}>
        Undo this apply
      </Button>
    </div>
  );
  if (!data.files?.length) {
    return (
      <>
        <Empty icon={FileDiff} title="No staged changes">
          What the run writes in your folders waits here, as a diff, until you apply it.
        </Empty>
        {undo}
      </>
    );
  }
  return (
    <div class="stack">
      <div class="row wrap">
        <strong class="grow">{inert(sentence(data.summary))}</strong>
        <Confirmed
          look="danger"
          verb="Discard"
          title="Discard the staged changes?"
          text="They cannot be brought back. Your own files are not touched."
          run={() => alter(run, "discard")}
        />
        <Opens
          look="primary"
          disabled={!data.risk}
          dialog={(close) => <Apply run={run} staged={data} onClose={close} />}
        >
          Apply
        </Opens>
      </div>
      <Warnings of={data} />
      {files.slice(0, shown).map((file) => (
        <FileChange key={file.path} file={file} open={files.length <= 12} />
      ))}
      {files.length > shown && <Button onClick={() => setShown(shown + 5 * page)}>Show more files</Button>}
      {installed > 0 && <p class="muted small">And {count(installed, "new file")} of installed packages.</p>}
      {hidden > 0 && <p class="muted small">And {count(hidden, "file")} of git's own.</p>}
      {undo}
    </div>
  );
}

const Warnings = ({ of }: { of: Staged }) => (
  <>
    {of.warnings?.map((text) => (
      <Note key={text} tone={of.confirm ? "red" : "amber"} icon={TriangleAlert}>
        {inert(text)}
      </Note>
    ))}
  </>
);

function FileChange({ file, open }: { file: File; open: boolean }) {
  const [tone, kind] = kinds[file.kind];
  const version = (v?: Version) => (v ? `${v.sha256?.slice(0, 8) ?? ""} ${bytes(v.bytes)}` : "none");
  return (
    <details class="card diff" open={open}>
      <summary>
        <Badge tone={tone}>{kind}</Badge>
        <code class="grow" title={file.path}>
          {inert(file.path.slice(file.folder.lastIndexOf(file.folder.startsWith("/") ? "/" : "\\") + 1))}
        </code>
        {file.stale && <Badge tone="amber">You changed it too</Badge>}
        <code class="muted sums">
          {version(file.before)} → {version(file.after)}
        </code>
      </summary>
      {(file.warning || file.left_out) && (
        <Note tone="amber" icon={TriangleAlert}>
          {inert(file.left_out ? `Not applied: ${file.left_out}` : (file.warning ?? ""))}
        </Note>
      )}
      {file.diff && <Diff text={file.diff} />}
    </details>
  );
}

function Apply({ run, staged: current, onClose }: { run: Run; staged: Staged; onClose: () => void }) {
  // What was on screen when this opened is what is applied. If the run writes more, the host refuses.
  const [staged] = useState(current);
  const [form, bind] = useForm({ confirm: "", branch: "" });
  const [overwrite, setOverwrite] = useState(false);
  const apply = () => alter(run, "apply", { ...form, overwrite, digest: staged.digest });
  const disabled = !!staged.confirm && !form.branch && form.confirm !== staged.confirm;
  return (
    <Dialog
      title="Apply these changes to your files?"
      onClose={onClose}
      action={{ label: "Apply", run: apply, disabled }}
    >
      <p>
        {inert(sentence(staged.summary))}. All are applied or none, and you can undo it while the files are as it left
        them.
      </p>
      <Warnings of={staged} />
      {staged.stale && (
        <Checkbox checked={overwrite} onChange={setOverwrite}>
          Replace my own newer edits
        </Checkbox>
      )}
      {staged.confirm && <Field label={`Type ${staged.confirm} to apply`} mono {...bind("confirm")} />}
      <details class="fold">
        <summary>Commit to a git branch instead</summary>
        <Field label="New branch" mono hint="Your checkout stays as it is." {...bind("branch")} />
      </details>
    </Dialog>
  );
}
