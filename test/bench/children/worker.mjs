import { handler } from '../../../dist/functions/worker/index.mjs';
import { answer } from './answer.mjs';

// The worker's bundle as it goes to AWS, alone in a process as in a Lambda.

let peak = 0;
let cpu = process.cpuUsage();

answer({
  async invoke({ event, timeoutMs }) {
    const deadline = Date.now() + timeoutMs;
    const result = await handler(event, { getRemainingTimeInMillis: () => deadline - Date.now() });
    peak = Math.max(peak, process.memoryUsage.rss());
    return result;
  },
  /** Since it was last asked. */
  usage() {
    const { user, system } = process.cpuUsage(cpu);
    globalThis.gc();
    const usage = {
      cpuMs: (user + system) / 1000,
      peakMb: peak / 2 ** 20,
      heapMb: process.memoryUsage().heapUsed / 2 ** 20,
    };
    peak = 0;
    cpu = process.cpuUsage();
    return usage;
  },
});
