import { type JsonObject, nestsDeeperThan } from '../../base/json.ts';
import { clip } from '../../base/text.ts';
import { authsOf } from '../../contract/catalog/auths.ts';
import { mediaType } from '../../contract/catalog/styles.ts';
import { httpUrl, name } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import type { Origin } from '../data.ts';
import { ImportError } from '../failure.ts';
import type { Imported, Skipped } from '../imported.ts';
import { placeInput, type SchemaPool, sortedDefs } from '../placing.ts';
import { proseOf, sentences, spelledOut } from '../prose.ts';
import { lineOf } from '../record.ts';
import { objectOf } from '../values.ts';
import { type Access, NO_SERVER, openAccess } from './access.ts';
import { bodyOf } from './body.ts';
import { openConstraints } from './constraints.ts';
import { readDescription } from './description.ts';
import { idsOf } from './ids.ts';
import { type Operation, operationsOf, signatureOf } from './operations.ts';
import { outputOf, repliesWithFile } from './output.ts';
import { openSchemaRelations } from './relations.ts';
import { requestOf } from './request.ts';
import { openSchemas } from './schemas.ts';

/** An operation must pass each filter that is given. A path covers those under it, and `*` stands for any text. */
export type Filters = { tags?: string[]; paths?: string[]; methods?: string[] };

export type ImportOptions = Origin &
  Filters & {
    system: string;
    /** Replaces every server URL of the document. */
    baseUrl?: string;
    privateNetwork?: boolean;
    /** The ids of an earlier import, by source. These operations keep them, and pass any filter. */
    ids?: ReadonlyMap<string, string>;
    onProgress?: (done: number, total: number) => void;
  };

const MAX_OUTPUT_BYTES = 100 * 1024 * 1024;

/** Turns Swagger 2.0 or OpenAPI 3, as JSON or YAML, into catalog documents. Throws an ImportError if it cannot. */
export async function importOpenApi(text: string, options: ImportOptions): Promise<Imported> {
  checkOption('the system name', name.safeParse(options.system));
  checkOption('the base URL', httpUrl.optional().safeParse(options.baseUrl));
  const warnings = new Set<string>();
  const warn = (warning: string): void => void warnings.add(clip(warning, 500));
  const description = await readDescription(text, options, warn);
  const skipped: Skipped[] = [];
  const all = operationsOf(description, skipped);
  const chosen = all.filter((operation) => options.ids?.has(operation.source) || passes(operation, options));
  if (chosen.length === 0) {
    throw new ImportError(
      all.length > 0 ? `none of its ${all.length} operations passes the filters` : 'it has no operations under "paths"',
    );
  }
  if (chosen.length > LIMITS.abilities) {
    throw new ImportError(
      `it has ${chosen.length} operations and the limit is ${LIMITS.abilities}; filter by tag or path`,
    );
  }

  const [relations, constraints] = [openSchemaRelations(description), openConstraints()];
  const schemas = openSchemas(description, relations, constraints, 'request', warn);
  const replies = openSchemas(description, relations, constraints, 'response', () => {});
  const accessOf = openAccess(description, all, options, warn);
  const ids = await idsOf(options.system, all, options.ids ?? new Map());
  const parameters = new Map<string, JsonObject>();
  const pools = new Map<Access, SchemaPool>();

  function abilityOf(operation: Operation, access: Access, pool: SchemaPool): JsonObject {
    const { source, method, own, item } = operation;
    if (method === 'TRACE' || method === 'QUERY') throw new ImportError(`the method ${method} is not supported`);
    if (source.length > 2000) throw new ImportError('its path is longer than 2000 characters');
    const signature = signatureOf(description, operation, parameters, warn);
    const body = signature.body && bodyOf(signature.body, source, relations, schemas);
    const { input, template } = requestOf(operation, signature.parameters, body, authsOf(access), {
      relations,
      schemas,
      warn,
    });
    const input_schema = placeInput(input, schemas, pool);
    if (!input_schema) throw new ImportError('its schemas are larger than 2 MiB');
    if (method !== 'HEAD' && repliesWithFile(signature.responses, relations)) template.response = 'file';
    const output_schema = method === 'HEAD' || template.response ? undefined : outputOf(signature.responses, replies);
    const accept = acceptOf(signature.responses, body?.encoding);
    if (accept) template.headers = { ...objectOf(template.headers), Accept: accept };

    const effect = method === 'GET' || method === 'HEAD' ? 'read' : 'write';
    if (effect === 'write' && hasOwn412(own, signature.parameters)) template.unknown_when = 'response.status == 412';

    const [summary, details] = [
      proseOf(own.summary ?? item.summary, 200),
      proseOf(own.description ?? item.description, 1000),
    ];
    const said = details.toLowerCase().startsWith(summary.toLowerCase()) ? details : sentences(summary, details);
    const named = spelledOut(proseOf(own.operationId, 200));
    return {
      ability_id: ids.get(source) as string,
      description: sentences(
        own.deprecated === true && 'Deprecated.',
        said || (named ? `${named} (${source})` : source),
      ),
      source,
      effect,
      action_template: { system: access.system, ...template },
      input_schema,
      ...(output_schema && { output_schema }),
    };
  }

  const abilities: JsonObject[] = [];
  const groups = new Map<string, string>();
  let bytes = 0;
  for (const [at, operation] of chosen.entries()) {
    try {
      const access = accessOf(operation);
      const pool = pools.get(access) ?? { defs: new Map(), bytes: 0 };
      const ability = abilityOf(operation, access, pool);
      const size = Buffer.byteLength(lineOf(ability));
      bytes += size;
      if (bytes > MAX_OUTPUT_BYTES) throw new RangeError();
      if (size > LIMITS.documentBytes) throw new ImportError('it is larger than 2 MiB');
      if (nestsDeeperThan(ability, LIMITS.nesting))
        throw new ImportError(`its schemas are nested more than ${LIMITS.nesting} levels deep`);
      pools.set(access, pool);
      abilities.push(ability);
      groups.set(ability.ability_id as string, operation.tags[0] ?? groupOf(operation.path));
    } catch (error) {
      if (error instanceof RangeError)
        throw new ImportError('its references expand to too much; filter by tag or path');
      if (!(error instanceof ImportError)) throw error;
      skipped.push({ source: operation.source, reason: error.message });
    }
    options.onProgress?.(at + 1, chosen.length);
  }
  if (abilities.length === 0) {
    const { source, reason } = skipped.at(-1) as Skipped;
    throw new ImportError(
      reason === NO_SERVER ? reason : `none of its operations can be imported (${source}: ${reason})`,
    );
  }

  const title = proseOf(objectOf(description.root.info).title, 200);
  const systems = [...pools].map(
    ([{ system, base_url, auth, also_auth }, pool]): JsonObject => ({
      system,
      ...(title && { description: title }),
      base_url,
      ...(options.privateNetwork && { private_network: true }),
      ...(auth && { auth: auth as JsonObject }),
      ...(also_auth && { also_auth: also_auth as JsonObject[] }),
      ...(pool.defs.size > 0 && { schemas: sortedDefs(pool) }),
    }),
  );
  const secrets = [...new Set([...pools.keys()].flatMap(authsOf).map(({ secret }) => secret))];
  return { documents: [...systems, ...abilities], skipped, warnings: [...warnings], secrets, groups };
}

function checkOption(what: string, { error }: { error?: { issues: { message: string }[] } }): void {
  if (error) throw new ImportError(`${what} ${error.issues[0]?.message}`);
}

function passes({ tags: own, path, method }: Operation, { tags = [], paths = [], methods = [] }: Filters): boolean {
  const among = (wanted: string[], values: string[]): boolean =>
    wanted.length === 0 || wanted.some((one) => values.some((value) => value.toLowerCase() === one.toLowerCase()));
  return among(tags, own) && among(methods, [method]) && (paths.length === 0 || paths.some((one) => covers(one, path)));
}

function covers(pattern: string, path: string): boolean {
  const [first = '', ...rest] = pattern.split('*');
  if (rest.length === 0) return `${path}/`.startsWith(first.replace(/\/?$/, '/'));
  let at = path.startsWith(first) ? first.length : -1;
  for (const part of rest.slice(0, -1))
    if (at >= 0) at = path.includes(part, at) ? path.indexOf(part, at) + part.length : -1;
  return at >= 0 && path.slice(at).endsWith(rest.at(-1) as string);
}

function groupOf(path: string): string {
  return path.split('/').find((segment) => /^[^{]/.test(segment) && !/^(apis?|v\d[\w.]*)$/i.test(segment)) ?? '';
}

/**
 * In HTTP, a 412 answers a header such as If-Match before any work is done. An operation that lists a 412 and takes no
 * such header means something else by it: Gitea gives it for an edit of which it has saved a part.
 */
function hasOwn412(operation: JsonObject, parameters: JsonObject[]): boolean {
  const isPrecondition = ({ in: place, name }: JsonObject): boolean => place === 'header' && /^if-/i.test(`${name}`);
  return Object.hasOwn(objectOf(operation.responses), '412') && !parameters.some(isPrecondition);
}

/** Some servers refuse a request that does not ask for their own kind of JSON by name. */
function acceptOf(responses: JsonObject[], encoding?: string): string | undefined {
  const types = responses.flatMap(({ content }) => Object.keys(objectOf(content)));
  // With an XML body, the connector would ask for XML.
  if (encoding === 'xml' && types.includes('application/json')) return 'application/json';
  if (types.some((type) => /^(application\/json|\*\/\*)/i.test(type))) return undefined;
  const isSendable = (type: string): boolean => mediaType.safeParse(type).success && !type.includes('${');
  // A web page is taken for a sign-in page, unless the read asked for one.
  const page = types.some((type) => /^text\/html/i.test(type)) ? 'text/html, */*;q=0.5' : undefined;
  return types.find((type) => /\+json/i.test(type) && isSendable(type)) ?? page;
}
