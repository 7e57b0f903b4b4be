import type {
  APIGatewayProxyEventV2,
  APIGatewayProxyStructuredResultV2,
  CloudWatchLogsEvent,
} from 'aws-lambda';
import type { Host } from '../lib/platform/host.ts';
import { type Handler, onLambda } from '../lib/platform/lambda.ts';
import { asProblem, PROBLEM_TYPE, problemBody } from '../lib/platform/problem.ts';
import { reportTooLarge, receive } from '../lib/features/ingest/receive.ts';

function requestHandler(
  host: Host,
): Handler<APIGatewayProxyEventV2, APIGatewayProxyStructuredResultV2> {
  return async ({ body = '', isBase64Encoded, headers, pathParameters }) => {
    try {
      const ingested = await receive(
        host,
        Buffer.from(body, isBase64Encoded ? 'base64' : 'utf8'),
        headers,
        pathParameters?.site,
      );
      return {
        statusCode: 200,
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify(ingested),
      };
    } catch (error) {
      const problem = asProblem(error, host.log);
      return {
        statusCode: problem.status,
        headers: { 'content-type': PROBLEM_TYPE },
        body: problemBody(problem),
      };
    }
  };
}

export function create(
  host: Host,
): Handler<APIGatewayProxyEventV2 | CloudWatchLogsEvent, APIGatewayProxyStructuredResultV2 | void> {
  const answer = requestHandler(host);
  return (event) => ('awslogs' in event ? reportTooLarge(host, event) : answer(event));
}

export const handler = onLambda(create);
