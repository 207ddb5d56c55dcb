# Written by `python -m corpusmill.flows.deployments`. docs/serve.md says how to deploy it.
name: corpusmill
build: null
push: null
pull: []
deployments:
- name: process
  entrypoint: corpusmill.flows.process.process
  tags:
  - corpusmill
  schedules:
  - slug: process
    cron: 0 2 * * *
    timezone: UTC
  work_pool:
    name: corpusmill
