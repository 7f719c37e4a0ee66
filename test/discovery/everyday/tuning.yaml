# By API description: a request in everyday words, and the operations of which any one is right. A model wrote and
# labelled them. The ranking was tuned on these.
gitea:
  open an issue: issueCreateIssue
  close an issue: issueEditIssue
  reopen an issue: issueEditIssue
  file a bug: issueCreateIssue
  raise an issue about the login page: issueCreateIssue
  assign an issue to someone: issueEditIssue
  rename an issue: issueEditIssue
  show an issue: issueGetIssue
  show open issues: issueListIssues issueSearchIssues
  which issues are closed: issueListIssues issueSearchIssues
  find issues about printing: issueListIssues issueSearchIssues
  comment on an issue: issueCreateComment
  remove a comment: issueDeleteComment issueDeleteCommentDeprecated
  label an issue: issueAddLabel issueReplaceLabels
  take a label off an issue: issueRemoveLabel
  make a new label: issueCreateLabel orgCreateLabel
  open a pull request: repoCreatePullRequest
  close a pull request: repoEditPullRequest
  merge a pull request: repoMergePullRequest
  approve a pull request: repoCreatePullReview repoSubmitPullReview
  list open pull requests: repoListPullRequests
  make a repository: createCurrentUserRepo createOrgRepo adminCreateRepo
  rename a repository: repoEdit
  archive a repository: repoEdit
  remove a repository: repoDelete
  find a repository: repoSearch
  show my repositories: userCurrentListRepos
  start a new branch: repoCreateBranch
  get rid of a branch: repoDeleteBranch
  publish a release: repoCreateRelease repoEditRelease
  change a file: repoUpdateFile repoChangeFiles
  read a file: repoGetContents repoGetRawFile repoGetRawFileOrLFS repoGetContentsExt repoGetFileContents
  set up a webhook: repoCreateHook orgCreateHook userCreateHook adminCreateHook
  close issue 12: issueEditIssue
  please mark the issue as closed: issueEditIssue
  create issue: issueCreateIssue
  delete an issue: issueDelete
  update an issue: issueEditIssue
stripe-2022:
  add a customer: PostCustomers
  change a customer's email: PostCustomersCustomer
  remove a customer: DeleteCustomersCustomer
  find a customer by email: GetCustomersSearch GetCustomers
  show a customer: GetCustomersCustomer
  show all customers: GetCustomers
  raise an invoice: PostInvoices
  cancel an invoice: PostInvoicesInvoiceVoid DeleteInvoicesInvoice
  show unpaid invoices: GetInvoices GetInvoicesSearch
  issue a refund: PostRefunds PostChargesChargeRefund PostChargesChargeRefunds
  refund a charge: PostRefunds PostChargesChargeRefund PostChargesChargeRefunds
  start a subscription: PostSubscriptions PostCustomersCustomerSubscriptions
  end a subscription: DeleteSubscriptionsSubscriptionExposedId DeleteCustomersCustomerSubscriptionsSubscriptionExposedId
  pause a subscription: PostSubscriptionsSubscriptionExposedId PostCustomersCustomerSubscriptionsSubscriptionExposedId
  make a coupon: PostCoupons
  rename a product: PostProductsId
  archive a price: PostPricesPrice
  open an account: PostAccounts
  close an account: DeleteAccountsAccount
  close a dispute: PostDisputesDisputeClose PostChargesChargeDisputeClose
  what is my balance: GetBalance
  stop a payout: PostPayoutsPayoutCancel
  look up a charge: GetChargesCharge GetChargesSearch
  disable a webhook: PostWebhookEndpointsWebhookEndpoint
  upload a file: PostFiles
  new product: PostProducts
discord:
  send a message: create_message
  post a message in a channel: create_message
  edit a message: update_message
  remove a message: delete_message
  read the messages in a channel: list_messages
  pin a message: create_pin deprecated_create_pin
  make a channel: create_guild_channel
  rename a channel: update_channel
  start a thread: create_thread create_thread_from_message
  kick a member: delete_guild_member
  ban a user: ban_user_from_guild
  give a member a role: add_guild_member_role
  assign a role to a member: add_guild_member_role
  change a member's nickname: update_guild_member update_my_guild_member
  find a member: search_guild_members
  show the roles: list_guild_roles
  cancel a scheduled event: delete_guild_scheduled_event update_guild_scheduled_event
  invite someone to a channel: create_channel_invite
  who is banned: list_guild_bans
  open a DM: create_dm
resend:
  send an email: emails_send
  show sent emails: emails_list
  reschedule an email: emails_update
  add a domain: domains_create
  delete a domain: domains_remove
  make an API key: api-keys_create
  revoke an API key: api-keys_remove
  unsubscribe a contact: contacts_update
  look up a contact: contacts_get
  rename a template: templates_update
  copy a template: templates_duplicate
  turn off a webhook: webhooks_update
  what segments are there: segments_list
zh-weknora:
  新建一个知识库: post_knowledge-bases
  删掉这个知识库: delete_knowledge-bases_by_id
  修改知识库的名字: put_knowledge-bases_by_id
  看看有哪些知识库: get_knowledge-bases
  添加一个智能体: post_agents
  编辑智能体: put_agents_by_id
  查看智能体: get_agents_by_id get_agents
  移除标签: delete_knowledge-bases_by_id_tags_by_tag_id
  新增标签: post_knowledge-bases_by_id_tags
  改密码: post_auth_change-password
