import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Read } from "../api/queries";

export type Tone = "good" | "warn" | "bad" | "info" | "hold" | "plain";

interface Section {
  title: string;
  lead?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page(
  props: Section & { parent?: [label: string, href: string]; badge?: ReactNode },
): ReactNode {
  const { title, lead, actions, parent, badge, children } = props;
  return (
    <>
      <title>{`${title} · FastHook`}</title>
      <div className="page-head">
        <div>
          {parent && (
            <Link className="crumb" href={parent[1]}>
              ← {parent[0]}
            </Link>
          )}
          <div className="row">
            <h1>{title}</h1>
            {badge}
          </div>
          {lead && <div className="muted">{lead}</div>}
        </div>
        <div className="row">{actions}</div>
      </div>
      {children}
    </>
  );
}

/** `flush` lets a table reach the card's edges. */
export function Card({
  title,
  lead,
  actions,
  flush,
  children,
}: Section & { flush?: boolean }): ReactNode {
  return (
    <section className="card">
      <div className="card-head">
        <div>
          <h2>{title}</h2>
          {lead && <div className="muted">{lead}</div>}
        </div>
        {actions && <div className="row">{actions}</div>}
      </div>
      {children && <div className={flush ? "card-flush" : "card-body stack"}>{children}</div>}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <div className="muted">{children}</div>}
    </div>
  );
}

export function Notice({
  tone = "info",
  children,
}: {
  tone?: Tone;
  children: ReactNode;
}): ReactNode {
  return <div className={`notice ${tone}`}>{children}</div>;
}

export function Problem({ error }: { error: Error | string | null }): ReactNode {
  return (
    error && (
      <div className="notice bad" role="alert">
        {typeof error === "string" ? error : error.message}
      </div>
    )
  );
}

export function Loading(): ReactNode {
  return <div className="loading" role="status" aria-label="Loading" />;
}

/** The one way to show a read: its answer, or why there is none, or that it is on its way. */
export function Loaded<Data>(props: {
  query: Read<Data>;
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { data, error } = props.query;
  if (data !== undefined) return props.children(data);
  return error ? <Problem error={error} /> : <Loading />;
}

/** Rows whose value is null are left out. */
export function Facts({ rows }: { rows: [name: string, value: ReactNode][] }): ReactNode {
  return (
    <dl className="facts">
      {rows.map(
        ([name, value]) =>
          value !== null && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
