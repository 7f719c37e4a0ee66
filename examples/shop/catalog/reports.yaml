ability_id: report.create
name: Build a sales report
description: Adds up a year's paid orders and their refunds. It takes a few seconds.
trigger: [how much did we sell, how much was refunded]
scenes: [finance]
effect: write
idempotent: true # A second report does no harm.
delivery: async # The caller gets 202 at once, and then follows the action.
permission: report:create
input:
  year: { type: integer, required: true, min: 2000, max: 2100, example: 2025 }
action_template:
  system: reports
  method: POST
  path: /v1/jobs
  body:
    year: ${params.year}
output:
  job_id: ${response.body.id}
# The system only accepts a job, so the action stays "running" until this read says that it has ended.
poll:
  ability_id: report.get
  params:
    job_id: ${output.job_id}
  until: output.status == 'DONE'
  failed_when: output.status == 'LOST'
  every: 1s
  timeout: 1h
summary: In ${params.year}, ${output.orders} paid orders came to ${output.sales}, of which ${output.refunded} was refunded.
---
ability_id: report.get
name: Look up a report
description: Says whether a report is ready, and returns its figures if it is.
scenes: [finance]
effect: read
audit: log # Frequent and harmless, so it goes to the log and not to the ledger.
permission: report:read
input:
  job_id: { type: string, required: true, example: JOB-204817 }
action_template:
  system: reports
  method: GET
  path: /v1/jobs/${params.job_id}
output: # A key is left out while the system has no value for it.
  status: ${response.body.state}
  orders: ${response.body.orders}
  sales: ${response.body.sales}
  refunded: ${response.body.refunded}
summary: Report ${params.job_id} is ${output.status}.
