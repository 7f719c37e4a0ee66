import { ability, messagesOf, system, write } from '../support.ts';

export const BASE = [
  system(),
  ability({ ability_id: 'get', output: { state: '${response.body.state}', lines: '${response.body.lines}' } }),
  write({ ability_id: 'put', undo: { ability_id: 'take', params: { id: '${params.id}' } } }),
  write({ ability_id: 'take', undo: { ability_id: 'put', params: { id: '${params.id}' } } }),
  write({ ability_id: 'tell', irreversible: true }),
  write({ ability_id: 'bare' }),
];

export const workflow = (steps, more = {}) => ({
  ability_id: 'flow',
  description: 'Does several things.',
  effect: 'write',
  input: { id: { type: 'string', required: true }, list: { type: 'array', default: [] } },
  steps,
  ...more,
});

/** A step that runs `get`, with `uses` as its param. */
export const step = (id, more = {}, uses = 'params.id') => ({
  id,
  ability_id: 'get',
  params: { id: `\${${uses}}` },
  ...more,
});

export const using = (id, expression) => step(id, {}, expression);
export const running = (ability_id, id = 'a') => step(id, { ability_id });
export const loop = (id, steps, more = {}) => ({ id, for_each: 'params.list', steps, ...more });

export const check = (steps, more = {}, others = []) => messagesOf([...BASE, ...others, workflow(steps, more)]);
