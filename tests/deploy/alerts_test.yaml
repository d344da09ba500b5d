# For `promtool test rules`. Samples are a minute apart; a check without exp_alerts expects no alert.
rule_files: [../../dashboards/alerts.yaml]

tests:
  - name: an agent stops responding
    interval: 1m
    input_series:
      - {series: 'up{job="podgc", instance="a"}', values: 1 0x9}
      - {series: 'up{job="podgc", instance="b"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: PodgcDown}
      - eval_time: 7m
        alertname: PodgcDown
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a}
            exp_annotations:
              summary: A podgc agent cannot be scraped.
              description: a has not responded for 5 minutes.
              runbook: runbook.md#podgcdown

  - name: after a quick failover, only a dry-run agent is left as leader
    interval: 1m
    input_series:
      - {series: 'podgc_leader{job="podgc", instance="a"}', values: 1 0 1x8 0x9}
      - {series: 'podgc_dry_run{job="podgc", instance="a"}', values: 0x20}
      - {series: 'podgc_leader{job="podgc", instance="b"}', values: 1x20}
      - {series: 'podgc_dry_run{job="podgc", instance="b"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: PodgcNoLeader}
      - eval_time: 18m
        alertname: PodgcNoLeader
        exp_alerts:
          - exp_labels: {severity: critical, job: podgc}
            exp_annotations:
              summary: No podgc agent holds the Lease.
              description: No agent of podgc is the leader, so no pods are being deleted.
              runbook: runbook.md#podgcnoleader

  - name: a cache becomes stale
    interval: 1m
    input_series:
      - {series: 'podgc_synced{job="podgc", instance="a"}', values: 0 1 0x9}
    alert_rule_test:
      - {eval_time: 4m, alertname: PodgcViewStale}
      - eval_time: 8m
        alertname: PodgcViewStale
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a}
            exp_annotations:
              summary: A podgc agent's cache is not synced with the cluster.
              description: a cannot list or watch, and deletes nothing until it can.
              runbook: runbook.md#podgcviewstale

  - name: one cache flaps between scrapes, a second stays unconfirmed, and a third fails once
    interval: 1m
    input_series:
      - {series: 'podgc_degraded_episodes_total{job="podgc", instance="a", state="pod_view"}', values: 0+1x30}
      - {series: 'podgc_degraded{job="podgc", instance="b", state="pod_view"}', values: 0x20 1 1 1 0 1x6}
      - {series: 'podgc_build_info{job="podgc", instance="b"}', values: 1x30}
      - {series: 'podgc_degraded{job="podgc", instance="c", state="pod_view"}', values: 0x20 1 1 0x8}
      - {series: 'podgc_build_info{job="podgc", instance="c"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 3m, alertname: PodgcViewUnsteady}
      - eval_time: 30m
        alertname: PodgcViewUnsteady
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a, state: pod_view}
            exp_annotations:
              summary: A podgc agent's cache is repeatedly out of sync or not confirmed current.
              description: a deletes pods late or not at all, and may be relisting repeatedly.
              runbook: runbook.md#podgcviewunsteady
          - exp_labels: {severity: warning, job: podgc, instance: b, state: pod_view}
            exp_annotations:
              summary: A podgc agent's cache is repeatedly out of sync or not confirmed current.
              description: b deletes pods late or not at all, and may be relisting repeatedly.
              runbook: runbook.md#podgcviewunsteady

  - name: a pause fires its own alert and no other; a delayed policy rollout; a corrupt state
    interval: 1m
    input_series:
      - {series: 'podgc_pause_end_timestamp_seconds{job="podgc", instance="a"}', values: 7200x60}
      - {series: 'podgc_held{job="podgc", instance="a", reason="paused"}', values: 1x60}
      - {series: 'podgc_leader{job="podgc", instance="a"}', values: 1x60}
      - {series: 'podgc_dry_run{job="podgc", instance="a"}', values: 0x60}
      - {series: 'podgc_due_pods{job="podgc", instance="a", state="queued"}', values: 100+10x60}
      - {series: 'podgc_brake_pods{job="podgc-b", instance="b"}', values: 1060x60}
      - {series: 'podgc_brake_end_timestamp_seconds{job="podgc-b", instance="b"}', values: 3600x60}
      - {series: 'podgc_degraded{job="podgc-c", instance="c", state="state"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 50m, alertname: PodgcBacklogNotDraining}
      - eval_time: 50m
        alertname: PodgcPaused
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc}
            exp_annotations:
              summary: podgc is paused.
              description: No terminated pod of podgc is deleted until 1970-01-01 02:00:00 +0000 UTC.
              runbook: runbook.md#podgcpaused
      - eval_time: 1m
        alertname: PodgcBrakeEngaged
        exp_alerts:
          - exp_labels: {severity: critical, job: podgc-b}
            exp_annotations:
              summary: A risky podgc policy change is delayed by the brake.
              description: A new policy of podgc-b that makes 1060 more pods due takes effect at 1970-01-01 01:00:00 +0000 UTC, unless it is changed.
              runbook: runbook.md#podgcbrakeengaged
      - eval_time: 6m
        alertname: PodgcStateUnusable
        exp_alerts:
          - exp_labels: {severity: critical, job: podgc-c, instance: c, state: state}
            exp_annotations:
              summary: A podgc agent cannot use the ConfigMap podgc-state.
              description: c deletes nothing until it can use podgc-state.
              runbook: runbook.md#podgcstateunusable

  - name: degraded states persist
    interval: 1m
    input_series:
      - {series: 'podgc_degraded{job="podgc", instance="a", state="history"}', values: 0 1x20}
      - {series: 'podgc_degraded{job="podgc", instance="a", state="config"}', values: 0 1x20}
      - {series: 'podgc_degraded{job="podgc", instance="a", state="lease"}', values: 0 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: PodgcHistoryUnwritable}
      - eval_time: 7m
        alertname: PodgcHistoryUnwritable
        exp_alerts:
          - exp_labels: {severity: critical, job: podgc, instance: a, state: history}
            exp_annotations:
              summary: A podgc agent cannot write its history.
              description: a deletes no terminated pods until it can write their records.
              runbook: runbook.md#podgchistoryunwritable
      - {eval_time: 4m, alertname: PodgcReloadFailed}
      - eval_time: 7m
        alertname: PodgcReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a, state: config}
            exp_annotations:
              summary: A podgc agent rejected its new config.
              description: a still uses the old config, and may fail to start after a restart.
              runbook: runbook.md#podgcreloadfailed
      - {eval_time: 14m, alertname: PodgcDegraded}
      - eval_time: 17m
        alertname: PodgcDegraded
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a, state: lease}
            exp_annotations:
              summary: A podgc agent has persistent problems with API requests.
              description: a has been in the degraded state lease for 15 minutes.
              runbook: runbook.md#podgcdegraded

  - name: one agent gets another policy, and a dry run may have its own
    interval: 1m
    input_series:
      - {series: 'podgc_config_hash{job="podgc", instance="a"}', values: 7x40}
      - {series: 'podgc_config_hash{job="podgc", instance="b"}', values: 7x20 8x20}
      - {series: 'podgc_config_hash{job="podgc", instance="c"}', values: 9x40}
      - {series: 'podgc_dry_run{job="podgc", instance="a"}', values: 0x40}
      - {series: 'podgc_dry_run{job="podgc", instance="b"}', values: 0x40}
      - {series: 'podgc_dry_run{job="podgc", instance="c"}', values: 1x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: PodgcConfigsDiffer}
      - eval_time: 38m
        alertname: PodgcConfigsDiffer
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc}
            exp_annotations:
              summary: The podgc agents of one cluster have different policies.
              description: The agents of podgc run 2 different policies, so a failover changes which pods are deleted.
              runbook: runbook.md#podgcconfigsdiffer

  - name: a certificate has 13 days left, and another 15
    interval: 1m
    input_series:
      - {series: 'podgc_client_certificate_expiry_timestamp_seconds{job="podgc", instance="a"}', values: 1123200x20}
      - {series: 'podgc_client_certificate_expiry_timestamp_seconds{job="podgc", instance="b"}', values: 1296000x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: PodgcCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a}
            exp_annotations:
              summary: A podgc agent's client certificate expires within 14 days.
              description: The kubeconfig of a needs a new certificate.
              runbook: runbook.md#podgccertificateexpiring

  - name: a backlog shrinks, and then stops shrinking
    interval: 1m
    input_series:
      - {series: 'podgc_due_pods{job="podgc", instance="a", state="queued"}', values: 9000-200x40 1000x40}
      - {series: 'podgc_due_pods{job="podgc", instance="a", state="too_young"}', values: 50000x80}
      - {series: 'podgc_leader{job="podgc", instance="a"}', values: 1x80}
      - {series: 'podgc_dry_run{job="podgc", instance="a"}', values: 0x80}
    alert_rule_test:
      - {eval_time: 40m, alertname: PodgcBacklogNotDraining}
      - eval_time: 75m
        alertname: PodgcBacklogNotDraining
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc}
            exp_annotations:
              summary: The backlog of pods to delete is not shrinking.
              description: 1000 pods of podgc are due for deletion, and that number fell by less than 10% in 15 minutes.
              runbook: runbook.md#podgcbacklognotdraining

  - name: three agents see 30 evictions, and later 80 in a new namespace
    interval: 1m
    input_series:
      - {series: 'podgc_build_info{job="podgc", instance="a"}', values: 1x40}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="a", namespace="shop", cause="evicted"}', values: 0x12 30x27}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="a", namespace="new", cause="evicted"}', values: _x30 80x10}
      - {series: 'podgc_build_info{job="podgc", instance="b"}', values: 1x40}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="b", namespace="shop", cause="evicted"}', values: 0x12 30x27}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="b", namespace="new", cause="evicted"}', values: _x30 80x10}
      - {series: 'podgc_build_info{job="podgc", instance="c"}', values: 1x40}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="c", namespace="shop", cause="evicted"}', values: 0x12 30x27}
      - {series: 'podgc_pod_terminations_total{job="podgc", instance="c", namespace="new", cause="evicted"}', values: _x30 80x10}
    alert_rule_test:
      - {eval_time: 15m, alertname: PodgcEvictionStorm}
      - eval_time: 32m
        alertname: PodgcEvictionStorm
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc}
            exp_annotations:
              summary: Kubelets are evicting or rejecting many pods.
              description: 80 pods of podgc were evicted or rejected in 10 minutes.
              runbook: runbook.md#podgcevictionstorm

  - name: a webhook denies a deletion until the pod is removed
    interval: 1m
    input_series:
      - {series: 'podgc_delete_refusals_total{job="podgc", instance="a", blocker="guard"}', values: 1+1x20 21x20}
      - {series: 'podgc_due_pods{job="podgc", instance="a", state="refused"}', values: 1x20 0x20}
    alert_rule_test:
      - eval_time: 18m
        alertname: PodgcDeletionsRefused
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, blocker: guard}
            exp_annotations:
              summary: An admission webhook or policy refuses podgc's deletions.
              description: guard keeps refusing deletions in podgc.
              runbook: runbook.md#podgcdeletionsrefused
      - {eval_time: 25m, alertname: PodgcDeletionsRefused}

  - name: finalizers block pods that two agents see
    interval: 1m
    input_series:
      - {series: 'podgc_exempt_pods{job="podgc", instance="a", namespace="ci", why="finalizer"}', values: 2x70}
      - {series: 'podgc_exempt_pods{job="podgc", instance="b", namespace="ci", why="finalizer"}', values: 2x70}
      - {series: 'podgc_exempt_pods{job="podgc", instance="a", namespace="db", why="keep"}', values: 5x70}
    alert_rule_test:
      - {eval_time: 50m, alertname: PodgcPodsStuckOnFinalizers}
      - eval_time: 65m
        alertname: PodgcPodsStuckOnFinalizers
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, namespace: ci}
            exp_annotations:
              summary: Finalizers block the deletion of terminated pods.
              description: Finalizers block the deletion of 2 pods in ci of podgc.
              runbook: runbook.md#podgcpodsstuckonfinalizers

  - name: a policy that only removes a keep rule is delayed by the brake
    interval: 1m
    input_series:
      - {series: 'podgc_brake_pods{job="podgc", instance="a"}', values: 0x10}
      - {series: 'podgc_brake_end_timestamp_seconds{job="podgc", instance="a"}', values: 0x4 3600x5}
    alert_rule_test:
      - {eval_time: 3m, alertname: PodgcBrakeEngaged}
      - eval_time: 6m
        alertname: PodgcBrakeEngaged
        exp_alerts:
          - exp_labels: {severity: critical, job: podgc}
            exp_annotations:
              summary: A risky podgc policy change is delayed by the brake.
              description: A new policy of podgc that makes 0 more pods due takes effect at 1970-01-01 01:00:00 +0000 UTC, unless it is changed.
              runbook: runbook.md#podgcbrakeengaged

  - name: two agents see 800 pods, and then 950, with a built-in threshold of 1000; in another cluster it is disabled
    interval: 1m
    input_series:
      - {series: 'podgc_built_in_threshold{job="podgc", instance="a", source="flag"}', values: 1000x21}
      - {series: 'podgc_built_in_threshold{job="podgc", instance="b", source="flag"}', values: 1000x21}
      - {series: 'podgc_built_in_threshold{job="podgc-off", instance="c", source="flag"}', values: 0x21}
      - {series: 'podgc_terminated_pods{job="podgc-off", instance="c", namespace="shop", cause="evicted"}', values: 20000x21}
      - {series: 'podgc_terminated_pods{job="podgc", instance="a", namespace="shop", cause="evicted"}', values: 800x10 950x10}
      - {series: 'podgc_terminated_pods{job="podgc", instance="b", namespace="shop", cause="evicted"}', values: 800x10 950x10}
    alert_rule_test:
      - {eval_time: 10m, alertname: PodgcNearBuiltInThreshold}
      - eval_time: 18m
        alertname: PodgcNearBuiltInThreshold
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc}
            exp_annotations:
              summary: The built-in collector is about to delete pods that podgc keeps.
              description: podgc has 950 terminated pods, and the built-in collector's threshold is 1000.
              runbook: runbook.md#podgcnearbuiltinthreshold

  - name: a history that loses pods
    interval: 1m
    input_series:
      - {series: 'podgc_history_lost_pods_total{job="podgc", instance="a"}', values: 0x4 30x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: PodgcHistoryLosing}
      - eval_time: 6m
        alertname: PodgcHistoryLosing
        exp_alerts:
          - exp_labels: {severity: warning, job: podgc, instance: a}
            exp_annotations:
              summary: A podgc agent could not record pods before they were deleted.
              description: The history of a is missing records, because its disk was stalled or full.
              runbook: runbook.md#podgchistorylosing
      - {eval_time: 25m, alertname: PodgcHistoryLosing}
