# Prometheus alert rules; docs/monitoring.md says what to do about each. Scrape a
# Pushgateway with honor_labels: true. The archive's hours suit a run each quarter of an hour.
groups:
  - name: reprise-jobs
    rules:
      - alert: RepriseValidationFailures
        expr: |
          sum by (kind, name, topic) (rate(contract_validation_failures_total{kind!="dry-run"}[2m]))
            / sum by (kind, name, topic) (rate(reprise_records_total[2m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $value | humanizePercentage }} of the records of {{ $labels.topic }} fail in {{ $labels.name }}'

      - alert: RepriseRunFailed
        expr: max by (kind, name, shard, state) (reprise_run_state{kind!="dry-run", state=~"failed|stopped|refused"}) == 1
        labels: {severity: warning}
        annotations:
          summary: 'The last {{ $labels.kind }} run of {{ $labels.name }} ended as {{ $labels.state }}'

      - alert: RepriseRunDied
        expr: |
          max by (kind, name, shard) (
            time() - reprise_run_seen_timestamp_seconds{kind!="dry-run"}
              and ignoring (state) reprise_run_state{state="running"} == 1
          ) > 300
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.kind }} run of {{ $labels.name }} has gone silent without ending'

      - alert: RepriseJobStalled
        expr: |
          sum by (kind, name, shard) (rate(reprise_records_total{kind!="dry-run"}[5m])) == 0
            and on (kind, name, shard) (reprise_remaining_records > 0 or reprise_source_lag_offsets > 0)
            and on (kind, name, shard) reprise_run_state{state="running"} == 1
            unless on (kind, name, shard) reprise_paused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.name }} has records to read, is not paused, and reads none'

  - name: reprise-archive
    rules:
      - alert: RepriseArchiveStale
        expr: time() - max by (name, topic) (reprise_archive_last_success_timestamp_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.topic }} was last archived to {{ $labels.name }} {{ $value | humanizeDuration }} ago'

      - alert: RepriseArchiveNearRetention
        expr: |
          max by (name, topic) (reprise_archive_retention_deadline_timestamp_seconds) - time()
            < max by (name, topic) (reprise_archive_retention_seconds) / 2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'Kafka may delete unarchived records of {{ $labels.topic }} in {{ $value | humanizeDuration }}'

      - alert: RepriseArchiveFailing
        expr: max by (name, topic) (reprise_archive_failing) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: 'Archiving {{ $labels.topic }} to {{ $labels.name }} keeps failing'

      - alert: RepriseArchiveGap
        expr: time() - max by (name, topic) (reprise_archive_last_gap_timestamp_seconds) < 86400
        labels: {severity: critical}
        annotations:
          summary: 'Kafka deleted records of {{ $labels.topic }} before they were archived'

      # A follower that is gone takes its metrics with it, and no rule above could fire.
      - alert: RepriseArchiverGone
        expr: time() - max by (name, shard) (max_over_time(reprise_run_seen_timestamp_seconds{kind="archive"}[1d])) > 3600
        labels: {severity: critical}
        annotations:
          summary: 'No archiver has run for {{ $labels.name }} in {{ $value | humanizeDuration }}'
