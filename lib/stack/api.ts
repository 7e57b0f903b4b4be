import { Aws, Fn, RemovalPolicy } from 'aws-cdk-lib';
import { type CfnStage, DomainName, HttpApi, type HttpMethod } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { FilterPattern, LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { LambdaDestination } from 'aws-cdk-lib/aws-logs-destinations';
import { ARecord, RecordTarget } from 'aws-cdk-lib/aws-route53';
import { ApiGatewayv2DomainProperties } from 'aws-cdk-lib/aws-route53-targets';
import { Construct } from 'constructs';
import { type FunctionName, routes, tooLargeRequests } from '../platform/aws/resources.ts';
import { accept } from './accept.ts';
import type { Alarms } from './alarms.ts';
import type { Parts } from './connect.ts';
import type { DomainOptions, HookwellProps } from './options.ts';

function domainOf(scope: Construct, { name, certificate, hostedZone }: DomainOptions): DomainName {
  const domain = new DomainName(scope, 'Domain', { domainName: name, certificate });
  if (hostedZone) {
    const { regionalDomainName, regionalHostedZoneId } = domain;
    const alias = new ApiGatewayv2DomainProperties(regionalDomainName, regionalHostedZoneId);
    new ARecord(scope, 'Record', {
      zone: hostedZone,
      recordName: `${name}.`,
      target: RecordTarget.fromAlias(alias),
    });
  }
  return domain;
}

/**
 * Keeps the admin API and the console from using up the account's requests and Lambda instances,
 * which Jira's routes need. Those routes keep the account's own limit.
 */
function throttleDefaultRoute(http: HttpApi, perSecond = 100): void {
  const stage = http.defaultStage?.node.defaultChild as CfnStage;
  stage.routeSettings = {
    $default: { ThrottlingRateLimit: perSecond, ThrottlingBurstLimit: 2 * perSecond },
  };
  // API Gateway refuses settings for a route that does not exist yet.
  stage.node.addDependency(http.node.findChild('DefaultRoute'));
}

/**
 * A body that is too large reaches no function, so only the access log knows of it. Its lines are
 * kept short, as each byte is billed.
 */
function reportTooLarge(scope: Construct, http: HttpApi, ingest: IFunction): void {
  const stackId = Fn.select(2, Fn.split('/', Aws.STACK_ID));
  const log = new LogGroup(scope, 'AccessLog', {
    // AWS adds each log group that it delivers to to one resource policy, which holds only 5,120
    // characters. The groups under this prefix share one entry there.
    logGroupName: `/aws/vendedlogs/hookwell/${stackId}-${scope.node.addr.slice(2, 10)}`,
    retention: RetentionDays.THREE_DAYS,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  const stage = http.defaultStage?.node.defaultChild as CfnStage;
  stage.accessLogSettings = {
    destinationArn: log.logGroupArn,
    // API Gateway refuses a format without the request's id.
    format: '$context.status $context.path $context.requestId',
  };
  const { status, pathPrefix } = tooLargeRequests;
  log.addSubscriptionFilter('TooLarge', {
    destination: new LambdaDestination(ingest),
    filterPattern: FilterPattern.spaceDelimited('status', 'path', 'id')
      .whereString('status', '=', status)
      .whereString('path', '=', `${pathPrefix}*`),
  });
}

export class Api extends Construct {
  readonly http: HttpApi;
  /** With no trailing slash. */
  readonly url: string;
  readonly domain?: DomainName;

  constructor(
    scope: Construct,
    { functions }: Parts,
    alarms: Alarms,
    { service, domain, adminRequestsPerSecond }: HookwellProps & { service: string },
  ) {
    super(scope, 'Api');
    const integrationOf = (name: FunctionName): HttpLambdaIntegration =>
      new HttpLambdaIntegration(name, functions[name].lambda);
    const { $default: fallback, ...named } = routes;

    // AWS's own address stays open beside a domain, since Jira may still be sending to it.
    this.domain = domain && domainOf(this, domain);
    this.http = new HttpApi(this, 'Http', {
      apiName: service,
      defaultIntegration: integrationOf(fallback as FunctionName),
      defaultDomainMapping: this.domain && { domainName: this.domain },
    });
    for (const [routeKey, name] of Object.entries(named)) {
      const [method, path] = routeKey.split(' ') as [HttpMethod, string];
      this.http.addRoutes({ path, methods: [method], integration: integrationOf(name) });
    }
    throttleDefaultRoute(this.http, adminRequestsPerSecond);
    reportTooLarge(this, this.http, functions.ingest.lambda);
    this.url = domain ? `https://${domain.name}` : this.http.apiEndpoint;

    accept(this.http, 'APIG4', "The functions check Jira's signature and the bearer token.");
    alarms.add('ApiErrors', this.http.metricServerError({ statistic: 'Sum' }), {
      description:
        'Requests are failing or being throttled. Jira retries an event only a few times, so act soon.',
      atLeast: 5,
    });
  }
}
