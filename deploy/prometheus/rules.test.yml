# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: down once the last ready worker is gone
    interval: 1m
    input_series:
      - series: moodstream_ready{instance="a"}
        values: 1x10 stale
      - series: moodstream_ready{instance="b"}
        values: 0x20
    alert_rule_test:
      - {eval_time: 10m, alertname: MoodstreamDown, exp_alerts: []}
      - eval_time: 15m
        alertname: MoodstreamDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No worker is ready.
              runbook: docs/runbook.md#moodstreamdown

  - name: a stalled worker is named, beside one that goes on
    interval: 1m
    input_series:
      - series: moodstream_last_progress_timestamp_seconds{instance="a"}
        values: 0+60x20
      - series: moodstream_last_progress_timestamp_seconds{instance="b"}
        values: 0+60x5 300x15
    alert_rule_test:
      - {eval_time: 6m, alertname: MoodstreamStalled, exp_alerts: []}
      - eval_time: 10m
        alertname: MoodstreamStalled
        exp_alerts:
          - exp_labels: {severity: page, instance: b}
            exp_annotations:
              summary: b has stopped making progress.
              runbook: docs/runbook.md#moodstreamstalled

  - name: lag alerts while it grows, and not while it drains
    interval: 1m
    input_series:
      - series: moodstream_lag{instance="a", partition="0"}
        values: 0+2000x30 59000-1000x30
    alert_rule_test:
      - {eval_time: 15m, alertname: MoodstreamLagGrowing, exp_alerts: []}
      - eval_time: 25m
        alertname: MoodstreamLagGrowing
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Writings arrive faster than they are scored.
              runbook: docs/runbook.md#moodstreamlaggrowing
      - {eval_time: 40m, alertname: MoodstreamLagGrowing, exp_alerts: []}

  - name: lag that two workers report counts once
    interval: 1m
    input_series:
      - series: moodstream_lag{instance="a", partition="0"}
        values: 6000+100x30
      - series: moodstream_lag{instance="b", partition="0"}
        values: 6000+100x30
    alert_rule_test:
      - {eval_time: 30m, alertname: MoodstreamLagGrowing, exp_alerts: []}

  - name: lost records alert for an hour, even when found before the first scrape
    interval: 1m
    input_series:
      - series: moodstream_unread_records_total{instance="a"}
        values: 0x90
      - series: moodstream_unread_records_total{instance="b"}
        values: _x10 500x80
    alert_rule_test:
      - {eval_time: 5m, alertname: MoodstreamRecordsLost, exp_alerts: []}
      - eval_time: 12m
        alertname: MoodstreamRecordsLost
        exp_alerts:
          - exp_labels: {severity: page, instance: b}
            exp_annotations:
              summary: Kafka deleted records that were never counted.
              runbook: docs/runbook.md#moodstreamrecordslost
      - {eval_time: 80m, alertname: MoodstreamRecordsLost, exp_alerts: []}

  - name: one skipped or rejected record alerts for an hour, and repeats never do
    interval: 1m
    input_series:
      - series: moodstream_skipped_total{reason="repeat"}
        values: 0+100x90
      - series: moodstream_skipped_total{reason="expired"}
        values: 0x10 1x80
      - series: moodstream_rejects_total{reason="bad_json"}
        values: _x10 1x80
    alert_rule_test:
      - {eval_time: 5m, alertname: MoodstreamWritingsSkipped, exp_alerts: []}
      - eval_time: 12m
        alertname: MoodstreamWritingsSkipped
        exp_alerts:
          - exp_labels: {severity: ticket, reason: expired}
            exp_annotations:
              summary: "In the last hour, records were not scored: expired."
              runbook: docs/runbook.md#moodstreamwritingsskipped
          - exp_labels: {severity: ticket, reason: bad_json}
            exp_annotations:
              summary: "In the last hour, records were not scored: bad_json."
              runbook: docs/runbook.md#moodstreamwritingsskipped
      - {eval_time: 80m, alertname: MoodstreamWritingsSkipped, exp_alerts: []}

  - name: many unreadable writings alert, and a few cut ones do not
    interval: 1m
    input_series:
      - series: moodstream_writings_total
        values: 0+1000x60
      - series: moodstream_partly_read_total{reason="unreadable"}
        values: 0x10 100+100x50
      - series: moodstream_partly_read_total{reason="cut"}
        values: 0+1x60
    alert_rule_test:
      - {eval_time: 15m, alertname: MoodstreamWritingsPartlyRead, exp_alerts: []}
      - eval_time: 45m
        alertname: MoodstreamWritingsPartlyRead
        exp_alerts:
          - exp_labels: {severity: ticket, reason: unreadable}
            exp_annotations:
              summary: Over 1% of writings are unreadable.
              runbook: docs/runbook.md#moodstreamwritingspartlyread

  - name: a Redis that may evict pages at once
    interval: 1m
    input_series:
      - series: moodstream_redis_may_evict
        values: 0x5 1x5
    alert_rule_test:
      - {eval_time: 3m, alertname: MoodstreamRedisEvicts, exp_alerts: []}
      - eval_time: 7m
        alertname: MoodstreamRedisEvicts
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: Redis may evict subjects, so the workers score nothing.
              runbook: docs/runbook.md#moodstreamredisevicts

  - name: a common reason for rejects alerts, and a rare one does not
    interval: 1m
    input_series:
      - series: moodstream_writings_total
        values: 0+1000x40
      - series: moodstream_rejects_total{reason="common"}
        values: 0x10 50+50x30
      - series: moodstream_rejects_total{reason="rare"}
        values: 0+1x40
    alert_rule_test:
      - {eval_time: 20m, alertname: MoodstreamRejects, exp_alerts: []}
      - eval_time: 35m
        alertname: MoodstreamRejects
        exp_alerts:
          - exp_labels: {severity: ticket, reason: common}
            exp_annotations:
              summary: Over 1% of records are rejected as common.
              runbook: docs/runbook.md#moodstreamrejects

  - name: Redis alerts near its limit, and never without one
    interval: 1m
    input_series:
      - series: moodstream_redis_memory_bytes
        values: 900x40
      - series: moodstream_redis_memory_limit_bytes
        values: 0x20 1000x20
    alert_rule_test:
      - {eval_time: 20m, alertname: MoodstreamRedisFilling, exp_alerts: []}
      - eval_time: 35m
        alertname: MoodstreamRedisFilling
        exp_alerts:
          - exp_labels: {severity: ticket}
            exp_annotations:
              summary: Redis uses over 85% of its memory limit.
              runbook: docs/runbook.md#moodstreamredisfilling

  - name: drift alerts after an hour, for as long as writings arrive
    interval: 1m
    input_series:
      - series: moodstream_writings_total
        values: 0+100x80 8000x50
      - series: moodstream_mood_drift{condition="anorexia"}
        values: 0.05x130
      - series: moodstream_mood_drift{condition="depression"}
        values: 0.4x130
    alert_rule_test:
      - {eval_time: 30m, alertname: MoodstreamDrift, exp_alerts: []}
      - eval_time: 70m
        alertname: MoodstreamDrift
        exp_alerts:
          - exp_labels: {severity: ticket, condition: depression}
            exp_annotations:
              summary: Moods for depression are unlike those on validation.
              runbook: docs/runbook.md#moodstreamdrift
      - {eval_time: 125m, alertname: MoodstreamDrift, exp_alerts: []}

  - name: a storm is a high share of alerts, not a busy stream
    interval: 1m
    input_series:
      - series: moodstream_writings_total
        values: 0+10000x50
      - series: moodstream_alerts_total{condition="anorexia"}
        values: 0+20x50
      - series: moodstream_alerts_total{condition="depression"}
        values: 0+20x20 1400+1000x29
    alert_rule_test:
      - {eval_time: 20m, alertname: MoodstreamAlertStorm, exp_alerts: []}
      - eval_time: 35m
        alertname: MoodstreamAlertStorm
        exp_alerts:
          - exp_labels: {severity: page, condition: depression}
            exp_annotations:
              summary: Over 20 in 1,000 writings raise an alert for depression.
              runbook: docs/runbook.md#moodstreamalertstorm

  - name: a few alerts on a quiet stream are no storm
    interval: 1m
    input_series:
      - series: moodstream_writings_total
        values: 0+10x30
      - series: moodstream_alerts_total{condition="depression"}
        values: 0+1x30
    alert_rule_test:
      - {eval_time: 30m, alertname: MoodstreamAlertStorm, exp_alerts: []}

  - name: an urgent case waits until a reviewer opens it, and a routine one may wait
    interval: 1m
    input_series:
      - series: moodstream_console_longest_wait_seconds{urgency="urgent"}
        values: 0+60x14 0x5
      - series: moodstream_console_longest_wait_seconds{urgency="routine"}
        values: 9000+60x20
    alert_rule_test:
      - {eval_time: 9m, alertname: MoodstreamUrgentCaseWaiting, exp_alerts: []}
      - eval_time: 11m
        alertname: MoodstreamUrgentCaseWaiting
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: An urgent case is over 10 minutes old, and nobody is on it.
              runbook: docs/runbook.md#moodstreamurgentcasewaiting
      - {eval_time: 16m, alertname: MoodstreamUrgentCaseWaiting, exp_alerts: []}

  - name: a console loses its database, and its intake refuses one writing
    interval: 1m
    input_series:
      - series: moodstream_console_reading{topic="alerts"}
        values: 1x10 0x10
      - series: moodstream_intake_writings_total{result="accepted"}
        values: 0+100x20
      - series: moodstream_intake_writings_total{result="rejected"}
        values: 0x10 1x10
    alert_rule_test:
      - {eval_time: 12m, alertname: MoodstreamConsoleDown, exp_alerts: []}
      - eval_time: 15m
        alertname: MoodstreamConsoleDown
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations:
              summary: No console is reading alerts, so reviewers see no new case.
              runbook: docs/runbook.md#moodstreamconsoledown
      - {eval_time: 10m, alertname: MoodstreamIntakeRefusing, exp_alerts: []}
      - eval_time: 12m
        alertname: MoodstreamIntakeRefusing
        exp_alerts:
          - exp_labels: {severity: ticket, result: rejected}
            exp_annotations:
              summary: Writings sent to POST /writings were rejected.
              runbook: docs/runbook.md#moodstreamintakerefusing
