import * as bargauge from '@grafana/grafana-foundation-sdk/bargauge';
import * as common from '@grafana/grafana-foundation-sdk/common';
import * as grafana from '@grafana/grafana-foundation-sdk/dashboard';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import * as stat from '@grafana/grafana-foundation-sdk/stat';
import * as table from '@grafana/grafana-foundation-sdk/table';
import * as timeseries from '@grafana/grafana-foundation-sdk/timeseries';

const DATASOURCE = { type: 'prometheus', uid: '${datasource}' };
const SCOPE = 'cluster=~"$cluster", policy=~"$policy"';
const PER_POLICY = '{{cluster}} {{policy}}';
const LAST_AUDIT = `max by (cluster, policy) (${chosen('apiaudit_last_success_timestamp_seconds')})`;

function chosen(metric: string, ...matchers: string[]): string {
  return `${metric}{${[SCOPE, ...matchers].join(', ')}}`;
}

/** Findings, each once for every value of `per`, however many pods, Prometheus replicas or policies report it. */
function findings(per: string, severity: string): string {
  return `max by (${per}, rule, severity, finding_namespace, team) (${chosen('apiaudit_findings', severity)})`;
}

/** The number of findings, and zero for a policy that has none. */
function findingsOf(severity: string): string {
  const found = `sum by (cluster, policy) (${findings('cluster, policy', `severity="${severity}"`)})`;
  return `${found} or 0 * ${LAST_AUDIT}`;
}

function query(expression: string, legend = '__auto'): DataqueryBuilder {
  return new DataqueryBuilder().refId('A').expr(expression).legendFormat(legend);
}

function named(...states: [value: number, text: string, color: string][]): grafana.ValueMapping[] {
  const options = Object.fromEntries(states.map(([value, text, color], index) => [value, { text, color, index }]));
  return [{ type: grafana.MappingType.ValueToText, options }];
}

function fixedColour(colour: string): grafana.FieldColorBuilder {
  return new grafana.FieldColorBuilder().mode(grafana.FieldColorModeId.Fixed).fixedColor(colour);
}

const latest = () => new common.ReduceDataOptionsBuilder().calcs(['lastNotNull']);

function tiles(title: string, expression: string, legend: string): stat.PanelBuilder {
  return new stat.PanelBuilder()
    .title(title)
    .withTarget(query(expression, legend).instant())
    .reduceOptions(latest())
    .colorScheme(fixedColour('text'))
    .graphMode(common.BigValueGraphMode.None)
    .textMode(common.BigValueTextMode.ValueAndName)
    .height(6);
}

function bars(title: string, expression: string, legend: string): bargauge.PanelBuilder {
  return new bargauge.PanelBuilder()
    .title(title)
    .withTarget(query(`sort_desc(topk(15, ${expression}))`, legend).instant())
    .reduceOptions(latest())
    .orientation(common.VizOrientation.Horizontal)
    .displayMode(common.BarGaugeDisplayMode.Basic)
    .colorScheme(fixedColour('orange'))
    .noValue('None')
    .min(0)
    .span(12);
}

function burnDown(severity: string): timeseries.PanelBuilder {
  return new timeseries.PanelBuilder()
    .title(`${severity}s over time`)
    .withTarget(query(findingsOf(severity), PER_POLICY).range())
    .lineInterpolation(common.LineInterpolation.StepAfter)
    .fillOpacity(15)
    .decimals(0)
    .min(0)
    .span(12);
}

function verdicts(): stat.PanelBuilder {
  const verdict = (name: string) =>
    `max by (cluster, policy, target_version) (${chosen('apiaudit_verdict', `verdict="${name}"`)})`;
  // Without a tile of its own, a cluster whose operator is down would leave a fleet looking green.
  const seen = 'max by (cluster) (max_over_time(apiaudit_leader{cluster=~"$cluster"}[1d]))';
  const silent = `0 * ${seen} - 1 unless on (cluster) apiaudit_verdict`;
  const states = `2 * ${verdict('Blocked')} + ${verdict('Unknown')} or (${silent})`;
  return tiles('Verdict', states, `${PER_POLICY} {{target_version}}`)
    .description('A suspended or stalled policy is not shown. A cluster that audits nothing has No verdict, for a day.')
    .mappings(
      named([-1, 'No verdict', 'purple'], [0, 'Ready', 'green'], [1, 'Unknown', 'orange'], [2, 'Blocked', 'red']),
    )
    .colorMode(common.BigValueColorMode.Background)
    .noValue('No verdict')
    .span(24);
}

function topCallers(): table.PanelBuilder {
  const labels = 'cluster, username, group, version, resource, removed_in';
  const requests = `topk(20, max by (${labels}) (${chosen('apiaudit_deprecated_api_requests')}))`;
  const renameByName = { Value: 'requests', removed_in: 'removed in' };
  return new table.PanelBuilder()
    .title('Top callers of deprecated APIs')
    .description("Requests within the policy's lookback. The username is empty when no source names one.")
    .withTarget(query(`sort_desc(${requests})`).instant().format(PromQueryFormat.Table))
    .withTransformation({ id: 'organize', options: { excludeByName: { Time: true }, renameByName } })
    .noValue('-')
    .span(24);
}

function sourceHealth(): stat.PanelBuilder {
  return tiles('Sources', `min by (cluster, source) (${chosen('apiaudit_source_up')})`, '{{cluster}} {{source}}')
    .description('A source that is Absent or Disabled is not shown.')
    .mappings(named([1, 'Ok', 'green'], [0, 'Failed', 'red']))
    .colorMode(common.BigValueColorMode.Background)
    .span(16);
}

function labelVariable(label: string, selector: string): grafana.QueryVariableBuilder {
  return (
    new grafana.QueryVariableBuilder(label)
      .datasource(DATASOURCE)
      .query(`label_values(${selector}, ${label})`)
      .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
      .sort(grafana.VariableSort.AlphabeticalAsc)
      .multi(true)
      .includeAll(true)
      // This also matches series without the label, as a single cluster's are.
      .allValue('.*')
      .current({ text: 'All', value: '$__all' })
  );
}

export function dashboard(): grafana.Dashboard {
  const open = findings('cluster', 'severity!="Info"');
  const placed = `label_replace(${open}, "finding_namespace", "Cluster-wide", "finding_namespace", "")`;
  const panels = [
    verdicts(),
    burnDown('Blocker'),
    burnDown('Warning'),
    bars('Findings by rule', `sum by (rule, severity) (${open})`, '{{rule}} ({{severity}})'),
    bars(
      'Findings by namespace',
      `sum by (finding_namespace, severity) (${placed})`,
      '{{finding_namespace}} ({{severity}})',
    ),
    topCallers(),
    sourceHealth(),
    tiles('Time since the last audit', `time() - ${LAST_AUDIT}`, PER_POLICY).unit('s').span(8),
  ];
  const builder = new grafana.DashboardBuilder('apiaudit: upgrade readiness')
    .uid('apiaudit')
    .tags(['apiaudit', 'kubernetes'])
    .time({ from: 'now-14d', to: 'now' })
    .refresh('5m')
    .withVariable(new grafana.DatasourceVariableBuilder('datasource').label('data source').type('prometheus'))
    .withVariable(labelVariable('cluster', 'apiaudit_leader'))
    .withVariable(labelVariable('policy', 'apiaudit_verdict{cluster=~"$cluster"}'));
  for (const [index, panel] of panels.entries()) builder.withPanel(panel.id(index + 1).datasource(DATASOURCE));
  return builder.build();
}
