import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'undici';
import { clientConfig } from '../../lib/aws/clients.ts';
import { ENV, type Environment } from '../../lib/aws/settings.ts';
import { startSystem } from './system.ts';

/** For each round trip in a row, the requests that went out together, such as `UpdateItem task`. */
export type Rounds = string[][];

/**
 * Stands before DynamoDB and Secrets Manager, for whatever is given `env`. To count, it holds every reply until no
 * request has come for `quietMs`, so what is asked next must have waited for one of them. A gateway that is held up
 * for longer than that may be counted too high, but never too low.
 */
export async function watchStorage(services: Environment) {
  let pace: (label: string, answered: Promise<unknown>) => Promise<unknown> | undefined = () => undefined;
  let open = 0;

  async function proxyFor(service: 'DYNAMODB' | 'SECRETS_MANAGER') {
    const pool = new Pool(clientConfig(services, service).endpoint);
    const proxy = await startSystem(async ({ headers: { host, connection, ...headers }, text, body }, response) => {
      const { Key, Item, RequestItems, IndexName = 'secret' } = body;
      const key = Key ?? Item ?? Object.values<{ Keys?: object[] }>(RequestItems ?? {})[0]?.Keys?.[0];
      const label = `${String(headers['x-amz-target']).split('.')[1]} ${key?.pk.S.split(/[#_]/)[0] ?? IndexName}`;
      open++;
      const answered = pool
        .request({ method: 'POST', path: '/', headers, body: text })
        .then(async (reply) => ({ ...reply, answer: await reply.body.text() }));
      const [{ statusCode, answer }] = await Promise.all([answered, pace(label, answered)]);
      open--;
      // Where a test has moved the clock, the true date would make the SDK repeat each refused request.
      response.sendDate = false;
      return response.writeHead(statusCode, { 'content-type': headers['content-type'] }).end(answer);
    });
    return { url: proxy.url, stop: () => pool.close().then(proxy.stop) };
  }
  const [dynamodb, secrets] = await Promise.all([proxyFor('DYNAMODB'), proxyFor('SECRETS_MANAGER')]);

  async function during<Result>(paced: typeof pace, call: () => Promise<Result>): Promise<Result> {
    pace = paced;
    try {
      const result = await call();
      if (open > 0) throw new Error('A request was still under way after the reply, when Lambda would be frozen.');
      return result;
    } finally {
      pace = () => undefined;
    }
  }

  return {
    env: {
      AWS_ENDPOINT_URL_DYNAMODB: dynamodb.url,
      AWS_ENDPOINT_URL_SECRETS_MANAGER: secrets.url,
      // Or the SDK would repeat a request that is being held.
      [ENV.awsTimeoutMs]: '10000',
    },
    stop: () => Promise.all([dynamodb.stop(), secrets.stop()]),

    /** Makes the call with `ms` added to each request. */
    slowed: <Result>(ms: number, call: () => Promise<Result>) =>
      during((_label, answered) => answered.then(() => sleep(ms)), call),

    async roundsOf(quietMs: number, call: () => Promise<unknown>): Promise<Rounds> {
      const rounds: Rounds = [];
      let held: { labels: string[]; answers: Promise<unknown>[]; released?: Promise<void> } | undefined;
      async function release(round: NonNullable<typeof held>): Promise<void> {
        for (let seen = 0; seen < round.labels.length; await sleep(quietMs)) {
          seen = round.labels.length;
          await Promise.all(round.answers);
        }
        held = undefined;
        rounds.push(round.labels.sort());
      }
      await during((label, answered) => {
        held ??= { labels: [], answers: [] };
        held.labels.push(label);
        held.answers.push(answered);
        held.released ??= release(held);
        return held.released;
      }, call);
      return rounds;
    },
  };
}
