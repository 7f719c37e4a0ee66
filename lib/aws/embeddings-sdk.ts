// A dynamic import of the whole SDK package would keep every command in the bundle.
export { BedrockRuntimeClient, InvokeModelCommand } from '@aws-sdk/client-bedrock-runtime';
