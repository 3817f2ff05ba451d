import { useEffect, useLayoutEffect, useState, type ReactNode } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { signIn, useConnection, useTable } from './feed.ts';
import icon from './icon.svg';
import { Banner, Note, Page } from './parts/layout.tsx';
import { HistoryView } from './views/history.tsx';
import { ClusterQueues, Cohorts, Flavors, LocalQueues, Workloads } from './views/lists.tsx';
import { CohortView, FlavorView, Overview } from './views/overview.tsx';
import { ClusterQueueView, LocalQueueView } from './views/queue.tsx';
import { Reservations } from './views/reservations.tsx';
import { TopologyView } from './views/topology.tsx';
import { WorkloadView } from './views/workload.tsx';

const SECTIONS = {
  '/': 'Overview',
  '/workloads': 'Workloads',
  '/local-queues': 'LocalQueues',
  '/cluster-queues': 'ClusterQueues',
  '/cohorts': 'Cohorts',
  '/resource-flavors': 'Flavors',
  '/topology': 'Topology',
  '/reservations': 'Reservations',
  '/history': 'History',
};

export function App(): ReactNode {
  const [path] = useLocation();
  const needsToken = useConnection() === 'needsToken';
  useLayoutEffect(() => {
    scrollTo(0, 0);
  }, [path]);
  const section = path === '/' ? path : `/${path.split('/')[1]}`;
  return (
    <>
      <header>
        <a className="skip" href="#content">
          Skip to the content
        </a>
        <span className="brand">
          <img src={icon} alt="" /> Sluice
        </span>
        <nav aria-label="Views">
          {Object.entries(SECTIONS).map(([href, name]) => (
            <Link key={href} href={href} aria-current={[section, `${section}s`].includes(href) ? 'page' : undefined}>
              {name}
            </Link>
          ))}
        </nav>
        <ThemeSwitch />
      </header>
      {/* The key resets all state when the route changes. */}
      <main id="content" key={path}>
        <Warnings />
        {needsToken ? <SignIn /> : <Views />}
      </main>
    </>
  );
}

function Views(): ReactNode {
  return (
    <Switch>
      <Route path="/" component={Overview} />
      <Route path="/workloads" component={Workloads} />
      <Route path="/local-queues" component={LocalQueues} />
      <Route path="/cluster-queues" component={ClusterQueues} />
      <Route path="/cohorts" component={Cohorts} />
      <Route path="/resource-flavors" component={Flavors} />
      <Route path="/topology" component={TopologyView} />
      <Route path="/reservations" component={Reservations} />
      <Route path="/history" component={HistoryView} />
      <Route path="/workload/:namespace/:name">
        {({ namespace, name }) => <WorkloadView id={`${namespace}/${name}`} />}
      </Route>
      <Route path="/local-queue/:namespace/:name">
        {({ namespace, name }) => <LocalQueueView id={`${namespace}/${name}`} />}
      </Route>
      <Route path="/cluster-queue/:name">{({ name }) => <ClusterQueueView id={name} />}</Route>
      <Route path="/cohort/:name">{({ name }) => <CohortView id={name} />}</Route>
      <Route path="/resource-flavor/:name">{({ name }) => <FlavorView id={name} />}</Route>
      <Route>
        <Page title="Not found">
          <Note>There is no such page.</Note>
        </Page>
      </Route>
    </Switch>
  );
}

function Warnings(): ReactNode {
  const connection = useConnection();
  const isListOnly = useTable('workloads')?.access === 'listOnly';
  const warning =
    (connection === 'lost' && 'The connection to the dashboard is lost, so this may be out of date. Trying again…') ||
    (connection === 'clusterLost' &&
      'The dashboard cannot reach the cluster, so this may be out of date. Trying again…') ||
    (isListOnly && 'You may list Workloads but not watch them. Reload the page to see changes in the lists.');
  return warning && <Banner text={warning} />;
}

function SignIn(): ReactNode {
  const [token, setToken] = useState('');
  return (
    <Page title="Sign in">
      <form className="card sign-in" onSubmit={(event) => (event.preventDefault(), signIn(token.trim()))}>
        <p>
          Paste a bearer token of this cluster, such as one from <code>kubectl create token NAME</code>. You will see
          what it may list.
        </p>
        {sessionStorage.getItem('token') && <Banner text="The cluster does not accept the last token." />}
        <label>
          Token{' '}
          <input
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            autoComplete="off"
            value={token}
            onChange={({ target }) => setToken(target.value)}
          />
        </label>
        <button>Sign in</button>
      </form>
    </Page>
  );
}

function ThemeSwitch(): ReactNode {
  const [chosen, setChosen] = useState(() => localStorage.getItem('theme'));
  const theme = chosen ?? (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
  const other = theme === 'dark' ? 'light' : 'dark';
  useEffect(() => {
    if (chosen) localStorage.setItem('theme', (document.documentElement.dataset.theme = chosen));
  }, [chosen]);
  return <button onClick={() => setChosen(other)}>{other === 'dark' ? 'Dark' : 'Light'} theme</button>;
}
