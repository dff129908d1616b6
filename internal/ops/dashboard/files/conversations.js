// The list of conversations, or one of them.

import { address, chosen, load, start } from "../page.js";
import { byId, el, show, table } from "../ui.js";
import { closeConversation, showConversation } from "./conversation.js";
import { figure, moment, money, share, tone, whole } from "./figures.js";
import { pager } from "./pager.js";

/** @typedef {import("./conversation.js").Conversation} Conversation */

/** @type {(value: number, currency: string, colour?: string) => HTMLElement} */
function amount(value, currency, colour) {
  const [number, ...unit] = money(value, currency).split(" ");
  return el("span", { class: colour }, number, unit.length > 0 && el("small", { class: "unit" }, ` ${unit.join(" ")}`));
}

/** @param {Conversation} conversation */
function row({ tenant, id, name, user, user_key: key, updated, arm, score, observed, spent, totals, currency }) {
  const wouldBe = () => observed && el("small", { class: "unit info" }, "would be");
  return [
    el("div", {},
      el("a", { class: "clip", title: id, href: `?${new URLSearchParams({ tenant, id })}` }, name),
      el("small", { class: "clip muted", title: tenant }, arm && `arm ${arm} · `, tenant)),
    key && el("a", { class: "clip user", title: user, href: address({ tenant, user: key, offset: "" }) }, user),
    whole(totals.steps),
    amount(spent, currency),
    el("div", {}, amount(totals.estimated_saving, currency, observed ? "info" : tone(totals.estimated_saving)), wouldBe()),
    el("div", {}, share(totals.tokens_saved, totals.tokens_in), wouldBe()),
    whole(totals.recalls),
    score === null ? "" : figure(score),
    el("span", { class: "muted time" }, moment(updated)),
  ];
}

function showList() {
  closeConversation();
  const query = Object.fromEntries(["match", "tenant", "user", "model", "sort", "offset"].map((name) => [name, chosen(name)]));
  return load("rows", "conversations", query, (/** @type {import("./pager.js").Page<Conversation>} */ page) => {
    const only = [query.user && (page.items[0]?.user ?? "one end user"), query.tenant, query.model].filter(Boolean).join(" in ");
    const headings = ["Conversation", "End user", ">Steps", ">Spent", ">Saving (est.)", ">Tokens saved", ">Recalls", ">Score", ">Last request"];
    show("rows",
      only && el("p", { id: "only" }, "Only those of ", el("strong", {}, only), ". ", el("a", { href: address({ tenant: "", user: "", model: "", offset: "" }) }, "Show all")),
      page.items.length > 0 && table(headings, page.items.map(row)),
      page.total === 0 && el("p", { class: "empty" }, query.match || only ? "No conversation matches." : "No conversations yet."),
      pager(page));
  });
}

const pageTitle = document.title;

start(() => {
  const [tenant, id] = ["tenant", "id"].map(chosen);
  byId("list").hidden = id !== "";
  byId("one").hidden = id === "";
  document.title = id ? `${id} · ${pageTitle}` : pageTitle;
  return id ? showConversation({ tenant, id }) : showList();
});
