import { pageFrom } from '../../lib/discovery/index/page.ts';
import { profileOf } from '../../lib/discovery/index/profile.ts';
import { viewOf } from '../../lib/discovery/index/view.ts';
import { bestOf, rank } from '../../lib/discovery/rank.ts';

export const SYSTEM = { system: 'shop', base_url: 'https://shop.example.com' };

export const ability = (ability_id, description, more = {}) => ({
  ability_id,
  description,
  effect: 'read',
  action_template: { system: more.system ?? 'shop', method: 'GET' },
  ...more,
  system: undefined,
});

export const SHOP = [
  ability('refund.create', 'Refunds part or all of a paid order.', {
    effect: 'write',
    action_template: { system: 'shop', method: 'POST' },
    scenes: ['support'],
    trigger: ['the customer wants their money back', '给客户退款'],
    avoid_when: ['the customer only asks how an earlier refund is going'],
  }),
  ability('refund.status', 'Shows the state of a refund that was made for an order some time ago.', {
    scenes: ['support'],
  }),
  ability('order.get', 'Looks up an order.', { scenes: ['support', 'sales'] }),
  ability('report.sales', 'Totals the orders of a month.', { scenes: ['sales'] }),
  ability('parcel.track', 'Says where a parcel is.'),
];

/** Ranks in memory, for tests that are about the ranking alone. */
export function searchIn(abilities) {
  const sorted = abilities.toSorted((a, b) => (a.ability_id < b.ability_id ? -1 : 1));
  const view = viewOf(sorted, [pageFrom(sorted.map((one) => profileOf(one, 'v')))]);
  return (text) => bestOf(rank(view, text).scores, 10).map((at) => sorted[at].ability_id);
}

export async function search(gateway, query, key = gateway.adminKey) {
  const { body, status } = await gateway.request('GET', `/v1/abilities?${new URLSearchParams(query)}`, { key });
  return { ...body, status, ids: body.abilities?.map(({ ability_id }) => ability_id) };
}

export const logged = (gateway, name) =>
  gateway.logs.map((line) => JSON.parse(line)).filter(({ event }) => event === name);
