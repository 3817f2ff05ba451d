import { createRoot } from 'react-dom/client';
import 'uplot/dist/uPlot.min.css';
import { App } from './app.tsx';
import { followCluster } from './feed.ts';
import './styles/base.css';
import './styles/parts.css';
import './styles/quota.css';

void followCluster();
createRoot(document.querySelector('#root')!).render(<App />);
