import { createRoot } from 'react-dom/client';
import 'uplot/dist/uPlot.min.css';
import { App } from './app.tsx';
import { followCluster } from './feed.ts';
import { defined } from './defined.ts';
import './styles/base.css';
import './styles/calendar.css';
import './styles/parts.css';
import './styles/history.css';
import './styles/quota.css';

void followCluster();
createRoot(defined(document.querySelector('#root'), 'The page has no root')).render(<App />);
