import type { Host } from '../platform/host.ts';
import type { AwsConfig } from '../webhooks/webhook.ts';
import type { AwsTarget } from './aws.ts';
import { eventBridgeTarget } from './eventbridge.ts';
import { s3Target } from './s3.ts';
import { snsTarget, sqsTarget } from './sqs-sns.ts';

export function awsTargetOf(host: Host, destination: AwsConfig): AwsTarget {
  switch (destination.kind) {
    case 'sqs':
      return sqsTarget(host, destination.arn);
    case 'sns':
      return snsTarget(host, destination.arn);
    case 'eventBridge':
      return eventBridgeTarget(host, destination.arn);
    case 's3':
      return s3Target(host, destination);
  }
}
