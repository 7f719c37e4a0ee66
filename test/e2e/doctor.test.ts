import { createServer as createTlsServer } from 'node:https';
import { DeleteSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { expect, onTestFinished, test } from 'vitest';
import { clientConfig } from '../../lib/aws/clients.ts';
import { ENV } from '../../lib/aws/settings.ts';
import { createClient } from '../../lib/client/client.ts';
import { listen } from '../../lib/local/listen.ts';
import { cliAt } from '../cli/support.ts';
import { selfSigned } from '../connectors/certificate.ts';
import { startSystem } from '../support/system.ts';
import { deadUrl, respond, useGateway } from './support.ts';

const world = useGateway();
const cli = cliAt(() => world.gateway);

const at = (system, base_url, fields = {}) => ({ system, base_url, private_network: true, ...fields });

async function liveSystem() {
  const system = await startSystem(() => ({}));
  onTestFinished(system.stop);
  return system;
}

/** What one check finds in a namespace, as `status: summary next`. */
async function found(check: string, namespace?: string, client = world.gateway.client) {
  const { findings } = await client.doctor({ namespace });
  return findings
    .filter((finding) => finding.check === check)
    .map(({ status, summary, next = '' }) => `${status}: ${summary} ${next}`);
}

const lines = (...patterns: RegExp[]) => patterns.map((pattern) => expect.stringMatching(pattern));

test('a system that cannot be reached is named with the cause, and one that can is sent no request', async () => {
  const { url, requests } = await liveSystem();
  const untrusted = await listen(createTlsServer(await selfSigned('localhost')));
  onTestFinished(untrusted.stop);
  const auth = { type: 'oauth2', token_url: `${await deadUrl()}/token`, grant: 'client_credentials', secret: 'client' };
  const catalog = [
    at('down', await deadUrl()),
    at('fine', url),
    at('guarded', url, { private_network: false }),
    { system: 'invoked', protocol: 'lambda', base_url: 'lambda:not-allowed' },
    at('login', url, { auth }),
    at('spare', url, { fallback_urls: [await deadUrl()] }),
    at('untrusted', `https://localhost:${untrusted.port}`),
  ];
  await world.gateway.apply(catalog, { namespace: 'systems' });
  expect(await found('systems', 'systems')).toEqual(
    lines(
      /^problem: The system down: .* refused/,
      /^problem: The system guarded: .* needs private_network/,
      /^problem: The system invoked: .* not among the lambdaFunctions/,
      /^problem: The system login: .* refused/,
      /^problem: The system spare: .* refused/,
      /^problem: The system untrusted: .* certificate is not trusted/,
      /^ok: The gateway can connect to 1 system\./,
    ),
  );
  expect(requests).toEqual([]);
});

test('a secret that is unset, bound elsewhere or deleted behind the gateway is a problem until it is set', async () => {
  const { gateway } = world;
  const [{ url }, namespace, names] = [await liveSystem(), 'secrets', ['elsewhere', 'gone', 'unset']];
  await gateway.client.setSecret('elsewhere', { namespace, value: 'VALUE', origins: [await deadUrl()] });
  await gateway.apply(
    names.map((secret) => at(secret, url, { auth: { type: 'bearer', secret } })),
    { namespace },
  );
  await gateway.secret('gone', 'VALUE', namespace);
  const SecretId = `${gateway.env[ENV.secretPrefix]}${namespace}/gone`;
  await new SecretsManagerClient(clientConfig(gateway.env, 'SECRETS_MANAGER')).send(
    new DeleteSecretCommand({ SecretId }),
  );
  expect(await found('secrets', namespace)).toEqual(
    lines(
      /^problem: The secret elsewhere is bound to /,
      /^problem: The secret unset is not set.*secrets set unset --namespace secrets/,
      /^problem: The secret gone was deleted.*secrets set gone --namespace secrets/,
    ),
  );
  for (const name of names) await gateway.secret(name, 'VALUE', namespace);
  expect(await found('secrets', namespace)).toEqual(lines(/^ok/));
});

test("the files' bucket is sound if a file can be stored and read back", async () => {
  expect(await found('files')).toEqual(lines(/^ok/));
});

test.each([
  ['PUT', /^problem: The gateway could not store a file \(AccessDenied\)/],
  ['GET', /^problem: The gateway could not read back a file/],
])('a bucket that refuses a %s is a problem', async (refused, finding) => {
  const s3 = await startSystem(({ method }, response) =>
    method === refused
      ? void response.writeHead(403).end('<Error><Code>AccessDenied</Code></Error>')
      : respond(response, 200),
  );
  onTestFinished(s3.stop);
  const env = { AWS_ENDPOINT_URL_S3: s3.url };
  const instance = await world.gateway.instance({ env, worker: false, sweeper: false, step: false });
  onTestFinished(instance.stop);
  expect(await found('files', undefined, instance.client)).toEqual(lines(finding));
});

test('the first admin sees every namespace, and a publisher only its own', async () => {
  await world.gateway.apply([at('theirs', await deadUrl())], { namespace: 'theirs' });
  await world.gateway.apply([at('ours', (await liveSystem()).url)], { namespace: 'ours' });
  expect(await found('systems')).toContainEqual(expect.stringContaining('The system theirs'));

  const key = await world.gateway.key({ role: 'publisher', namespace: 'ours' });
  const publisher = createClient({ url: world.gateway.url, key });
  expect(await found('systems', undefined, publisher)).toEqual(lines(/^ok/));
  expect(await cli('doctor --json', { key })).toMatchObject({ code: 0, json: { status: 'ok' } });
  await expect(publisher.doctor({ namespace: 'theirs' })).rejects.toHaveProperty('status', 403);
  expect(await cli('doctor')).toMatchObject({ code: 1, out: expect.stringMatching(/problem +systems +\[theirs\] /) });
});

test("a key's grant or a group's exclusion that matches nothing is a problem", async () => {
  const { name } = await world.scene({ pay: {} });
  expect(await found('grants', 'default')).toEqual(lines(/^ok/));
  await world.gateway.key({ name: 'slip', grants: [`ability:${name}.pya`] });
  await world.gateway.apply([
    { group: 'support', grants: ['ability:*', '!ability:nothing.*'], members: { keys: ['slip'] } },
  ]);
  expect((await found('grants', 'default')).sort()).toEqual(
    lines(/^problem: group support: .*!ability:nothing/, /^problem: key slip: .*\.pya matches no permission/),
  );
});
