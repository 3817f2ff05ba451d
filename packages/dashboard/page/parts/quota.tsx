import { useMemo, type ReactNode } from 'react';
import { useTable } from '../feed.ts';
import { cohortTreesOf, flavorResourceOf, type QuotaUsage, type TreeNode } from '../cohort-tree.ts';
import { byScarcity, formatAmount, formatCount } from '../format.ts';
import { LinkTo, State } from './layout.tsx';
import { defined } from '../defined.ts';

export function useCohortTrees(): TreeNode[] | undefined {
  const [queues, cohorts] = [useTable('clusterqueues'), useTable('cohorts')];
  return useMemo(() => queues && cohorts && cohortTreesOf(queues.rows.values(), cohorts.rows), [queues, cohorts]);
}

export const inOrder = (usages: ReadonlyMap<string, QuotaUsage>): QuotaUsage[] =>
  [...usages.values()].sort((a, b) => byScarcity(a.resource, b.resource) || a.flavor.localeCompare(b.flavor));

export function Legend(): ReactNode {
  const kinds = { own: 'In use', borrowed: 'Borrowed', over: 'Over quota', lent: 'Lent', free: 'Free' };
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

interface BarProps {
  readonly nominal: number;
  readonly used: number;
  readonly lent?: number;
  readonly borrowed?: number;
  readonly over?: number;
  /** The amount that the full width stands for. */
  readonly scale?: number;
}

/** Hidden from screen readers, since the figures beside it say the same. */
export function Bar({
  nominal,
  used,
  lent = 0,
  borrowed = 0,
  over = 0,
  scale = Math.max(nominal, used),
}: BarProps): ReactNode {
  const own = used - borrowed - over;
  const parts = { own, lent, free: nominal - own - lent, borrowed, over };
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
  const { flavor, resource, nominal, used } = usage;
  const show = (amount: number): string => formatAmount(resource, amount);
  const loan = (['borrowed', 'over', 'lent'] as const)
    .flatMap((kind) => (usage[kind] > 0 ? `${show(usage[kind])} ${kind}` : []))
    .join(', ');
  return (
    <div className="meter">
      <span className="pair" title={`${flavor} ${resource}`}>
        {flavor} <span className="muted">{resource}</span>
      </span>
      <Bar {...usage} scale={scale} />
      <span>
        <b>{show(used)}</b> of {show(nominal)}
        {loan && <span className="muted">, {loan}</span>}
      </span>
    </div>
  );
}

interface TreeProps {
  readonly node: TreeNode;
  /** The root's usages, so that the bars of one flavor and resource share a scale. */
  readonly scales?: ReadonlyMap<string, QuotaUsage>;
  readonly shows: (usage: QuotaUsage) => boolean;
}

export function Tree({ node, scales = node.usages, shows }: TreeProps): ReactNode {
  const { name, queue, children, usages, pending, admitted } = node;
  const scaleOf = (usage: QuotaUsage): number => {
    const root = defined(scales.get(flavorResourceOf(usage)), 'A root lacks a resource of its subtree');
    return Math.max(root.nominal, root.used);
  };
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
