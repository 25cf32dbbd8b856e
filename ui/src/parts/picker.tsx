import { ArrowUp, FileText, Folder, House } from "lucide";
import { useEffect, useRef, useState } from "preact/hooks";
import { call, url } from "../api/client";
import { Button, Segments } from "./controls";
import { Dialog } from "./dialog";
import { inert } from "./format";
import { Icon } from "./icon";
import { Failure } from "./layout";

interface Listing {
  path: string;
  parent?: string;
  folders: string[];
  tasks: string[];
  cut?: boolean;
}

export type Mode = "read" | "write";
export const modes: [Mode, string][] = [
  ["read", "Read"],
  ["write", "Read and write"],
];

const list = (path: string) => call<Listing>("GET", url`/api/folders?path=${path}`);

/** Browses the host's folders, for a folder to grant or, with tasks, a task file. */
export function Picker(props: { tasks?: boolean; onPick: (path: string, mode: Mode) => unknown; onClose: () => void }) {
  const [listing, setListing] = useState<Listing>();
  const [typed, setTyped] = useState<string>();
  const [mode, setMode] = useState<Mode>("read");
  const [error, setError] = useState<Error>();
  const box = useRef<HTMLUListElement>(null);
  const visit = async (path: string) => {
    try {
      const browsing = box.current?.contains(document.activeElement);
      setListing(await list(path));
      setTyped(undefined);
      setError(undefined);
      if (browsing) box.current?.focus();
    } catch (failure) {
      setError(failure as Error);
    }
  };
  useEffect(() => {
    list("").then(setListing, setError);
  }, []);
  const path = typed ?? listing?.path ?? "";
  const within = (name: string) =>
    `${listing?.path.replace(/[/\\]$/, "")}${listing?.path.startsWith("/") ? "/" : "\\"}${name}`;
  const pickTask = (file: string) => Promise.resolve(props.onPick(file, mode)).then(props.onClose, setError);
  const enter = (e: KeyboardEvent) => {
    if (e.key !== "Enter") return;
    e.preventDefault();
    if (props.tasks && /\.ya?ml$/i.test(path)) pickTask(path);
    else visit(path);
  };
  const files = props.tasks ? (listing?.tasks ?? []) : [];
  const choose = {
    label: "Choose this folder",
    run: async () => void (await props.onPick((await list(path)).path, mode)),
  };
  if (!listing && !error) return null; // the first path must not land on what is being typed
  return (
    <Dialog
      title={props.tasks ? "Choose a task file" : "Choose a folder"}
      onClose={props.onClose}
      action={props.tasks ? undefined : choose}
    >
      <div class="row">
        <Button
          icon={ArrowUp}
          label="Up one folder"
          disabled={!listing?.parent}
          onClick={() => visit(listing?.parent ?? "")}
        />
        <Button icon={House} label="Home folder" onClick={() => visit("~")} />
        <input
          class="mono"
          aria-label="Path"
          value={path}
          spellcheck={false}
          onInput={(e) => setTyped(e.currentTarget.value)}
          onKeyDown={enter}
        />
      </div>
      <ul class="card folders" ref={box} tabIndex={-1}>
        {listing?.folders.map((name) => (
          <li key={name}>
            <button type="button" onClick={() => visit(within(name))}>
              <Icon of={Folder} />
              <span class="clip">{inert(name)}</span>
            </button>
          </li>
        ))}
        {files.map((name) => (
          <li key={name}>
            <button type="button" onClick={() => pickTask(within(name))}>
              <Icon of={FileText} />
              <strong class="clip">{inert(name)}</strong>
            </button>
          </li>
        ))}
        {listing && listing.folders.length + files.length === 0 && (
          <li class="item muted">{props.tasks ? "No task files or folders in here." : "No folders in here."}</li>
        )}
        {listing?.cut && <li class="item muted">There are more. Type the path above.</li>}
      </ul>
      <Failure error={error} />
      {!props.tasks && (
        <div class="row wrap">
          <Segments label="Access" value={mode} choices={modes} onChange={setMode} />
          <span class="muted small">
            {mode === "write" ? "Changes, which are staged until you apply them." : "Reading only."}
          </span>
        </div>
      )}
    </Dialog>
  );
}
