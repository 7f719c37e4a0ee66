import * as admin from '../../contract/api/admin.ts';
import { Refusal } from '../../contract/api/refusal.ts';
import type { Publication } from '../../contract/api/replies/admin.ts';
import { readDocuments, readOutlinePage } from '../../publish/browse.ts';
import { commit, rollback } from '../../publish/commit.ts';
import { TURN_MS } from '../../publish/embeddings/embeddings.ts';
import { clashesWith, entriesHoldingIds } from '../../publish/entries.ts';
import { assign } from '../../publish/owners.ts';
import { uploadBatch } from '../../publish/upload.ts';
import { readHead } from '../../registry/head.ts';
import { type AdminCall, type AdminRoutes, inNamespace, readInput } from './route.ts';

const ONLY_READS = { onlyReads: true };

const authorOf = ({ principal, hasIssuer }: AdminCall, namespace: string) => ({
  namespace,
  by: principal.name,
  principal,
  hasIssuer,
});

export const catalogRoutes: AdminRoutes = {
  'GET /v1/admin/catalog': inNamespace(admin.outlinesQuerySchema, ({ registry, principal }, namespace, query) =>
    readOutlinePage(registry, namespace, query, principal.root),
  ),

  'POST /v1/admin/catalog/documents': inNamespace(
    admin.documentsSchema,
    ({ registry }, namespace, body) => readDocuments(registry, namespace, body),
    ONLY_READS,
  ),

  'POST /v1/admin/catalog/clashes': inNamespace(
    admin.clashesSchema,
    async ({ registry }, namespace, body) => {
      const others = await entriesHoldingIds(registry.blobs, await readHead(registry.table), namespace);
      return { clashes: clashesWith(others, body.ability_ids) };
    },
    ONLY_READS,
  ),

  // A batch is in force nowhere, and a tenant's admin needs one to replay its own calls against a proposed catalog.
  'POST /v1/admin/catalog/batches': inNamespace(
    admin.batchSchema,
    ({ registry }, namespace, { documents }) => uploadBatch(registry, namespace, documents),
    ONLY_READS,
  ),

  'POST /v1/admin/catalog/commit': inNamespace(admin.commitSchema, async (call, namespace, body) =>
    recorded(call, 'publish', await commit(call.registry, authorOf(call, namespace), body)),
  ),

  'POST /v1/admin/catalog/rollback': inNamespace(admin.rollbackSchema, async (call, namespace, { revision }) =>
    recorded(call, 'rollback', await rollback(call.registry, authorOf(call, namespace), revision)),
  ),

  // It changes no catalog, and does nothing that the schedule would not.
  'POST /v1/admin/catalog/embeddings': inNamespace(
    admin.namespaceQuerySchema,
    async ({ registry }, namespace) => registry.embeddings?.embed(namespace, Date.now() + TURN_MS) ?? { unembedded: 0 },
    ONLY_READS,
  ),

  'GET /v1/admin/catalog/revisions': inNamespace(admin.revisionsQuerySchema, async ({ registry }, namespace, query) => {
    const head = await readHead(registry.table);
    return { namespace, revisions: await registry.revisions.list(head, namespace, query.before) };
  }),

  'POST /v1/admin/assign': { roles: ['admin'], run: assignNamespace },
};

async function assignNamespace({ registry, principal, event, record }: AdminCall): Promise<object> {
  if (!principal.root) {
    return new Refusal('forbidden', `${principal.name} may not assign a namespace.`, "Use the first admin's key.");
  }
  const body = readInput(event, admin.assignmentSchema);
  if (body instanceof Refusal) return body;
  const assigned = await assign(registry, body.namespace, body.tenant, async () => true);
  if (assigned instanceof Refusal) return assigned;
  record('namespace_assigned', body);
  return body;
}

function recorded({ record }: AdminCall, change: 'publish' | 'rollback', result: Publication | Refusal): object {
  if (!(result instanceof Refusal) && result.published) {
    const { namespace, revision, added, changed, removed, restores } = result;
    record(change, { namespace, revision, added, changed, removed, restores });
  }
  return result;
}
