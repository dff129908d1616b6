package main

// A job is one thing that a user asks of winnow.
type job struct {
	// grows is how many times more there is to do at the large site: 10 if the answer
	// depends on all of an input, and 1 if the rest of the store has no part in it.
	grows int
	// call is a command, or requests joined by " + ". A request is a method, a path and
	// perhaps a body, which is the site's file of that name if it begins with @. The names
	// in braces are those of [site.expand].
	call  string
	calls int // if not the part's
}

// A part is jobs that share their input. They run in order, so one may use what an
// earlier one has made.
type part struct {
	fill  func(*site) error
	calls int // how often each job is timed at each site
	jobs  []job
}

var conversationJobs = part{(*site).fillConversations, 5, []job{
	{grows: 10, call: "POST /v1/chat/completions @chat.json"},
	{grows: 10, call: "POST /v1/responses @responses.json"},
	{grows: 10, call: "POST /v1/messages @anthropic.json"},
	{grows: 10, call: "POST {gemini} @gemini.json"},
	{grows: 10, call: "POST /v1/embeddings @embeddings.json"},
	{grows: 10, call: "GET /winnow/conversations"},
	{grows: 10, call: "GET /winnow/conversations/long"},
	{grows: 1, call: `POST /winnow/outcomes {"conversation":"short-{n}","score":1}`},

	{grows: 1, call: "GET /healthz + GET /readyz"},
	{grows: 10, call: "GET /metrics"},
	{grows: 1, call: "GET /api/stats?period=year"},
	{grows: 10, call: "GET /api/spend?by=user"},
	{grows: 10, call: "GET /api/conversations?sort=cost"},
	{grows: 10, call: "GET /api/conversations?model=gpt-4o"},
	{grows: 10, call: "GET /api/conversations?match=short-12"},
	{grows: 10, call: "GET /api/conversation/message?{long}&step={step}&index=5"},
	{grows: 1, call: "GET /api/conversation/view?{long}&step={step}"},

	// The dashboard's pages, each with the requests that it makes.
	{grows: 10, call: "GET /savings + GET /api/stats?period=hour + GET /api/stats?period=day + GET /api/stats?period=week + GET /api/stats + GET /api/stats?period=hour + GET /api/spend?period=hour&by=client"},
	{grows: 10, call: "GET /experiments + GET /api/experiments"},
	{grows: 10, call: "GET /conversations + GET /api/conversations"},
	{grows: 10, call: "GET /api/conversation?{long} + GET /api/conversation/messages?{long}&step={step}&order=newest&limit=50"},
	{grows: 10, call: "GET /forget + GET /api/tenants"},

	{grows: 1, call: "winnow serve --config winnow.yaml --store {store} --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0"},
	{grows: 1, call: "winnow dashboard --store {store}"},
	{grows: 1, call: "winnow run --store {store} -- true"},
	{grows: 10, call: "winnow report --admin-url {admin}"},
	{grows: 10, call: "winnow report --store {store}"},

	{grows: 1, call: "winnow users delete user-1{n}"},
	{grows: 1, call: "DELETE /winnow/users/user-2{n}"},
	{grows: 1, call: "DELETE /api/user?tenant=client-ann&user=user-3{n}"},
	{grows: 10, call: "DELETE /api/user?tenant=*&user=user-4{n}"},
	{grows: 1, call: "DELETE /winnow/conversations/short-{n}"},
	{grows: 10, call: "DELETE /winnow/conversations/long", calls: 1},
}}

var workspaceJobs = part{(*site).fillWorkspaces, 3, []job{
	{grows: 10, call: "POST /w/main/v1/chat/completions @question.json"},
	{grows: 10, call: "GET /winnow/workspaces"},
	{grows: 1, call: "GET {main}"},
	{grows: 1, call: `PUT {main} {"share":true}`},
	{grows: 1, call: `PUT {main}/members/client-{n} {"role":"viewer"}`},
	{grows: 1, call: "DELETE {main}/members/client-{n}"},
	{grows: 10, call: "GET {main}/rules"},
	{grows: 1, call: `POST {main}/rules {"key":"new-{n}","category":"task","text":"Use {n} digits.","status":"proposed"}`},
	{grows: 1, call: "POST {main}/rules/new-{n}/confirm {}"},
	{grows: 1, call: "DELETE {main}/rules/new-{n}?purge=true"},
	{grows: 10, call: `POST {main}/proposals {"conversation":"long","model":"gpt-4o"}`},
	{grows: 1, call: `PUT {main}/schema {"version":"v{n}"}`},
	{grows: 1, call: "GET {main}/schema"},
	{grows: 10, call: "GET {main}/prompt"},
	{grows: 10, call: "POST {main}/profile?table=orders @orders.csv"},
	{grows: 10, call: "GET {main}/artifacts"},
	{grows: 1, call: "POST {main}/artifacts @artifact.json"},
	{grows: 1, call: "GET {main}/artifacts/query-{n}"},
	{grows: 1, call: `POST {main}/artifacts/query-{n}/restore {"version":1}`},
	{grows: 10, call: "POST {main}/artifacts/query-{n}/refresh?table=orders @orders.csv"},
	{grows: 1, call: "DELETE {main}/artifacts/query-1{n}"},
	{grows: 10, call: "GET {main}/export"},
	{grows: 10, call: "POST /winnow/workspaces/copy-{n}/import @workspace.yaml"},
	{grows: 10, call: "POST /winnow/workspaces/copy-{n}/facts @facts.json"},
	{grows: 1, call: "GET {main}/facts"},
	{grows: 10, call: "GET {main}/facts?q=what+is+w3+of+w{n}00"},
	{grows: 1, call: "DELETE {main}/facts/{fact}"},
	{grows: 10, call: "DELETE /winnow/workspaces/copy-{n}"},

	{grows: 1, call: `POST /api/workspace/decision?workspace={address} {"key":"proposal-1{n}","version":1,"action":"reject"}`},
	{grows: 10, call: "GET /api/facts?workspace={address}&q=what+is+w3+of+w{n}00"},
	{grows: 1, call: "DELETE /api/facts/{fact}?workspace={address}"},
	{grows: 10, call: "GET /workspaces + GET /api/workspaces"},
	{grows: 10, call: "GET /workspaces + GET /api/workspace?workspace={address}"},
	{grows: 10, call: "GET /facts + GET /api/workspaces + GET /api/facts?workspace={address}"},

	{grows: 10, call: "winnow workspace list"},
	{grows: 1, call: "winnow workspace show main"},
	{grows: 1, call: "winnow workspace set main --facts"},
	{grows: 1, call: "winnow workspace member main client-{n} viewer"},
	{grows: 10, call: "winnow workspace rules main"},
	{grows: 1, call: "winnow workspace add main task added-{n} Round. --proposed"},
	{grows: 1, call: "winnow workspace confirm main added-{n}"},
	{grows: 1, call: "winnow workspace withdraw main added-{n}"},
	{grows: 1, call: "winnow workspace reject main proposal-{n}"},
	{grows: 10, call: "winnow workspace propose main long --model gpt-4o"},
	{grows: 10, call: "winnow workspace schema main w{n} orders.csv"},
	{grows: 10, call: "winnow workspace prompt main"},
	{grows: 10, call: "winnow workspace profile main orders.csv"},
	{grows: 10, call: "winnow workspace artifact list main"},
	{grows: 10, call: "winnow workspace artifact save main saved-{n} question.json orders.csv"},
	{grows: 1, call: "winnow workspace artifact get main saved-{n}"},
	{grows: 1, call: "winnow workspace artifact restore main saved-{n} 1"},
	{grows: 10, call: "winnow workspace refresh main saved-{n} orders.csv"},
	{grows: 1, call: "winnow workspace artifact delete main saved-{n}"},
	{grows: 10, call: "winnow workspace export main"},
	{grows: 10, call: "winnow workspace import copy-{n} workspace.yaml"},
	{grows: 10, call: "winnow workspace delete copy-{n} --yes"},
	{grows: 1, call: "winnow facts add main Ada has {n} cats."},
	{grows: 10, call: "winnow facts search main what is w3 of w{n}00"},
	{grows: 1, call: "winnow facts delete main {fact}"},
	{grows: 1, call: "winnow facts off main"},
	{grows: 1, call: "winnow facts on main"},
}}

var runJobs = part{(*site).fillRuns, 3, []job{
	{grows: 10, call: "winnow replay runs"},
	{grows: 10, call: "winnow replay --store {store}"},
	{grows: 10, call: "winnow replay runs --compare --quick --html report.html"},
	{grows: 10, call: "winnow train runs --out weights.json"},
	{grows: 10, call: "winnow train --store {store} --out weights.json"},
	{grows: 1, call: "winnow status"},
	{grows: 1, call: "winnow models"},
	{grows: 1, call: "winnow models gpt-4o"},
	{grows: 1, call: "winnow demo"},
}}
