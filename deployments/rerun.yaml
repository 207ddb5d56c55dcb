# Written by `python -m corpusmill.flows.deployments`. docs/serve.md says how to deploy it.
name: corpusmill
build: null
push: null
pull: []
deployments:
- name: rerun
  entrypoint: corpusmill.flows.rerun.rerun
  tags:
  - corpusmill
  schedules: []
  work_pool:
    name: corpusmill
