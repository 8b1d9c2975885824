import { addOnSupport } from './add-ons/add-on-support.js';
import { chartImageSkew } from './add-ons/chart-image-skew.js';
import { chartKubeVersion } from './add-ons/chart-kube-version.js';
import { olmBundleRange } from './add-ons/olm-bundle-range.js';
import { olmMaxVersion } from './add-ons/olm-max-version.js';
import { workloadUnavailable } from './add-ons/workload-unavailable.js';
import { admissionRuleRemovedVersion } from './admission/admission-rule-removed-version.js';
import { invalidManifest } from './admission/invalid-manifest.js';
import { rehearsal } from './admission/rehearsal.js';
import { tightenedValidation } from './admission/tightened-validation.js';
import { webhookFailing } from './admission/webhook-failing.js';
import { webhookLegacyConfig } from './admission/webhook-legacy-config.js';
import { deprecatedApiCall } from './apis/deprecated-api-call.js';
import { deprecatedApiHelm } from './apis/deprecated-api-helm.js';
import { deprecatedApiManifest } from './apis/deprecated-api-manifest.js';
import { deprecatedApiObject } from './apis/deprecated-api-object.js';
import { deprecatedApiReference } from './apis/deprecated-api-reference.js';
import { deprecatedApiSource } from './apis/deprecated-api-source.js';
import { deprecatedField } from './apis/deprecated-field.js';
import { removedKindObject } from './apis/removed-kind-object.js';
import { crdApprovalMissing } from './crds/crd-approval-missing.js';
import { crdLegacySchema } from './crds/crd-legacy-schema.js';
import { crdStoredVersion } from './crds/crd-stored-version.js';
import { drainBlocked } from './nodes/drain-blocked.js';
import { drainOutage } from './nodes/drain-outage.js';
import { nodeRuntime } from './nodes/node-runtime.js';
import { nodeVersionSkew } from './nodes/node-version-skew.js';
import { podCannotReturn } from './nodes/pod-cannot-return.js';
import { changedBehaviour } from './platform/changed-behaviour.js';
import { componentConfig } from './platform/component-config.js';
import { platformUpgradeGate } from './platform/platform-upgrade-gate.js';
import { upgradeRegression } from './roll/upgrade-regression.js';
import { upgradeStalled } from './roll/upgrade-stalled.js';
import type { Rule } from './rule.js';
import { sourceGap } from './source-gap.js';

/** In the order that findings of one severity are reported. */
export const RULES: readonly Rule[] = [
  // First among Warnings, so that a full status keeps the gaps that decide its verdict.
  sourceGap,
  upgradeRegression,
  upgradeStalled,
  deprecatedApiCall,
  deprecatedApiObject,
  removedKindObject,
  deprecatedApiHelm,
  deprecatedApiReference,
  deprecatedApiManifest,
  deprecatedApiSource,
  deprecatedField,
  invalidManifest,
  tightenedValidation,
  admissionRuleRemovedVersion,
  webhookLegacyConfig,
  webhookFailing,
  crdLegacySchema,
  crdApprovalMissing,
  crdStoredVersion,
  componentConfig,
  changedBehaviour,
  platformUpgradeGate,
  nodeVersionSkew,
  nodeRuntime,
  drainBlocked,
  podCannotReturn,
  drainOutage,
  olmMaxVersion,
  olmBundleRange,
  addOnSupport,
  chartKubeVersion,
  chartImageSkew,
  workloadUnavailable,
  // Last, as it confirms the findings of others.
  rehearsal,
];
