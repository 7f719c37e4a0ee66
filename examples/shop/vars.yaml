# What differs between stages. These are the demo systems; each of your own stages gets a file like this one.
orders_url: http://127.0.0.1:4180/orders
messenger_url: http://127.0.0.1:4180/messenger
helpdesk_url: http://127.0.0.1:4180/helpdesk
reports_url: http://127.0.0.1:4180/reports
warehouse_url: http://127.0.0.1:4180/warehouse
payments_url: http://127.0.0.1:4180/payments
purchasing_url: http://127.0.0.1:4180/purchasing
wecom_url: http://127.0.0.1:4180/wecom
sms_url: http://127.0.0.1:4180/sms
