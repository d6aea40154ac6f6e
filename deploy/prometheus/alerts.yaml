# These expect each replica to be scraped by itself, as the job "ocrmill". alerts.test.yaml tests them.
# Every replica reports the backlog and the quotas of the whole service, so those take max, and never sum.
groups:
  - name: ocrmill
    rules:
      - alert: OcrmillDown
        expr: absent(up{job="ocrmill"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica can be scraped. Read their logs, and check that Prometheus has a metrics key.

      - alert: OcrmillReplicaDown
        expr: up{job="ocrmill"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Read its log, and restart it if it hangs."

      - alert: OcrmillReplicaUnready
        expr: ocrmill_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is unready. Its /readyz says why: start its engine, or free its disk."

      - alert: OcrmillNoReplicaReady
        expr: max by (namespace) (ocrmill_ready) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica is ready. /readyz says why; check first the vLLM that they share.

      - alert: OcrmillStoreAway
        expr: min by (namespace, part) (ocrmill_store_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot reach the {{ $labels.part }}, so its jobs wait. Check that it runs and takes ocrmill's credentials.

      # `unless` also holds where no page was ever read, and the counter does not exist yet.
      - alert: OcrmillBacklogStuck
        expr: |
          max by (namespace) (ocrmill_backlog_job_pages) > 0
          unless sum by (namespace) (rate(ocrmill_pages_total{class="bulk", outcome!="cancelled"}[10m])) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: Jobs have pages left, and none is being read. See `bottleneck` in /stats, and a job's `held`.

      # Probes would hide the callers' errors, and a 507 is a refusal.
      - alert: OcrmillServerErrors
        expr: |
          sum by (namespace) (rate(ocrmill_http_requests_total{route!~"/healthz|/readyz|/metrics", status=~"5..", status!="507"}[5m]))
          / sum by (namespace) (rate(ocrmill_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m]))
          > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests end in a 5xx. Find their error codes in the log."

      - alert: OcrmillPagesFail
        expr: |
          sum by (namespace) (rate(ocrmill_pages_total{outcome!~"ok|low_confidence|cancelled"}[10m]))
          / sum by (namespace) (rate(ocrmill_pages_total{outcome!="cancelled"}[10m]))
          > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of pages fail. Mend what their `outcome` names, then POST /jobs/ID/retry."

      - alert: OcrmillOverloaded
        expr: sum by (namespace, code) (rate(ocrmill_refusals_total{code!="disk_full"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Uploads keep being refused with {{ $labels.code }}. Add replicas, or have callers use /jobs.

      - alert: OcrmillRefusesToStore
        expr: sum by (namespace, team) (rate(ocrmill_refusals_total{code="disk_full"}[15m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Work{{ with $labels.team }} of {{ . }}{{ end }} is refused for a quota or a full disk. Delete finished jobs, or make more room.

      - alert: OcrmillDiskLow
        expr: ocrmill_disk_free_bytes < 2 * 1024 ^ 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B free. Give its --data-dir more room."

      - alert: OcrmillQuotaNearlyFull
        expr: max by (namespace) (ocrmill_disk_used_bytes) / max by (namespace) (ocrmill_disk_quota_bytes) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the quota is used. Raise --disk-quota-mb, or lower --retention-hours."

      - alert: OcrmillTeamQuotaNearlyFull
        expr: max by (namespace, team) (ocrmill_stored_bytes) / max by (namespace, team) (ocrmill_team_quota_bytes) > 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.team }} uses {{ $value | humanizePercentage }} of its quota. Have it delete jobs, or raise its disk_quota_mb."

      - alert: OcrmillTeamsFileFaulty
        expr: min by (namespace) (ocrmill_teams_file_ok) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The teams file is faulty, so its changes are not in force. Mend what the log names before a replica restarts.
