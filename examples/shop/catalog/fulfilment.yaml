# A workflow: one ability to the model, and several actions in the ledger.
ability_id: order.fulfil
name: Fulfil an order
description: Sets an unpaid order's goods aside, takes the payment and confirms it. When they are sold out, it asks purchasing for more instead.
trigger: [a new order is ready to be handled]
scenes: [fulfilment]
effect: write
permission: order:fulfil # It covers the steps too, so the agent needs no grant for them.
input:
  order_id: { type: string, required: true, pattern: '^SO-\d{4}-\d{4}$', example: SO-2025-0005 }
steps:
  - id: stock
    ability_id: stock.get
    params: &order { order_id: "${params.order_id}" }
  - id: restock
    when: steps.stock.output.available == 0
    ability_id: purchasing.notify
    params: *order
    end: succeeded
    reason: Order ${params.order_id} waits for ${steps.stock.output.sku}, which purchasing was asked to buy.
  - id: sell # If one branch fails, what the other did is undone.
    parallel:
      - [{ id: hold, ability_id: stock.reserve, params: *order }]
      - [{ id: pay, ability_id: payment.charge, params: *order }]
  - id: confirm # Last, because a message cannot be taken back.
    ability_id: customer.notify
    params:
      order_id: ${params.order_id}
      text: We have charged ${steps.pay.output.amount} and are packing your order.
    on_error: [] # A lost message is no reason to undo the sale.
output: # A key is left out when its step was skipped.
  charge_id: ${steps.pay.output.id}
  reservation_id: ${steps.hold.output.id}
  purchase_request_id: ${steps.restock.output.id}
summary: Order ${params.order_id} is paid with ${output.charge_id}, and its goods are set aside.
---
ability_id: stock.get
description: Says which product an order is for, and how many of it are free in the warehouse.
scenes: [fulfilment]
effect: read
permission: stock:read
input:
  order_id: { type: string, required: true, example: SO-2025-0005 }
action_template:
  system: warehouse
  method: GET
  path: /v1/orders/${params.order_id}/stock
  error_message: ${response.body.errmsg}
output:
  sku: ${response.body.sku}
  available: ${response.body.available}
summary: The warehouse has ${output.available} of ${output.sku} free.
---
ability_id: stock.reserve
description: Sets an order's goods aside in the warehouse.
scenes: [fulfilment]
effect: write
permission: stock:reserve
input:
  order_id: { type: string, required: true, example: SO-2025-0005 }
action_template:
  system: warehouse
  method: POST
  path: /v1/reservations
  body:
    order_id: ${params.order_id}
  error_message: ${response.body.errmsg}
output:
  id: ${response.body.id}
summary: Reservation ${output.id} holds the goods of ${params.order_id}.
undo:
  ability_id: stock.release
  params:
    reservation_id: ${output.id}
---
ability_id: stock.release
description: Puts reserved goods back on sale.
scenes: [fulfilment]
effect: write
idempotent: true
permission: stock:release
input:
  reservation_id: { type: string, required: true, example: RS-204817 }
action_template:
  system: warehouse
  method: DELETE
  path: /v1/reservations/${params.reservation_id}
  error_message: ${response.body.errmsg}
summary: Reservation ${params.reservation_id} is released.
---
ability_id: payment.charge
description: Charges an unpaid order's total to the customer's card.
scenes: [fulfilment]
effect: write
permission: payment:charge
input:
  order_id: { type: string, required: true, example: SO-2025-0005 }
action_template:
  system: payments
  method: POST
  path: /v1/charges
  body:
    order_id: ${params.order_id}
  error_message: ${response.body.errmsg}
timeout_ms: 15000
output:
  id: ${response.body.id}
  amount: ${response.body.cents / 100}
summary: Charge ${output.id} took ${output.amount} for ${params.order_id}.
undo:
  ability_id: payment.void
  params:
    charge_id: ${output.id}
---
ability_id: payment.void
description: Cancels a charge, so that the order is unpaid again.
scenes: [fulfilment]
effect: write
idempotent: true
permission: payment:void
input:
  charge_id: { type: string, required: true, example: CH-204817 }
action_template:
  system: payments
  method: DELETE
  path: /v1/charges/${params.charge_id}
  error_message: ${response.body.errmsg}
summary: Charge ${params.charge_id} is void.
---
ability_id: purchasing.notify
description: Asks the purchasing team to buy what an order is waiting for.
scenes: [fulfilment]
effect: write
irreversible: true # A write needs this or an undo to be a step.
permission: purchasing:notify
input:
  order_id: { type: string, required: true, example: SO-2025-0006 }
action_template:
  system: purchasing
  method: POST
  path: /v1/requests
  body:
    order_id: ${params.order_id}
output:
  id: ${response.body.id}
summary: Purchase request ${output.id} is open for ${params.order_id}.
