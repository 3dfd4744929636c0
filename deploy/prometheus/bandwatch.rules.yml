groups:
  - name: bandwatch-centers
    rules:
      - alert: BandwatchCenterDown
        expr: up{job=~"bandwatch.*"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The center at {{ $labels.instance }} does not answer, or refuses the token."

      - alert: BandwatchStorageFailing
        expr: bandwatch_storage_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The center at {{ $labels.instance }} cannot write its history. Free some disk space."

      - alert: BandwatchCenterOverloaded
        expr: avg_over_time(bandwatch_center_overloaded[10m]) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The center at {{ $labels.instance }} slows its nodes. Move some zones to another center."

      - alert: BandwatchVerdictsSlow
        expr: histogram_quantile(0.99, rate(bandwatch_verdict_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Verdicts at {{ $labels.instance }} take over 250 ms."

      - alert: BandwatchMessagesRejected
        expr: rate(bandwatch_rejected_messages_total{reason=~"malformed|misdated|oversized|version"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The center at {{ $labels.instance }} keeps rejecting messages ({{ $labels.reason }})."

      - alert: BandwatchWebhookFailing
        expr: increase(bandwatch_alerts_total{outcome!="sent"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Webhook alerts from {{ $labels.instance }} were lost ({{ $labels.outcome }})."

  - name: bandwatch-zones
    rules:
      # A zone in which nobody is enrolled has lost nothing.
      - alert: BandwatchZoneUnwatched
        expr: bandwatch_zone_nodes_up == 0 and on (instance, zone) bandwatch_node_info
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No node of zone {{ $labels.zone }} is up. Its spectrum is unknown."

      - alert: BandwatchFloorRising
        expr: avg_over_time(bandwatch_band_floor_db[10m]) - avg_over_time(bandwatch_band_floor_db[6h] offset 1h) > 6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The noise floor of {{ $labels.band }} in zone {{ $labels.zone }} has risen by over 6 dB."

  - name: bandwatch-nodes
    rules:
      - alert: BandwatchNodeDown
        expr: bandwatch_node_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is down."

      - alert: BandwatchReceiverFault
        expr: bandwatch_node_receiver_fault == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The receiver of node {{ $labels.node }} gives no sweeps. Run `bandwatch doctor` there."

      - alert: BandwatchNodeDistrusted
        expr: bandwatch_node_trust_info{reason=~"deaf|phantom"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} has lost its trust ({{ $labels.reason }}). Check its antenna and gain."

      - alert: BandwatchDuplicateKey
        expr: bandwatch_node_duplicate_key == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Two machines use the key of node {{ $labels.node }}. Enroll each by itself."

      - alert: BandwatchClockSkewed
        expr: abs(bandwatch_node_clock_skew_seconds) > 60
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "The clock of node {{ $labels.node }} is over a minute from the center's."

      - alert: BandwatchSpoolGrowing
        expr: bandwatch_node_spool_reports > 1000 and deriv(bandwatch_node_spool_reports[15m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} makes reports faster than it can deliver them."

      - alert: BandwatchReportsLost
        expr: increase(bandwatch_node_dropped_reports_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} dropped reports, as its spool or its disk was full."

      # A Raspberry Pi throttles itself from 80 degrees.
      - alert: BandwatchNodeHot
        expr: bandwatch_node_cpu_temperature_celsius > 80
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Node {{ $labels.node }} is hotter than 80 degrees Celsius."
