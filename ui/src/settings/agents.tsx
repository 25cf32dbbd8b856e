import { Bot, Plus } from "lucide";
import { useState } from "preact/hooks";
import { useQuery } from "../api/live";
import { manage } from "../api/manage";
import { Field, ListField, listed, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens, Replaces } from "../parts/dialog";
import { count } from "../parts/format";
import { Empty, Item, List, line, Page } from "../parts/layout";
import { useOverview } from "../state";

export interface Agent {
  name: string;
  description: string;
  instructions: string;
  projects: string[] | null;
  allow: string[] | null;
}

export function Agents() {
  const { me } = useOverview();
  const add = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Edit onClose={close} />}>
      Save an agent
    </Opens>
  );
  const empty = (
    <Empty icon={Bot} title="No saved agents">
      Save one to reuse its instructions and limits in runs and schedules.
    </Empty>
  );
  return (
    <Page
      title="Agents"
      about="Saved instructions, with where they may work. Nothing an agent reads can widen these."
      actions={me.admin && add}
    >
      <List of={useQuery<Agent[]>("/api/agents")} empty={empty}>
        {(a) => (
          <Item
            key={a.name}
            icon={Bot}
            title={a.name}
            about={line(
              a.description,
              a.projects?.length ? `works in ${a.projects.join(", ")}` : "no project yet",
              a.allow?.length && count(a.allow.length, "pre-authorised action"),
            )}
          >
            {me.admin && (
              <Opens
                look="quiet compact"
                label={`Edit ${a.name}`}
                dialog={(close) => <Edit agent={a} onClose={close} />}
              >
                Edit
              </Opens>
            )}
            {me.admin && (
              <Confirmed
                verb="Delete"
                label={`Delete ${a.name}`}
                title={`Delete ${a.name}?`}
                text="Its grants go with it, and its schedules stop running."
                run={() => manage("agent.delete", { name: a.name })}
              />
            )}
          </Item>
        )}
      </List>
    </Page>
  );
}

function Edit({ agent, onClose }: { agent?: Agent; onClose: () => void }) {
  const [form, bind] = useForm({ name: "", description: "", instructions: "", ...agent });
  const [projects, setProjects] = useState([...(agent?.projects ?? ["default"]), ""]);
  const [allow, setAllow] = useState([...(agent?.allow ?? []), ""]);
  const taken = useQuery<Agent[]>("/api/agents", 5000).data?.find((a) => !agent && a.name === form.name)?.name;
  const save = () => manage("agent.save", { ...form, projects: listed(projects), allow: listed(allow) });
  return (
    <Dialog
      title={agent ? `Edit ${agent.name}` : "Save an agent"}
      onClose={onClose}
      action={{ label: taken ? "Replace" : "Save", run: save }}
    >
      {!agent && <Field label="Name" required {...bind("name")} />}
      <Replaces name={taken} />
      <Field label="Description" {...bind("description")} />
      <Field label="Instructions" lines={4} {...bind("instructions")} />
      <ListField label="Projects it may work in" values={projects} onChange={setProjects} />
      <ListField
        label="Changes it may make without asking"
        placeholder="issue.create acme/site"
        values={allow}
        onChange={setAllow}
      />
    </Dialog>
  );
}
