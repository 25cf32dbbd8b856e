import { Check, Copy, type IconNode, X } from "lucide";
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Icon } from "./icon";
import { complain } from "./toasts";

interface ButtonProps {
  /** While a returned promise is open the button is busy, and its failure is shown. */
  onClick: () => unknown;
  look?: string;
  icon?: IconNode;
  /** The accessible name, where the text alone does not say enough. */
  label?: string;
  disabled?: boolean;
  children?: ComponentChildren;
}

export function Button({ onClick, look = "", icon, label, disabled, children }: ButtonProps) {
  const [busy, setBusy] = useState(false);
  const press = (e: MouseEvent) => {
    // By its second half, a double click may be on a button that does the opposite.
    if (busy || disabled || e.detail > 1) return;
    const result = onClick();
    if (!(result instanceof Promise)) return;
    setBusy(true);
    result.catch(complain).finally(() => setBusy(false));
  };
  // aria-disabled, unlike disabled, keeps the keyboard's place.
  return (
    <button
      type="button"
      class={`button ${look} ${children ? "" : "square"}`}
      aria-label={label}
      title={children ? undefined : label}
      aria-disabled={busy || disabled}
      onClick={press}
    >
      {icon && <Icon of={icon} size={look.includes("compact") ? 14 : 15} />}
      {children}
    </button>
  );
}

interface FieldProps {
  label: string;
  hint?: ComponentChildren;
  value: string;
  onInput: (value: string) => void;
  placeholder?: string;
  required?: boolean;
  mono?: boolean;
  type?: "password" | "number";
  lines?: number;
  /** The only values allowed, each with its label. */
  choices?: [string, string][];
}

export function Field({ label, hint, onInput, mono, type, lines, choices, placeholder, ...rest }: FieldProps) {
  const id = useId();
  const shared = {
    ...rest,
    id,
    class: mono ? "mono" : undefined,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: (e: Event) => onInput((e.currentTarget as HTMLInputElement).value),
  };
  const typed = { ...shared, placeholder, spellcheck: false, autocomplete: "off" };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {choices ? (
        <select {...shared}>
          {choices.map(([value, text]) => (
            <option key={value} value={value}>
              {text}
            </option>
          ))}
        </select>
      ) : lines ? (
        <textarea {...typed} rows={lines} />
      ) : (
        <input {...typed} type={type as "password"} />
      )}
      {hint && (
        <p id={`${id}-hint`} class="muted small">
          {hint}
        </p>
      )}
    </div>
  );
}

interface ListProps {
  label: string;
  hint?: string;
  placeholder?: string;
  suggestions?: [string, string][];
  values: string[];
  onChange: (values: string[]) => void;
}

/** A list that is typed one value at a time. The last of values is the one being typed, so it is never lost. */
export function ListField({ label, hint, placeholder, suggestions, values, onChange }: ListProps) {
  const id = useId();
  const [entered, draft] = [values.slice(0, -1), values.at(-1) ?? ""];
  const enter = (e: KeyboardEvent) => {
    if (e.key !== "Enter" || e.isComposing) return;
    e.preventDefault();
    if (draft.trim()) onChange([...new Set([...entered, draft.trim()]), ""]);
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        id={id}
        list={`${id}-list`}
        value={draft}
        placeholder={placeholder}
        spellcheck={false}
        autocomplete="off"
        onKeyDown={enter}
        onInput={(e) => onChange([...entered, e.currentTarget.value])}
      />
      <datalist id={`${id}-list`}>
        {suggestions?.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </datalist>
      {entered.length > 0 && (
        <ul class="row wrap">
          {entered.map((value) => (
            <li key={value} class="chip">
              <code class="clip">{value}</code>
              <Button
                look="quiet compact"
                icon={X}
                label={`Remove ${value}`}
                onClick={() => onChange([...entered.filter((v) => v !== value), draft])}
              />
            </li>
          ))}
        </ul>
      )}
      {hint && <p class="muted small">{hint}</p>}
    </div>
  );
}

/** The values of a ListField, without blanks. */
export const listed = (values: string[] = []) => values.map((v) => v.trim()).filter(Boolean);

export function Checkbox(props: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}) {
  return (
    <label class="check">
      <input type="checkbox" checked={props.checked} onChange={(e) => props.onChange(e.currentTarget.checked)} />
      <span>{props.children}</span>
    </label>
  );
}

export function Segments<T extends string>(props: {
  label: string;
  value: T;
  choices: [T, string][];
  onChange: (value: T) => void;
}) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={props.label}>
      {props.choices.map(([value, text]) => (
        <label key={value}>
          <input type="radio" name={name} checked={value === props.value} onChange={() => props.onChange(value)} />
          {text}
        </label>
      ))}
    </div>
  );
}

/** Text to copy, such as a command. */
export function Command({ text }: { text: string }) {
  const [copied, setCopied] = useState("");
  return (
    <div class="command">
      <code>{text}</code>
      <Button
        look="quiet compact"
        icon={copied === text ? Check : Copy}
        label={copied === text ? "Copied" : "Copy"}
        onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text))}
      />
    </div>
  );
}

/** A form's text values, and a function that gives the props tying a Field to one of them. */
export function useForm<T extends object>(initial: T) {
  const [form, setForm] = useState(initial);
  const bind = (key: keyof T) => ({
    value: String(form[key]),
    onInput: (value: string) => setForm((was) => ({ ...was, [key]: value })),
  });
  return [form, bind] as const;
}
