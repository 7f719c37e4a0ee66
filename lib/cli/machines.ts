import { setTimeout as sleep } from 'node:timers/promises';
import { GatewayError } from '../client/client.ts';
import type { ReplyError } from '../contract/api/replies/reply.ts';

export type OnMachines = (ready: number, total: number) => void;

// A machine that is being deleted blocks its name for a minute or two.
const STALL_MS = 5 * 60_000;

/** Repeats a commit or a rollback for as long as it gets on with creating state machines. */
export async function untilBuilt<T>(request: () => Promise<T>, onMachines?: OnMachines): Promise<T> {
  for (let most = -1, giveUpAt = Infinity; ; ) {
    try {
      return await request();
    } catch (error) {
      const { machines, retry_after_seconds = 1 } = refusalOf(error) ?? {};
      if (!machines) throw error;
      if (machines.ready > most) [most, giveUpAt] = [machines.ready, Date.now() + STALL_MS];
      if (Date.now() > giveUpAt) throw error;
      onMachines?.(machines.ready, machines.total);
      await sleep(retry_after_seconds * 1000);
    }
  }
}

export function refusalOf(error: unknown): ReplyError | undefined {
  return error instanceof GatewayError ? error.reply?.error : undefined;
}

export function reportMachines(ready: number, total: number): void {
  process.stderr.write(`Creating state machines: ${ready} of ${total} are ready.\n`);
}
