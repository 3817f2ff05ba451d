import { useMemo, type ReactNode } from 'react';
import { useTable } from '../feed.ts';
import { borrowedBy, cohortTreesOf, flavorResourceOf, type QuotaUsage, type TreeNode } from '../cohort-tree.ts';
import { byScarcity, formatAmount, formatCount } from '../format.ts';
import { LinkTo, State } from './layout.tsx';

export function useCohortTrees(): TreeNode[] | undefined {
  const [queues, cohorts] = [useTable('clusterqueues'), useTable('cohorts')];
  return useMemo(() => queues && cohorts && cohortTreesOf(queues.rows.values(), cohorts.rows), [queues, cohorts]);
}

export const inOrder = (usages: ReadonlyMap<string, QuotaUsage>): QuotaUsage[] =>
  [...usages.values()].sort((a, b) => byScarcity(a.resource, b.resource) || a.flavor.localeCompare(b.flavor));

export function Legend(): ReactNode {
  const kinds = { own: 'In use', borrowed: 'Borrowed', lent: 'Lent', free: 'Free' };
  return (
    <ul className="legend" aria-label="Legend">
      {Object.entries(kinds).map(([kind, name]) => (
        <li key={kind}>
          <span className={`swatch ${kind}`} /> {name}
        </li>
      ))}
    </ul>
  );
}

/** The full width stands for `scale`. The figures beside it say all that it does. */
export function Bar({
  usage,
  scale = Math.max(usage.nominal, usage.used),
}: {
  usage: QuotaUsage;
  scale?: number;
}): ReactNode {
  const { nominal, used, lent } = usage;
  const parts = { own: Math.min(used, nominal), lent, free: nominal - used - lent, borrowed: borrowedBy(usage) };
  return (
    <span className="bar" aria-hidden="true">
      {Object.entries(parts).map(
        ([kind, amount]) =>
          amount > 0 && <span key={kind} className={kind} style={{ width: `${(100 * amount) / scale}%` }} />,
      )}
    </span>
  );
}

export function Meter({ usage, scale }: { usage: QuotaUsage; scale?: number }): ReactNode {
  const { flavor, resource, nominal, used, lent } = usage;
  const show = (amount: number): string => formatAmount(resource, amount);
  // A loan is shared out among its lenders, and a fraction of a GPU would only puzzle.
  const share = Number.isInteger(lent) || lent < 1 ? show(lent) : `about ${show(Math.round(lent))}`;
  const loan = used > nominal ? `${show(used - nominal)} borrowed` : lent > 0 && `${share} lent`;
  return (
    <div className="meter">
      <span className="pair" title={`${flavor} ${resource}`}>
        {flavor} <span className="muted">{resource}</span>
      </span>
      <Bar usage={usage} scale={scale} />
      <span>
        <b>{show(used)}</b> of {show(nominal)}
        {loan && <span className="muted">, {loan}</span>}
      </span>
    </div>
  );
}

interface TreeProps {
  readonly node: TreeNode;
  /** The root's balances, so that all bars of a pair in one tree have one scale. */
  readonly scales?: ReadonlyMap<string, QuotaUsage>;
  readonly shows: (usage: QuotaUsage) => boolean;
}

export function Tree({ node, scales = node.usages, shows }: TreeProps): ReactNode {
  const { name, queue, children, usages, pending, admitted } = node;
  const scaleOf = (usage: QuotaUsage): number =>
    Math.max(scales.get(flavorResourceOf(usage))!.nominal, scales.get(flavorResourceOf(usage))!.used);
  return (
    <li>
      <div className={queue ? 'branch' : 'branch cohort'}>
        <div>
          {!queue && <span className="kind">Cohort </span>}
          <LinkTo table={queue ? 'clusterqueues' : 'cohorts'} id={name} />{' '}
          {queue?.problem && <State state="Inactive" />}
          <div className="muted">
            {formatCount(admitted)} running,{' '}
            {pending > 0 ? <b className="pending">{formatCount(pending)} waiting</b> : 'none waiting'}
          </div>
        </div>
        <div>
          {inOrder(usages)
            .filter(shows)
            .map((usage) => (
              <Meter key={flavorResourceOf(usage)} usage={usage} scale={scaleOf(usage)} />
            ))}
        </div>
      </div>
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Tree key={`${!child.queue} ${child.name}`} node={child} scales={scales} shows={shows} />
          ))}
        </ul>
      )}
    </li>
  );
}
