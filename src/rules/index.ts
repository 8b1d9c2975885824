import { admissionRuleRemovedVersion } from './admission-rule-removed-version.js';
import { chartImageSkew } from './chart-image-skew.js';
import { crdApprovalMissing } from './crd-approval-missing.js';
import { crdLegacySchema } from './crd-legacy-schema.js';
import { crdStoredVersion } from './crd-stored-version.js';
import { deprecatedApiCall } from './deprecated-api-call.js';
import { deprecatedApiHelm } from './deprecated-api-helm.js';
import { deprecatedApiManifest } from './deprecated-api-manifest.js';
import { deprecatedApiObject } from './deprecated-api-object.js';
import { deprecatedApiReference } from './deprecated-api-reference.js';
import { deprecatedApiSource } from './deprecated-api-source.js';
import { deprecatedField } from './deprecated-field.js';
import { drainBlocked } from './drain-blocked.js';
import { invalidManifest } from './invalid-manifest.js';
import { nodeRuntime } from './node-runtime.js';
import { nodeVersionSkew } from './node-version-skew.js';
import { olmBundleRange } from './olm-bundle-range.js';
import { olmMaxVersion } from './olm-max-version.js';
import { platformUpgradeGate } from './platform-upgrade-gate.js';
import { removedKindObject } from './removed-kind-object.js';
import { sourceGap } from './source-gap.js';
import { webhookFailing } from './webhook-failing.js';
import { webhookLegacyConfig } from './webhook-legacy-config.js';
import { workloadUnavailable } from './workload-unavailable.js';
import type { Rule } from './rule.js';

/** In the order that findings of one severity are reported. */
export const RULES: readonly Rule[] = [
  // First among Warnings, so that a full status keeps the gaps that decide its verdict.
  sourceGap,
  deprecatedApiCall,
  deprecatedApiObject,
  removedKindObject,
  deprecatedApiHelm,
  deprecatedApiReference,
  deprecatedApiManifest,
  deprecatedApiSource,
  invalidManifest,
  admissionRuleRemovedVersion,
  webhookLegacyConfig,
  webhookFailing,
  crdLegacySchema,
  crdApprovalMissing,
  crdStoredVersion,
  olmMaxVersion,
  olmBundleRange,
  platformUpgradeGate,
  nodeVersionSkew,
  nodeRuntime,
  drainBlocked,
  deprecatedField,
  chartImageSkew,
  workloadUnavailable,
];
