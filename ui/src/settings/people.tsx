import { Mail, Network, Plus, User } from "lucide";
import { useState } from "preact/hooks";
import { change, useQuery } from "../api/live";
import { apply, manage } from "../api/manage";
import { Button, Command, Field, Segments, useForm } from "../parts/controls";
import { Confirmed, Dialog, Opens } from "../parts/dialog";
import { relative, sentence } from "../parts/format";
import { Badge, Item, List, line, Page, Section } from "../parts/layout";
import { useOverview } from "../state";

interface Member {
  name: string;
  role: "admin" | "member";
  invited?: boolean;
  by?: string;
  expires_at?: string;
}

interface Listener {
  address?: string;
  name?: string;
  certificate?: string;
  key?: string;
  url?: string;
}

export function People() {
  const { me } = useOverview();
  const people = useQuery<Member[]>("/api/people");
  const listener = useQuery<Listener>(me.admin ? "/api/listener" : undefined).data;
  const invite = (
    <Opens look="primary" icon={Plus} dialog={(close) => <Invite page={listener?.url} onClose={close} />}>
      Invite
    </Opens>
  );
  return (
    <Page
      title="People"
      about="A member watches and approves their own runs. An admin sees every run, and manages Belay."
      actions={me.admin && invite}
    >
      <List of={people} empty={null}>
        {(p) => (
          <Item
            key={p.name}
            icon={p.invited ? Mail : User}
            title={p.name}
            about={line(
              p.name === me.name && "You",
              p.by && `Invited by ${p.by}`,
              p.invited && p.expires_at && `the code expires ${relative(p.expires_at, Date.now())}`,
            )}
          >
            <Badge tone={p.role === "admin" ? "blue" : ""}>{sentence(p.role)}</Badge>
            {me.admin && p.name !== me.name && <Actions person={p} />}
          </Item>
        )}
      </List>
      {listener && <Remote listener={listener} />}
    </Page>
  );
}

function Actions({ person: { name, role, invited } }: { person: Member }) {
  const other = role === "admin" ? "member" : "admin";
  const power =
    other === "admin"
      ? `${name} will see every run, and can grant this computer's files and apps.`
      : `${name} will see only their own runs.`;
  return (
    <>
      {!invited && (
        <Confirmed
          look="quiet compact"
          verb={`Make ${other}`}
          title={`Make ${name} ${other === "admin" ? "an" : "a"} ${other}?`}
          text={power}
          run={() => manage("people.role", { name, role: other })}
        />
      )}
      <Confirmed
        verb="Remove"
        label={`Remove ${name}`}
        title={`Remove ${name}?`}
        text={invited ? "Their code stops working." : `${name}'s access and runs end at once. Their records are kept.`}
        run={() => manage("people.remove", { name })}
      />
    </>
  );
}

function Invite({ page, onClose }: { page?: string; onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState("member");
  const [code, setCode] = useState("");
  const invite = async () => {
    const [made] = (await apply("people.invite", { name: name.trim(), role })).values as [{ code: string }];
    setCode(made.code);
    return false;
  };
  if (code) {
    return (
      <Dialog title={`Send this link to ${name}`} onClose={onClose}>
        <Command text={`${page ?? `${location.origin}/`}#invite=${code}`} />
        <p class="muted">
          It works once, for a day, and is not shown again.{" "}
          {!page && "It opens only on this computer, until you listen for others."}
        </p>
      </Dialog>
    );
  }
  return (
    <Dialog title="Invite a person" onClose={onClose} action={{ label: "Create invitation", run: invite }}>
      <Field label="Name" required value={name} onInput={setName} />
      <div>
        <Segments
          label="Role"
          value={role}
          choices={[
            ["member", "Member"],
            ["admin", "Admin"],
          ]}
          onChange={setRole}
        />
      </div>
    </Dialog>
  );
}

function Remote({ listener }: { listener: Listener }) {
  const failed = listener.address && !listener.url;
  return (
    <Section title="Other computers">
      <ul class="card list">
        <Item
          icon={Network}
          tone={listener.url ? "green" : failed ? "red" : ""}
          title={
            listener.url ?? (failed ? `Could not listen at ${listener.address}` : "Belay listens only on this computer")
          }
          about="Listening beyond loopback needs a TLS certificate."
        >
          {listener.address && (
            <Button look="quiet compact danger" onClick={() => change("PUT", "/api/listener", {})}>
              Stop listening
            </Button>
          )}
          {!listener.url && (
            <Opens look="compact" dialog={(close) => <Listen listener={listener} onClose={close} />}>
              Set up
            </Opens>
          )}
        </Item>
      </ul>
    </Section>
  );
}

function Listen({ listener, onClose }: { listener: Listener; onClose: () => void }) {
  const [form, bind] = useForm({ address: ":8443", name: "", certificate: "", key: "", ...listener });
  return (
    <Dialog
      title="Listen for other computers"
      onClose={onClose}
      action={{ label: "Listen", run: () => change("PUT", "/api/listener", form) }}
    >
      <Field label="Address" mono required hint="IP:PORT, or :PORT for every interface." {...bind("address")} />
      <Field label="Certificate" mono required placeholder="/etc/belay/fullchain.pem" {...bind("certificate")} />
      <Field label="Private key" mono required placeholder="/etc/belay/key.pem" {...bind("key")} />
      <Field
        label="Host name"
        mono
        hint="What browsers use. The default is the certificate's first name."
        {...bind("name")}
      />
    </Dialog>
  );
}
