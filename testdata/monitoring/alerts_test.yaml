# For promtool test rules. Each alert has a case that fires, beside ones that must not.
rule_files: [../../docs/deploy/alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - {series: 'reprise_records_total{kind="replay",name="bad",topic="t",outcome="published"}', values: 0+980x30}
      - {series: 'reprise_records_total{kind="replay",name="bad",topic="t",outcome="rejected"}', values: 0+20x30}
      - {series: 'contract_validation_failures_total{kind="replay",name="bad",topic="t",reason="decode"}', values: 0+10x30}
      - {series: 'contract_validation_failures_total{kind="replay",name="bad",topic="t",reason="upcast"}', values: 0+10x30}
      - {series: 'reprise_records_total{kind="replay",name="fair",topic="t"}', values: 0+1000x30}
      - {series: 'contract_validation_failures_total{kind="replay",name="fair",topic="t"}', values: 0+9x30}
      - {series: 'reprise_records_total{kind="replay",name="burst",topic="t"}', values: 0+1000x30}
      - {series: 'contract_validation_failures_total{kind="replay",name="burst",topic="t"}', values: 0 900+0x30}
      - {series: 'reprise_records_total{kind="dry-run",name="bad",topic="t"}', values: 0+1000x30}
      - {series: 'contract_validation_failures_total{kind="dry-run",name="bad",topic="t"}', values: 0+500x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: RepriseValidationFailures}
      - eval_time: 6m
        alertname: RepriseValidationFailures
        exp_alerts:
          - exp_labels: {severity: critical, kind: replay, name: bad, topic: t}
            exp_annotations: {summary: 2% of the records of t fail in bad}

  - interval: 1m
    input_series:
      - {series: 'reprise_run_state{kind="replay",name="ended",shard="0/1",state="stopped"}', values: 1+0x30}
      - {series: 'reprise_run_state{kind="replay",name="ended",shard="0/1",state="running"}', values: 0+0x30}
      - {series: 'reprise_run_seen_timestamp_seconds{kind="replay",name="ended",shard="0/1"}', values: 0+0x30}
      - {series: 'reprise_records_total{kind="replay",name="ended",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_remaining_records{kind="replay",name="ended",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_run_state{kind="drain",name="killed",shard="0/1",state="running"}', values: 1+0x30}
      - {series: 'reprise_run_state{kind="drain",name="killed",shard="0/1",state="failed"}', values: 0+0x30}
      - {series: 'reprise_run_seen_timestamp_seconds{kind="drain",name="killed",shard="0/1"}', values: 0+0x30}
      - {series: 'reprise_run_state{kind="replay",name="stuck",shard="0/1",state="running"}', values: 1+0x30}
      - {series: 'reprise_run_seen_timestamp_seconds{kind="replay",name="stuck",shard="0/1"}', values: 0+60x30}
      - {series: 'reprise_records_total{kind="replay",name="stuck",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_remaining_records{kind="replay",name="stuck",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_run_state{kind="replay",name="paused",shard="0/1",state="running"}', values: 1+0x30}
      - {series: 'reprise_records_total{kind="replay",name="paused",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_remaining_records{kind="replay",name="paused",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_paused{kind="replay",name="paused",shard="0/1"}', values: 1+0x30}
      - {series: 'reprise_run_state{kind="replay",name="idle",shard="0/1",state="running"}', values: 1+0x30}
      - {series: 'reprise_records_total{kind="replay",name="idle",shard="0/1"}', values: 5+0x30}
      - {series: 'reprise_source_lag_offsets{kind="replay",name="idle",shard="0/1"}', values: 0+0x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: RepriseRunFailed
        exp_alerts:
          - exp_labels: {severity: warning, kind: replay, name: ended, shard: 0/1, state: stopped}
            exp_annotations: {summary: The last replay run of ended ended as stopped}
      - eval_time: 20m
        alertname: RepriseRunDied
        exp_alerts:
          - exp_labels: {severity: warning, kind: drain, name: killed, shard: 0/1}
            exp_annotations: {summary: The drain run of killed has gone silent without ending}
      - eval_time: 20m
        alertname: RepriseJobStalled
        exp_alerts:
          - exp_labels: {severity: warning, kind: replay, name: stuck, shard: 0/1}
            exp_annotations: {summary: 'stuck has records to read, is not paused, and reads none'}

  - interval: 1m
    input_series:
      - {series: 'reprise_archive_last_success_timestamp_seconds{name="lake",topic="late"}', values: 0+0x130}
      - {series: 'reprise_archive_retention_deadline_timestamp_seconds{name="lake",topic="late"}', values: 10800+0x130}
      - {series: 'reprise_archive_retention_seconds{name="lake",topic="late"}', values: 10800+0x130}
      - {series: 'reprise_archive_failing{name="lake",topic="late"}', values: 1+0x130}
      - {series: 'reprise_archive_last_gap_timestamp_seconds{name="lake",topic="late"}', values: 0+0x130}
      - {series: 'reprise_archive_last_success_timestamp_seconds{name="lake",topic="fresh"}', values: 0+60x130}
      - {series: 'reprise_archive_retention_deadline_timestamp_seconds{name="lake",topic="fresh"}', values: 10800+60x130}
      - {series: 'reprise_archive_retention_seconds{name="lake",topic="fresh"}', values: 10800+0x130}
      - {series: 'reprise_archive_failing{name="lake",topic="fresh"}', values: 0+0x130}
      - {series: 'reprise_archive_last_gap_timestamp_seconds{name="lake",topic="fresh"}', values: -86400+0x130}
      - {series: 'reprise_run_seen_timestamp_seconds{kind="archive",name="lake",shard="0/2"}', values: 0+60x130}
      - {series: 'reprise_run_seen_timestamp_seconds{kind="archive",name="lake",shard="1/2"}', values: 0 stale}
    alert_rule_test:
      - {eval_time: 1h, alertname: RepriseArchiveStale}
      - {eval_time: 90m, alertname: RepriseArchiveNearRetention}
      - eval_time: 2h
        alertname: RepriseArchiveStale
        exp_alerts:
          - exp_labels: {severity: warning, name: lake, topic: late}
            exp_annotations: {summary: late was last archived to lake 2h 0m 0s ago}
      - eval_time: 2h
        alertname: RepriseArchiveNearRetention
        exp_alerts:
          - exp_labels: {severity: critical, name: lake, topic: late}
            exp_annotations: {summary: Kafka may delete unarchived records of late in 1h 0m 0s}
      - eval_time: 2h
        alertname: RepriseArchiveFailing
        exp_alerts:
          - exp_labels: {severity: warning, name: lake, topic: late}
            exp_annotations: {summary: Archiving late to lake keeps failing}
      - eval_time: 2h
        alertname: RepriseArchiveGap
        exp_alerts:
          - exp_labels: {severity: critical, name: lake, topic: late}
            exp_annotations: {summary: Kafka deleted records of late before they were archived}
      - eval_time: 2h
        alertname: RepriseArchiverGone
        exp_alerts:
          - exp_labels: {severity: critical, name: lake, shard: 1/2}
            exp_annotations: {summary: No archiver has run for lake in 2h 0m 0s}
