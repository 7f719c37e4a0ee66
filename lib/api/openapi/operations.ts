import * as z from 'zod';
import * as admin from '../../contract/api/admin.ts';
import { changesQuerySchema } from '../../contract/api/changes.ts';
import * as connections from '../../contract/api/connections.ts';
import { fileQuerySchema, uploadSchema } from '../../contract/api/files.ts';
import * as keys from '../../contract/api/keys.ts';
import { periodSchema } from '../../contract/api/overview.ts';
import { pauseSchema } from '../../contract/api/pause.ts';
import { planRequestSchema } from '../../contract/api/plan.ts';
import * as proposals from '../../contract/api/proposals.ts';
import * as queries from '../../contract/api/queries.ts';
import { replaySchema } from '../../contract/api/replay.ts';
import * as access from '../../contract/api/replies/access.ts';
import * as adminReplies from '../../contract/api/replies/admin.ts';
import { cardSchema } from '../../contract/api/replies/card.ts';
import * as connected from '../../contract/api/replies/connections.ts';
import { diagnosisSchema } from '../../contract/api/replies/doctor.ts';
import { fileSchema, uploadUrlSchema } from '../../contract/api/replies/files.ts';
import { accessPageSchema } from '../../contract/api/replies/holders.ts';
import { overviewSchema } from '../../contract/api/replies/overview.ts';
import * as proposalReplies from '../../contract/api/replies/proposals.ts';
import { replayPageSchema } from '../../contract/api/replies/replay.ts';
import * as replies from '../../contract/api/replies/reply.ts';
import { named } from '../../contract/api/replies/schema.ts';
import { abilityPageSchema, toolPageSchema } from '../../contract/api/replies/search.ts';
import { healthSchema, protectedResourceSchema } from '../../contract/api/replies/service.ts';
import { roundViewSchema, taskPageSchema } from '../../contract/api/replies/task.ts';
import { trailSchema } from '../../contract/api/replies/trail.ts';
import { reachRequestSchema, toolCallSchema } from '../../contract/api/request.ts';
import * as restore from '../../contract/api/restore.ts';
import { roundSchema, taskQuerySchema } from '../../contract/api/task.ts';
import { json, jsonObject } from '../../contract/fields.ts';
import { SIGN_IN_OPERATIONS } from './sign-in.ts';

/** `input` is the query of a GET or a DELETE, and otherwise the body. `accepts`: it may also answer 202. */
export type Operation = [
  id: string,
  summary: string,
  answer: z.ZodType | { media: string },
  input?: z.ZodType,
  more?: {
    accepts?: true;
    headers?: Record<string, string>;
    /** The body is a file, and `input` the query. */
    takesBytes?: true;
    /** The body is a form, not JSON. */
    form?: true;
    /** Its status in place of 200. */
    status?: 201;
    /** It speaks OAuth, or to a browser, so its other answers are no replies of this API. */
    otherwise?: { description: string; media: string };
  },
];

const ACCEPTS = { accepts: true } as const;

const call = z.union([named('Call', reachRequestSchema), named('ToolCall', toolCallSchema)]);
const decision = named('DecisionRequest', queries.decisionSchema);
const pauseRequest = named('PauseRequest', pauseSchema);
const abilityPage = z.union([abilityPageSchema, toolPageSchema]);

const CALL_HEADERS = {
  'Idempotency-Key': 'The same as the field idempotency_key.',
  traceparent: 'W3C trace context, which is passed on to the system.',
};

function contextAt(path: string, owner: 'Task' | 'User'): Record<string, Operation> {
  const whose = `a ${owner.toLowerCase()}'s context`;
  return {
    [`GET ${path}`]: [`get${owner}Context`, `Read ${whose}`, jsonObject],
    [`PUT ${path}`]: [`set${owner}Context`, `Replace ${whose}`, jsonObject, jsonObject],
    [`PATCH ${path}`]: [`update${owner}Context`, `Change ${whose}; null removes a value`, jsonObject, jsonObject],
  };
}

/** A line for each line of the gateway's and the admin function's route tables. */
// biome-ignore format: one line for each route
export const OPERATIONS: Record<string, Operation> = {
  'POST /v1/reach': ['reach', 'Run an ability', replies.replySchema, call, { ...ACCEPTS, headers: CALL_HEADERS }],
  'POST /v1/plans': ['plan', 'Run steps that the caller has written, as one action', replies.replySchema, named('Plan', planRequestSchema), { ...ACCEPTS, headers: CALL_HEADERS }],
  'POST /mcp': ['mcp', 'Send one JSON-RPC message of the Model Context Protocol', jsonObject, jsonObject, ACCEPTS],
  'GET /v1/abilities': ['listAbilities', 'List or search the abilities that the caller may run', abilityPage, queries.abilityQuerySchema],
  'GET /v1/abilities/{id}/card': ['getCard', "Read an ability's card", cardSchema, periodSchema],
  'GET /v1/actions': ['listActions', 'List actions, newest first', replies.actionPageSchema, queries.actionFilterSchema],
  'GET /v1/actions/{id}': ['getAction', 'Read an action as it stands, or wait for it', replies.actionSchema, queries.waitSchema],
  'GET /v1/actions/{id}/output': ['getOutput', "Read a part of an action's output", replies.outputPageSchema, queries.outputQuerySchema],
  'GET /v1/actions/{id}/trail': ['getTrail', 'Read all that happened to an action', trailSchema],
  'POST /v1/files': ['putFile', 'Store a file of up to 4 MiB', fileSchema, fileQuerySchema, { takesBytes: true }],
  'POST /v1/files/uploads': ['beginUpload', 'Get a URL that takes a larger file', uploadUrlSchema, uploadSchema],
  'POST /v1/files/{file_id}/complete': ['completeUpload', 'Check what was put at that URL, and make it the file', fileSchema],
  'GET /v1/files/{file_id}': ['getFile', "Read a file's bytes. A large one redirects to them", { media: '*/*' }],
  'POST /v1/actions/{id}/approve': ['approve', 'Let an action run', replies.replySchema, decision],
  'POST /v1/actions/{id}/reject': ['reject', 'End an action without running it', replies.replySchema, decision],
  'POST /v1/actions/{id}/cancel': ['cancel', 'Cancel an action', replies.replySchema, decision],
  'POST /v1/actions/{id}/resolve': ['resolve', 'Say what became of an unknown action', replies.replySchema, queries.resolveSchema],
  'POST /v1/actions/{id}/retry': ['retry', 'Try a failed or escalated action again', replies.replySchema, decision, ACCEPTS],
  'POST /v1/actions/{id}/undo': ['undo', 'Undo an action, through the whole guard', replies.replySchema, decision, ACCEPTS],
  'GET /v1/tasks/{task_id}': ['getTask', "List a task's actions and rounds", taskPageSchema, taskQuerySchema],
  'POST /v1/tasks/{task_id}/rounds': ['addRound', "Add a model's round to a task", roundViewSchema, roundSchema],
  ...contextAt('/v1/tasks/{task_id}/context', 'Task'),
  ...contextAt('/v1/users/{user}/context', 'User'),
  'GET /v1/overview': ['getOverview', 'Read the figures of a period', overviewSchema, periodSchema],
  'POST /v1/replay': ['replay', "Run a page of recorded requests through a catalog's guard", replayPageSchema, replaySchema],
  'GET /v1/connections': ['listConnections', "List the user's connected accounts", connected.connectionListSchema],
  'POST /v1/connections/{system}': ['beginConnection', 'Get a link at which the user connects an account', connected.connectLinkSchema, connections.beginConnectionSchema],
  'POST /v1/connections/{system}/confirm': ['confirmConnection', 'Complete a connection, as the user who began it', connected.connectionSchema, connections.confirmConnectionSchema],
  'DELETE /v1/connections/{system}': ['disconnect', "Delete and revoke the user's tokens", connected.disconnectedSchema, connections.connectionQuerySchema],
  'POST /v1/restore/lost': ['addLostActions', 'Put back writes that a restored ledger lacks', restore.lostAddedSchema, restore.lostActionsSchema],
  'POST /v1/restore/finish': ['finishRestore', 'Store a page of a restored ledger as unknown, then let writes run', restore.restorePageSchema, restore.finishRestoreSchema],
  'GET /v1/me': ['me', 'Read who the caller is', access.meSchema],
  'POST /v1/chat/slack/{workspace}': ['sendSlackClick', "Deliver a signed click on a notice's button", replies.receiptSchema, json],
  'POST /v1/events/{name}': ['sendEvent', "Deliver a system's signed webhook", replies.receiptSchema, json, ACCEPTS],
  'GET /.well-known/oauth-protected-resource': ['getResource', 'Find out where to get a token', protectedResourceSchema],
  'GET /.well-known/oauth-protected-resource/mcp': ['getMcpResource', 'Find out where to get a token for MCP', protectedResourceSchema],
  ...SIGN_IN_OPERATIONS,
  'GET /console': ['getConsole', 'Load the web console', { media: 'text/html' }],
  'GET /console/{file}': ['getConsoleFile', 'Load a file of the web console', { media: '*/*' }],
  'GET /health': ['health', 'See that the gateway is up', healthSchema],
  'GET /openapi.json': ['getOpenApi', 'Read this document', jsonObject],

  'GET /v1/admin/catalog': ['getOutlines', "List a namespace's documents", adminReplies.outlinePageSchema, admin.outlinesQuerySchema],
  'POST /v1/admin/catalog/documents': ['getDocuments', 'Read documents by key', adminReplies.documentPageSchema, admin.documentsSchema],
  'POST /v1/admin/catalog/clashes': ['findClashes', 'Find ability ids that other namespaces hold', adminReplies.clashListSchema, admin.clashesSchema],
  'POST /v1/admin/catalog/batches': ['uploadBatch', 'Check and store documents, in force nowhere', adminReplies.uploadedBatchSchema, admin.batchSchema],
  'POST /v1/admin/catalog/commit': ['commit', 'Publish batches and removals, all or nothing', adminReplies.publicationSchema, admin.commitSchema],
  'POST /v1/admin/catalog/rollback': ['rollback', 'Put an earlier revision back in force', adminReplies.publicationSchema, admin.rollbackSchema],
  'POST /v1/admin/catalog/embeddings': ['embed', 'Embed more of the abilities that lack it', adminReplies.embeddingProgressSchema, admin.namespaceQuerySchema],
  'GET /v1/admin/catalog/revisions': ['listRevisions', 'List revisions, newest first', adminReplies.revisionListSchema, admin.revisionsQuerySchema],
  'POST /v1/admin/assign': ['assignNamespace', "Make a namespace one tenant's own, or shared", admin.assignmentSchema, admin.assignmentSchema],
  'POST /v1/admin/keys': ['createKey', 'Make a key', access.issuedKeySchema, keys.newKeySchema],
  'GET /v1/admin/access': ['access', 'Read who can run an ability, or what a key can run', accessPageSchema, keys.accessQuerySchema],
  'GET /v1/admin/keys': ['listKeys', 'List keys', access.keyPageSchema, admin.keysQuerySchema],
  'PATCH /v1/admin/keys/{name}': ['updateKey', 'Change a key', access.keySchema, keys.keyUpdateSchema],
  'POST /v1/admin/keys/{name}/rotate': ['rotateKey', 'Give a principal a new key', access.issuedKeySchema, keys.rotationSchema],
  'DELETE /v1/admin/keys/{name}': ['revokeKey', 'Revoke a key', access.revocationSchema],
  'POST /v1/admin/block': ['block', 'Cut off the holder of a token', access.blockViewSchema, keys.blockSchema],
  'POST /v1/admin/unblock': ['unblock', 'Lift a block', access.blockViewSchema, keys.unblockSchema],
  'GET /v1/admin/blocks': ['listBlocks', 'List blocks', access.blockPageSchema, keys.blocksQuerySchema],
  'PUT /v1/admin/secrets/{name}': ['setSecret', 'Store a credential', adminReplies.storedSecretSchema, admin.secretSchema],
  'DELETE /v1/admin/secrets/{name}': ['deleteSecret', 'Delete a credential', adminReplies.deletedSecretSchema, admin.namespaceQuerySchema],
  'GET /v1/admin/secrets': ['listSecrets', 'List the names of secrets', adminReplies.secretListSchema, admin.namespaceQuerySchema],
  'POST /v1/admin/pause': ['pause', 'Stop an ability, a system or all writes', adminReplies.pauseChangeSchema, pauseRequest],
  'POST /v1/admin/resume': ['resume', 'Lift a pause', adminReplies.pauseChangeSchema, pauseRequest],
  'GET /v1/admin/pauses': ['listPauses', 'List pauses', adminReplies.pauseListSchema, admin.namespaceQuerySchema],
  'POST /v1/admin/proposals/{system}/parts': ['uploadProposalPart', 'Upload a part of a large description', proposalReplies.uploadedPartSchema, proposals.partSchema],
  'POST /v1/admin/proposals/{system}': ['submitProposal', "Propose a system's OpenAPI description", proposalReplies.submittedSchema, proposals.submissionSchema],
  'GET /v1/admin/proposals': ['listProposals', 'List open proposals', proposalReplies.proposalListSchema, admin.namespaceQuerySchema],
  'GET /v1/admin/proposals/{system}': ['reviewProposal', 'Read what a proposal would change', proposalReplies.reviewPageSchema, proposals.reviewQuerySchema],
  'POST /v1/admin/proposals/{system}/accept': ['acceptProposal', 'Publish a proposal', proposalReplies.acceptanceProgressSchema, proposals.acceptanceSchema],
  'POST /v1/admin/proposals/{system}/reject': ['rejectProposal', 'Turn a proposal down', proposalReplies.proposalSchema, proposals.rejectionSchema],
  'GET /v1/admin/doctor': ['doctor', 'Check the deployment, and say what to do', diagnosisSchema, admin.namespaceQuerySchema],
  'GET /v1/admin/changes': ['listChanges', 'List who changed the catalog, keys, secrets and pauses', adminReplies.changePageSchema, changesQuerySchema],
};
