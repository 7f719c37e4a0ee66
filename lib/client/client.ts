import type * as z from 'zod';
import type * as admin from '../contract/api/admin.ts';
import { pathTo } from '../contract/api/paths.ts';
import type { pauseSchema } from '../contract/api/pause.ts';
import type {
  AbilitySearch,
  ActionQuery,
  DecisionBody,
  OutputQuery,
  resolveSchema,
  ToolFormat,
} from '../contract/api/queries.ts';
import type { Me } from '../contract/api/replies/access.ts';
import type * as replies from '../contract/api/replies/admin.ts';
import type { Diagnosis } from '../contract/api/replies/doctor.ts';
import type { ActionPage, ActionView, OutputPage, Reply } from '../contract/api/replies/reply.ts';
import type { AbilityPage, ToolPage } from '../contract/api/replies/search.ts';
import type { Health } from '../contract/api/replies/service.ts';
import type { LostAction, LostAdded, RestorePage } from '../contract/api/restore.ts';
import { accessMethods } from './access.ts';
import { type AbilityTypes, type AnyAbilities, callMethods } from './calls.ts';
import { connectionMethods } from './connections.ts';
import { contextMethods } from './contexts.ts';
import { fileMethods } from './files.ts';
import { proposalMethods } from './proposals.ts';
import { withRetries } from './retry.ts';
import { trailMethods } from './trails.ts';
import { type ClientOptions, openTransport } from './transport.ts';

export { type Json, parseJson, stringifyJson } from '../base/json.ts';
export { type Decimal, readNumber } from '../base/numbers.ts';
export type { FileHandle } from '../contract/files.ts';
export { DEFAULT_PROMPT } from '../contract/tools/prompt.ts';
export { type ClientOptions, GatewayError } from './transport.ts';

export type { ActionView, OutputPage, Reply };
export type Client<Abilities extends AbilityTypes = AnyAbilities> = ReturnType<typeof createClient<Abilities>>;

type InNamespace = { namespace?: string };
type Pause = z.input<typeof pauseSchema>;

/**
 * One method for each route. `reach` and the decisions give the reply whatever its status, refusals included.
 * The others give the answer's body, and throw a GatewayError when refused. Only what is safe is sent again.
 *
 *     const reply = await createClient({ url, key }).reach({ ability_id: 'order.get', params: { order_id } });
 */
export function createClient<Abilities extends AbilityTypes = AnyAbilities>(options: ClientOptions) {
  const transport = withRetries(openTransport(options), options);
  const { data, reply } = transport;
  const action = (id: string, rest = ''): string => pathTo(`/v1/actions/{id}${rest}`, id);
  const decision =
    (verb: string) =>
    (id: string, body: DecisionBody = {}): Promise<Reply> =>
      reply(action(id, `/${verb}`), body);

  return {
    health: () => data<Health>('GET', '/health'),
    me: () => data<Me>('GET', '/v1/me'),
    ...callMethods<Abilities>(transport),
    ...fileMethods(transport),
    listTools: (query: Partial<AbilitySearch> & { format: ToolFormat }) =>
      data<ToolPage>('GET', '/v1/abilities', { query }),

    listAbilities: (query: Partial<AbilitySearch> = {}) => data<AbilityPage>('GET', '/v1/abilities', { query }),

    listActions: (query: ActionQuery = {}) => data<ActionPage>('GET', '/v1/actions', { query }),
    getAction: (id: string, query: { wait?: number } = {}) => data<ActionView>('GET', action(id), { query }),
    getOutput: (id: string, query: Partial<OutputQuery> = {}) =>
      data<OutputPage>('GET', action(id, '/output'), { query }),
    approve: decision('approve'),
    reject: decision('reject'),
    cancel: decision('cancel'),
    retry: decision('retry'),
    undo: decision('undo'),
    resolve: (id: string, body: z.input<typeof resolveSchema>) => reply(action(id, '/resolve'), body),

    getOutlines: (query: InNamespace & { revision?: number; page?: number } = {}) =>
      data<replies.OutlinePage>('GET', '/v1/admin/catalog', { query }),
    getDocuments: (body: z.input<typeof admin.documentsSchema>) =>
      data<replies.DocumentPage>('POST', '/v1/admin/catalog/documents', { body }),
    findClashes: (body: z.input<typeof admin.clashesSchema>) =>
      data<replies.ClashList>('POST', '/v1/admin/catalog/clashes', { body }),
    uploadBatch: (body: InNamespace & { documents: object[] }) =>
      data<replies.Batch>('POST', '/v1/admin/catalog/batches', { body }),
    commit: (body: z.input<typeof admin.commitSchema>) =>
      data<replies.Publication>('POST', '/v1/admin/catalog/commit', { body }),
    rollback: (body: z.input<typeof admin.rollbackSchema> = {}) =>
      data<replies.Publication>('POST', '/v1/admin/catalog/rollback', { body }),
    embed: (body: InNamespace = {}) =>
      data<replies.EmbeddingProgress>('POST', '/v1/admin/catalog/embeddings', { body }),
    listRevisions: (query: InNamespace & { before?: number } = {}) =>
      data<replies.RevisionList>('GET', '/v1/admin/catalog/revisions', { query }),

    ...proposalMethods(data),
    ...accessMethods(data),
    ...trailMethods(data),
    ...contextMethods(data),
    ...connectionMethods(data),

    /** This and `finishRestore` are the two halves of `agent-reach restore`. Each is safe to repeat. */
    addLostActions: (body: { actions: LostAction[] }) => data<LostAdded>('POST', '/v1/restore/lost', { body }),
    /** One page. Call again with its `next_cursor` until there is none. */
    finishRestore: (body: { cursor?: string } = {}) => data<RestorePage>('POST', '/v1/restore/finish', { body }),
    setSecret: (name: string, body: z.input<typeof admin.secretSchema>) =>
      data<replies.StoredSecret>('PUT', pathTo('/v1/admin/secrets/{name}', name), { body }),
    deleteSecret: (name: string, query: InNamespace = {}) =>
      data<replies.DeletedSecret>('DELETE', pathTo('/v1/admin/secrets/{name}', name), { query }),
    listSecrets: (query: InNamespace = {}) => data<replies.SecretList>('GET', '/v1/admin/secrets', { query }),

    doctor: (query: InNamespace = {}) => data<Diagnosis>('GET', '/v1/admin/doctor', { query }),

    pause: (body: Pause) => data<replies.PauseChange>('POST', '/v1/admin/pause', { body }),
    resume: (body: Pause) => data<replies.PauseChange>('POST', '/v1/admin/resume', { body }),
    listPauses: (query: InNamespace = {}) => data<replies.PauseList>('GET', '/v1/admin/pauses', { query }),
  };
}
