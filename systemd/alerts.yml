# Example Prometheus rules for a fleet of boxes. node_exporter's textfile collector gives each its instance label.
groups:
  - name: beltsort
    rules:
      - alert: SorterDown
        expr: beltsort_up == 0
        for: 3m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is not sorting. Run beltsort health there."}
      - alert: SorterMetricsStale
        expr: node_time_seconds - on (instance) beltsort_examined_timestamp_seconds > 600
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has stopped writing its metrics."}
      - alert: SorterFault
        expr: beltsort_fault{fault!="interlock-open"} == 1
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has the fault {{ $labels.fault }}."}
      - alert: MaterialPassesUnsorted
        expr: sum by (instance) (rate(beltsort_items_total{result=~"watched|fault|failed|late|limited"}[10m])) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Items pass {{ $labels.instance }} without being ejected."}
      - alert: SorterNeedsService
        expr: beltsort_check_status{check=~"focus|light|valve wear|unknown share|temperature|under-voltage|disk"} == 1 or beltsort_check_status{check=~"temperature|under-voltage"} == 2
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} needs a look at: {{ $labels.check }}."}
      - alert: BundleBehindFleet
        expr: beltsort_bundle_version < scalar(max(beltsort_bundle_version))
        for: 7d
        labels: {severity: info}
        annotations: {summary: "{{ $labels.instance }} has missed an update."}
