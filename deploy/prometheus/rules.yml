# Each rule has an entry in docs/runbook.md and a test in rules.test.yml.
groups:
  - name: moodstream
    rules:
      # Every worker reports every partition's lag.
      - record: moodstream:lag:sum
        expr: sum(max by (partition) (moodstream_lag))

      - alert: MoodstreamDown
        expr: absent(moodstream_ready == 1)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No worker is ready.
          runbook: docs/runbook.md#moodstreamdown

      - alert: MoodstreamStalled
        expr: time() - moodstream_last_progress_timestamp_seconds > 120
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has stopped making progress."
          runbook: docs/runbook.md#moodstreamstalled

      # The short window clears the alert as soon as a backlog starts to drain.
      - alert: MoodstreamLagGrowing
        expr: moodstream:lag:sum > 10000 and deriv(moodstream:lag:sum[5m]) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Writings arrive faster than they are scored.
          runbook: docs/runbook.md#moodstreamlaggrowing

      # A worker finds this out as it starts, which may be before its first scrape: then there is no increase to see.
      - alert: MoodstreamRecordsLost
        expr: moodstream_unread_records_total > 0 unless moodstream_unread_records_total == moodstream_unread_records_total offset 1h
        labels: {severity: page}
        annotations:
          summary: Kafka deleted records that were never counted.
          runbook: docs/runbook.md#moodstreamrecordslost

      # A single writing may be the one that matters. The `unless` also catches a count from before the first scrape.
      - alert: MoodstreamWritingsSkipped
        expr: >
          count by (reason) (
            moodstream_skipped_total{reason!="repeat"} > 0 unless moodstream_skipped_total == moodstream_skipped_total offset 1h
            or moodstream_rejects_total > 0 unless moodstream_rejects_total == moodstream_rejects_total offset 1h
          )
        labels: {severity: ticket}
        annotations:
          summary: "In the last hour, records were not scored: {{ $labels.reason }}."
          runbook: docs/runbook.md#moodstreamwritingsskipped

      - alert: MoodstreamWritingsPartlyRead
        expr: >
          sum by (reason) (rate(moodstream_partly_read_total[30m]))
          > 0.01 * scalar(sum(rate(moodstream_writings_total[30m])))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 1% of writings are {{ $labels.reason }}."
          runbook: docs/runbook.md#moodstreamwritingspartlyread

      - alert: MoodstreamRedisEvicts
        expr: max(moodstream_redis_may_evict) == 1
        labels: {severity: page}
        annotations:
          summary: Redis may evict subjects, so the workers score nothing.
          runbook: docs/runbook.md#moodstreamredisevicts

      - alert: MoodstreamRejects
        expr: >
          sum by (reason) (rate(moodstream_rejects_total[10m]))
          > 0.01 * scalar(sum(rate(moodstream_writings_total[10m])) + sum(rate(moodstream_rejects_total[10m])))
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Over 1% of records are rejected as {{ $labels.reason }}."
          runbook: docs/runbook.md#moodstreamrejects

      - alert: MoodstreamRedisFilling
        expr: max(moodstream_redis_memory_bytes / (moodstream_redis_memory_limit_bytes > 0)) > 0.85
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Redis uses over 85% of its memory limit.
          runbook: docs/runbook.md#moodstreamredisfilling

      # Recent moods fade by count, so the gauge of an idle stream is old news.
      - alert: MoodstreamDrift
        expr: avg by (condition) (moodstream_mood_drift) > 0.25 and on () sum(rate(moodstream_writings_total[30m])) > 0
        for: 1h
        labels: {severity: ticket}
        annotations:
          summary: "Moods for {{ $labels.condition }} are unlike those on validation."
          runbook: docs/runbook.md#moodstreamdrift

      - alert: MoodstreamAlertStorm
        expr: >
          sum by (condition) (increase(moodstream_alerts_total[15m])) > 50
          and sum by (condition) (rate(moodstream_alerts_total[15m]))
          > 0.02 * scalar(sum(rate(moodstream_writings_total[15m])))
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 20 in 1,000 writings raise an alert for {{ $labels.condition }}."
          runbook: docs/runbook.md#moodstreamalertstorm

      - alert: MoodstreamUrgentCaseWaiting
        expr: max(moodstream_console_longest_wait_seconds{urgency="urgent"}) > 600
        labels: {severity: page}
        annotations:
          summary: An urgent case is over 10 minutes old, and nobody is on it.
          runbook: docs/runbook.md#moodstreamurgentcasewaiting

      # While the console is away, the rule above is blind. Remove this one if you run no console.
      - alert: MoodstreamConsoleDown
        expr: absent(moodstream_console_reading{topic="alerts"} == 1)
        for: 3m
        labels: {severity: page}
        annotations:
          summary: No console is reading alerts, so reviewers see no new case.
          runbook: docs/runbook.md#moodstreamconsoledown

      - alert: MoodstreamIntakeRefusing
        expr: sum by (result) (increase(moodstream_intake_writings_total{result=~"rejected|unconfirmed"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Writings sent to POST /writings were {{ $labels.result }}."
          runbook: docs/runbook.md#moodstreamintakerefusing
