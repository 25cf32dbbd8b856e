import { Folder, FolderPlus, X } from "lucide";
import { useQuery } from "../api/live";
import type { Access } from "../api/types";
import { Button, Checkbox, ListField, listed, Segments } from "../parts/controls";
import { Opens } from "../parts/dialog";
import { inert } from "../parts/format";
import { Icon } from "../parts/icon";
import { type Mode, modes, Picker } from "../parts/picker";
import { useOverview } from "../state";

/** The access that the fields describe, without blanks. */
export function tidy(access: Access): Access {
  const entries = Object.entries(access).map(([key, value]) => [key, Array.isArray(value) ? listed(value) : value]);
  return Object.fromEntries(entries.filter(([, value]) => (Array.isArray(value) ? value.length : value)));
}

interface Props {
  access: Access;
  onChange: (access: Access) => void;
}

/** The grant flags, as a form. */
export function AccessFields({ access, onChange }: Props) {
  const { me } = useOverview();
  const apps = useQuery<{ name: string; title?: string }[]>(me.admin ? "/api/apps" : undefined, 60_000).data;
  const list = (key: "sites" | "allow" | "apps") => ({
    values: access[key] ?? [],
    onChange: (values: string[]) => onChange({ ...access, [key]: values }),
  });
  return (
    <div class="stack loose">
      <div class="pair">
        <ListField label="Sites" placeholder="example.com, then Enter" {...list("sites")} />
        {me.admin && (
          <ListField
            label="Apps"
            placeholder="An installed app"
            suggestions={apps?.map((a) => [a.name, a.title ?? ""])}
            {...list("apps")}
          />
        )}
      </div>
      {me.admin && <Folders access={access} onChange={onChange} />}
      <Stored kind="secrets" title="Secrets" access={access} onChange={onChange} />
      {me.admin && <Stored kind="plugins" title="Plugins" access={access} onChange={onChange} />}
      <ListField
        label="Changes it may make without asking"
        placeholder="POST wiki.example/doku.php"
        {...list("allow")}
      />
      <div>
        {me.admin && (
          <Checkbox checked={!!access.shell} onChange={(shell) => onChange({ ...access, shell })}>
            A sandboxed shell
          </Checkbox>
        )}
        {me.admin && access.shell && (
          <Checkbox checked={!!access.toolchains} onChange={(toolchains) => onChange({ ...access, toolchains })}>
            Your toolchains, such as nvm's and pyenv's, read-only
          </Checkbox>
        )}
        <Checkbox
          checked={access.destructive === "ask"}
          onChange={(ask) => onChange({ ...access, destructive: ask ? "ask" : "" })}
        >
          Ask about destructive actions, instead of denying them
        </Checkbox>
      </div>
    </div>
  );
}

export function Folders({ access, onChange }: Props) {
  const set = (path: string, mode?: Mode) => {
    const under = (key: Mode) => [...(access[key] ?? []).filter((p) => p !== path), ...(mode === key ? [path] : [])];
    onChange({ ...access, read: under("read"), write: under("write") });
  };
  const folders = [...(access.read ?? []), ...(access.write ?? [])].sort();
  return (
    <fieldset>
      <legend>Folders</legend>
      <div class="stack tight">
        {folders.map((path) => (
          <div key={path} class="row wrap">
            <Icon of={Folder} />
            <code class="grow">{inert(path)}</code>
            <Segments
              label={`Access to ${path}`}
              value={access.write?.includes(path) ? "write" : "read"}
              choices={modes}
              onChange={(mode) => set(path, mode)}
            />
            <Button look="quiet compact" icon={X} label={`Remove ${path}`} onClick={() => set(path)} />
          </div>
        ))}
        <div>
          <Opens icon={FolderPlus} dialog={(close) => <Picker onPick={set} onClose={close} />}>
            Add a folder
          </Opens>
        </div>
      </div>
    </fieldset>
  );
}

/** A choice among stored things, shown only when there are some. */
export function Stored({ kind, title, access, onChange }: Props & { kind: "secrets" | "plugins"; title: string }) {
  const stored = useQuery<{ name: string; for_host?: boolean }[]>(`/api/${kind}`, 5000).data ?? [];
  const names = [...new Set(stored.filter((s) => !s.for_host).map((s) => s.name))];
  const chosen = access[kind] ?? [];
  if (names.length === 0) return null;
  return (
    <fieldset>
      <legend>{title}</legend>
      <div class="row wrap spaced">
        {names.map((name) => (
          <Checkbox
            key={name}
            checked={chosen.includes(name)}
            onChange={(on) =>
              onChange({ ...access, [kind]: on ? [...chosen, name] : chosen.filter((n) => n !== name) })
            }
          >
            {name}
          </Checkbox>
        ))}
      </div>
    </fieldset>
  );
}

/** Stored access as the form holds it: each typed list ends with the value that is being typed. */
export const editable = (access: Access = {}): Access => ({
  ...access,
  sites: [...(access.sites ?? []), ""],
  allow: [...(access.allow ?? []), ""],
  apps: [...(access.apps ?? []), ""],
});
