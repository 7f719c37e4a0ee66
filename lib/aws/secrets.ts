import { setTimeout as sleep } from 'node:timers/promises';
import { clientConfig } from './clients.ts';
import { lazyClient } from './lazy-client.ts';
import { ENV, type Environment } from './settings.ts';

type SecretVersion = { value?: string; version?: string; createdAt: number };

export type Secrets = ReturnType<typeof openSecrets>;

const NOT_FOUND = 'ResourceNotFoundException';
/** Its other causes are rotation and secrets that another service manages, which no request here meets. */
const SCHEDULED_FOR_DELETION = 'InvalidRequestException';

const isGone = ({ name }: Error): boolean => name === NOT_FOUND || name === SCHEDULED_FOR_DELETION;

/** For `catch`: takes the next step after an error of this name. */
function on<T>(name: string, next: () => Promise<T>): (error: Error) => Promise<T> {
  return (error) => (error.name === name ? next() : Promise.reject(error));
}

/** Secrets Manager. Its client loads on first use, because many calls need no secret. */
export function openSecrets(env: Environment) {
  const connect = lazyClient(
    () => import('./secrets-sdk.ts'),
    (sdk) => new sdk.SecretsManagerClient(clientConfig(env, 'SECRETS_MANAGER')),
  );

  /** The current version, or the one named; nothing when there is none, or it is scheduled for deletion. */
  async function readVersion(SecretId: string, VersionId?: string): Promise<SecretVersion | undefined> {
    const { sdk, client } = await connect();
    try {
      const reply = await client.send(new sdk.GetSecretValueCommand({ SecretId, VersionId }));
      return { value: reply.SecretString, version: reply.VersionId, createdAt: Number(reply.CreatedDate) };
    } catch (error) {
      if (isGone(error as Error)) return undefined;
      throw error;
    }
  }

  return {
    readVersion,
    loadClient: async (): Promise<void> => void (await connect()),

    async read(SecretId: string, VersionId?: string): Promise<string | undefined> {
      return (await readVersion(SecretId, VersionId))?.value;
    },

    /** Creates or replaces a value, also one that is scheduled for deletion, and gives the id of the new version. */
    async write(SecretId: string, SecretString: string): Promise<string> {
      const { sdk, client } = await connect();
      const put = () => client.send(new sdk.PutSecretValueCommand({ SecretId, SecretString }));
      const create = () =>
        client.send(new sdk.CreateSecretCommand({ Name: SecretId, SecretString, KmsKeyId: env[ENV.secretsKey] }));
      const restore = async () => {
        await client.send(new sdk.RestoreSecretCommand({ SecretId }));
        // Secrets Manager is eventually consistent, so the secret may still look deleted for a moment.
        return put().catch(on(SCHEDULED_FOR_DELETION, () => sleep(1000).then(put)));
      };
      const written = await put()
        .catch(on(SCHEDULED_FOR_DELETION, restore))
        .catch(on(NOT_FOUND, create))
        .catch(on('ResourceExistsException', put));
      return written.VersionId as string;
    },

    /** Schedules its deletion, 30 days from now, unless that is done already. */
    async remove(SecretId: string): Promise<void> {
      const { sdk, client } = await connect();
      await client
        .send(new sdk.DeleteSecretCommand({ SecretId }))
        .catch((error) => isGone(error) || Promise.reject(error));
    },
  };
}
