const order_id = { type: 'string', required: true, pattern: '^SO-\\d+$', example: 'SO-1' };
const output = { order_id: '${response.body.id}', status: '${response.body.state}', cents: '${response.body.cents}' };

export const SECRET = 'orders-token';

const read = {
  description: 'Looks up an order.',
  effect: 'read',
  input: { order_id },
  action_template: { system: 'orders', method: 'GET', path: '/orders/${params.order_id}' },
  output,
};

const write = {
  description: 'Refunds an order.',
  effect: 'write',
  input: { order_id, cents: { type: 'integer', min: 1 }, sent_at: { type: 'number' } },
  action_template: {
    system: 'orders',
    method: 'POST',
    path: '/orders/${params.order_id}/refunds',
    body: { cents: '${params.cents}', sent_at: '${params.sent_at}' },
  },
  output,
};

// Sixteen large calls at once can take longer than the default on a small machine.
const large = { timeout_ms: 20_000, retry_policy: { max_attempts: 1 } };

const rows = {
  ...read,
  ...large,
  audit: 'log',
  input: { order_id, kb: { type: 'integer', required: true } },
  action_template: { ...read.action_template, path: '/orders/${params.order_id}/rows/${params.kb}' },
};

const line = {
  type: 'object',
  properties: {
    sku: { type: 'string', required: true, pattern: '^SKU-\\d+$' },
    quantity: { type: 'integer', required: true, min: 1 },
    note: { type: 'string', max_length: 200 },
  },
};

export function systemAt(base_url: string): object {
  return { system: 'orders', base_url, private_network: true, auth: { type: 'bearer', secret: SECRET } };
}

export const ABILITIES = [
  { ability_id: 'read.log', ...read, audit: 'log' },
  { ability_id: 'read.recorded', ...read },
  { ability_id: 'write.sync', ...write },
  { ability_id: 'write.async', ...write, delivery: 'async' },
  { ability_id: 'write.approved', ...write, approval: true },
  { ability_id: 'rows.mapped', ...rows },
  { ability_id: 'rows.whole', ...rows, output: { ...output, rows: '${response.body.rows}' } },
  {
    ability_id: 'write.lines',
    ...write,
    ...large,
    input: { order_id, lines: { type: 'array', required: true, items: line } },
    action_template: { ...write.action_template, body: { lines: '${params.lines}' } },
    output: { ...output, lines: '${response.body.lines}' },
  },
];

export const numbered = (at: number): string => `read.n${at}`;

/** Distinct `audit: log` reads. */
export function manyAbilities(count: number): object[] {
  return Array.from({ length: count }, (_, at) => ({
    ability_id: numbered(at),
    ...read,
    description: `Looks up an order in region ${at}.`,
    audit: 'log',
  }));
}
