// The list of workspaces, or one workspace with its rules and artifacts.

import { address, attempt, chosen, load, redraw, start } from "../page.js";
import { badge, byId, el, show, table } from "../ui.js";
import { day, whole } from "./figures.js";
import { decisions, entry, forgetDecisions } from "./rules.js";

/**
 * @typedef {import("./rules.js").Rule} Rule
 * @typedef {{address: string, name: string, members: Record<string, string>, schema_version?: string,
 *   facts: boolean, active: number, pending: number, stale: number}} Overview
 * @typedef {{name: string, versions: {version: number, bytes: number, author?: string, created?: string}[]}} Artifact
 * @typedef {Overview & {rules: Rule[], artifacts: Artifact[], prompt: {text: string, tokens: number, stopped?: string}}} Detail
 */

/** @param {Overview} workspace */
function holders(workspace) {
  const named = Object.entries(workspace.members).map(([client, role]) => `${client} (${role})`);
  return named.join(", ") || workspace.address.split("/")[0];
}

/** @param {{workspaces: Overview[]}} list */
function showList({ workspaces }) {
  const rows = workspaces.map((workspace) => [
    el("a", { href: address({ workspace: workspace.address }) }, workspace.name),
    workspace.stale > 0 ? badge("stopped", "bad") : badge("serving", "good"),
    holders(workspace),
    workspace.schema_version,
    workspace.active,
    workspace.pending,
  ]);
  show("content", el("section", { id: "list", class: "card" }, rows.length > 0
    ? table(["Name", "State", "Members", "Schema", ">Rules", ">Proposals"], rows)
    : el("p", { class: "empty" }, "No workspace yet. The first rule creates one: ", el("code", {}, "winnow workspace add --help"))));
}

/** @type {(id: string, title: string, content: Node[], whenEmpty: string) => HTMLElement} */
function card(id, title, content, whenEmpty) {
  return el("section", { id, class: "card" }, el("h2", {}, title), ...content, content.length === 0 && el("p", { class: "muted" }, whenEmpty));
}

/** @param {Artifact[]} artifacts */
function artifactTable(artifacts) {
  const rows = artifacts.map(({ name, versions }) => {
    const newest = versions[versions.length - 1];
    return [name, `${newest.author} ${day(newest.created)}`, newest.version, whole(newest.bytes)];
  });
  return table(["Name", "Saved by", ">Version", ">Bytes"], rows);
}

/** @param {Detail} workspace */
function showDetail(workspace) {
  const { name, schema_version: schema = "", rules, prompt, artifacts } = workspace;
  const confirmed = rules.flatMap((rule) => (rule.active_version && !rule.stale ? [entry(rule, rule.active_version)] : []));
  const retired = rules.flatMap((rule) => (rule.active_version || rule.waiting_versions ? [] : [entry(rule, rule.version)]));
  // The callers' error is not shown: its command goes by the reader's own key, so by another tenant.
  const stale = rules.filter((rule) => rule.stale).map((rule) => `${rule.key} (confirmed for ${rule.versions[(rule.active_version ?? 0) - 1].schema_version})`);
  document.title = `${name} · ${pageTitle}`;
  show("content",
    el("div", { class: "row" },
      el("h1", {}, name),
      el("span", { class: "muted address grow" }, holders(workspace), schema && ` · schema ${schema}`),
      el("a", { href: `facts?${new URLSearchParams({ workspace: workspace.address })}` }, "Its facts"),
      el("a", { id: "all", href: "?" }, "All workspaces")),
    prompt.stopped && el("p", { id: "stopped", class: "notice bad" },
      `Requests are stopped, since the schema is now ${schema}. Reconfirm these rules below, or have a member rewrite or withdraw them: ${stale.join(", ")}.`),
    el("div", { class: "columns" },
      el("div", { class: "stack" },
        card("proposals", "Waiting for a decision", decisions(workspace.address, schema, rules), "Nothing is waiting."),
        card("rules", "Confirmed rules", confirmed, "None yet."),
        retired.length > 0 && card("retired", "Withdrawn and rejected", retired, "")),
      el("div", { class: "stack" },
        card("prompt", prompt.stopped ? "Added to each prompt" : `Added to each prompt: ${prompt.tokens} tokens`,
          prompt.text ? [el("pre", {}, prompt.text)] : [], prompt.stopped ? "Nothing while it is stopped." : "Nothing."),
        card("artifacts", "Artifacts", artifacts.length > 0 ? [artifactTable(artifacts)] : [], "None yet."))));
}

const pageTitle = document.title;
let shown = "";

byId("reload").addEventListener("click", () => {
  forgetDecisions();
  void attempt(redraw);
});

start(() => {
  const workspace = chosen("workspace");
  if (workspace !== shown) {
    forgetDecisions();
    scrollTo(0, 0);
    document.title = pageTitle;
  }
  shown = workspace;
  return workspace ? load("content", "workspace", { workspace }, showDetail) : load("content", "workspaces", {}, showList);
});
