import { ChevronRight, CircleAlert, type IconNode, Info } from "lucide";
import { type ComponentChildren, Fragment } from "preact";
import type { Query } from "../api/live";
import { inert, relative, sentence, useNow } from "./format";
import { Glyph, Icon, type Tone } from "./icon";

type Children = ComponentChildren;

export function Page(props: {
  title: string;
  about?: Children;
  actions?: Children;
  look?: string;
  children: Children;
}) {
  return (
    <div class={`page ${props.look ?? ""}`}>
      <header>
        <div>
          <h1>{props.title}</h1>
          {props.about && <div class="muted">{props.about}</div>}
        </div>
        {props.actions && <div class="row wrap">{props.actions}</div>}
      </header>
      {props.children}
    </div>
  );
}

export function Section({ title, actions, children }: { title: string; actions?: Children; children: Children }) {
  return (
    <section class="stack">
      <div class="row">
        <h2 class="grow">{title}</h2>
        {actions}
      </div>
      {children}
    </section>
  );
}

export const Badge = ({ tone = "", title, children }: { tone?: Tone; title?: string; children: Children }) => (
  <span class={`badge ${tone}`} title={title}>
    {children}
  </span>
);

export const Note = ({ tone = "", icon = Info, children }: { tone?: Tone; icon?: IconNode; children: Children }) => (
  <div class={`note ${tone}`}>
    <Icon of={icon} size={15} />
    <div class="grow">{children}</div>
  </div>
);

export const Failure = ({ error }: { error?: Error }) =>
  error ? (
    <div role="alert">
      <Note tone="red" icon={CircleAlert}>
        {inert(sentence(error.message))}
      </Note>
    </div>
  ) : null;

export const Empty = ({ icon, title, children }: { icon: IconNode; title: string; children?: Children }) => (
  <div class="empty">
    <Glyph of={icon} />
    <strong>{title}</strong>
    {children && <p>{children}</p>}
  </div>
);

/** A query's items as rows, or what stands in for them. */
export function List<T>({ of, empty, children }: { of: Query<T[]>; empty: Children; children: (item: T) => Children }) {
  if (!of.data) return <Failure error={of.error} />;
  return of.data.length ? <ul class="card list">{of.data.map(children)}</ul> : empty;
}

interface ItemProps {
  icon: IconNode;
  tone?: Tone;
  title: Children;
  about?: Children;
  href?: string;
  /** Shown when the row is opened. */
  more?: Children;
  children?: Children;
}

export function Item({ icon, tone, title, about, href, more, children }: ItemProps) {
  const content = (
    <>
      <Glyph of={icon} tone={tone} />
      <div class="grow">
        <strong>{title}</strong>
        {about && <div class="muted small">{about}</div>}
      </div>
      {children && <div class="end">{children}</div>}
    </>
  );
  return (
    <li>
      {more ? (
        <details>
          <summary class="item">
            {content}
            <Icon of={ChevronRight} size={14} />
          </summary>
          <div class="opened">{more}</div>
        </details>
      ) : href ? (
        <a class="item" href={href}>
          {content}
        </a>
      ) : (
        <div class="item">{content}</div>
      )}
    </li>
  );
}

/** Names and values. A row without a value is left out. */
export const Facts = ({ rows }: { rows: [string, Children][] }) => (
  <dl class="facts">
    {rows
      .filter(([, value]) => value || value === 0)
      .map(([name, value]) => (
        <Fragment key={name}>
          <dt>{inert(name)}</dt>
          <dd>{typeof value === "string" ? inert(value) : value}</dd>
        </Fragment>
      ))}
  </dl>
);

export const When = ({ time }: { time: string }) => (
  <time class="nowrap" dateTime={time} title={new Date(time).toLocaleString()}>
    {relative(time, useNow(20_000))}
  </time>
);

/** Joins the parts that are set into one line. */
export const line = (...parts: (string | false | 0 | undefined)[]) => inert(parts.filter(Boolean).join(" · "));
