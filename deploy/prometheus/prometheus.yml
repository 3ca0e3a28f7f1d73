global:
  scrape_interval: 5s
  evaluation_interval: 30s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: moodstream
    # Docker's DNS answers a service's name with the address of every replica.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 9464
        refresh_interval: 5s

  - job_name: moodstream-console
    static_configs:
      - targets: ["console:8471"]
