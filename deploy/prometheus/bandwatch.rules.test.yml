# promtool test rules bandwatch.rules.test.yml
# Each alert must hold back at first, then fire for the sick series and not for its healthy neighbour.
rule_files:
  - bandwatch.rules.yml

tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="bandwatch-north", instance="north"}', values: "0x60"}
      - {series: 'up{job="bandwatch", instance="well"}', values: "1x60"}
      - {series: 'up{job="other", instance="not ours"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 1m, alertname: BandwatchCenterDown}
      - eval_time: 3m
        alertname: BandwatchCenterDown
        exp_alerts:
          - exp_labels: {severity: critical, job: bandwatch-north, instance: north}
            exp_annotations: {summary: "The center at north does not answer, or refuses the token."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_storage_failing{instance="north"}', values: "1x60"}
      - {series: 'bandwatch_storage_failing{instance="well"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 0m, alertname: BandwatchStorageFailing}
      - eval_time: 2m
        alertname: BandwatchStorageFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: north}
            exp_annotations: {summary: "The center at north cannot write its history. Free some disk space."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_center_overloaded{instance="north"}', values: "1x60"}
      - {series: 'bandwatch_center_overloaded{instance="well"}', values: "0x9 1 0x50"}
    alert_rule_test:
      - {eval_time: 9m, alertname: BandwatchCenterOverloaded}
      - eval_time: 15m
        alertname: BandwatchCenterOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: north}
            exp_annotations: {summary: "The center at north slows its nodes. Move some zones to another center."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="north", le="0.25"}', values: "0+90x60"}
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="north", le="1"}', values: "0+100x60"}
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="north", le="+Inf"}', values: "0+100x60"}
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="well", le="0.25"}', values: "0+100x60"}
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="well", le="1"}', values: "0+100x60"}
      - {series: 'bandwatch_verdict_latency_seconds_bucket{instance="well", le="+Inf"}', values: "0+100x60"}
    alert_rule_test:
      - {eval_time: 9m, alertname: BandwatchVerdictsSlow}
      - eval_time: 15m
        alertname: BandwatchVerdictsSlow
        exp_alerts:
          - exp_labels: {severity: warning, instance: north}
            exp_annotations: {summary: "Verdicts at north take over 250 ms."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_rejected_messages_total{instance="north", reason="version"}', values: "0+5x60"}
      - {series: 'bandwatch_rejected_messages_total{instance="north", reason="throttled"}', values: "0+5x60"}
    alert_rule_test:
      - {eval_time: 9m, alertname: BandwatchMessagesRejected}
      - eval_time: 15m
        alertname: BandwatchMessagesRejected
        exp_alerts:
          - exp_labels: {severity: warning, instance: north, reason: version}
            exp_annotations: {summary: "The center at north keeps rejecting messages (version)."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_alerts_total{instance="north", outcome="failed"}', values: "0x5 1x50"}
      - {series: 'bandwatch_alerts_total{instance="north", outcome="sent"}', values: "0+1x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchWebhookFailing}
      - eval_time: 10m
        alertname: BandwatchWebhookFailing
        exp_alerts:
          - exp_labels: {severity: warning, instance: north, outcome: failed}
            exp_annotations: {summary: "Webhook alerts from north were lost (failed)."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_zone_nodes_up{instance="north", zone="town"}', values: "0x60"}
      - {series: 'bandwatch_node_info{instance="north", zone="town", node="attic"}', values: "1x60"}
      - {series: 'bandwatch_zone_nodes_up{instance="south", zone="town"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchZoneUnwatched}
      - eval_time: 6m
        alertname: BandwatchZoneUnwatched
        exp_alerts:
          - exp_labels: {severity: critical, instance: north, zone: town}
            exp_annotations: {summary: "No node of zone town is up. Its spectrum is unknown."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_band_floor_db{zone="town", band="FM"}', values: "-40x400 -30x60"}
      - {series: 'bandwatch_band_floor_db{zone="town", band="drifting"}', values: "-40+0.01x460"}
    alert_rule_test:
      - {eval_time: 405m, alertname: BandwatchFloorRising}
      - eval_time: 425m
        alertname: BandwatchFloorRising
        exp_alerts:
          - exp_labels: {severity: warning, zone: town, band: FM}
            exp_annotations: {summary: "The noise floor of FM in zone town has risen by over 6 dB."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_up{node="attic"}', values: "0x60"}
      - {series: 'bandwatch_node_up{node="well"}', values: "1 0 0 1x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchNodeDown}
      - eval_time: 6m
        alertname: BandwatchNodeDown
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "Node attic is down."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_receiver_fault{node="attic"}', values: "1x60"}
      - {series: 'bandwatch_node_receiver_fault{node="well"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchReceiverFault}
      - eval_time: 6m
        alertname: BandwatchReceiverFault
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "The receiver of node attic gives no sweeps. Run `bandwatch doctor` there."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_trust_info{node="attic", reason="deaf"}', values: "1x60"}
      - {series: 'bandwatch_node_trust_info{node="alone", reason="unproven"}', values: "1x60"}
    alert_rule_test:
      - {eval_time: 14m, alertname: BandwatchNodeDistrusted}
      - eval_time: 16m
        alertname: BandwatchNodeDistrusted
        exp_alerts:
          - exp_labels: {severity: warning, node: attic, reason: deaf}
            exp_annotations: {summary: "Node attic has lost its trust (deaf). Check its antenna and gain."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_duplicate_key{node="attic"}', values: "1x60"}
      - {series: 'bandwatch_node_duplicate_key{node="well"}', values: "0x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchDuplicateKey}
      - eval_time: 6m
        alertname: BandwatchDuplicateKey
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "Two machines use the key of node attic. Enroll each by itself."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_clock_skew_seconds{node="attic"}', values: "-3600x60"}
      - {series: 'bandwatch_node_clock_skew_seconds{node="well"}', values: "2x60"}
    alert_rule_test:
      - {eval_time: 29m, alertname: BandwatchClockSkewed}
      - eval_time: 31m
        alertname: BandwatchClockSkewed
        exp_alerts:
          - exp_labels: {severity: info, node: attic}
            exp_annotations: {summary: "The clock of node attic is over a minute from the center's."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_spool_reports{node="attic"}', values: "2000+60x60"}
      - {series: 'bandwatch_node_spool_reports{node="well"}', values: "9000-100x60"}
    alert_rule_test:
      - {eval_time: 14m, alertname: BandwatchSpoolGrowing}
      - eval_time: 20m
        alertname: BandwatchSpoolGrowing
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "Node attic makes reports faster than it can deliver them."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_dropped_reports_total{node="attic"}', values: "0x5 40x50"}
      - {series: 'bandwatch_node_dropped_reports_total{node="well"}', values: "7x60"}
    alert_rule_test:
      - {eval_time: 4m, alertname: BandwatchReportsLost}
      - eval_time: 10m
        alertname: BandwatchReportsLost
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "Node attic dropped reports, as its spool or its disk was full."}

  - interval: 1m
    input_series:
      - {series: 'bandwatch_node_cpu_temperature_celsius{node="attic"}', values: "83x60"}
      - {series: 'bandwatch_node_cpu_temperature_celsius{node="well"}', values: "65x60"}
    alert_rule_test:
      - {eval_time: 9m, alertname: BandwatchNodeHot}
      - eval_time: 11m
        alertname: BandwatchNodeHot
        exp_alerts:
          - exp_labels: {severity: warning, node: attic}
            exp_annotations: {summary: "Node attic is hotter than 80 degrees Celsius."}
