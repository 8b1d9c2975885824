import * as sdk from '@aws-sdk/client-cloudwatch-logs';
import PQueue from 'p-queue';
import { FAILED_OPEN_PREFIX, REMOVED_RELEASE_ANNOTATION } from '../audit-log/annotations.js';
import { apiVersionOf, type ApiId } from '../../catalog/api-id.js';
import { messageOf } from '../../errors.js';
import type { TimeSpan } from '../../evidence/calls.js';
import { DAY, MINUTE, SECOND } from '../../text/duration.js';
import { CloudLogError, type CallerQuery, type CloudEvent, type CloudLog } from './cloud-log.js';

const AUDIT_STREAMS = 'kube-apiserver-audit';
/** The whole account shares the quota of FilterLogEvents, which is 10 a second in most regions. */
const REQUESTS_PER_SECOND = 4;
const MAX_PATTERN_LENGTH = 1024;
/** A pattern has no way to escape a quote or a wildcard. */
const LITERAL = /^[\w:@./+=,#-]{1,256}$/;

const TURN_ON = "Turn on the cluster's control plane log type `audit`, and check the group's name and AWS_REGION.";
const CREDENTIALS = [
  'credentials',
  "Renew the AWS credentials. In the chart, check cloudwatch.roleArn and that role's trust policy.",
] as const;
const TRUST = [
  'credentials',
  "Let the role's trust policy name the cluster's OIDC provider and the operator's service account, and check cloudwatch.roleArn.",
] as const;
/** By the name of the SDK's error, which may come from STS. */
const REMEDIES: Readonly<Record<string, readonly [key: string, fix: string]>> = {
  ThrottlingException: [
    'throttled',
    'Find what else in this account and region calls FilterLogEvents. The operator goes on by itself from where it stopped.',
  ],
  ResourceNotFoundException: ['logging off', TURN_ON],
  AccessDeniedException: ['access', 'Allow logs:FilterLogEvents on the group, and logs:DescribeLogGroups.'],
  AccessDenied: TRUST,
  InvalidIdentityTokenException: TRUST,
  CredentialsProviderError: CREDENTIALS,
  ExpiredTokenException: CREDENTIALS,
  UnrecognizedClientException: CREDENTIALS,
};

/** The audit log of an EKS cluster. The SDK finds the region, the credentials and the endpoint as the AWS CLI does. */
export class CloudWatchLog implements CloudLog {
  readonly name: string;
  readonly howToTurnOn = TURN_ON;
  readonly #group: string;
  readonly #requests = new PQueue({ interval: SECOND, intervalCap: REQUESTS_PER_SECOND, strict: true });
  readonly #client = new sdk.CloudWatchLogsClient({
    // The AWS CLI reads AWS_DEFAULT_REGION, and the SDK does not.
    region: [process.env.AWS_REGION, process.env.AWS_DEFAULT_REGION].find(Boolean),
    requestHandler: { connectionTimeout: 10 * SECOND, socketTimeout: MINUTE },
  });
  #key?: string;

  constructor(group: string) {
    this.#group = group;
    this.name = `the CloudWatch log group ${group}`;
  }

  async retention(abortSignal: AbortSignal): Promise<number> {
    await this.#client.config.region().catch(() => {
      throw new CloudLogError('no region', 'no AWS region is set', "Set AWS_REGION, or the chart's cloudwatch.region.");
    });
    // Groups come in the order of their names, so this one is the first.
    const command = new sdk.DescribeLogGroupsCommand({ logGroupNamePrefix: this.#group });
    const { logGroups } = await this.#send(() => this.#client.send(command, { abortSignal }));
    const group = logGroups?.find(({ logGroupName }) => logGroupName === this.#group);
    if (!group) throw new CloudLogError('logging off', 'there is no such group', TURN_ON);
    if (group.logGroupClass === 'INFREQUENT_ACCESS') {
      const fix = 'Send the audit log to a group of the class Standard, or give an export of it to `apiaudit usage`.';
      throw new CloudLogError('log class', 'its class is Infrequent Access, which FilterLogEvents cannot search', fix);
    }
    this.#key = group.kmsKeyId;
    return (group.retentionInDays ?? Infinity) * DAY;
  }

  async firstEventTime(span: TimeSpan, signal: AbortSignal): Promise<number | undefined> {
    for await (const { time } of this.#search(['auditID'], span, signal, 1)) return time;
    return undefined;
  }

  /** By text and not by field, so that an event which CloudWatch has cut short is found too. */
  callsTo(apis: readonly ApiId[], span: TimeSpan, signal: AbortSignal): AsyncIterable<CloudEvent> {
    const paths = apis.map((api) => (api.group === '' ? `/${api.resource}` : `${apiVersionOf(api)}/`));
    const terms = [...new Set([REMOVED_RELEASE_ANNOTATION, FAILED_OPEN_PREFIX, ...paths])].map((term) => `?"${term}"`);
    return this.#search(joined(terms, ' '), span, signal);
  }

  callsBy(callers: readonly CallerQuery[], span: TimeSpan, signal: AbortSignal): AsyncIterable<CloudEvent> {
    const conditions = callers
      .filter(({ username }) => LITERAL.test(username))
      .map(({ username, resource }) => `($.user.username = "${username}" && $.objectRef.resource = "${resource}")`);
    const patterns = joined(conditions, ' || ').map((condition) => `{${condition}}`);
    return this.#search(patterns, span, signal);
  }

  async *#search(
    patterns: readonly string[],
    span: TimeSpan,
    abortSignal: AbortSignal,
    limit?: number,
  ): AsyncGenerator<CloudEvent> {
    const request = {
      logGroupName: this.#group,
      logStreamNamePrefix: AUDIT_STREAMS,
      startTime: span.since + 1,
      endTime: span.until,
      interleaved: true,
      limit,
    };
    for (const filterPattern of patterns) {
      let nextToken: string | undefined;
      // A page may be empty and still not be the last.
      do {
        const command = new sdk.FilterLogEventsCommand({ ...request, filterPattern, nextToken });
        const page = await this.#send(() => this.#client.send(command, { abortSignal }));
        const events = page.events?.filter(({ logStreamName }) => logStreamName?.startsWith(AUDIT_STREAMS)) ?? [];
        for (const { eventId = '', timestamp = 0, ingestionTime = 0, message = '' } of events) {
          yield { id: eventId, time: timestamp, arrivedAt: ingestionTime, text: message };
        }
        nextToken = page.nextToken;
      } while (nextToken);
    }
  }

  /** The SDK has tried again by the time that it gives up. */
  #send<Output>(request: () => Promise<Output>): Promise<Output> {
    return this.#requests.add(request).catch((error: unknown) => {
      const known = error instanceof Error ? REMEDIES[error.name] : undefined;
      const [key, fix] = known ?? ['unreachable', 'Check AWS_REGION, and that CloudWatch Logs can be reached.'];
      const decrypt =
        key === 'access' && this.#key ? ` The group is encrypted, so also allow kms:Decrypt on ${this.#key}.` : '';
      throw new CloudLogError(key, messageOf(error), fix + decrypt);
    });
  }
}

/** As few patterns as hold all the parts, with room for a pair of braces. */
function joined(parts: readonly string[], separator: string): string[] {
  const patterns: string[] = [];
  for (const part of parts) {
    const longer = `${patterns.at(-1) ?? ''}${separator}${part}`;
    if (patterns.length > 0 && longer.length + 2 <= MAX_PATTERN_LENGTH) patterns[patterns.length - 1] = longer;
    else patterns.push(part);
  }
  return patterns;
}
