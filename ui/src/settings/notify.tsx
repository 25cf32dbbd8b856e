import { MessageSquare, Plus, Smartphone } from "lucide";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { change, useQuery } from "../api/live";
import { Button, Checkbox, Command, Field, Segments, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens } from "../parts/dialog";
import { Badge, Empty, Item, List, line, Page } from "../parts/layout";
import { toast } from "../parts/toasts";

type Kind = "ntfy" | "slack";

interface Channel {
  kind: Kind;
  url: string;
  topic?: string;
  user?: string;
  values?: boolean;
  problem?: string;
}

const names: Record<Kind, string> = { ntfy: "ntfy", slack: "Slack" };

export function Notify() {
  const add = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Add onClose={close} />}>
      Add a way
    </Opens>
  );
  const empty = (
    <Empty icon={Smartphone} title="Your cards wait only here">
      Get them on your phone with ntfy, or in Slack, and answer them from there. No port is opened.
    </Empty>
  );
  return (
    <Page
      title="Phone and chat"
      about="Ordinary writes can be approved there. Money, security and deletions need this window."
      actions={add}
    >
      <List of={useQuery<Channel[]>("/api/notify", 1000)} empty={empty}>
        {(c) => (
          <Item
            key={c.kind}
            icon={c.kind === "ntfy" ? Smartphone : MessageSquare}
            tone={c.problem ? "red" : ""}
            title={names[c.kind]}
            about={line(c.url, c.user, c.values ? "shows what is sent" : "hides what is sent", c.problem)}
            more={<Details channel={c} />}
          >
            <Badge tone={c.problem ? "red" : "green"}>{c.problem ? "Not reachable" : "On"}</Badge>
          </Item>
        )}
      </List>
    </Page>
  );
}

const Subscribe = ({ to }: { to: Channel }) => (
  <>
    <p class="muted">
      In the ntfy app, subscribe to this topic. Keep it to yourself: whoever reads it can answer your cards.
    </p>
    <Command text={`${to.url}/${to.topic}`} />
  </>
);

function Details({ channel: c }: { channel: Channel }) {
  const test = () =>
    change("POST", url`/api/notify/${c.kind}/test`).then(() => toast({ text: "The test message is sent." }));
  return (
    <div class="stack">
      {c.topic && <Subscribe to={c} />}
      <div class="row wrap">
        <Button look="compact" onClick={test}>
          Send a test
        </Button>
        <Confirmed
          verb="Remove"
          label={`Remove ${names[c.kind]}`}
          title={`Remove ${names[c.kind]}?`}
          text="Your cards no longer go there, and its tokens are deleted."
          run={() => change("DELETE", url`/api/notify/${c.kind}`)}
        />
      </div>
    </div>
  );
}

function Add({ onClose }: { onClose: () => void }) {
  const [kind, setKind] = useState<Kind>("ntfy");
  const [form, bind] = useForm({ server: "", access: "", user: "", token: "", app_token: "" });
  const [values, setValues] = useState(false);
  const [added, setAdded] = useState<Channel>();
  const { server, access, ...slack } = form;
  const add = async (closed: AbortSignal) => {
    const spec = kind === "ntfy" ? { url: server, token: access } : slack;
    const channel = await change<Channel>("POST", url`/api/notify/${kind}`, { ...spec, values }, closed);
    setAdded(channel);
    return !channel.topic;
  };
  if (added) {
    return (
      <Dialog key="added" title="A test message is waiting" onClose={onClose}>
        <Subscribe to={added} />
      </Dialog>
    );
  }
  return (
    <Dialog title="Get your cards elsewhere" onClose={onClose} action={{ label: "Add and test", run: add }}>
      <div>
        <Segments label="Service" value={kind} choices={Object.entries(names) as [Kind, string][]} onChange={setKind} />
      </div>
      {kind === "ntfy" ? (
        <>
          <Field label="Server" placeholder="https://ntfy.sh" {...bind("server")} />
          <Field label="Access token" type="password" hint="Only if your server wants one." {...bind("access")} />
        </>
      ) : (
        <>
          <Field
            label="Your member id"
            required
            placeholder="U012AB3CD"
            hint="In your Slack profile, under Copy member ID."
            {...bind("user")}
          />
          <Field
            label="Bot token"
            type="password"
            required
            hint="It starts with xoxb-, and needs chat:write."
            {...bind("token")}
          />
          <Field
            label="App token"
            type="password"
            required
            hint="It starts with xapp-. Turn on Socket Mode and Interactivity."
            {...bind("app_token")}
          />
        </>
      )}
      <Checkbox checked={values} onChange={setValues}>
        Show what a request sends. The service can then read it.
      </Checkbox>
      <p class="muted small">From then on, no agent can reach that service.</p>
    </Dialog>
  );
}
