import { devNull } from 'node:os';

/**
 * Hides the user's AWS variables and profiles from this process. Endpoints and credentials are passed to each client,
 * but the SDK looks up the rest by itself, and some of it (FIPS, dual stack, `defaults_mode`) would break the clients
 * or make them call out.
 */
export function isolateFromAws(): void {
  for (const name of Object.keys(process.env)) {
    if (name.startsWith('AWS_')) delete process.env[name];
  }
  Object.assign(process.env, {
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: 'true',
    // The SDK is pinned to a release that supports Node 20; its notice is about later ones.
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  });
}
