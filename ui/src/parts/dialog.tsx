import { X } from "lucide";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button } from "./controls";
import { inert } from "./format";
import { Failure, Note } from "./layout";

/** Runs a form's action once at a time, and keeps its failure for the form to show. */
export function useSubmit(action: () => unknown) {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const submit = async (e: Event) => {
    e.preventDefault();
    e.stopPropagation();
    if (state.busy) return;
    setState({ busy: true });
    try {
      await action();
      setState({});
    } catch (error) {
      setState({ error: error as Error });
    }
  };
  return { ...state, submit };
}

interface Props {
  title: string;
  onClose: () => void;
  /** The confirming button. The dialog closes when run succeeds, unless that gives false. Closing it first aborts the signal. */
  action?: { label: string; run: (closed: AbortSignal) => unknown; danger?: boolean; disabled?: boolean };
  wide?: boolean;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, action, wide, children }: Props) {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  const shown = useRef(true);
  const [closed] = useState(() => new AbortController());
  useLayoutEffect(() => {
    const [dialog, opener] = [ref.current, document.activeElement];
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => {
      shown.current = false; // its close event must not close the dialog that takes its place
      closed.abort();
      dialog?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, [ref, closed]);
  const { busy, error, submit } = useSubmit(async () => {
    if (action && !action.disabled && (await action.run(closed.signal)) !== false) onClose();
  });
  return (
    <dialog ref={ref} class={wide ? "wide" : ""} aria-labelledby={id} onClose={() => shown.current && onClose()}>
      <form onSubmit={submit}>
        <div class="row">
          <h2 id={id} class="grow">
            {title}
          </h2>
          <Button look="quiet compact" icon={X} label="Close" onClick={onClose} />
        </div>
        {children}
        {action && (
          <footer>
            <Failure error={error} />
            <Button onClick={onClose}>Cancel</Button>
            <button
              type="submit"
              class={`button ${action.danger ? "danger" : "primary"}`}
              aria-disabled={busy || action.disabled}
            >
              {action.label}
            </button>
          </footer>
        )}
      </form>
    </dialog>
  );
}

/** A button that opens a dialog. */
export function Opens(
  props: Omit<Parameters<typeof Button>[0], "onClick"> & { dialog: (close: () => void) => ComponentChildren },
) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button {...props} onClick={() => setOpen(true)} />
      {open && props.dialog(() => setOpen(false))}
    </>
  );
}

/** A button for something that cannot be taken back, which asks first. */
export function Confirmed(props: {
  verb: string;
  title: string;
  text: string;
  run: () => unknown;
  look?: string;
  label?: string;
}) {
  return (
    <Opens
      look={props.look ?? "quiet compact danger"}
      label={props.label}
      dialog={(close) => (
        <Dialog title={props.title} onClose={close} action={{ label: props.verb, run: props.run, danger: true }}>
          <p>{props.text}</p>
        </Dialog>
      )}
    >
      {props.verb}
    </Opens>
  );
}

/** Says that a name is taken, in a form whose button then reads Replace. */
export const Replaces = ({ name }: { name: string | false | undefined }) =>
  name ? <Note tone="amber">There is one called {inert(name)} already. This would replace it.</Note> : null;
