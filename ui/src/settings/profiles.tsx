import { Upload, UserRoundCheck } from "lucide";
import { useState } from "preact/hooks";
import { url } from "../api/client";
import { change, useQuery } from "../api/live";
import type { Run } from "../api/types";
import { Field, ListField, listed } from "../parts/controls";
import { Confirmed, Dialog, Opens, Replaces } from "../parts/dialog";
import { count, relative } from "../parts/format";
import { Empty, Item, List, line, Page } from "../parts/layout";
import { toast } from "../parts/toasts";

interface Profile {
  name: string;
  domains: string[] | null;
  cookies: number;
  saved_at: string;
}

export function Profiles() {
  const add = (
    <Opens icon={Upload} dialog={(close) => <Save onClose={close} />}>
      Import
    </Opens>
  );
  const empty = (
    <Empty icon={UserRoundCheck} title="No profiles">
      Take over a run, sign in yourself, and keep that login for later runs.
    </Empty>
  );
  return (
    <Page title="Profiles" about="Saved browser logins, encrypted, each for the domains you name." actions={add}>
      <List of={useQuery<Profile[]>("/api/profiles")} empty={empty}>
        {(p) => (
          <Item
            key={p.name}
            icon={UserRoundCheck}
            title={p.name}
            about={line(p.domains?.join(", "), count(p.cookies, "cookie"), `saved ${relative(p.saved_at, Date.now())}`)}
          >
            <Confirmed
              verb="Delete"
              label={`Delete ${p.name}`}
              title={`Delete ${p.name}?`}
              text="The login is erased, and the browsers that use it close."
              run={() => change("DELETE", url`/api/profiles/${p.name}`)}
            />
          </Item>
        )}
      </List>
    </Page>
  );
}

export const KeepProfile = ({ run, address }: { run: Run; address: string }) => (
  <div class="row">
    <span class="grow">Did you sign in?</span>
    <Opens
      look="compact"
      icon={UserRoundCheck}
      dialog={(close) => <Save run={run} address={address} onClose={close} />}
    >
      Keep this login
    </Opens>
  </div>
);

async function base64(file: Blob): Promise<string> {
  return btoa(Array.from(new Uint8Array(await file.arrayBuffer()), (byte) => String.fromCharCode(byte)).join(""));
}

/** Keeps the login of a live run or, with no run, imports one from a file. */
function Save({ run, address = "", onClose }: { run?: Run; address?: string; onClose: () => void }) {
  const [name, setName] = useState(run?.access.profile ?? "");
  const [domains, setDomains] = useState([URL.parse(address)?.hostname ?? ""]);
  const [file, setFile] = useState<File>();
  const taken = useQuery<Profile[]>("/api/profiles", 5000).data?.find((p) => p.name === name.trim())?.name;
  const save = async () => {
    const source = file ? { file_name: file.name, file: await base64(file) } : { run: run?.id };
    const saved = await change<Profile>("PUT", url`/api/profiles/${name.trim()}`, {
      domains: listed(domains),
      ...source,
    });
    toast({ text: `Saved the profile ${saved.name}, with ${count(saved.cookies, "cookie")}.` });
  };
  return (
    <Dialog
      title={run ? "Keep this login as a profile" : "Import a login"}
      onClose={onClose}
      action={{ label: taken ? "Replace" : "Save", run: save }}
    >
      <Field label="Name" required value={name} onInput={setName} />
      <Replaces name={taken} />
      <ListField
        label="Domains"
        placeholder="example.com"
        hint="Only their cookies and storage are kept."
        values={domains}
        onChange={setDomains}
      />
      {!run && (
        <label class="field">
          <strong>A cookies.txt, or a Playwright storage state</strong>
          <input type="file" required onChange={(e) => setFile(e.currentTarget.files?.[0])} />
        </label>
      )}
    </Dialog>
  );
}
