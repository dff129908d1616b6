import { api, attempt, byId, el, remember, show, table } from "../ui.js";

/** @typedef {{name: string, address: string, facts: boolean}} Workspace */
/** @typedef {{id: string, text: string, time: string, source: string}} Fact */
/** @typedef {{active: number, superseded: number, deleted: number, pending_turns: number, unembedded: number}} Totals */

const chosen = /** @type {HTMLSelectElement} */ (byId("workspace"));
const status = /** @type {HTMLSelectElement} */ (byId("status"));
const question = /** @type {HTMLInputElement} */ (byId("question"));
const tokens = /** @type {HTMLInputElement} */ (byId("tokens"));

/** @type {Workspace[]} */
let workspaces = [];
// Answers can arrive out of order; only the latest search is shown.
let searches = 0;

async function search() {
  const mine = ++searches;
  const { address: workspace, facts: on } = workspaces[chosen.selectedIndex];
  byId("memory").hidden = false;
  question.disabled = status.value !== "active";
  const q = question.disabled ? "" : question.value;
  /** @type {[Totals, {facts: Fact[]}]} */
  const [totals, { facts }] = await Promise.all([
    api("facts/totals", { query: { workspace } }),
    api("facts", { query: { workspace, q, status: status.value, max_tokens: tokens.value } }),
  ]);
  if (mine !== searches) return;
  showTotals(totals, on);
  const rows = facts.map((fact) => row(workspace, fact));
  show("results", rows.length ? table(["Said", "Fact", "Source", ">"], rows) : el("p", { class: "empty" }, q ? "No fact matches." : "No facts."));
}

/**
 * @param {Totals} totals
 * @param {boolean} on
 */
function showTotals(totals, on) {
  /** @type {(count: number, what: string, tone: string) => HTMLElement} */
  const badge = (count, what, tone) => el("span", { class: `badge ${tone}` }, `${count.toLocaleString()} ${what}`);
  show(
    "totals",
    badge(totals.active, "active", "good"),
    badge(totals.superseded, "superseded", "muted"),
    badge(totals.deleted, "deleted", "muted"),
    totals.pending_turns > 0 && badge(totals.pending_turns, "turns waiting", "info"),
    totals.unembedded > 0 && badge(totals.unembedded, "without an embedding", "info"),
    !on && el("span", { class: "warn" }, "Facts are off here: chats neither write nor get them."),
  );
}

/**
 * @param {string} workspace
 * @param {Fact} fact
 */
function row(workspace, fact) {
  const remove = async () => {
    if (!confirm(`Delete this fact, and any that contain it, for good?\n\n${fact.text}`)) return;
    await api(`facts/${encodeURIComponent(fact.id)}`, { method: "DELETE", query: { workspace } });
    await search();
  };
  return [
    el("time", { datetime: fact.time, title: fact.time, class: "muted" }, fact.time.slice(0, "2006-01-02".length)),
    fact.text,
    fact.source && el("code", { class: "muted" }, fact.source),
    el("button", { onclick: () => attempt(remove) }, "Delete"),
  ];
}

/**
 * Names a workspace, by its address where several keys have one of that name.
 * @param {Workspace} workspace
 */
function label(workspace) {
  return workspaces.filter(({ name }) => name === workspace.name).length > 1 ? workspace.address : workspace.name;
}

byId("search").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(search);
});
chosen.addEventListener("change", () => {
  remember({ workspace: workspaces[chosen.selectedIndex].address });
  attempt(search);
});
status.addEventListener("change", () => attempt(search));

attempt(async () => {
  workspaces = await api("facts/workspaces");
  byId("none").hidden = workspaces.length > 0;
  byId("chooser").hidden = byId("memory").hidden = workspaces.length === 0;
  if (workspaces.length === 0) return;
  show("workspace", ...workspaces.map((workspace) => el("option", {}, label(workspace))));
  const linked = new URLSearchParams(location.search).get("workspace");
  chosen.selectedIndex = linked ? workspaces.findIndex(({ address }) => address === linked) : Math.max(workspaces.findIndex(({ facts }) => facts), 0);
  if (chosen.selectedIndex < 0) {
    byId("memory").hidden = true;
    throw new Error(`There is no workspace at ${linked}. It may have been deleted.`);
  }
  await search();
});
