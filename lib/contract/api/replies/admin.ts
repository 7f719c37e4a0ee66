import * as z from 'zod';
import {
  authorship,
  flag,
  integer,
  json,
  jsonObject,
  object,
  openObject,
  optional,
  type Schema,
  type TypeOf,
  text,
  texts,
  time,
} from './schema.ts';

const outline = openObject({ key: text, version: text });

export const uploadedBatchSchema = object(
  {
    batch: text,
    /** An entry for each document, in their order. */
    checked: z.array(z.object({ outline, warnings: z.array(openObject({ message: text })) })),
  },
  'Batch',
);
export type Batch = TypeOf<typeof uploadedBatchSchema>;

export const outlinePageSchema = object(
  {
    namespace: text,
    /** 0 before the first publish. */
    revision: integer,
    pages: integer,
    /** How many abilities this namespace may hold, beside those of the others. */
    room: integer,
    /** Only for the first admin: all that have abilities or peers. */
    namespaces: z.array(text).optional(),
    outlines: z.array(outline),
  },
  'OutlinePage',
);
export type OutlinePage = TypeOf<typeof outlinePageSchema>;

export const documentPageSchema = object({ documents: z.array(json) });
/** The documents for the first keys asked for, as many as fit one answer; null where there is none. */
export type DocumentPage = TypeOf<typeof documentPageSchema>;

export const clashListSchema = object({ clashes: z.array(z.object({ ability_id: text, namespace: text })) });
export type ClashList = TypeOf<typeof clashListSchema>;
/** An ability id that another namespace holds. */
export type Clash = ClashList['clashes'][number];

const revisionFields = {
  revision: integer,
  abilities: integer,
  systems: integer,
  added: integer,
  changed: integer,
  removed: integer,
  /** For a rollback: the revision whose content this one has. */
  restores: optional.integer,
};

const revision = object({ ...revisionFields, ...authorship }, 'Revision');
export type RevisionView = TypeOf<typeof revision>;

export const revisionListSchema = object({ revisions: z.array<Schema<RevisionView>>(revision), namespace: text });
export type RevisionList = TypeOf<typeof revisionListSchema>;

export const embeddingProgressSchema = object(
  {
    /** The namespace's abilities that have no embedding yet. */
    unembedded: z.int(),
    /** Why the last attempt added none. */
    problem: optional.text,
  },
  'EmbeddingProgress',
);
export type EmbeddingProgress = TypeOf<typeof embeddingProgressSchema>;

export const publicationFields = {
  ...revisionFields,
  namespace: text,
  /** False when nothing changed, so no revision was made. */
  published: z.boolean(),
  /** Only on a deployment with embeddings. */
  embeddings: embeddingProgressSchema.optional(),
  warnings: texts,
};
export const publicationSchema = object(publicationFields, 'Publication');
/** The answer to a commit or a rollback. */
export type Publication = TypeOf<typeof publicationSchema>;

const secretFields = { name: text, namespace: text, origins: texts, set_by: text, set_at: time };

export const secretViewSchema = object(secretFields, 'Secret');
export type SecretView = TypeOf<typeof secretViewSchema>;

/** `warnings` come from reading anew the listings of the peer gateways that the secret is for. */
export const storedSecretSchema = object({ ...secretFields, warnings: optional.texts });
export type StoredSecret = TypeOf<typeof storedSecretSchema>;

/** `warnings` name the systems and events that still use it. */
export const deletedSecretSchema = object({
  name: text,
  namespace: text,
  deleted: z.literal(true),
  warnings: optional.texts,
});
export type DeletedSecret = TypeOf<typeof deletedSecretSchema>;

export const secretListSchema = object({ secrets: z.array<Schema<SecretView>>(secretViewSchema) });
export type SecretList = TypeOf<typeof secretListSchema>;

export type PauseTarget = { ability: string } | { system: string } | { writes: true };

const pauseFields = { namespace: optional.text, reason: optional.text, ...authorship };
const pauseWithoutTarget = object(pauseFields);
/** Without a namespace, a pause of writes covers them all. */
export type PauseView = PauseTarget & TypeOf<typeof pauseWithoutTarget>;

const pause = object(
  { ability: optional.text, system: optional.text, writes: flag, ...pauseFields },
  'Pause',
) as Schema<PauseView>;

const pauseListFields = {
  pauses: z.array(pause),
  /** Every write is also held until a restore is finished. `resume` does not lift that. */
  restoring: flag,
};
export const pauseListSchema = object(pauseListFields);
export type PauseList = TypeOf<typeof pauseListSchema>;

export const pauseChangeSchema = object({ ...pauseListFields, pause }, 'PauseChange');
/** The pause that was made or lifted, and those that hold now. */
export type PauseChange = TypeOf<typeof pauseChangeSchema>;

const change = object(
  {
    /** A `ChangeKind`. */
    change: text,
    user: optional.text,
    /** Absent when it concerns every namespace. */
    namespace: optional.text,
    details: jsonObject,
    ...authorship,
  },
  'Change',
);
/** A change to the catalog, keys, secrets or pauses. It never holds a key or a secret's value. */
export type AdminChange = TypeOf<typeof change>;

export const changePageSchema = object({ changes: z.array<Schema<AdminChange>>(change), next_cursor: optional.text });
/** Newest first. */
export type ChangePage = TypeOf<typeof changePageSchema>;
