import { answer } from './answer.mjs';
import { peakMb } from './peak.mjs';

// A function's bundle, alone in a process as in a Lambda, with what it logs and computes noted.

let lines = [];
process.stdout.write = (line) => lines.push(line);
const { handler } = await import(`../../../dist/functions/${process.env.FUNCTION}/index.mjs`);

const realNow = Date.now;
let [skippedMs, pauseMs] = [0, 0];
Date.now = () => realNow() + skippedMs;

answer({
  /** From now on, its clock jumps so far before each event, as if it had been frozen. */
  pauseFor(ms) {
    pauseMs = ms;
  },
  startMinute() {
    skippedMs += 60_000 - (Date.now() % 60_000);
  },
  /** One event after another. */
  async invoke(events) {
    lines = [];
    const results = [];
    const before = process.cpuUsage();
    for (const event of events) {
      skippedMs += pauseMs;
      results.push(await handler(event, { getRemainingTimeInMillis: () => 120_000 }));
    }
    const { user, system } = process.cpuUsage(before);
    return { results, lines, cpuMs: (user + system) / 1000 };
  },
  peakMb,
});
