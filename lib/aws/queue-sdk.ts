// A dynamic import of the whole SDK package would keep every command in the bundle.
export { ChangeMessageVisibilityCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
