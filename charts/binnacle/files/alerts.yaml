# SELECTOR stands for the labels of this release's operator, and AGENTS for those of its agents.
- alert: BinnacleDown
  expr: absent(up{SELECTOR} == 1)
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: No replica answers, so new pods start uninstrumented. Run `binnacle check`, and afterwards `binnacle repair`.
- alert: BinnacleNoLeader
  expr: max(binnacle_leader{SELECTOR}) == 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: No replica holds the Lease, so collectors are not reconciled. Run `binnacle check`.
- alert: BinnacleCertificateExpiring
  expr: min(binnacle_certificate_expiry_timestamp_seconds{SELECTOR} > 0) - time() < 14 * 86400
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: The webhooks' certificate ends within two weeks. Run `binnacle check`.
- alert: BinnacleWatchesFailing
  expr: sum(rate(binnacle_watch_errors_total{SELECTOR}[5m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: A watch keeps failing, often for want of a right. Run `binnacle check`.
- alert: BinnacleLogLinesDropped
  expr: sum(rate(binnacle_log_lines_dropped_total{SELECTOR}[5m])) > 0
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: The operator's log is not being read, so lines are lost, audit records among them. Check its node's container runtime and disk.
- alert: BinnacleReconcilesFailing
  expr: sum by (kind) (rate(binnacle_reconciles_total{SELECTOR, result="error"}[5m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: A {{ $labels.kind }} cannot be reconciled. Its status has the cause.
- alert: BinnacleWorkloadsUninstrumented
  expr: max by (state) (binnacle_workloads{SELECTOR, state=~"missed|refused|stood-down"}) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: "{{ $value }} workloads are {{ $labels.state }}. Run `binnacle status -A`."
- alert: BinnacleInjectionWithheld
  expr: max by (cause) (binnacle_holds{SELECTOR}) > 0
  for: 1m
  labels: {severity: warning}
  annotations:
    summary: "{{ $value }} injections are withheld, since pods failed with them ({{ $labels.cause }}). Run `binnacle status -A`."
- alert: BinnacleRollbackFailing
  expr: sum(rate(binnacle_rollback_errors_total{SELECTOR}[5m])) > 0
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: The leader cannot write a hold or replace a failing pod, often for want of a right. Run `binnacle check`.
- alert: BinnacleWorkloadsFailing
  expr: max(binnacle_workloads{SELECTOR, state="failing"}) > 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: "{{ $value }} workloads fail with an injection that has not been rolled back. Run `binnacle status -A`."
# An idle service is silent too, and nothing is wrong with it.
- alert: BinnacleTelemetrySilent
  expr: count by (workload_namespace, cause) (binnacle_agent_telemetry_silent{AGENTS, cause!="Idle"} == 1)
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: "The telemetry of {{ $value }} containers does not reach its endpoint ({{ $labels.cause }}). Run `binnacle status -n {{ $labels.workload_namespace }}`."
