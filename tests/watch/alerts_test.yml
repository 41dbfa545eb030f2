# For `promtool test rules`.
rule_files:
  - ../../deploy/alerts.yml
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'msprof_bpf_job_starved_low_ratio{instance="a",pid="1",npu="0"}'
        values: 0.5x30
      - series: 'msprof_bpf_job_starved_low_ratio{instance="a",pid="2",npu="1"}'
        values: 0x10 0.9x2 0x18
      - series: 'msprof_bpf_job_state{instance="a",pid="3",npu="2",state="stuck"}'
        values: 0x10 1x80
      - series: 'msprof_bpf_job_state{instance="a",pid="4",npu="3",state="idle"}'
        values: 1x90
      - series: 'msprof_bpf_job_state{instance="a",pid="5",npu="4",state="idle"}'
        values: 1x40 0 1x48
      - series: 'msprof_bpf_up{instance="a"}'
        values: 1x30
      - series: 'msprof_bpf_last_update_timestamp_seconds{instance="a"}'
        values: 0+60x10 600x20
      - series: 'msprof_bpf_capture_failures_total{instance="a"}'
        values: 0x15 1x15
    promql_expr_test:
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (alertname, pid) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="NpuJobStarved",pid="1"}', value: 1 }
          - { labels: '{alertname="NpuJobStuck",pid="3"}', value: 1 }
          - { labels: '{alertname="MsprofBpfWatchDown"}', value: 1 }
          - { labels: '{alertname="MsprofBpfCapturesFailing"}', value: 1 }
      - expr: count by (pid) (ALERTS{alertstate="firing",alertname="NpuJobIdle"})
        eval_time: 70m
        exp_samples:
          - { labels: '{pid="4"}', value: 1 }
