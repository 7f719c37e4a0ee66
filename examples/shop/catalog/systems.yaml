# Where the abilities go. The URLs come from the file that is given with --vars.
system: orders
description: Orders, their delivery and their refunds.
base_url: ${vars.orders_url}
private_network: true # Leave this out for a system on the internet.
auth: { type: bearer, secret: orders-token } # Only the name: "agent-reach secrets set orders-token" takes the value.
headers:
  X-Tenant: ${caller.tenant}
# The system answers a repeated key with its first reply, so a write whose reply was lost can be sent again.
idempotency_header: Idempotency-Key
idempotency_window: 24h
rate_limit: { calls_per_minute: 6000 }
---
system: messenger
description: Sends messages to customers and to the staff's channels.
base_url: ${vars.messenger_url}
private_network: true
---
system: helpdesk
description: Tickets for the support team.
base_url: ${vars.helpdesk_url}
private_network: true
---
system: reports
description: Builds reports in the background.
base_url: ${vars.reports_url}
private_network: true
rate_limit: { calls_per_second: 5 } # A backlog waits in the queue, and drains no faster than this.
---
system: warehouse
description: Stock and its reservations.
base_url: ${vars.warehouse_url}
private_network: true
---
system: payments
description: Charges customers' cards.
base_url: ${vars.payments_url}
private_network: true
---
system: purchasing
description: Requests to buy more stock.
base_url: ${vars.purchasing_url}
private_network: true
---
system: wecom
description: Stands in for WeCom, with a simpler API.
base_url: ${vars.wecom_url}
private_network: true
---
system: sms
description: Sends text messages.
base_url: ${vars.sms_url}
private_network: true
