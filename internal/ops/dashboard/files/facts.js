// A workspace's facts, and whose each one is.

import { address, attempt, chosen, load, remember, start } from "../page.js";
import { api, badge, byId, el, show, table } from "../ui.js";
import { day, whole } from "./figures.js";
import { pager } from "./pager.js";

/**
 * @typedef {{name: string, address: string, facts: boolean}} Workspace
 * @typedef {{id: string, text: string, time: string, source: string, owner: string, tenant: string, user?: string, posted: boolean}} Fact
 * @typedef {{active: number, superseded: number, deleted: number, pending_turns: number, unembedded: number}} Totals
 * @typedef {import("./pager.js").Page<Fact> & {totals: Totals}} Listing
 */

/** @type {Workspace[]} */
let workspaces = [];

async function chooseWorkspace() {
  if (workspaces.length === 0) {
    ({ workspaces } = await api("workspaces"));
    // Several keys may each have a workspace of one name.
    const label = (/** @type {Workspace} */ one) => (workspaces.filter(({ name }) => name === one.name).length > 1 ? one.address : one.name);
    show("workspace", ...workspaces.map((one) => el("option", { value: one.address }, label(one))));
  }
  byId("none").hidden = workspaces.length > 0;
  byId("chooser").hidden = byId("memory").hidden = workspaces.length === 0;
  remember({ workspace: chosen("workspace") || ((workspaces.find(({ facts }) => facts) ?? workspaces[0])?.address ?? "") });
}

async function draw() {
  await chooseWorkspace();
  const [workspace, status, person, offset] = ["workspace", "status", "person", "offset"].map(chosen);
  if (!workspace) return;
  byId("question").toggleAttribute("disabled", status !== ""); // superseded facts are in no index
  const q = status ? "" : chosen("q");
  await load("results", "facts", { workspace, q, status, person, offset }, (/** @type {Listing} */ page) => show("results",
    totalsOf(page.totals, workspaces.some((one) => one.address === workspace && !one.facts)),
    page.total === 0 && el("p", { class: "empty" }, q || person ? "No fact matches." : "No facts."),
    page.items.length > 0 && table(["Fact", "Whose", "Said", ">"], page.items.map((fact) => row(workspace, fact))),
    q && page.total >= 500 && el("p", { class: "muted" }, "A search lists only its 500 best matches."),
    pager(page)));
}

/** @type {(totals: Totals, off: boolean) => HTMLElement} */
function totalsOf(totals, off) {
  return el("div", { id: "totals", class: "row" },
    badge(`${whole(totals.active)} active`, "good"),
    badge(`${whole(totals.superseded)} superseded`, "muted"),
    badge(`${whole(totals.deleted)} deleted`, "muted"),
    totals.pending_turns > 0 && badge(`${whole(totals.pending_turns)} turns waiting`, "info"),
    totals.unembedded > 0 && badge(`${whole(totals.unembedded)} without an embedding`, "info"),
    off && el("span", { class: "warn" }, "Facts are off here: chats neither write nor get them."));
}

/** @type {(workspace: string, fact: Fact) => import("../ui.js").Child[]} */
function row(workspace, { id, text, time, source, owner, tenant, user, posted }) {
  // The owner is a hash, and stands in for a name that an earlier release did not store.
  const whose = user || tenant || owner || (posted ? "everyone" : "not recorded");
  const remove = async () => {
    if (!confirm(`Delete this fact (whose: ${whose}), and any that contain it, for good?\n\n${text.slice(0, 500)}`)) return;
    await api(`facts/${encodeURIComponent(id)}`, { method: "DELETE", query: { workspace } });
    await draw();
  };
  return [
    el("div", {}, text, source && el("small", { class: "muted" }, source)),
    el("div", {}, owner ? el("a", { href: address({ person: whose, offset: "" }) }, whose) : whose, user && el("small", { class: "muted" }, tenant)),
    el("time", { datetime: time, title: time, class: "muted" }, day(time)),
    el("button", { onclick: () => attempt(remove) }, "Delete"),
  ];
}

start(draw);
