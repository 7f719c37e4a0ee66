# As tuning.yaml, and written at the same time. Do not tune on these: they show whether a change carries over.
gitea:
  report a problem: issueCreateIssue
  open a ticket: issueCreateIssue
  resolve an issue: issueEditIssue
  change the title of an issue: issueEditIssue
  unassign an issue: issueEditIssue
  reply to an issue: issueCreateComment
  see the comments on an issue: issueGetComments
  fix a typo in my comment: issueEditComment issueEditCommentDeprecated
  lock an issue: issueLockIssue
  view issue 7: issueGetIssue
  what issues are open: issueListIssues issueSearchIssues
  raise a pull request: repoCreatePullRequest
  reopen a pull request: repoEditPullRequest
  submit a PR: repoCreatePullRequest
  show a pull request: repoGetPullRequest
  ask for a review: repoCreatePullReviewRequests
  close a milestone: issueEditMilestone
  add a milestone: issueCreateMilestone
  rename a label: issueEditLabel orgEditLabel
  rename a branch: repoRenameBranch
  show the branches: repoListBranches
  make a repository private: repoEdit
  fork a repository: createFork
  star a repository: userCurrentPutStar
  invite a collaborator: repoAddCollaborator
  kick someone out of a team: orgRemoveTeamMember
  set up an organization: orgCreate adminCreateOrg
  cut a release: repoCreateRelease
  drop a tag: repoDeleteTag
  write a wiki page: repoCreateWikiPage
  add a file: repoCreateFile
  find a user: userSearch adminSearchUsers
  deactivate a user: adminEditUser
  turn off a workflow: ActionsDisableWorkflow
  log time on an issue: issueAddTime
xero-accounting:
  raise an invoice: createInvoices updateOrCreateInvoices
  void an invoice: updateInvoice
  show an invoice: getInvoice
  find overdue invoices: getInvoices
  send an invoice to the customer: emailInvoice
  attach a file to an invoice: createInvoiceAttachmentByFileName
  add a contact: createContacts updateOrCreateContacts
  rename a contact: updateContact
  archive a contact: updateContact
  look up a contact: getContact getContacts getContactByContactNumber
  record a payment: createPayment createPayments
  remove a payment: deletePayment
  place a purchase order: createPurchaseOrders updateOrCreatePurchaseOrders
  approve a purchase order: updatePurchaseOrder
  file an expense claim: createExpenseClaims
  issue a credit note: createCreditNotes updateOrCreateCreditNotes
  make a quote: createQuotes updateOrCreateQuotes
  accept a quote: updateQuote
  open an account: createAccount
  change an item's price: updateItem
  see the balance sheet: getReportBalanceSheet
  which tax rates do we have: getTaxRates
netlify:
  make a site: createSite createSiteInTeam
  rename a site: updateSite
  take down a site: deleteSite disableSite
  show my sites: listSites listSitesForAccount
  start a build: createSiteBuild
  stop a deploy: cancelSiteDeploy
  roll back a deploy: rollbackSiteDeploy restoreSiteDeploy
  add an environment variable: createEnvVars
  change an environment variable: updateEnvVar setEnvVarValue
  clear the cache: purgeCache
  add a DNS record: createDnsRecord
  remove a DNS record: deleteDnsRecord
  invite a member: addMemberToAccount
  close my account: cancelAccount
  see form submissions: listFormSubmissions listSiteSubmissions listFormSubmission
  open a ticket: createTicket
kubernetes:
  show the pods: listNamespacedPod listPodForAllNamespaces
  kill a pod: deleteNamespacedPod
  launch a pod: createNamespacedPod
  describe a pod: readNamespacedPod
  see a pod's logs: readNamespacedPodLog
  make a namespace: createNamespace
  remove a namespace: deleteNamespace
  add a secret: createNamespacedSecret
  change a secret: patchNamespacedSecret replaceNamespacedSecret
  edit a config map: patchNamespacedConfigMap replaceNamespacedConfigMap
  run a job: createNamespacedJob
  cancel a job: deleteNamespacedJob
  what nodes are there: listNode
  get a service: readNamespacedService
ynab:
  add a transaction: createTransaction
  log an expense: createTransaction
  remove a transaction: deleteTransaction
  approve a transaction: updateTransaction updateTransactions
  show my transactions: getTransactions
  open an account: createAccount
  rename a payee: updatePayee
  make a category: createCategory
  cancel a scheduled transaction: deleteScheduledTransaction
  see my accounts: getAccounts
paypal-invoicing-v2:
  make an invoice: invoices.create
  change an invoice: invoices.update
  void an invoice: invoices.cancel
  find invoices: invoices.search-invoices invoices.list
  view an invoice: invoices.get
  remove a template: templates.delete
zh-blueking-apigateway:
  看看有哪些网关: get_apis v2_open_list_gateways
  新建资源版本: create_resource_version v2_sync_create_resource_version
  撤销应用的权限: revoke_permissions
  更改网关的状态: update_gateway_status
  查看网关的公钥: get_apigw_public_key v2_open_get_gateway_public_key_new v2_sync_get_gateway_public_key_new
  增加关联应用: add_related_apps v2_sync_add_related_apps
