import { useMemo, type CSSProperties, type ReactNode } from 'react';
import { useTable } from '../feed.ts';
import { cohortTreesOf, flatten, flavorResourceOf, type QuotaUsage, type TreeNode } from '../cohort-tree.ts';
import { byScarcity, formatAmount, formatCount } from '../format.ts';
import { useClusterQueues } from '../queues.ts';
import { LinkTo, State } from './layout.tsx';

export function useCohortTrees(): TreeNode[] | undefined {
  const [queues, cohorts] = [useClusterQueues(), useTable('cohorts')];
  return useMemo(() => queues && cohorts && cohortTreesOf(queues.rows.values(), cohorts.rows), [queues, cohorts]);
}

export const inOrder = (usages: ReadonlyMap<string, QuotaUsage>): QuotaUsage[] =>
  [...usages.values()].sort((a, b) => byScarcity(a.resource, b.resource) || a.flavor.localeCompare(b.flavor));

const QUOTA_KINDS = {
  own: 'In use',
  borrowed: 'Borrowed',
  over: 'Over quota',
  lent: 'Lent',
  kept: 'Kept back',
  free: 'Free',
};

export function Legend({ kinds = QUOTA_KINDS }: { kinds?: Readonly<Record<string, string>> }): ReactNode {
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
  readonly kept?: number;
  /** The amount that the full width stands for. */
  readonly scale?: number;
}

/** What is borrowed or over is drawn beyond the quota, even where some of that is idle. */
const widthOf = ({ nominal, used, borrowed = 0, over = 0 }: BarProps): number =>
  Math.max(used, nominal + borrowed + over);

/** Hidden from screen readers, since the figures beside it say the same. */
export function Bar({
  nominal,
  used,
  lent = 0,
  borrowed = 0,
  over = 0,
  kept = 0,
  scale = widthOf({ nominal, used, borrowed, over }),
}: BarProps): ReactNode {
  const own = used - borrowed - over;
  const parts = { own, lent, kept, free: nominal - own - lent - kept, borrowed, over };
  return (
    <span className="bar" aria-hidden="true">
      {Object.entries(parts).map(
        ([kind, amount]) =>
          amount > 1e-6 && <span key={kind} className={kind} style={{ width: `${(100 * amount) / scale}%` }} />,
      )}
    </span>
  );
}

export function Meter({ usage, scale }: { usage: QuotaUsage; scale?: number }): ReactNode {
  const { flavor, resource, nominal, used } = usage;
  const show = (amount: number): string => formatAmount(resource, amount);
  const { borrowed, over, lent, kept, borrowingLimit, lendingLimit } = usage;
  const isDeleting = useTable('resourceflavors')?.rows.get(flavor)?.isDeleting;
  const loans = Object.entries({ borrowed, over, lent, 'kept back': kept }).flatMap(([kind, amount]) =>
    amount > 0 ? `${show(amount)} ${kind}` : [],
  );
  const limits = Object.entries({ borrow: borrowingLimit, lend: lendingLimit }).flatMap(([verb, limit]) =>
    limit === undefined ? [] : `may ${verb} ${limit > 0 ? show(limit) : 'none'}`,
  );
  const loan = [...loans, ...limits].join(', ');
  return (
    <div className="meter">
      <span className="pair">
        {flavor} <span className="muted">{resource}</span> {isDeleting && <State state="Deleting" />}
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
  /** The widest bar of each flavor and resource in the whole tree, so that they share a scale. */
  readonly scales?: ReadonlyMap<string, number>;
  readonly depth?: number;
  readonly shows: (usage: QuotaUsage) => boolean;
}

function scalesOf(root: TreeNode): Map<string, number> {
  const scales = new Map<string, number>();
  for (const [id, usage] of flatten([root]).flatMap(({ usages }) => [...usages]))
    scales.set(id, Math.max(scales.get(id) ?? 0, widthOf(usage)));
  return scales;
}

export function Tree({ node, scales = scalesOf(node), depth = 0, shows }: TreeProps): ReactNode {
  const { name, queue, children, usages, pending, admitted } = node;
  return (
    <li>
      <div className={queue ? 'branch' : 'branch cohort'} style={{ '--depth': depth } as CSSProperties}>
        <div>
          {!queue && <span className="kind">Cohort </span>}
          <LinkTo table={queue ? 'clusterqueues' : 'cohorts'} id={name} />{' '}
          {queue?.problem && <State state="Inactive" />}
          <div className="muted">
            {formatCount(admitted)} running,{' '}
            {pending > 0 ? <b className="pending">{formatCount(pending)} waiting</b> : 'none waiting'}
          </div>
        </div>
        <div className="meters">
          {inOrder(usages)
            .filter(shows)
            .map((usage) => (
              <Meter key={flavorResourceOf(usage)} usage={usage} scale={scales.get(flavorResourceOf(usage))} />
            ))}
        </div>
      </div>
      {children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Tree key={`${!child.queue} ${child.name}`} node={child} scales={scales} depth={depth + 1} shows={shows} />
          ))}
        </ul>
      )}
    </li>
  );
}
