import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { request } from 'undici';
import { afterEach, onTestFinished, vi } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { ENV, type Environment } from '../../lib/aws/settings.ts';
import { openTable } from '../../lib/aws/table.ts';
import type { Action } from '../../lib/ledger/action.ts';
import { randomId } from '../../lib/ledger/ids.ts';
import { openLedger } from '../../lib/ledger/ledger.ts';
import { startServices } from '../support/services.ts';
import { type Body, startSystem } from '../support/system.ts';

export const DAY = 86_400_000;

/** `lose` carries a request out and hangs up; `fail` only hangs up. */
export type Meddle = (operation: string, input: Body) => Promise<unknown> | 'lose' | 'fail' | undefined | false;

/** Stands between the real SDK and DynamoDB. `env` leads a client through it. */
export async function startMeddler(services: Environment) {
  const target = clientConfig(services, 'DYNAMODB').endpoint;
  const meddler = { operations: [] as string[], meddle: (() => undefined) as Meddle, env: services };
  const proxy = await startSystem(async ({ headers: { host, connection, ...headers }, text, body }, response) => {
    const operation = headers['x-amz-target'].split('.')[1];
    meddler.operations.push(operation);
    const fate = await meddler.meddle(operation, body);
    if (fate === 'fail') return response.destroy();
    const reply = await request(target, { method: 'POST', headers, body: text });
    const answer = await reply.body.text();
    if (fate === 'lose') return response.destroy();
    return response.writeHead(reply.statusCode, { 'content-type': 'application/x-amz-json-1.0' }).end(answer);
  });
  onTestFinished(proxy.stop);
  meddler.env = { ...services, AWS_ENDPOINT_URL_DYNAMODB: proxy.url };
  return meddler;
}

export function ledgerOn(env: Environment) {
  const table = openTable(new DynamoDBClient(clientConfig(env, 'DYNAMODB')), env[ENV.ledgerTable]);
  return { table, ledger: openLedger(table, env) };
}

/** An empty ledger for one test. */
export async function freshLedger() {
  const { env, stop } = await startServices();
  onTestFinished(stop);
  return { env, ...ledgerOn(env) };
}

export function queued(fields: Partial<Action> = {}): Action {
  return {
    id: randomId(),
    status: 'queued',
    writes: [],
    created_at: Date.now(),
    caller: { name: 'agent', tenant: 'default' },
    input: { request: '{}' },
    next: { step: 'send', at: Date.now() },
    attempts: 0,
    doubts: [],
    result: { summary: 'It is queued.' },
    trail: [],
    ...fields,
  };
}

export const succeeded = (fields: Partial<Action> = {}) =>
  queued({ status: 'succeeded', next: undefined, finished_at: Date.now(), ...fields });

const realNow = Date.now;
let skippedMs = 0;

/** Moves this process's clock on, for the rest of the test. */
export function skip(ms: number) {
  skippedMs += ms;
  vi.spyOn(Date, 'now').mockImplementation(() => realNow() + skippedMs);
}

afterEach(() => {
  skippedMs = 0;
  vi.restoreAllMocks();
});
