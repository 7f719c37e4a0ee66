import { setTimeout as sleep } from 'node:timers/promises';
import { startDynamoDb } from './dynamodb.ts';
import type { ChildReport, ChildTask } from './dynamodb-process.ts';

// The program that dynamodb-process.ts forks.

const LOCK_WAIT_MS = 5000;

// The channel closes however the parent ends, even by kill -9. Every acknowledged write is in the file by then.
process.on('disconnect', () => process.exit());
if (!process.connected) process.exit();
// Ctrl-C reaches the whole process group, and the parent needs its tables while it stops.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});

process.once('message', async (task: ChildTask) => process.send?.(await open(task)));

async function open({ accessKeyId, path }: ChildTask): Promise<ChildReport> {
  const deadline = Date.now() + LOCK_WAIT_MS;
  for (;;) {
    try {
      const { url, port } = await startDynamoDb(accessKeyId, path);
      return { url, port };
    } catch (error) {
      const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
      const locked = cause.code === 'LEVEL_LOCKED';
      // The child of a `dev` that was just killed holds the lock a moment longer.
      if (!locked || Date.now() > deadline) return { problem: cause.message, locked };
      await sleep(50);
    }
  }
}
