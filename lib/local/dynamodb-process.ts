import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { inUse } from './data-folder.ts';
import type { Listening } from './listen.ts';

export type Forked = Listening & { pid: number };
export type ChildTask = { accessKeyId: string; path: string };
export type ChildReport = { url: string; port: number } | { problem: string; locked?: boolean };

/** Runs the embedded DynamoDB on disk in a process of its own, so that it has a core of its own. */
export async function forkDynamoDb(task: ChildTask, onDeath: (problem: string) => void): Promise<Forked> {
  const program = createRequire(import.meta.url).resolve('#dist/dynamodb.js');
  const child = fork(program, { execArgv: [], stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
  const ended = new Promise<string>((resolve) => {
    child.on('error', ({ message }) => resolve(`its process failed (${message})`));
    child.on('exit', (code, signal) => resolve(`its process ended (${signal ?? `exit code ${code}`})`));
  });
  let stopping = false;
  const stop = async (): Promise<void> => {
    stopping = true;
    if (child.connected) child.disconnect();
    await ended;
  };

  child.send(task);
  const report = await new Promise<ChildReport>((resolve) => {
    child.once('message', resolve);
    ended.then((problem) => resolve({ problem }));
  });
  if ('problem' in report) {
    await stop();
    throw report.locked ? inUse(dirname(task.path)) : new Error(`Cannot open ${task.path}: ${report.problem}.`);
  }
  ended.then((problem) => stopping || onDeath(problem));
  return { ...report, pid: child.pid as number, stop };
}
