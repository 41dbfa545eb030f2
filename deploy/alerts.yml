# Prometheus alert rules for `msprof-bpf watch --metrics-file`. List this file in `rule_files`.
groups:
  - name: msprof-bpf
    rules:
      - alert: NpuJobStarved
        expr: avg_over_time(msprof_bpf_job_starved_low_ratio[5m]) > 0.2 and msprof_bpf_job_starved_low_ratio
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "NPU {{ $labels.npu }} on {{ $labels.instance }} waits for its host at least {{ $value | humanizePercentage }} of the time"
          remedy: "Run `msprof-bpf report` on the newest capture there, or `msprof-bpf record -p {{ $labels.pid }} --active 5`."

      - alert: NpuJobStuck
        expr: msprof_bpf_job_state{state="stuck"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Pid {{ $labels.pid }} on {{ $labels.instance }} has work pending on NPU {{ $labels.npu }}, but none finishes"
          remedy: "Run `msprof-bpf report` on the hang captures of all its hosts together."

      - alert: NpuJobIdle
        expr: min_over_time(msprof_bpf_job_state{state="idle"}[5m]) == 1
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "Pid {{ $labels.pid }} on {{ $labels.instance }} holds NPU {{ $labels.npu }}, but sends it no work"
          remedy: "`msprof-bpf record -p {{ $labels.pid }} --duration 3` shows where its threads wait."

      # A watch that was killed leaves its last file behind, which node_exporter goes on serving.
      - alert: MsprofBpfWatchDown
        expr: msprof_bpf_up == 0 or time() - msprof_bpf_last_update_timestamp_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "msprof-bpf watch on {{ $labels.instance }} has stopped writing its metrics"
          remedy: "See `journalctl -u msprof-bpf-watch`."

      - alert: MsprofBpfCapturesFailing
        expr: increase(msprof_bpf_capture_failures_total[1h]) > 0
        labels:
          severity: warning
        annotations:
          summary: "msprof-bpf watch on {{ $labels.instance }} could not take a capture"
          remedy: "Its log names the cause; `msprof-bpf doctor` shows what the host lacks."
