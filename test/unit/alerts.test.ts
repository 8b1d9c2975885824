import { expect } from 'chai';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { PROCESS_METRICS } from '../../src/operator/metrics.js';
import { POLICY_GAUGES } from '../../src/operator/series.js';
import { onPath } from '../support/browser.js';
import { CHART } from '../support/chart.js';
import { ROOT } from '../support/cli.js';
import { run } from '../support/processes.js';
import { beforeOrSkip } from '../support/suite.js';

const CASES = `${ROOT}test/fixtures/alerts-test.yaml`;
const rules = readFileSync(`${CHART}/files/alerts.yaml`, 'utf8');

describe('the alerts', () => {
  beforeOrSkip(() => onPath('promtool'));

  it('pass their promtool cases', async () => {
    const { code, stdout, stderr } = await run(onPath('promtool'), ['test', 'rules', CASES]);
    expect(code, stdout + stderr).to.equal(0);
  });

  it('each have a case that fires and then clears', () => {
    const covered = parse(readFileSync(CASES, 'utf8'), { merge: true })
      .tests.map((test) => test.alert_rule_test)
      .filter((checks) => checks.some((check) => check.exp_alerts) && !checks.at(-1).exp_alerts)
      .map(([{ alertname }]) => alertname);
    expect([...new Set(covered)]).to.have.members(parse(rules).groups[0].rules.map(({ alert }) => alert));
  });

  it('use only metrics that the operator has', () => {
    const used = [...new Set(rules.match(/apiaudit_\w+/g))];
    expect(Object.keys({ ...POLICY_GAUGES, ...PROCESS_METRICS })).to.include.members(used);
  });
});
