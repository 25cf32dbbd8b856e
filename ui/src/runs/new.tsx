import { useState } from "preact/hooks";
import { url } from "../api/client";
import { change } from "../api/live";
import { Checkbox, Command } from "../parts/controls";
import { Dialog, useSubmit } from "../parts/dialog";
import { Failure, Page } from "../parts/layout";
import { go } from "../parts/route";
import { complain } from "../parts/toasts";
import { JobFields, kinds, useJob } from "./job";

interface Started {
  id: string;
  token?: string;
}

export function NewRun() {
  const state = useJob();
  const [dry, setDry] = useState(false);
  const [record, setRecord] = useState(false);
  const [started, setStarted] = useState<Started>();
  const { submit, busy, error } = useSubmit(async () => {
    const job = { ...state.job, dry_run: dry };
    const run = await (state.kind === "own"
      ? change<Started>("POST", "/api/runs", { ...job, door: "do" })
      : change<Started>("POST", "/api/jobs", { ...job, record }));
    localStorage.setItem("belay.model", state.form.model);
    if (record && run.token) await change("PUT", url`/api/runs/${run.id}/recording`, { on: true }).catch(complain);
    if (run.token) setStarted(run);
    else go(`/runs/${run.id}`);
  });
  return (
    <Page title="New run" about="It gets a fresh sandbox, and only what you give it here." look="slim">
      <form class="stack loose" onSubmit={submit}>
        <JobFields state={state} choices={kinds} />
        <Failure error={error} />
        <div class="row wrap spaced launch">
          <Checkbox checked={record} onChange={setRecord}>
            Record the screen
          </Checkbox>
          <Checkbox checked={dry} onChange={setDry}>
            Dry run
          </Checkbox>
          <span class="grow" />
          <button type="submit" class="button primary" aria-disabled={busy}>
            Start run
          </button>
        </div>
      </form>
      {started && (
        <Dialog
          title="The run is waiting for your agent"
          onClose={() => go(`/runs/${started.id}`)}
          action={{ label: "Watch it", run: () => {} }}
        >
          <p class="muted">Its token lets an agent act in this run, and approve nothing. It is not shown again.</p>
          <Command text={`export BELAY_TOKEN=${started.token}`} />
          <Command text="belay do --help" />
        </Dialog>
      )}
    </Page>
  );
}
