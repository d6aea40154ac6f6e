# promtool test rules deploy/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: one replica goes, and then the other
    interval: 1m
    input_series:
      - { series: 'up{job="ocrmill", instance="a"}', values: 0x20 }
      - { series: 'up{job="ocrmill", instance="b"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: OcrmillDown, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No replica can be scraped. Read their logs, and check that Prometheus has a metrics key."

  - name: there is no target at all
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x5 }
    alert_rule_test:
      - alertname: OcrmillDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No replica can be scraped. Read their logs, and check that Prometheus has a metrics key."

  - name: a replica restarts, and later stays down
    interval: 1m
    input_series:
      - { series: 'up{job="ocrmill", instance="a"}', values: 1 0 0 1x6 0x10 }
      - { series: 'up{job="other", instance="b"}', values: 0x20 }
    alert_rule_test:
      - { alertname: OcrmillReplicaDown, eval_time: 2m, exp_alerts: [] }
      - { alertname: OcrmillReplicaDown, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillReplicaDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, job: ocrmill, instance: a }
            exp_annotations:
              summary: "a cannot be scraped. Read its log, and restart it if it hangs."

  - name: a replica drains, and another stays unready
    interval: 1m
    input_series:
      - { series: 'ocrmill_ready{instance="a"}', values: 1x9 0x10 }
      - { series: 'ocrmill_ready{instance="b"}', values: 1 0 stale }
    alert_rule_test:
      - { alertname: OcrmillReplicaUnready, eval_time: 1m, exp_alerts: [] }
      - { alertname: OcrmillReplicaUnready, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillReplicaUnready
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "a is unready. Its /readyz says why: start its engine, or free its disk."

  - name: the last ready replica turns unready
    interval: 1m
    input_series:
      - { series: 'ocrmill_ready{instance="a"}', values: 0x20 }
      - { series: 'ocrmill_ready{instance="b"}', values: 1x9 0x10 }
    alert_rule_test:
      - { alertname: OcrmillNoReplicaReady, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillNoReplicaReady
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "No replica is ready. /readyz says why; check first the vLLM that they share."

  - name: the bucket is away for a moment, and the database for long
    interval: 1m
    input_series:
      - { series: 'ocrmill_store_up{instance="a", part="bucket"}', values: 1 0 1x18 }
      - { series: 'ocrmill_store_up{instance="a", part="database"}', values: 1x9 0x10 }
      - { series: 'ocrmill_store_up{instance="b", part="database"}', values: 1x20 }
    alert_rule_test:
      - { alertname: OcrmillStoreAway, eval_time: 1m, exp_alerts: [] }
      - { alertname: OcrmillStoreAway, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillStoreAway
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: critical, part: database }
            exp_annotations:
              summary: "A replica cannot reach the database, so its jobs wait. Check that it runs and takes ocrmill's credentials."

  - name: jobs stop while uploads go on
    interval: 1m
    input_series:
      - { series: 'ocrmill_backlog_job_pages', values: 900x60 }
      - { series: 'ocrmill_pages_total{class="bulk", outcome="ok"}', values: 0+5x20 100x40 }
      - { series: 'ocrmill_pages_total{class="interactive", outcome="ok"}', values: 0+5x60 }
    alert_rule_test:
      - { alertname: OcrmillBacklogStuck, eval_time: 20m, exp_alerts: [] }
      - alertname: OcrmillBacklogStuck
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Jobs have pages left, and none is being read. See `bottleneck` in /stats, and a job's `held`."

  - name: an idle service gets a job, and never reads a page
    interval: 1m
    input_series:
      - { series: 'ocrmill_backlog_job_pages', values: 0x29 900x30 }
    alert_rule_test:
      - { alertname: OcrmillBacklogStuck, eval_time: 29m, exp_alerts: [] }
      - alertname: OcrmillBacklogStuck
        eval_time: 45m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Jobs have pages left, and none is being read. See `bottleneck` in /stats, and a job's `held`."

  - name: probes and quotas are no errors, and probes hide none
    interval: 1m
    input_series:
      - { series: 'ocrmill_http_requests_total{route="/ocr", status="200"}', values: 0+6x60 }
      - { series: 'ocrmill_http_requests_total{route="/ocr", status="500"}', values: 0x20 2+2x39 }
      - { series: 'ocrmill_http_requests_total{route="/jobs", status="507"}', values: 0+2x60 }
      - { series: 'ocrmill_http_requests_total{route="/readyz", status="503"}', values: 0+500x60 }
    alert_rule_test:
      - { alertname: OcrmillServerErrors, eval_time: 20m, exp_alerts: [] }
      - alertname: OcrmillServerErrors
        eval_time: 40m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "20% of requests end in a 5xx. Find their error codes in the log."

  - name: doubtful and cancelled pages have not failed
    interval: 1m
    input_series:
      - { series: 'ocrmill_pages_total{class="bulk", outcome="ok"}', values: 0+4x60 }
      - { series: 'ocrmill_pages_total{class="bulk", outcome="low_confidence"}', values: 0+4x60 }
      - { series: 'ocrmill_pages_total{class="bulk", outcome="cancelled"}', values: 0+50x60 }
      - { series: 'ocrmill_pages_total{class="bulk", outcome="engine_error"}', values: 0x25 2+2x34 }
    alert_rule_test:
      - { alertname: OcrmillPagesFail, eval_time: 25m, exp_alerts: [] }
      - alertname: OcrmillPagesFail
        eval_time: 55m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "20% of pages fail. Mend what their `outcome` names, then POST /jobs/ID/retry."

  - name: a burst of refusals, and then a steady flow
    interval: 1m
    input_series:
      - { series: 'ocrmill_refusals_total{code="queue_full"}', values: 0 50x24 51+1x34 }
      - { series: 'ocrmill_refusals_total{code="disk_full"}', values: 0+1x60 }
    alert_rule_test:
      - { alertname: OcrmillOverloaded, eval_time: 4m, exp_alerts: [] }
      - { alertname: OcrmillOverloaded, eval_time: 25m, exp_alerts: [] }
      - alertname: OcrmillOverloaded
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning, code: queue_full }
            exp_annotations:
              summary: "Uploads keep being refused with queue_full. Add replicas, or have callers use /jobs."

  - name: a team's jobs are refused
    interval: 1m
    input_series:
      - { series: 'ocrmill_refusals_total{code="disk_full", team="legal"}', values: 1x19 2+1x20 }
      - { series: 'ocrmill_refusals_total{code="queue_full", team="sales"}', values: 0+1x40 }
    alert_rule_test:
      - { alertname: OcrmillRefusesToStore, eval_time: 19m, exp_alerts: [] }
      - alertname: OcrmillRefusesToStore
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, team: legal }
            exp_annotations:
              summary: "Work of legal is refused for a quota or a full disk. Delete finished jobs, or make more room."

  - name: a disk goes from 10 GB free to 1
    interval: 1m
    input_series:
      - { series: 'ocrmill_disk_free_bytes{instance="a"}', values: 10737418240x9 1073741824x10 }
    alert_rule_test:
      - { alertname: OcrmillDiskLow, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillDiskLow
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "a has 1GiB free. Give its --data-dir more room."

  - name: two replicas report the same use
    interval: 1m
    input_series:
      - { series: 'ocrmill_disk_used_bytes{instance="a"}', values: 60x19 95x20 }
      - { series: 'ocrmill_disk_used_bytes{instance="b"}', values: 60x19 95x20 }
      - { series: 'ocrmill_disk_quota_bytes{instance="a"}', values: 100x40 }
      - { series: 'ocrmill_disk_quota_bytes{instance="b"}', values: 100x40 }
    alert_rule_test:
      - { alertname: OcrmillQuotaNearlyFull, eval_time: 19m, exp_alerts: [] }
      - alertname: OcrmillQuotaNearlyFull
        eval_time: 36m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "95% of the quota is used. Raise --disk-quota-mb, or lower --retention-hours."

  - name: one team fills its quota, and another has none
    interval: 1m
    input_series:
      - { series: 'ocrmill_stored_bytes{instance="a", team="legal"}', values: 60x19 95x20 }
      - { series: 'ocrmill_stored_bytes{instance="b", team="legal"}', values: 60x19 95x20 }
      - { series: 'ocrmill_stored_bytes{instance="a", team="sales"}', values: 5000x40 }
      - { series: 'ocrmill_team_quota_bytes{instance="a", team="legal"}', values: 100x40 }
      - { series: 'ocrmill_team_quota_bytes{instance="b", team="legal"}', values: 100x40 }
    alert_rule_test:
      - { alertname: OcrmillTeamQuotaNearlyFull, eval_time: 19m, exp_alerts: [] }
      - alertname: OcrmillTeamQuotaNearlyFull
        eval_time: 36m
        exp_alerts:
          - exp_labels: { severity: warning, team: legal }
            exp_annotations:
              summary: "legal uses 95% of its quota. Have it delete jobs, or raise its disk_quota_mb."

  - name: a fault is mended at once, and a later one is not
    interval: 1m
    input_series:
      - { series: 'ocrmill_teams_file_ok{instance="a"}', values: 1 0 1x7 0x10 }
      - { series: 'ocrmill_teams_file_ok{instance="b"}', values: 1x20 }
    alert_rule_test:
      - { alertname: OcrmillTeamsFileFaulty, eval_time: 1m, exp_alerts: [] }
      - { alertname: OcrmillTeamsFileFaulty, eval_time: 9m, exp_alerts: [] }
      - alertname: OcrmillTeamsFileFaulty
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "The teams file is faulty, so its changes are not in force. Mend what the log names before a replica restarts."
