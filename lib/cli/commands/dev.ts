import { outlineOf } from '../../catalog/outline.ts';
import { problemAt } from '../../catalog/problem.ts';
import { type ParsedCatalog, readCatalog } from '../../catalog/read.ts';
import { type Client, createClient } from '../../client/client.ts';
import { readJwtSettings } from '../../contract/api/jwt.ts';
import { type Dev, startDev } from '../../local/dev.ts';
import { splitConnector } from '../connectors.ts';
import { UsageError } from '../failure.ts';
import { sendByNode } from '../http.ts';
import { readInput } from '../input.ts';
import { type CommandResult, fields } from '../terminal.ts';
import { publish } from './apply.ts';

type Options = {
  port?: number;
  data?: string;
  catalog?: string;
  vars?: string;
  jwt?: string;
  connector?: string[];
  lambdaFunction?: string[];
  lambdaEndpoint?: string;
  mcpOrigin?: string[];
  embeddingsUrl?: string;
  embeddingsModel?: string;
  embeddingsDimensions?: number;
  anomalyCheck?: boolean;
  rotateTokenKey?: boolean;
};

/** Ends once the gateway is ready; its servers then keep the process alive until a signal. */
export async function dev({
  port,
  data,
  catalog,
  vars,
  jwt,
  connector = [],
  ...more
}: Options): Promise<CommandResult> {
  if (vars !== undefined && catalog === undefined) throw new UsageError('--vars needs --catalog');
  const reading = catalog === undefined ? undefined : await readCatalog(catalog, { varsFile: vars });
  const settings = jwt === undefined ? undefined : readJwtSettings(await readInput(jwt, 64 * 1024));
  if (jwt !== undefined && !settings) throw new Error(`${jwt} is empty; JWT settings need issuer and audience.`);
  const starting = startDev({
    port,
    data,
    connectors: Object.fromEntries(connector.map(splitConnector)),
    jwt: settings,
    mcpOrigins: more.mcpOrigin,
    anomalyCheck: more.anomalyCheck,
    rotateTokenKey: more.rotateTokenKey,
    embeddings: { url: more.embeddingsUrl, model: more.embeddingsModel, dimensions: more.embeddingsDimensions },
    lambda: { functions: more.lambdaFunction, endpoint: more.lambdaEndpoint },
  });
  stopOnSignal(async () => (await starting).stop());
  const running = await starting;

  let applied: CommandResult | undefined;
  try {
    const client = createClient({ url: running.url, key: running.adminKey, http: sendByNode });
    applied = reading && (await publish(client, await withoutMissingKeys(client, reading)));
  } finally {
    if (reading && (!applied || applied.failed)) await running.stop();
  }
  if (applied?.failed) return applied;
  return {
    data: {
      url: running.url,
      console: `${running.url}/console`,
      data: running.dataDir,
      log: running.logFile,
      catalog: applied?.data,
    },
    lines: [...(applied?.lines ?? []), ...describeDev(running)],
    notes: applied?.notes,
  };
}

/** Keys are made at a running gateway, so a group that lists one must not keep a new gateway from starting. */
async function withoutMissingKeys(client: Client, reading: ParsedCatalog): Promise<ParsedCatalog> {
  if (!reading.sources.some(({ outline }) => outline.kind === 'group')) return reading;
  const names = new Set((await client.listKeys()).keys.map(({ name }) => name));
  const exists = (listed: string): boolean => names.has(listed.split('#')[0] as string);
  const sources = reading.sources.map((source) => {
    const { document: group, warnings = [], locate } = source;
    if (!('group' in group)) return source;
    const { keys = [] } = group.members;
    const missing = keys.filter((listed) => !exists(listed));
    if (missing.length === 0) return source;
    const document = { ...group, members: { ...group.members, keys: keys.filter(exists) } };
    const cause = `is published without ${missing.join(', ')}; run agent-reach keys create ${missing[0]}, then apply the catalog again`;
    const path = ['members', 'keys'];
    const warning = { ...locate(path), document: `group ${group.group}`, ...problemAt(path, cause) };
    return { ...source, document, outline: outlineOf(document), warnings: [...warnings, warning] };
  });
  return { ...reading, sources };
}

export function describeDev({ url, dataDir, logFile }: Dev): string[] {
  return [
    `Agent-Reach is running at ${url}`,
    ...fields({ console: `${url}/console`, data: dataDir, log: logFile }),
    'Other agent-reach commands find it by themselves. Ctrl-C stops it.',
  ];
}

/** Ends the process after `stop`, on SIGINT or SIGTERM. */
export function stopOnSignal(stop: () => Promise<void>): void {
  // npm passes on the Ctrl-C that the terminal has sent already, so a second signal must not cut the first one short.
  let stopping = false;
  const onSignal = async (): Promise<void> => {
    if (stopping) return;
    stopping = true;
    await stop();
    process.exit(0);
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
}
