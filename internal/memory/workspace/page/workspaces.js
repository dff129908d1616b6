import { api, attempt, byId, el, show, table } from "../ui.js";

/**
 * @typedef {{version: number, category: string, text: string, status: string, schema_version?: string,
 *   source?: string, review_by?: string, author?: string, created?: string, imported_by?: string,
 *   confirmed_by?: string, confirmed_at?: string, removed_by?: string}} Version
 * @typedef {Version & {key: string, active_version?: number, pending_version?: number, stale?: boolean,
 *   overdue?: boolean, versions: Version[]}} Rule
 * @typedef {{address: string, name: string, members: Record<string, string>, schema_version?: string,
 *   facts: boolean, active: number, pending: number, stale: number}} Overview
 * @typedef {{name: string, versions: {version: number, bytes: number, author?: string, created?: string}[]}} Artifact
 * @typedef {Overview & {rules: Rule[], artifacts: Artifact[], prompt: {text: string, tokens: number, stopped?: string}}} Detail
 */

/** @param {string} text @param {string} tone */
const badge = (text, tone) => el("span", { class: `badge ${tone}` }, text);

/** @param {string} [time] */
const day = (time) => time?.slice(0, "2030-01-31".length) ?? "";

/** @param {Overview} workspace */
function holders({ members, address }) {
  const named = Object.entries(members).map(([client, role]) => `${client} (${role})`);
  return named.join(", ") || address.split("/")[0];
}

/** @param {Overview[]} workspaces @param {string} chosen */
function listOf(workspaces, chosen) {
  if (workspaces.length === 0) {
    return el("p", { class: "empty" }, "No workspace yet. The first rule creates one: ", el("code", {}, "winnow workspace add --help"));
  }
  const rows = workspaces.map((workspace) => [
    el("a", { href: `#${encodeURIComponent(workspace.address)}`, "aria-current": workspace.address === chosen && "true" }, workspace.name),
    workspace.stale > 0 ? badge("stopped", "bad") : badge("serving", "good"),
    holders(workspace),
    workspace.schema_version,
    workspace.active,
    workspace.pending,
  ]);
  return table(["Name", "State", "Members", "Schema", ">Rules", ">Proposals"], rows);
}

/** @param {Version} version */
function wording(version) {
  const record = [
    version.confirmed_by ? `confirmed by ${version.confirmed_by} ${day(version.confirmed_at)}` : `proposed by ${version.author} ${day(version.created)}`,
    version.removed_by && `${version.status} by ${version.removed_by}`,
    version.imported_by && `imported by ${version.imported_by}`,
    version.schema_version && `for schema ${version.schema_version}`,
    version.review_by && `review by ${version.review_by}`,
    version.source && `source: ${version.source}`,
  ];
  return el("div", {},
    el("p", { class: "wording" }, version.text),
    el("p", { class: "muted" }, [`version ${version.version}`, ...record].filter(Boolean).join(" · ")));
}

const operator = /** @type {HTMLInputElement} */ (byId("operator"));
operator.value = localStorage.getItem("operator") ?? "";
operator.addEventListener("input", () => localStorage.setItem("operator", operator.value));

/** @param {string} label @param {string} address @param {{key: string, version: number, confirm: boolean}} decision */
function decisionButton(label, address, decision) {
  const button = el("button", { type: "button", class: label.toLowerCase() }, label);
  button.addEventListener("click", () => attempt(async () => {
    await api("workspace/decision", { query: { address }, body: { ...decision, by: operator.value } });
    await load();
  }));
  return button;
}

/** @param {Rule} rule @param {number} number the version to show @param {string} address */
function entry(rule, number, address) {
  const version = rule.versions[number - 1];
  const active = number === rule.active_version;
  const others = rule.versions.filter((other) => other !== version).reverse();
  const decision = { key: rule.key, version: number, confirm: true };
  return el("article", { class: "rule" },
    el("div", { class: "row" },
      el("h3", {}, rule.key),
      badge(version.category, "info"),
      active && rule.stale && badge("stale", "bad"),
      active && rule.overdue && badge("review overdue", "warn"),
      number === rule.pending_version && rule.active_version !== undefined && badge(`would replace version ${rule.active_version}`, "warn")),
    wording(version),
    number === rule.pending_version && el("div", { class: "row" },
      decisionButton("Confirm", address, decision), decisionButton("Reject", address, { ...decision, confirm: false })),
    active && rule.stale && el("div", { class: "row" }, decisionButton("Reconfirm", address, decision)),
    others.length > 0 && el("details", {}, el("summary", { class: "muted" }, `Other versions (${others.length})`), ...others.map(wording)));
}

/** @param {string} id @param {string} title @param {Node[]} content @param {string} whenEmpty */
function card(id, title, content, whenEmpty) {
  return el("section", { id, class: "card" }, el("h2", {}, title), ...content, content.length === 0 && el("p", { class: "muted" }, whenEmpty));
}

/** @param {Artifact[]} artifacts */
function artifactTable(artifacts) {
  const rows = artifacts.map(({ name, versions }) => {
    const newest = versions[versions.length - 1];
    return [name, `${newest.author} ${day(newest.created)}`, newest.version, newest.bytes.toLocaleString("en")];
  });
  return table(["Name", "Saved by", ">Version", ">Bytes"], rows);
}

const pageTitle = document.title;

/** @param {Detail} detail */
function showDetail({ address, name, schema_version: schema, rules, prompt, artifacts }) {
  /** @param {(rule: Rule) => number | undefined} pick */
  const entries = (pick) => rules.flatMap((rule) => {
    const number = pick(rule);
    return number ? [entry(rule, number, address)] : [];
  });
  const retired = entries((rule) => (rule.active_version || rule.pending_version ? undefined : rule.version));
  // The callers' error is not shown: its command goes by the reader's own key, so by another tenant.
  const stale = rules.filter((rule) => rule.stale).map((rule) => `${rule.key} (confirmed for ${rule.versions[(rule.active_version ?? 0) - 1].schema_version})`);
  document.title = `${name} · ${pageTitle}`;
  show("detail",
    el("div", { class: "row" }, el("h1", {}, name), el("code", { class: "muted address" }, address)),
    prompt.stopped && el("p", { id: "stopped", class: "notice bad" },
      `Requests are stopped, since the schema is now ${schema}. Reconfirm these rules below, or have a member rewrite or withdraw them: ${stale.join(", ")}.`),
    el("div", { class: "columns" },
      el("div", { class: "stack" },
        card("rules", "Confirmed rules", entries((rule) => rule.active_version), "None yet."),
        retired.length > 0 && card("retired", "Withdrawn and rejected", retired, "")),
      el("div", { class: "stack" },
        card("proposals", "Proposals", entries((rule) => rule.pending_version), "None is waiting."),
        card("prompt", prompt.stopped ? "Added to each prompt" : `Added to each prompt: ${prompt.tokens} tokens`,
          prompt.text ? [el("pre", {}, prompt.text)] : [], prompt.stopped ? "Nothing while it is stopped." : "Nothing."),
        card("artifacts", "Artifacts", artifacts.length > 0 ? [artifactTable(artifacts)] : [], "None yet."))));
}

async function load() {
  const hash = location.hash;
  /** @type {{workspaces: Overview[]}} */
  const { workspaces } = await api("workspaces");
  const linked = new URLSearchParams(`address=${hash.slice(1)}`).get("address");
  const wanted = linked ? workspaces.find(({ address }) => address === linked) : workspaces[0];
  /** @type {Detail | undefined} */
  const detail = wanted && await api("workspace", { query: { address: wanted.address } });
  if (hash !== location.hash) return; // a later click is loading
  show("list", listOf(workspaces, wanted?.address ?? ""));
  document.title = pageTitle;
  if (detail) showDetail(detail);
  else show("detail", Boolean(linked) && el("p", { id: "missing", class: "notice bad" }, `There is no workspace at ${linked}. It may have been deleted.`));
}

const reload = () => attempt(load);
byId("reload").addEventListener("click", reload);
addEventListener("hashchange", reload);
reload();
