import { setTimeout as sleep } from 'node:timers/promises';
import type { Show } from './inboxes.ts';
import type { Order } from './orders.ts';
import { type Answer, type DemoSystem, newId, problem } from './serve.ts';

const BANK_MS = 1000;

export function warehouseSystem(orders: Order[], show: Show): DemoSystem {
  const stock = { LAMP: 25, DESK: 0 };
  const reservations = new Map<string, Order>();

  function reserve(order: Order): Answer {
    if (stock[order.sku] === 0) return problem(409, `${order.sku} is sold out.`);
    const id = newId('RS');
    reservations.set(id, order);
    show(`[warehouse] ${id} holds a ${order.sku} for ${order.id}; ${--stock[order.sku]} are free`);
    return [201, { id }];
  }

  function release(id: string): Answer {
    const order = reservations.get(id);
    reservations.delete(id);
    if (order) show(`[warehouse] ${id} is released; ${++stock[order.sku]} are free`);
    return [200, { id }];
  }

  return ({ route, body }) => {
    const [, released] = /^DELETE \/v1\/reservations\/([^/]+)$/.exec(route) ?? [];
    if (released) return release(released);
    const [, asked] = /^GET \/v1\/orders\/([^/]+)\/stock$/.exec(route) ?? [];
    if (!asked && route !== 'POST /v1/reservations') return undefined;
    const order = orders.find(({ id }) => id === (asked ?? body.order_id));
    if (!order) return problem(404, 'There is no such order.');
    return asked ? [200, { sku: order.sku, available: stock[order.sku] }] : reserve(order);
  };
}

/** It takes a moment to hear from the bank, so the goods are reserved by the time a card is declined. */
export function paymentsSystem(orders: Order[], show: Show): DemoSystem {
  const charges = new Map<string, Order>();

  function charge(order: Order | undefined): Answer {
    if (order?.state !== 'UNPAID') return problem(409, 'There is no such unpaid order.');
    if (order.card === 'EXPIRED') return problem(402, 'The card was declined.');
    const id = newId('CH');
    charges.set(id, order);
    order.state = 'PAID';
    show(`[payments] ${id} took ${order.cents / 100} for ${order.id}`);
    return [201, { id, cents: order.cents }];
  }

  function cancel(id: string): Answer {
    const order = charges.get(id);
    charges.delete(id);
    if (order) {
      order.state = 'UNPAID';
      show(`[payments] ${id} is void`);
    }
    return [200, { id }];
  }

  return async ({ route, body }) => {
    const [, voided] = /^DELETE \/v1\/charges\/([^/]+)$/.exec(route) ?? [];
    if (voided) return cancel(voided);
    if (route !== 'POST /v1/charges') return undefined;
    await sleep(BANK_MS);
    return charge(orders.find(({ id }) => id === body.order_id));
  };
}

export function purchasingSystem(show: Show): DemoSystem {
  return ({ route, body }) => {
    if (route !== 'POST /v1/requests') return undefined;
    const id = newId('PR');
    show(`[purchasing] ${id}: buy what ${body.order_id} needs`);
    return [201, { id }];
  };
}
