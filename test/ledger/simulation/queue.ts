import { QUEUE } from '../../../lib/aws/shapes.ts';
import { INJECTED } from './dynamodb.ts';
import { invocations } from './time.ts';
import type { World } from './world.ts';

type Message = { body: string; receives: number; hiddenMs?: number };

/** SQS and its trigger: at least once if all goes well, and otherwise late, twice or never. */
export function openQueue(world: World) {
  const { time, chance } = world;
  const received = new Map<string, Message>();

  function post(message: Message, delayMs: number) {
    if (message.receives >= QUEUE.maxReceiveCount || chance.strikes('message lost')) return;
    const copies = chance.strikes('message doubled') ? 2 : 1;
    for (let copy = 0; copy < copies; copy++) {
      const lateMs = chance.strikes('message late') ? chance.between(100, 20_000) : chance.between(1, 20);
      time.after(Math.ceil(delayMs / 1000) * 1000 + lateMs, () => void deliver({ ...message }));
    }
  }

  async function deliver(message: Message) {
    const id = chance.uuid();
    message.receives++;
    message.hiddenMs = QUEUE.visibilitySeconds * 1000;
    received.set(id, message);
    const attributes = { ApproximateReceiveCount: String(message.receives) };
    const Records = [{ messageId: id, receiptHandle: id, body: message.body, attributes }];
    const result = await world.invoke('worker', { Records }, message.body);
    if (result?.batchItemFailures.length !== 0) post(message, message.hiddenMs);
  }

  async function request(effect: () => void) {
    const { instance } = invocations.getStore();
    if (chance.strikes('crash before a write')) await world.crash(instance);
    await time.sleep(chance.between(1, 12), instance);
    if (chance.strikes('request fails')) throw new Error(INJECTED);
    effect();
  }

  return {
    client: {
      send(body, _group, delayMs) {
        // Lambda would drop such a loop after 16 hops.
        const { label } = invocations.getStore();
        if (label.includes('worker') && label.endsWith(body)) world.history.errors.push(`${label} enqueued itself`);
        return request(() => post({ body, receives: 0 }, delayMs));
      },
      postpone: (handle, hiddenMs) => request(() => Object.assign(received.get(handle), { hiddenMs })),
    },
  };
}
