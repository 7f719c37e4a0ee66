import type { Contender } from './load.ts';
import { helper } from './processes.ts';
import { openWire, request } from './wire.ts';

export const TOKEN = 'the-token-of-the-bench-system';

export type System = Awaited<ReturnType<typeof startSystem>>;

export async function startSystem() {
  const { pid, ask } = helper('system.mjs', [], { TOKEN });
  const port = await ask<number>('port');
  return {
    pid,
    port,
    url: `http://127.0.0.1:${port}`,
    calls: () => ask<number>('calls'),
    /** Milliseconds from `sent_at` to arrival, of the calls since it was last asked. */
    delays: () => ask<number[]>('delays'),
  };
}

export function wrongReply(who: string, text: string): Error {
  return new Error(`${who} gave a reply that is not the call's success: ${text.slice(0, 600)}`);
}

/** The system with nothing in between. */
export function direct({ port }: System): Contender {
  const headers = `authorization: Bearer ${TOKEN}\r\n`;
  return async () => {
    const { send, close } = await openWire(port);
    const call = async (id: string): Promise<void> => {
      const { status, body } = await send(request('GET', `/orders/${id}`, headers));
      if (status !== 200 || JSON.parse(body).id !== id) throw wrongReply('The system', body);
    };
    return { call, close };
  };
}
