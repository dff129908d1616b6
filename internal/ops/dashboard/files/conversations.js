import { api, attempt, byId, el, remember, show, table } from "../ui.js";
import { showConversation } from "./conversation.js";
import { figure, moment, money, share, tone, whole } from "./figures.js";
import { pager } from "./pager.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

/** @type {(value: number, currency: string, colour?: string) => HTMLElement} */
function amount(value, currency, colour) {
  const [number, ...unit] = money(value, currency).split(" ");
  return el("span", { class: colour }, number, unit.length > 0 && el("small", { class: "unit" }, ` ${unit.join(" ")}`));
}

/** @param {Conversation} conversation */
function row({ tenant, id, updated, arm, score, totals, currency }) {
  return [
    el("a", { class: "clip", title: id, href: `conversations?${new URLSearchParams({ tenant, id })}` }, id),
    el("span", { class: "clip muted", title: tenant }, tenant),
    arm && el("span", { class: "clip arm", title: arm }, arm),
    whole(totals.steps),
    share(totals.tokens_saved, totals.tokens_in),
    amount(totals.cost, currency),
    amount(totals.estimated_saving, currency, tone(totals.estimated_saving)),
    whole(totals.recalls),
    score === null ? "" : figure(score),
    el("span", { class: "muted" }, moment(updated)),
  ];
}

/** @type {(match: string, offset: number) => Promise<void>} */
async function showList(match, offset) {
  /** @type {import("./pager.js").Page<Conversation>} */
  const page = await api("conversations", { query: { match, offset: String(offset) } });
  if (offset > 0 && page.items.length === 0) return showList(match, 0); // the list has shrunk
  remember({ offset: offset ? String(offset) : "" });
  const headings = ["Conversation", "Tenant", "Arm", ">Steps", ">Tokens saved", ">Cost", ">Saving (est.)", ">Recalls", ">Score", ">Last request"];
  show("rows",
    page.total ? table(headings, page.items.map(row)) : el("p", { class: "empty" }, match ? "No conversation matches." : "No conversations yet."),
    pager(page, (to) => showList(match, to)));
}

const query = new URLSearchParams(location.search);
const [tenant, id, match] = ["tenant", "id", "match"].map((name) => query.get(name) ?? "");
/** @type {HTMLInputElement} */ (byId("match")).value = match;
byId("list").hidden = id !== "";
await attempt(() => (id ? showConversation({ tenant, id }) : showList(match, Math.max(parseInt(query.get("offset") ?? "", 10) || 0, 0))));
