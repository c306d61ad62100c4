# Prometheus alert rules for a scrape job named streamnb. Fit the thresholds to your own stream.
groups:
  - name: streamnb
    rules:
      - alert: StreamnbDown
        expr: up{job="streamnb"} == 0
        for: 2m
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: StreamnbFallingBehind
        expr: streamnb_lag_events > 10000 or streamnb_lag_bytes > 10e6
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} is far behind its source"

      # Not by the counter's increase: after a long outage, there is no earlier sample to compare.
      - alert: StreamnbLosingEvents
        expr: time() - streamnb_last_gap_timestamp_seconds < 3600
        annotations:
          summary: "The source of {{ $labels.instance }} dropped events before they were read"

      - alert: StreamnbRefusingEvents
        expr: rate(streamnb_refused_total[15m]) > 0.01 * rate(streamnb_events_total[15m])
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} refuses over 1% of its events"

      - alert: StreamnbLabelsStopped
        expr: >-
          increase(streamnb_labelled_total[6h]) == 0
          and increase(streamnb_predictions_total[6h]) > 100
        for: 15m
        annotations:
          summary: "{{ $labels.instance }} goes on predicting, and has had no real label in 6 hours"

      - alert: StreamnbAccuracyFell
        expr: streamnb_recent_accuracy < avg_over_time(streamnb_recent_accuracy[1d]) - 0.05
        for: 30m
        annotations:
          summary: "Accuracy at {{ $labels.instance }} is 5 points below the day's. See streamnb history"

      - alert: StreamnbRecallFell
        expr: streamnb_recent_recall < 0.8 * avg_over_time(streamnb_recent_recall[1d])
        for: 30m
        annotations:
          summary: "{{ $labels.instance }} misses more of its positive class than it did"

      - alert: StreamnbPredictionsShifted
        expr: abs(streamnb_predicted_share - avg_over_time(streamnb_predicted_share[1d])) > 0.25
        for: 30m
        annotations:
          summary: "The share of one predicted class at {{ $labels.instance }} has moved by 25 points"

      - alert: StreamnbInputChanged
        expr: >-
          streamnb_stopped_features > 0
          or streamnb_unknown_token_share > avg_over_time(streamnb_unknown_token_share[1d]) + 0.2
          or streamnb_unknown_level_share > avg_over_time(streamnb_unknown_level_share[1d]) + 0.2
        for: 15m
        annotations:
          summary: "Rows at {{ $labels.instance }} lack a usual feature, or hold much that is new"
