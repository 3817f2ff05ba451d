import { useEffect, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Detail, TableName, WorkloadState } from '../../src/protocol.ts';
import type { Table } from '../feed.ts';
import { useAnswer } from '../hooks.ts';

const PATHS: Partial<Record<TableName, string>> = {
  workloads: 'workload',
  localqueues: 'local-queue',
  clusterqueues: 'cluster-queue',
  cohorts: 'cohort',
  resourceflavors: 'resource-flavor',
};

export function LinkTo({ table, id, text = id }: { table: TableName; id?: string; text?: string }): ReactNode {
  const path = id?.split('/').map(encodeURIComponent).join('/');
  return id && <Link href={`/${PATHS[table]}/${path}`}>{text}</Link>;
}

export function Page({ title, kind, children }: { title: string; kind?: string; children: ReactNode }): ReactNode {
  useEffect(() => void (document.title = `${title} · Sluice`), [title]);
  return (
    <>
      <h1>
        {kind && <span className="kind">{kind} </span>}
        {title}
      </h1>
      {children}
    </>
  );
}

export function Card({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <section className="card">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export const Note = ({ children }: { children: ReactNode }): ReactNode => <p className="notice">{children}</p>;

export const Loading = (): ReactNode => (
  <p role="status" className="notice">
    Loading…
  </p>
);

export const Banner = ({ text }: { text: string }): ReactNode => (
  <p role="alert" className="banner">
    ⚠ {text}
  </p>
);

type FromTable = { readonly table?: Table<unknown> };

/** Says why there is nothing to show: the table is loading, may not be read, or lacks the row. */
export function Unavailable({ table, of, otherwise }: FromTable & { of: string; otherwise?: string }): ReactNode {
  if (!table) return <Loading />;
  if (table.access === 'none') return <Note>You may not list {of}.</Note>;
  return <Note>{otherwise ?? 'It does not exist, or you may not see it.'}</Note>;
}

/** The page of an object that cannot be shown. */
export const UnavailablePage = ({ kind, id, table }: FromTable & { kind: string; id: string }): ReactNode => (
  <Page kind={kind} title={id}>
    <Unavailable table={table} of={`${kind}s`} />
  </Page>
);

/** Empty facts are left out. */
export function Facts({ facts }: { facts: Readonly<Record<string, ReactNode>> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(facts).map(([name, value]) =>
        value || value === 0 ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

const SIGNS = {
  Waiting: '◷',
  Reserved: '◐',
  Running: '▶',
  Evicted: '■',
  Stopping: '■',
  LeftOver: '⚠',
  Inactive: '∥',
  Succeeded: '✓',
  Failed: '✕',
  Active: '✓',
  Deleting: '⚠',
};

export function State({ state }: { state: WorkloadState | 'Active' | 'Deleting' }): ReactNode {
  return (
    <span className={`state ${state.toLowerCase()}`}>
      <span aria-hidden="true">{SIGNS[state]}</span> {state}
    </span>
  );
}

interface ChoiceProps {
  readonly label: string;
  readonly value: string;
  readonly options: readonly string[];
  /** The label of the empty choice, if there is one. */
  readonly all?: string;
  readonly onChange: (value: string) => void;
}

export function Choice({ label, value, options, all, onChange }: ChoiceProps): ReactNode {
  return (
    <label>
      {label}{' '}
      <select value={value} onChange={({ target }) => onChange(target.value)}>
        {all && <option value="">{all}</option>}
        {[...new Set([...options, value])].filter(Boolean).map((option) => (
          <option key={option}>{option}</option>
        ))}
      </select>
    </label>
  );
}

export function Search({
  value,
  hint,
  onChange,
}: Pick<ChoiceProps, 'value' | 'onChange'> & { hint?: string }): ReactNode {
  return (
    <label>
      Search <input type="search" value={value} placeholder={hint} onChange={({ target }) => onChange(target.value)} />
    </label>
  );
}

export function Yaml({ yaml }: { yaml: string | undefined }): ReactNode {
  return (
    <details className="card">
      <summary>YAML</summary>
      {yaml === undefined ? <Loading /> : <pre tabIndex={0}>{yaml}</pre>}
    </details>
  );
}

export function YamlOf({ table, id }: { table: TableName; id: string }): ReactNode {
  return <Yaml yaml={useAnswer<Detail>(`object/${table}/${id}`).value?.yaml} />;
}
