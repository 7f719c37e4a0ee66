import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { devNull } from 'node:os';
import { createInterface } from 'node:readline';
import { DescribeExecutionCommand, SFNClient } from '@aws-sdk/client-sfn';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createStep } from '../../../functions/step/create.ts';
import { clientConfig } from '../../../lib/aws/clients.ts';
import { executionArnOf, openMachines } from '../../../lib/aws/machines.ts';
import { ENV } from '../../../lib/aws/settings.ts';
import { ACCOUNT, invoker } from '../../../lib/local/lambda.ts';
import { respond } from '../../e2e/support.ts';
import { startGateway } from '../../support/gateway.ts';
import { startSystem } from '../../support/system.ts';
import { reaches, shop, start, step, workflow } from './support.ts';

// `npm run test:moto` names a Python that has moto. These tests start a moto of their own, since they must reset it.
const python = process.env.REACH_TEST_MOTO_PYTHON;

describe.skipIf(!python)("on moto's Step Functions", () => {
  let [moto, url, lambda, invoke] = [];
  const post = async (path, body = {}) => {
    const headers = { 'content-type': 'application/json' };
    expect((await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })).ok).toBe(true);
  };

  beforeAll(async () => {
    // moto sends a Lambda task to localhost:MOTO_PORT, as a call of Lambda's Invoke.
    lambda = await startSystem(({ text }) => invoke(JSON.parse(text)).then(() => ({})));
    const env = {
      MOTO_PORT: new URL(lambda.url).port,
      MOTO_ACCOUNT_ID: ACCOUNT,
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_EC2_METADATA_DISABLED: 'true',
    };
    moto = spawn(python, ['test/services/moto_server.py'], { env, stdio: ['ignore', 'pipe', 'inherit'] });
    [url] = await once(createInterface(moto.stdout), 'line');
    await post('/moto-api/config', { stepfunctions: { execute_state_machine: true } });
  });
  afterAll(async () => {
    moto?.kill();
    await lambda?.stop();
  });

  let [gateway, system] = [];
  beforeEach(async () => {
    // To start an execution moto copies all earlier ones, and fails on their locks.
    await post('/moto-api/reset');
    gateway = await startGateway({ env: { AWS_ENDPOINT_URL_SFN: url }, step: false });
    system = await startSystem(({ body }, response) => (body.what === 'bad' ? respond(response, 422) : {}));
    invoke = invoker('step', createStep(gateway.env, (line) => gateway.logs.push(line)).handler);
    return async () => {
      await gateway.stop();
      await system.stop();
    };
  });

  /** Gives the action's id, once it has the status and moto says that the execution is over. */
  async function run(steps, status, params = {}) {
    await gateway.apply([...shop(system.url), workflow('shop.flow', steps)]);
    const id = await start(gateway, 'shop.flow', params);
    await reaches(gateway, id, status);
    const machines = await openMachines(gateway.env).list(gateway.env[ENV.machinePrefix]);
    const executionArn = executionArnOf(
      machines.find((arn) => arn.includes('shop-flow')),
      `${id}-1`,
    );
    const client = new SFNClient(clientConfig(gateway.env, 'SFN'));
    const described = () => client.send(new DescribeExecutionCommand({ executionArn }));
    await expect.poll(described).toMatchObject({ status: 'SUCCEEDED' });
    return id;
  }
  const sent = () => system.requests.map(({ path, body }) => `${path.slice(1)} ${body.what}`);
  const each = (id, rest = {}) => step(id, { for_each: 'params.items', params: { what: '${item}' }, ...rest });

  test('a sequence, a wait, a parallel part and loops succeed', async () => {
    const both = { id: 'both', parallel: [[step('b')], [step('c')]] };
    const none = each('none', { for_each: 'params.none' });
    await run([step('a', { wait: '1s' }), both, each('d'), none], 'succeeded', { items: ['x', 'y'], none: [] });
    expect([sent()[0], sent().slice(1, 3).sort(), sent().slice(3)]).toEqual([
      'do a',
      ['do b', 'do c'],
      ['do x', 'do y'],
    ]);
  });

  test('a branch is taken or skipped, on_error takes over, and end ends', async () => {
    const steps = [
      step('yes', { when: 'params.go' }),
      step('no', { when: '!params.go' }),
      step('bad', { on_error: [step('instead')] }),
      { id: 'enough', when: 'params.go', end: 'succeeded' },
      step('never'),
    ];
    await run(steps, 'succeeded', { go: true });
    expect(sent()).toEqual(['do yes', 'do bad', 'do instead']);
  });

  test('a failure is compensated, newest first', async () => {
    await run([step('a'), step('b'), step('bad')], 'compensated');
    expect(sent()).toEqual(['do a', 'do b', 'do bad', 'undo b', 'undo a']);
  });

  test('a failure inside a loop is compensated', async () => {
    await run([step('a'), each('b')], 'compensated', { items: ['x', 'bad', 'y'] });
    expect(sent()).toEqual(['do a', 'do x', 'do bad', 'undo x', 'undo a']);
  });

  test('a failure inside a parallel part is compensated', async () => {
    await run([step('a'), { id: 'group', parallel: [[step('b'), step('bad')], [{ wait: '1s' }]] }], 'compensated');
    expect(sent()).toEqual(['do a', 'do b', 'do bad', 'undo b', 'undo a']);
  });

  test('the shared machine undoes a finished workflow', async () => {
    const id = await run([step('a'), step('b')], 'succeeded');
    // This drops the machines too, and the admin function's schedule creates them again.
    await post('/moto-api/reset');
    await gateway.client.undo(id);
    await reaches(gateway, id, 'compensated');
    expect(sent()).toEqual(['do a', 'do b', 'undo b', 'undo a']);
  });
});
