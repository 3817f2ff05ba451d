import { expect, test } from 'vitest';

import { parseSettings } from '../files/settings.ts';
import { ruleFor, Rules } from './mapping.ts';

const rules = parseSettings(
  Rules,
  `- {match: {labels: {team: a}, resources: [nvidia.com/gpu]}, toLocalQueue: gpus}
- {match: {labels: {team: a}, priorityClassName: high}, toLocalQueue: urgent}
- {match: {labels: {team: a}}, skip: true}`,
  'm.yaml',
);
const gpus = (count) => ({ containers: [{ resources: { limits: { 'nvidia.com/gpu': count } } }] });

test.each([
  ['a', { ...gpus(1), priorityClassName: 'high' }, 0],
  ['a', { ...gpus(0), priorityClassName: 'high' }, 1],
  ['a', {}, 2],
  ['b', gpus(1), -1],
])('a Pod of team %s with %j meets rule %d', (team, spec, index) => {
  expect(ruleFor({ metadata: { labels: { team } }, spec }, rules)).toBe(rules[index]);
});

test.each([
  ['', 'm.yaml: must be a list of rules'],
  ['- match: {}', 'm.yaml: [0]: must have toLocalQueue'],
  ['- {match: {label: {a: b}}, skip: true}', 'm.yaml: [0].match.label: unknown field'],
])('refuses %j', (text, message) => {
  expect(() => parseSettings(Rules, text, 'm.yaml')).toThrow(message);
});
