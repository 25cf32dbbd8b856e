// The form for a piece of work, which a new run and a schedule share.
import { FolderOpen } from "lucide";
import { useEffect, useState } from "preact/hooks";
import { call, url } from "../api/client";
import { useQuery } from "../api/live";
import type { Access } from "../api/types";
import { Field, listed, Segments, useForm } from "../parts/controls";
import { Opens } from "../parts/dialog";
import { count, inert } from "../parts/format";
import { Failure, Note } from "../parts/layout";
import { Picker } from "../parts/picker";
import { useOverview } from "../state";
import { AccessFields, editable, tidy } from "./access";

export type Kind = "goal" | "task" | "own";

export const kinds: [Kind, string][] = [
  ["goal", "A goal"],
  ["task", "A task file"],
  ["own", "My own agent"],
];

const blank = {
  goal: "",
  expect: "",
  model: "",
  model_url: "",
  task: "",
  file: "",
  vars: "",
  name: "",
  agent: "",
  project: "",
  profile: "",
  home: "",
  policy: "",
};

const filled = (fields: object) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value));

/** A stored job. What the form has no field for stays as it is. */
export interface Job extends Partial<Omit<typeof blank, "vars" | "expect">> {
  vars?: Record<string, string>;
  expect?: { text?: string };
  access?: Access;
}

/** The form's state, and the job that it describes. */
export function useJob(stored: Job = {}) {
  const [kind, setKind] = useState<Kind>(stored.task ? "task" : "goal");
  const [access, setAccess] = useState<Access>(() => editable(stored.access));
  const [form, bind] = useForm({
    ...blank,
    model: localStorage.getItem("belay.model") ?? "",
    ...stored,
    ...filled({ project: access.project, profile: access.profile, home: access.home, policy: access.policy }),
    expect: stored.expect?.text ?? "",
    vars: Object.entries(stored.vars ?? {})
      .map((pair) => pair.join("="))
      .join("\n"),
  });
  const { goal, expect, model, model_url, task, file, name, agent, project, profile, home, policy } = form;
  const vars = Object.fromEntries(
    listed(form.vars.split("\n")).map((pair) => [pair.split("=")[0]?.trim(), pair.slice(pair.indexOf("=") + 1).trim()]),
  );
  const work = {
    goal: { goal, model, model_url, expect: filled({ ...stored.expect, text: expect }) },
    task: { task, file, vars },
    own: {},
  }[kind];
  const job = filled({
    ...(!!stored.task === (kind === "task") && stored),
    ...work,
    name,
    agent,
    access: tidy({ ...access, project, profile, home, policy }),
  });
  return { kind, setKind, access, setAccess, form, bind, job };
}

type State = ReturnType<typeof useJob>;

export function JobFields({ state, choices }: { state: State; choices: [Kind, string][] }) {
  const { kind, bind } = state;
  const agents = useQuery<{ name: string }[]>("/api/agents", 5000).data ?? [];
  const profiles = useQuery<{ name: string }[]>("/api/profiles", 5000).data ?? [];
  const among = (items: { name: string }[]): [string, string][] => [
    ["", "None"],
    ...items.map((i): [string, string] => [i.name, i.name]),
  ];
  return (
    <>
      <div class="stack loose">
        <div>
          <Segments label="Kind of run" value={kind} choices={choices} onChange={state.setKind} />
        </div>
        {kind === "goal" && (
          <>
            <Field label="Goal" lines={3} required placeholder="What should the agent do?" {...bind("goal")} />
            <div class="pair">
              <Field
                label="Model"
                required
                placeholder="anthropic/NAME, openai/NAME, ollama/NAME"
                hint="Its key is the secret named anthropic or openai."
                {...bind("model")}
              />
              <Field
                label="Done when the screen shows"
                placeholder="Optional"
                hint="Belay reads this back for itself."
                {...bind("expect")}
              />
            </div>
          </>
        )}
        {kind === "task" && <Task state={state} />}
        {kind === "own" && (
          <Note>
            Starts an empty run with this access, and gives you the token that any script or agent passes to{" "}
            <code>belay do</code>.
          </Note>
        )}
      </div>
      <section class="stack divided">
        <div>
          <h2>Access</h2>
          <p class="muted">Anything you leave out asks on first use.</p>
        </div>
        <AccessFields access={state.access} onChange={state.setAccess} />
      </section>
      <details class="fold divided">
        <summary>More options</summary>
        <div class="pair">
          <Field label="Run name" {...bind("name")} />
          <Field label="Project" placeholder="default" {...bind("project")} />
          <Field
            label="Policy"
            choices={[
              ["", "Standard"],
              ["strict", "Strict"],
            ]}
            {...bind("policy")}
          />
          <Field label="Saved agent" choices={among(agents)} {...bind("agent")} />
          <Field label="Browser profile" choices={among(profiles)} {...bind("profile")} />
          <Field label="Saved home" placeholder="A name, to keep caches between runs" {...bind("home")} />
          {kind === "goal" && (
            <Field label="Model address" placeholder="For an OpenAI-compatible server" {...bind("model_url")} />
          )}
        </div>
      </details>
    </>
  );
}

interface Checked {
  name: string;
  grants: string[] | null;
  steps: unknown[] | null;
}

/** A task's text, and what it asks for: starting it is the person's acceptance of that. */
function Task({ state: { form, bind, job } }: { state: State }) {
  const { me } = useOverview();
  const [checked, setChecked] = useState<Checked | Error>();
  const request = form.task.trim() && JSON.stringify(job);
  useEffect(() => {
    if (!request) return setChecked(undefined);
    let wanted = true;
    const show = (result: Checked | Error) => wanted && setChecked(result);
    const timer = setTimeout(() => call<Checked>("POST", "/api/jobs/check", JSON.parse(request)).then(show, show), 250);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [request]);
  const load = async (path: string) => {
    bind("task").onInput((await call<{ text: string }>("GET", url`/api/task-file?path=${path}`)).text);
    bind("file").onInput(path);
  };
  return (
    <div class="stack">
      <Field label="Task" lines={9} mono required placeholder="Paste a task file's YAML" {...bind("task")} />
      {me.admin && (
        <div class="row">
          <Opens look="compact" icon={FolderOpen} dialog={(close) => <Picker tasks onPick={load} onClose={close} />}>
            Choose a file
          </Opens>
          <code class="muted clip">{inert(form.file)}</code>
        </div>
      )}
      <Field label="Variables" lines={1} mono placeholder="name=value, one a line" {...bind("vars")} />
      {checked instanceof Error ? (
        <Failure error={checked} />
      ) : (
        checked && (
          <Note tone={checked.grants?.length ? "amber" : ""}>
            <strong>
              {count(checked.steps?.length ?? 0, "step")}.{" "}
              {checked.grants?.length ? "Starting it lets the run:" : "It asks for no access."}
            </strong>
            <ul class="points">
              {checked.grants?.map((text) => (
                <li key={text}>{inert(text)}</li>
              ))}
            </ul>
          </Note>
        )
      )}
    </div>
  );
}
