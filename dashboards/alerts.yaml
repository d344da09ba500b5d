# One Prometheus job is one cluster. Each of its agents sees every pod, so pod counts are aggregated with max,
# never with sum.
groups:
  - name: podgc-agents
    rules:
      - alert: PodgcDown
        expr: up{job=~"podgc.*"} == 0 or absent(up{job=~"podgc.*"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A podgc agent cannot be scraped.
          description: '{{ or $labels.instance "No podgc target exists, so podgc" }} has not responded for 5 minutes.'
          runbook: runbook.md#podgcdown

      - alert: PodgcNoLeader
        expr: max by (job) (podgc_leader and podgc_dry_run == 0) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No podgc agent holds the Lease.
          description: No agent of {{ $labels.job }} is the leader, so no pods are being deleted.
          runbook: runbook.md#podgcnoleader

      - alert: PodgcViewStale
        expr: podgc_synced == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A podgc agent's cache is not synced with the cluster.
          description: '{{ $labels.instance }} cannot list or watch, and deletes nothing until it can.'
          runbook: runbook.md#podgcviewstale

      # Neither condition requires a continuous degraded period. The counter includes episodes between two scrapes.
      - alert: PodgcViewUnsteady
        expr: |
          avg_over_time(podgc_degraded{state=~".*_view"}[30m]) > 0.2
            and on (job, instance) podgc_build_info offset 10m
          or increase(podgc_degraded_episodes_total{state=~".*_view"}[30m]) > 5
        labels: {severity: warning}
        annotations:
          summary: A podgc agent's cache is repeatedly out of sync or not confirmed current.
          description: '{{ $labels.instance }} deletes pods late or not at all, and may be relisting repeatedly.'
          runbook: runbook.md#podgcviewunsteady

      - alert: PodgcHistoryUnwritable
        expr: podgc_degraded{state="history"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A podgc agent cannot write its history.
          description: '{{ $labels.instance }} deletes no terminated pods until it can write their records.'
          runbook: runbook.md#podgchistoryunwritable

      - alert: PodgcHistoryLosing
        expr: increase(podgc_history_lost_pods_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A podgc agent could not record pods before they were deleted.
          description: 'The history of {{ $labels.instance }} is missing records, because its disk was stalled or full.'
          runbook: runbook.md#podgchistorylosing

      - alert: PodgcStateUnusable
        expr: podgc_degraded{state="state"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A podgc agent cannot use the ConfigMap podgc-state.
          description: '{{ $labels.instance }} deletes nothing until it can use podgc-state.'
          runbook: runbook.md#podgcstateunusable

      - alert: PodgcBrakeEngaged
        expr: max by (job) (podgc_brake_pods) and max by (job) (podgc_brake_end_timestamp_seconds) > 0
        labels: {severity: critical}
        annotations:
          summary: A risky podgc policy change is delayed by the brake.
          description: >-
            A new policy of {{ $labels.job }} that makes {{ $value }} more pods due takes effect at
            {{ printf "max(podgc_brake_end_timestamp_seconds{job=%q})" $labels.job | query | first | value | humanizeTimestamp }},
            unless it is changed.
          runbook: runbook.md#podgcbrakeengaged

      - alert: PodgcPaused
        expr: max by (job) (podgc_pause_end_timestamp_seconds) > 0
        labels: {severity: warning}
        annotations:
          summary: podgc is paused.
          description: No terminated pod of {{ $labels.job }} is deleted until {{ $value | humanizeTimestamp }}.
          runbook: runbook.md#podgcpaused

      - alert: PodgcReloadFailed
        expr: podgc_degraded{state="config"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A podgc agent rejected its new config.
          description: '{{ $labels.instance }} still uses the old config, and may fail to start after a restart.'
          runbook: runbook.md#podgcreloadfailed

      - alert: PodgcDegraded
        expr: podgc_degraded{state=~"credentials|deletes|events|lease|logs|policy|throttled"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A podgc agent has persistent problems with API requests.
          description: '{{ $labels.instance }} has been in the degraded state {{ $labels.state }} for 15 minutes.'
          runbook: runbook.md#podgcdegraded

      - alert: PodgcConfigsDiffer
        expr: count by (job) (count_values by (job) ("hash", podgc_config_hash and podgc_dry_run == 0)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The podgc agents of one cluster have different policies.
          description: The agents of {{ $labels.job }} run {{ $value }} different policies, so a failover changes which pods are deleted.
          runbook: runbook.md#podgcconfigsdiffer

      - alert: PodgcCertificateExpiring
        expr: podgc_client_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A podgc agent's client certificate expires within 14 days.
          description: The kubeconfig of {{ $labels.instance }} needs a new certificate.
          runbook: runbook.md#podgccertificateexpiring

  - name: podgc-pods
    rules:
      # Pods waiting for minAge are not a backlog. Refusals, the pause and the brake have their own alerts.
      - record: job:podgc_backlog_pods:max
        expr: |
          max by (job) (
            sum by (job, instance) (podgc_due_pods{state!~"too_young|refused"})
            and on (job, instance) podgc_leader == 1
            and on (job, instance) podgc_dry_run == 0
            unless on (job, instance) podgc_held{reason=~"paused|brake"} == 1
          )

      - alert: PodgcBacklogNotDraining
        expr: job:podgc_backlog_pods:max > 0.9 * job:podgc_backlog_pods:max offset 15m
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The backlog of pods to delete is not shrinking.
          description: '{{ $value }} pods of {{ $labels.job }} are due for deletion, and that number fell by less than 10% in 15 minutes.'
          runbook: runbook.md#podgcbacklognotdraining

      # A namespace's series first appears with a nonzero value, which increase() would miss.
      - alert: PodgcEvictionStorm
        expr: |
          max by (job) (sum by (job, instance) (
            (
              podgc_pod_terminations_total{cause=~"evicted|rejected"}
              unless podgc_pod_terminations_total offset 10m
              and on (job, instance) podgc_build_info offset 10m
            )
            or increase(podgc_pod_terminations_total{cause=~"evicted|rejected"}[10m])
          )) > 50
        labels: {severity: warning}
        annotations:
          summary: Kubelets are evicting or rejecting many pods.
          description: '{{ $value | printf "%.0f" }} pods of {{ $labels.job }} were evicted or rejected in 10 minutes.'
          runbook: runbook.md#podgcevictionstorm

      # A refused pod is retried at least every 15 minutes, and is not in the state "refused" during the attempt.
      - alert: PodgcDeletionsRefused
        expr: |
          sum by (job, blocker) (increase(podgc_delete_refusals_total[20m])) > 0
          and on (job) max_over_time(podgc_due_pods{state="refused"}[2m]) > 0
          unless on (job) podgc_held{reason="paused"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: An admission webhook or policy refuses podgc's deletions.
          description: '{{ $labels.blocker }} keeps refusing deletions in {{ $labels.job }}.'
          runbook: runbook.md#podgcdeletionsrefused

      - alert: PodgcPodsStuckOnFinalizers
        expr: max by (job, namespace) (podgc_exempt_pods{why="finalizer"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Finalizers block the deletion of terminated pods.
          description: Finalizers block the deletion of {{ $value }} pods in {{ $labels.namespace }} of {{ $labels.job }}.
          runbook: runbook.md#podgcpodsstuckonfinalizers

      - alert: PodgcNearBuiltInThreshold
        expr: max by (job) (sum by (job, instance) (podgc_terminated_pods)) > 0.9 * min by (job) (podgc_built_in_threshold > 0)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The built-in collector is about to delete pods that podgc keeps.
          description: >-
            {{ $labels.job }} has {{ $value }} terminated pods, and the built-in collector's threshold is
            {{ printf "min(podgc_built_in_threshold{job=%q} > 0)" $labels.job | query | first | value }}.
          runbook: runbook.md#podgcnearbuiltinthreshold
