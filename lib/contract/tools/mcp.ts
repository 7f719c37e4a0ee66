/** The names of MCP that both the gateway and the stdio bridge use. */

/** The generation without `initialize`, in which each request carries its version and capabilities. */
export const STATELESS_VERSION = '2026-07-28';
export const HANDSHAKE_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26'];

export const META = {
  version: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  client: 'io.modelcontextprotocol/clientInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  server: 'io.modelcontextprotocol/serverInfo',
} as const;

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';
