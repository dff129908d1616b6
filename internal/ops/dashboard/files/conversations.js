import { api, attempt, byId, el, remember, show, table } from "../ui.js";
import { showConversation } from "./conversation.js";
import { brief, figure, moment, money, share, tone, whole } from "./figures.js";
import { pager } from "./pager.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

/** @param {Conversation} conversation */
function row({ tenant, id, updated, arm, score, totals, currency }) {
  return [
    el("a", { class: "clip", title: id, href: `conversations?${new URLSearchParams({ tenant, id })}` }, id),
    el("span", { class: "clip muted", title: tenant }, tenant),
    arm,
    whole(totals.steps),
    brief(totals.tokens_in),
    share(totals.tokens_saved, totals.tokens_in),
    el("span", { class: tone(totals.estimated_saving) }, money(totals.estimated_saving, currency)),
    whole(totals.recalls),
    score === null ? "" : figure(score),
    el("span", { class: "muted" }, moment(updated)),
  ];
}

/** @type {(match: string, offset: number) => Promise<void>} */
async function showList(match, offset) {
  /** @type {import("./pager.js").Page<Conversation>} */
  const page = await api("conversations", { query: { match, offset: String(offset) } });
  remember({ offset: offset ? String(offset) : "" });
  const headings = ["Conversation", "Tenant", "Arm", ">Steps", ">Tokens in", ">Tokens saved", ">Saving (est.)", ">Recalls", ">Score", ">Last request"];
  show("rows",
    page.total ? table(headings, page.items.map(row)) : el("p", { class: "empty" }, match ? "No conversation matches." : "No conversations yet."),
    pager(page, (to) => showList(match, to)));
}

const query = new URLSearchParams(location.search);
const [tenant, id, match] = ["tenant", "id", "match"].map((name) => query.get(name) ?? "");
/** @type {HTMLInputElement} */ (byId("match")).value = match;
byId("list").hidden = id !== "";
await attempt(() => (id ? showConversation({ tenant, id }) : showList(match, Math.max(parseInt(query.get("offset") ?? "", 10) || 0, 0))));
