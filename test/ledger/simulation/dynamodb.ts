import type { Invocation } from './time.ts';
import type { World } from './world.ts';

const TIMEOUT_MS = 500;
const STALLS_MS = [300, 3000, 9000, 30_000, 120_000];
export const INJECTED = 'The simulation cut this request off.';

/** The way between the functions and their tables, with all that can go wrong on it. */
export function openDynamoDb(world: World) {
  const { time, chance, history } = world;
  const outages = new WeakMap<Invocation, number>();

  /** Resolves when the request has reached the table and been carried out. */
  function arrive(ms: number, by: Invocation, operation: string, input) {
    return new Promise<{ output?; error?: Error }>((resolve) => {
      time.after(ms, async () => {
        try {
          const output = await world.perform(operation, input);
          history.stored(by, operation, input);
          resolve({ output });
        } catch (error) {
          if (error.name !== 'ConditionalCheckFailedException') history.errors.push(error.stack);
          resolve({ error });
        }
      });
    });
  }

  /** One HTTP request. It gives nothing if no reply comes. */
  async function attempt(by: Invocation, operation: string, input) {
    const write = operation === 'PutItem' || operation === 'UpdateItem';
    if (write && chance.strikes('crash before a write')) await world.crash(by.instance);
    const down = Date.now() < (outages.get(by) ?? 0);
    if (down || chance.strikes('request fails')) return undefined;
    if (write && chance.strikes('write delayed')) {
      arrive(chance.pick(STALLS_MS) + TIMEOUT_MS, by, operation, input);
      return undefined;
    }
    const reply = await arrive(chance.between(1, 12), by, operation, input);
    if (write && chance.strikes('crash after a write')) await world.crash(by.instance);
    if (write && chance.strikes('storage outage')) {
      outages.set(by, Date.now() + chance.pick([1200, 3000, 10_000]));
      return undefined;
    }
    if (write && chance.strikes('reply lost')) return undefined;
    if (input.IndexName && reply.output?.Items.length && chance.strikes('index lags')) return { output: { Items: [] } };
    return reply;
  }

  return {
    /** As the SDK does, it repeats a request that got no reply. */
    async send(by: Invocation, operation: string, input, maxAttempts: number) {
      for (let attempts = 0; attempts < maxAttempts; attempts++) {
        const reply = await attempt(by, operation, input);
        const stall = !input.IndexName && chance.strikes('instance stalls') ? chance.pick(STALLS_MS) : 0;
        await time.sleep(stall + (reply ? chance.between(1, 6) : TIMEOUT_MS), by.instance);
        if (reply?.error) throw reply.error;
        if (reply) return reply.output;
      }
      world.saw('retries used up');
      throw new Error(INJECTED);
    },
  };
}
