import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SendTaskSuccessCommand, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { expect, onTestFinished, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { openMachines } from '../../lib/aws/machines.ts';
import { isolateFromAws } from '../../lib/local/isolate.ts';
import { arnOf } from '../../lib/local/lambda.ts';
import { startStepFunctions } from '../../lib/local/step-functions.ts';
import { openLog } from '../../lib/telemetry/log.ts';

isolateFromAws();
const arn = arnOf('states', 'stateMachine:m');

const task = (name, rest = {}) => ({
  Type: 'Task',
  Resource: 'arn:aws:states:::lambda:invoke.waitForTaskToken',
  Parameters: { FunctionName: 'step', Payload: { name, 'input.$': '$', 'token.$': '$$.Task.Token' } },
  ...('Next' in rest ? {} : { End: true }),
  ...rest,
});
const only = (state, name = 'only') => ({ StartAt: name, States: { [name]: state } });
const RETRY_ALL = [{ ErrorEquals: ['States.ALL'], IntervalSeconds: 1, MaxAttempts: 99 }];

async function setUp(definition, { folder, onTask = async (_task) => {} } = {}) {
  const service = await startStepFunctions('key', folder);
  onTestFinished(service.stop);
  const env = {
    AWS_REGION: 'us-east-1',
    AWS_ENDPOINT_URL_SFN: service.url,
    AWS_ACCESS_KEY_ID: 'key',
    AWS_SECRET_ACCESS_KEY: 'unused',
  };
  const [tasks, lines] = [[], []];
  const step = (given) => {
    tasks.push(given);
    return onTask(given);
  };
  service.attach(
    step,
    openLog('test', (line) => lines.push(JSON.parse(line))),
  );
  const machines = openMachines(env);
  if (definition) await machines.create({ arn, definition: JSON.stringify(definition), roleArn: 'role' });
  const client = new SFNClient(clientConfig(env, 'SFN'));
  return {
    ...machines,
    service,
    env,
    client,
    tasks,
    nth: async (at) => {
      await expect.poll(() => tasks.length).toBeGreaterThan(at);
      return tasks[at];
    },
    ends: (outcome) => expect.poll(() => lines).toMatchObject([outcome]),
    isDead: ({ token }) =>
      expect(client.send(new SendTaskSuccessCommand({ taskToken: token, output: '{}' }))).rejects.toMatchObject({
        name: 'TaskTimedOut',
      }),
  };
}

test('only a caller with the key is answered', async () => {
  const { env } = await setUp(undefined);
  const stranger = openMachines({ ...env, AWS_ACCESS_KEY_ID: 'other' });
  await expect(stranger.list('')).rejects.toMatchObject({ name: 'UnrecognizedClientException' });
});

test('a start is idempotent only while the execution runs, and only for the same input', async () => {
  const sfn = await setUp(only(task('a')));
  expect(await sfn.start(`${arn}x`, 'e', {})).toBe('no_machine');
  expect([await sfn.start(arn, 'e', {}), await sfn.start(arn, 'e', {})]).toEqual(['running', 'running']);
  const other = new StartExecutionCommand({ stateMachineArn: arn, name: 'e', input: '{"a":1}' });
  await expect(sfn.client.send(other)).rejects.toMatchObject({ name: 'ExecutionAlreadyExists' });
  await sfn.succeed((await sfn.nth(0)).token, {});
  await sfn.ends({ execution: 'e', status: 'SUCCEEDED', transitions: 1 });
  expect(await sfn.start(arn, 'e', {})).toBe('over');
  expect(sfn.tasks).toHaveLength(1);
  await sfn.isDead(sfn.tasks[0]);
});

test('a timeout and a failed invocation are retried with a new token, and a named error is caught', async () => {
  const Retry = [{ ErrorEquals: ['States.Timeout'] }, { ErrorEquals: ['TypeError'] }];
  const a = task('a', { TimeoutSeconds: 2, Retry, Catch: [{ ErrorEquals: ['Mine'], Next: 'b' }] });
  const sfn = await setUp(
    { StartAt: 'a', States: { a, b: task('b') } },
    {
      async onTask({ token }) {
        if (sfn.tasks.length === 2) throw new TypeError('broken');
        if (sfn.tasks.length === 3) await sfn.fail(token, 'Mine');
      },
    },
  );
  await sfn.start(arn, 'e', {});
  expect(await sfn.nth(3)).toMatchObject({ name: 'b', input: { Error: 'Mine' } });
  for (const earlier of sfn.tasks.slice(0, 3)) await sfn.isDead(earlier);
  await sfn.fail(sfn.tasks[3].token, 'Uncaught');
  await sfn.ends({ status: 'FAILED', error: 'Uncaught', transitions: 4 });
});

test('a failed branch stops its siblings, at any depth, and they are not retried', async () => {
  const nested = { Type: 'Parallel', Branches: [only(task('slow', { Retry: RETRY_ALL }), 'slow')], End: true };
  const Branches = [only(task('bad'), 'bad'), only(nested), only(task('retrying', { Retry: RETRY_ALL }), 'retrying')];
  const group = { Type: 'Parallel', Branches, Catch: [{ ErrorEquals: ['Mine'], Next: 'after' }], End: true };
  const sfn = await setUp({ StartAt: 'group', States: { group, after: task('after') } });
  await sfn.start(arn, 'e', {});
  await sfn.nth(2);
  const named = (wanted) => sfn.tasks.find(({ name }) => name === wanted);
  await sfn.fail(named('retrying').token, 'Again');
  await sfn.fail(named('bad').token, 'Mine');
  await expect.poll(() => named('after')).toBeDefined();
  await sfn.isDead(named('slow'));
  await sleep(1200);
  expect(sfn.tasks.at(-1).name).toBe('after');
});

const loop = only({
  Type: 'Map',
  ItemsPath: '$.items',
  ItemSelector: { 'item.$': '$$.Map.Item.Value' },
  MaxConcurrency: 2,
  ItemProcessor: only(task('i'), 'i'),
  End: true,
});

test('a Map keeps to its concurrency, and starts no item after one has failed', async () => {
  const sfn = await setUp(loop);
  await sfn.start(arn, 'e', { items: [0, 1, 2, 3, 4] });
  await sfn.succeed((await sfn.nth(1)).token, {});
  await sfn.fail((await sfn.nth(2)).token, 'Mine');
  await sfn.ends({ status: 'FAILED', error: 'Mine' });
  expect(sfn.tasks.map(({ input }) => input.item)).toEqual([0, 1, 2]);
  await sfn.isDead(sfn.tasks[0]);
});

test.each([0, 1000])('a Map of %i items takes a transition for each, and one of its own', async (length) => {
  const sfn = await setUp(loop, { onTask: ({ token }) => sfn.succeed(token, {}) });
  await sfn.start(arn, 'e', { items: Array(length).fill(0) });
  await sfn.ends({ status: 'SUCCEEDED', transitions: length + 1 });
});

test.each(['stop', 'remove'])('%s ends an execution and kills its token', async (verb) => {
  const sfn = await setUp(only(task('a', { Retry: RETRY_ALL })));
  await sfn.start(arn, 'e', {});
  const waiting = await sfn.nth(0);
  await sfn[verb](arn, 'e');
  await sfn.ends({ status: 'ABORTED' });
  await sfn.isDead(waiting);
});

test('after a restart a running execution begins again, and a finished one leaves no file', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'reach-sfn-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const first = await setUp({ StartAt: 'a', States: { a: task('a', { Next: 'b' }), b: task('b') } }, { folder });
  await first.start(arn, 'e', { id: 7 });
  await first.succeed((await first.nth(0)).token, {});
  const old = await first.nth(1);
  await first.service.stop();

  const second = await setUp(undefined, { folder });
  expect(await second.list('m')).toEqual([arn]);
  expect(await second.nth(0)).toMatchObject({ name: 'a', input: { id: 7 } });
  await second.isDead(old);
  for (const at of [0, 1]) await second.succeed((await second.nth(at)).token, {});
  await second.ends({ status: 'SUCCEEDED' });
  expect(readdirSync(join(folder, 'executions'))).toEqual([]);
});
