# Written by `python -m corpusmill.flows.deployments`. docs/serve.md says how to deploy it.
name: corpusmill
build: null
push: null
pull: []
deployments:
- name: export
  entrypoint: corpusmill.flows.export.export
  tags:
  - corpusmill
  schedules:
  - slug: export
    cron: 0 3 * * 0
    timezone: UTC
  work_pool:
    name: corpusmill
