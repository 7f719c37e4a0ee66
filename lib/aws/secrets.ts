import { clientConfig } from './clients.ts';
import type { Environment } from './settings.ts';

export type Secrets = ReturnType<typeof openSecrets>;

/** Secrets Manager. Its client loads on first use, because many calls need no secret. */
export function openSecrets(env: Environment) {
  const connect = async () => {
    const sdk = await import('./secrets-sdk.ts');
    return { sdk, client: new sdk.SecretsManagerClient(clientConfig(env, 'SECRETS_MANAGER')) };
  };
  let connection: ReturnType<typeof connect> | undefined;

  return {
    /** The current value, or that of one version; nothing when there is none. */
    async read(SecretId: string, VersionId?: string): Promise<string | undefined> {
      connection ??= connect();
      const { sdk, client } = await connection;
      try {
        return (await client.send(new sdk.GetSecretValueCommand({ SecretId, VersionId }))).SecretString;
      } catch (error) {
        if ((error as Error).name === 'ResourceNotFoundException') return undefined;
        throw error;
      }
    },

    /** Creates or replaces a value, and gives the id of the new version. */
    async write(SecretId: string, SecretString: string): Promise<string> {
      connection ??= connect();
      const { sdk, client } = await connection;
      try {
        return (await client.send(new sdk.PutSecretValueCommand({ SecretId, SecretString }))).VersionId as string;
      } catch (error) {
        if ((error as Error).name !== 'ResourceNotFoundException') throw error;
        return (await client.send(new sdk.CreateSecretCommand({ Name: SecretId, SecretString }))).VersionId as string;
      }
    },
  };
}
